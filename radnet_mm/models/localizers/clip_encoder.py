"""Any MMAction2 recogniser or backbone as a function from a clip to a vector."""

import copy

import torch
from mmaction.models import Recognizer2D
from torch import Tensor, nn

from radnet_mm.models.backbones.loading import load_all, tensors_in
from radnet_mm.registry import MODELS


@MODELS.register_module()
class ClipEncoder(nn.Module):
    """Runs a recogniser's backbone, and averages its output over space and time.

    Args:
        recognizer: Config of a `Recognizer2D` or `Recognizer3D`, with its `data_preprocessor`.
            Its neck and head are not built.
        weights: A path, URL or `hf://` address with the weights of the recogniser or its backbone.
    """

    def __init__(self, recognizer: dict, weights: str | None = None) -> None:
        super().__init__()
        settings = {
            key: value for key, value in recognizer.items() if key not in ('neck', 'cls_head')
        }
        self.recognizer = MODELS.build({'_scope_': 'mmaction', **copy.deepcopy(settings)})
        self.weights = weights

    def init_weights(self) -> None:
        if self.weights is None:
            self.recognizer.init_weights()
        else:
            load_all(self.recognizer.backbone, self.weights, 'backbone.')

    def forward(self, clips: Tensor) -> Tensor:
        """Return (B, C) features of (B, T, H, W, 3) RGB clips of 0 to 255."""
        is_2d = isinstance(self.recognizer, Recognizer2D)
        inputs = self._normalised(clips).permute(0, 1, 4, 2, 3)
        if not is_2d:
            inputs = inputs.transpose(1, 2)[:, None]
        outputs, _ = self.recognizer.extract_feat(inputs, stage='backbone')
        pooled = [each.reshape(*each.shape[:2], -1).mean(2) for each in tensors_in(outputs)]
        features = torch.cat(pooled, dim=1)
        return features.unflatten(0, (len(clips), -1)).mean(1).float()

    def _normalised(self, clips: Tensor) -> Tensor:
        """As the recogniser's preprocessor, but keeping the channels last in memory."""
        preprocessor = self.recognizer.data_preprocessor
        pixels = (clips.flip(-1) if preprocessor.to_rgb else clips).to(torch.float32, copy=True)
        if hasattr(preprocessor, 'mean'):
            width = clips.shape[3]
            rows = pixels.flatten(3)
            rows -= preprocessor.mean.flatten().repeat(width)
            rows /= preprocessor.std.flatten().repeat(width)
            return rows.view_as(pixels)
        return pixels
