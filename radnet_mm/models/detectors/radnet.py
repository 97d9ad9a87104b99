"""RADNet, and with fewer necks the ACT detector that it extends."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import Sequential
from torch import Tensor, nn

from radnet_mm.errors import InputError
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.models.detectors.tube_detector import TubeDetector
from radnet_mm.models.graphed_loss import GraphedLoss
from radnet_mm.models.layout import Maps, fold_time, unfold_time
from radnet_mm.registry import MODELS


@MODELS.register_module()
class RADNet(TubeDetector):
    """A backbone, two lists of necks and a tubelet head. See `TubeDetector` for the rest.

    Each neck and the head are told the `in_channels` and `clip_len` that reach them, so that an
    entry can be added, changed or removed alone.

    Args:
        backbone: An image backbone, or one that mixes frames (TSM, 3D). The latter runs for every
            clip, and `frame_neck` with it.
        head: Config of the `TubeletSSDHead`.
        frame_neck: Necks that treat each frame alone; at test time they run once a frame.
        neck: Necks that run for each clip.
        cuda_graphs: Whether a GPU replays the forward and backward pass as one captured graph.
            Switch it off for parts that wait for the host or change shape between steps.
    """

    def __init__(
        self,
        backbone: dict,
        head: dict,
        frame_neck: Sequence[dict] = (),
        neck: Sequence[dict] = (),
        clip_len: int = 2,
        frame_interval: int = 1,
        input_size: Sequence[int] = (300, 300),
        cuda_graphs: bool = True,
        linker: dict | None = None,
        test_cfg: dict | None = None,
        data_preprocessor: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(
            clip_len, frame_interval, input_size, linker, test_cfg, data_preprocessor, init_cfg
        )
        self.backbone = MODELS.build(backbone)
        self._backbone_is_3d = any(isinstance(part, nn.Conv3d) for part in self.backbone.modules())
        self._mixes_frames = self._backbone_is_3d or hasattr(self.backbone, 'num_segments')

        width, height = input_size
        channels = self.data_preprocessor.num_channels
        probe = torch.zeros(1, channels, clip_len, height, width)
        with torch.no_grad():
            self.backbone.eval()
            maps = self._run_backbone(probe)
            self.frame_neck, maps = _build_necks(frame_neck, maps)
            self.neck, maps = _build_necks(neck, maps)
        shapes = dict(
            in_channels=[level.shape[1] * level.shape[2] for level in maps],
            map_sizes=[level.shape[3:] for level in maps],
            input_size=self.input_size,
            clip_len=clip_len,
        )
        self.head = MODELS.build(head, default_args=shapes)
        self.num_classes = self.head.num_classes
        for part in self.modules():
            if isinstance(part, nn.Conv2d):
                part.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._graphed_loss = GraphedLoss() if cuda_graphs else None
        self.train()

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = 'tensor') -> Any:
        """Modes 'loss' and 'tensor' take (B, C, K, H, W) pixels; 'predict' takes videos."""
        if mode == 'predict':
            return self.predict(inputs, data_samples)
        if mode == 'loss':
            return self.loss(inputs, data_samples)
        return self._head_outputs(self.frame_features(inputs))

    def loss(self, clips: Tensor, truth: TubeletBatch) -> dict[str, Tensor]:
        """Return the losses of (B, C, K, H, W) pixels from 0 to 255."""
        if self._graphed_loss is not None and self._graphed_loss.suits(self, clips):
            return self._graphed_loss(self, self._loss, clips, *truth)
        return self._loss(clips, *truth)

    def prepare_training(self, datasets: Sequence[Any]) -> None:
        """Refuse labels that this head cannot learn, before training starts."""
        if self.head.use_sigmoid:
            return
        for dataset in datasets:
            if video := dataset.find_multi_label():
                raise InputError(
                    f'{dataset.ann_file}: in {video} one actor has two labels at once, and a '
                    'softmax can learn only one. Set model.head.loss_cls.use_sigmoid=True.'
                )

    def frame_features(self, frames: Tensor) -> Maps:
        frames = self.data_preprocessor.normalize(frames)
        return (frames,) if self._mixes_frames else self.frame_neck(self._run_backbone(frames))

    def score_clips(self, features: Maps) -> tuple[Tensor, Tensor]:
        return self.head.predict_by_feat(*self._head_outputs(features))

    def _loss(self, clips: Tensor, *truth: Tensor) -> dict[str, Tensor]:
        outputs = self._head_outputs(self.frame_features(clips))
        return self.head.loss_by_feat(*outputs, TubeletBatch(*truth))

    def _head_outputs(self, features: Maps) -> tuple[Tensor, Tensor]:
        if self._mixes_frames:
            features = self.frame_neck(self._run_backbone(features[0]))
        return self.head(self.neck(features))

    def _run_backbone(self, clips: Tensor) -> Maps:
        if self._backbone_is_3d:
            return _as_maps(self.backbone(clips))
        frames = fold_time(clips)
        if self._mixes_frames:
            frames = frames.contiguous()  # TSM reshapes with view().
        return tuple(
            unfold_time(level, clips.shape[2]) for level in _as_maps(self.backbone(frames))
        )


def _as_maps(output: Tensor | Sequence[Tensor]) -> Maps:
    return (output,) if isinstance(output, Tensor) else tuple(output)


def _build_necks(configs: Sequence[dict], maps: Maps) -> tuple[Sequential, Maps]:
    """Build each neck for the maps that reach it; return the necks and what leaves them."""
    necks = Sequential()
    for config in configs:
        known = dict(in_channels=[level.shape[1] for level in maps], clip_len=maps[0].shape[2])
        neck_type = (
            MODELS.get(config['type']) if isinstance(config['type'], str) else config['type']
        )
        wanted = inspect.signature(neck_type).parameters if neck_type else ()
        neck = MODELS.build(
            config, default_args={key: known[key] for key in known if key in wanted}
        )
        neck.eval()
        necks.append(neck)
        maps = neck(maps)
    return necks, maps
