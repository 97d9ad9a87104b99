"""RADNet, and with fewer necks the ACT detector that it extends."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from mmengine.model import Sequential
from torch import Tensor, nn

from radnet_mm.errors import InputError
from radnet_mm.models.backbones.loading import load_all
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.models.detectors.tube_detector import TubeDetector
from radnet_mm.models.graphed_loss import GraphedLoss
from radnet_mm.models.guidance import align_maps, on_reference_frame
from radnet_mm.models.layout import Maps, fold_time, unfold_time
from radnet_mm.models.necks import OffsetPyramidNeck
from radnet_mm.models.task_modules.building import build_with_known
from radnet_mm.models.task_modules.offset_motion import offsets_as_motion
from radnet_mm.registry import MODELS

_CONVOLUTIONS = (nn.Conv2d, nn.Conv3d)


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
        move_anchors: Beyond the paper: move each frame's anchor by its mean offset.
        cuda_graphs: Whether a GPU replays the forward and backward pass as one captured graph.
            Switch it off for parts that wait for the host or change shape between steps.
        motion: Beyond the paper: config of an `ActorMotion`, which comes before `neck`. It matches
            on the backbone's finest level, or on its `stage`, if that lies before `out_indices`.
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
        move_anchors: bool = False,
        cuda_graphs: bool = True,
        linker: dict | None = None,
        test_cfg: dict | None = None,
        data_preprocessor: dict | None = None,
        init_cfg: dict | None = None,
        motion: dict | None = None,
    ) -> None:
        super().__init__(
            clip_len, frame_interval, input_size, linker, test_cfg, data_preprocessor, init_cfg
        )
        if 'num_segments' in backbone:  # TSM's name for the frames of a clip.
            backbone = {**backbone, 'num_segments': clip_len}
        motion = dict(motion) if motion and clip_len > 1 else {}
        stage, self.out_indices = motion.pop('stage', None), backbone.get('out_indices', ())
        self._extra_levels = int(stage is not None and stage < min(self.out_indices, default=0))
        if self._extra_levels:
            backbone = {**backbone, 'out_indices': (stage, *self.out_indices)}
        self.backbone = MODELS.build(backbone)
        self._backbone_is_3d = any(isinstance(part, nn.Conv3d) for part in self.backbone.modules())
        self.mixes_frames = self._backbone_is_3d or hasattr(self.backbone, 'num_segments')

        width, height = input_size
        channels = self.data_preprocessor.num_channels
        probe = torch.zeros(1, channels, clip_len, height, width)
        with torch.no_grad():
            self.backbone.eval()
            levels = self._run_backbone(probe)
            self.frame_neck, maps = _build_necks(frame_neck, levels[self._extra_levels :])
            self.motion = None
            if motion and levels[0].shape[2] > 1:  # A 3D backbone may leave one time step.
                matched, *others = (tuple(level.shape[1:]) for level in (levels[0], *maps))
                known = dict(matched_shape=matched, level_shapes=others)
                self.motion = MODELS.build(motion, default_args=known)
            self.num_frame_features = 1 if self.mixes_frames else len(maps) + bool(self.motion)
            self.neck, maps = _build_necks(neck, maps)
        self.move_anchors = move_anchors
        if move_anchors and not (self.neck and isinstance(self.neck[0], OffsetPyramidNeck)):
            raise InputError('move_anchors needs an OffsetPyramidNeck first in model.neck.')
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
                part.to(memory_format=torch.channels_last)
        self._graphed_loss = GraphedLoss() if cuda_graphs else None
        self.train()

    def init_weights(self) -> None:
        """A backbone for other channels than RGB starts from its pretrained RGB filters."""
        first = next(part for part in self.backbone.modules() if isinstance(part, _CONVOLUTIONS))
        hook = first._register_load_state_dict_pre_hook(_spread_rgb_filters, with_module=True)
        try:
            start = getattr(self.backbone, 'init_cfg', None)
            if isinstance(start, dict) and start['type'] == 'Pretrained':
                # MMEngine would only warn of a file that does not fit, and train from noise.
                prefix = (start.get('prefix') or 'backbone').rstrip('.') + '.'
                load_all(self.backbone, start['checkpoint'], prefix, new_plugins=True)
                self.backbone.is_init = True
            super().init_weights()
        finally:
            hook.remove()

    def loss(self, clips: Tensor, truth: TubeletBatch) -> dict[str, Tensor]:
        tensors = [each for each in truth if each is not None]
        if self._graphed_loss is not None and self._graphed_loss.suits(self, clips):
            return self._graphed_loss(self, self._loss, clips, *tensors)
        return self._loss(clips, *tensors)

    def frame_features(self, frames: Tensor) -> Maps:
        if self.mixes_frames:
            return (self.data_preprocessor.normalize(frames),)
        return self._frame_maps(self.data_preprocessor.normalize(frames))

    def score_clips(self, features: Maps) -> tuple[Tensor, Tensor]:
        return self.head.predict_by_feat(*self._head_outputs(features, self.input_size))

    def clip_maps(self, features: Maps) -> Maps:
        """Return the maps that enter `neck`, from clips of `frame_features`."""
        maps = self._frame_maps(features[0]) if self.mixes_frames else features
        return self.motion(maps[-1], maps[:-1]) if self.motion else maps

    def _frame_maps(self, clips: Tensor) -> Maps:
        """What leaves `frame_neck`, and last any descriptors that `motion` matches."""
        levels = self._run_backbone(clips)
        maps = self.frame_neck(levels[self._extra_levels :])
        return (*maps, self.motion.descriptors(levels[0])) if self.motion else maps

    def _loss(self, clips: Tensor, *tensors: Tensor) -> dict[str, Tensor]:
        features, truth = self.frame_features(clips), TubeletBatch(*tensors)
        size = clips.shape[4], clips.shape[3]  # Less than `input_size` for crops.
        if truth.camera is not None:
            features = align_maps(features, truth.camera)
            steady = on_reference_frame(truth.tubelets, truth.camera, size)
            truth = truth._replace(tubelets=steady)
        logits, deltas, motion = self._head_outputs(features, size)
        return self.head.loss_by_feat(logits, deltas, truth, motion, size)

    def _head_outputs(
        self, features: Maps, size: Sequence[int]
    ) -> tuple[Tensor, Tensor, Maps | None]:
        """Return the head's outputs, and the offsets as motion if the anchors move by them."""
        maps = self.clip_maps(features)
        if not self.move_anchors:
            logits, deltas = self.head(self.neck(maps))
            return logits, deltas, None
        alignment, *others = self.neck
        offsets = alignment.offsets(maps, alignment.refine)
        maps = alignment.resample(maps, offsets)
        for neck in others:
            maps = neck(maps)
        logits, deltas = self.head(maps)
        return logits, deltas, offsets_as_motion(offsets, size)

    def _run_backbone(self, clips: Tensor) -> Maps:
        if self._backbone_is_3d:
            return _join_pathways(_as_maps(self.backbone(clips)))
        frames = fold_time(clips)
        if self.mixes_frames:
            frames = frames.contiguous()  # TSM reshapes with view().
        return tuple(
            unfold_time(level, clips.shape[2]) for level in _as_maps(self.backbone(frames))
        )


def _spread_rgb_filters(conv: nn.Conv2d, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Give x the red filters and y the green ones, as in a flow image, shared among the images.

    The network then starts by seeing the mean flow as a picture. One filter for both would make
    motion along a diagonal invisible.
    """
    filters, channels = state.get(f'{prefix}weight'), conv.in_channels
    if filters is not None and filters.shape[1] == 3 != channels:
        state[f'{prefix}weight'] = filters[:, torch.arange(channels) % 2] * (3 / channels)


def _as_maps(output: Tensor | Sequence[Tensor]) -> Maps:
    return (output,) if isinstance(output, Tensor) else tuple(output)


def _join_pathways(maps: Maps) -> Maps:
    """SlowFast gives one level at two frame rates; its slow frames repeat to join the fast ones."""
    if len(maps) != 2 or maps[0].shape[2] >= maps[1].shape[2]:
        return maps
    slow, fast = maps
    return (torch.cat([nn.functional.interpolate(slow, fast.shape[2:]), fast], 1),)


def _build_necks(configs: Sequence[dict], maps: Maps) -> tuple[Sequential, Maps]:
    """Build each neck for the maps that reach it; return the necks and what leaves them."""
    necks = Sequential()
    for config, following in pairwise([*configs, {}]):
        if config.get('next_merge'):  # It must not outlast a change to that neck.
            config = {**config, 'next_merge': following.get('mode')}
        known = dict(in_channels=[level.shape[1] for level in maps], clip_len=maps[0].shape[2])
        neck = build_with_known(config, known)
        neck.eval()
        necks.append(neck)
        maps = neck(maps)
    return necks, maps
