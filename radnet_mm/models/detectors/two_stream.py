"""An RGB and an optical-flow RADNet, fused at their scores."""

from collections.abc import Sequence

import torch
from torch import Tensor

from radnet_mm.errors import InputError, one_of
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.models.detectors.tube_detector import TubeDetector
from radnet_mm.models.layout import Maps
from radnet_mm.registry import MODELS


@MODELS.register_module()
class TwoStreamRADNet(TubeDetector):
    """Average two streams' scores for each anchor, and keep the RGB stream's boxes.

    A frame's channels are the RGB stream's and then the flow stream's. The streams share no
    weights: train them together with this class, or apart and then run `join_streams`.

    Args:
        rgb, flow: Configs of two `RADNet`s with the same anchors. This model's `clip_len`,
            `frame_interval` and `input_size` replace theirs.
        flow_weight: The flow stream's share of a score.
        fusion: 'mean', as in the paper, or 'geometric', which wants both streams to agree.
    """

    def __init__(
        self,
        rgb: dict,
        flow: dict,
        flow_weight: float = 0.5,
        fusion: str = 'mean',
        clip_len: int = 2,
        frame_interval: int = 1,
        input_size: Sequence[int] = (300, 300),
        linker: dict | None = None,
        test_cfg: dict | None = None,
        data_preprocessor: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(
            clip_len, frame_interval, input_size, linker, test_cfg, data_preprocessor, init_cfg
        )
        shared = dict(clip_len=clip_len, frame_interval=frame_interval, input_size=input_size)
        self.rgb, self.flow = (MODELS.build({**stream, **shared}) for stream in (rgb, flow))
        self.num_classes, self.flow_weight = self.rgb.num_classes, flow_weight
        self.fusion = one_of(('mean', 'geometric'), fusion, 'model.fusion')
        if self.num_classes != self.flow.num_classes or not torch.equal(
            self.rgb.head.anchors, self.flow.head.anchors
        ):
            raise InputError('model.rgb and model.flow need the same classes and anchors.')

    def loss(self, clips: Tensor, truth: TubeletBatch) -> dict[str, Tensor]:
        colours, flows = self._split(clips)
        losses = dict(rgb=self.rgb.loss(colours, truth), flow=self.flow.loss(flows, truth))
        return {f'{name}_{key}': terms[key] for name, terms in losses.items() for key in terms}

    def frame_features(self, frames: Tensor) -> Maps:
        colours, flows = self._split(frames)
        return self.rgb.frame_features(colours) + self.flow.frame_features(flows)

    def score_clips(self, features: Maps) -> tuple[Tensor, Tensor]:
        split = self.rgb.num_frame_features
        rgb_scores, tubelets = self.rgb.score_clips(features[:split])
        flow_scores, _ = self.flow.score_clips(features[split:])
        if self.fusion == 'geometric':
            return rgb_scores ** (1 - self.flow_weight) * flow_scores**self.flow_weight, tubelets
        return torch.lerp(rgb_scores, flow_scores, self.flow_weight), tubelets

    def _split(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        colours = self.rgb.data_preprocessor.num_channels
        return frames[:, :colours], frames[:, colours:]
