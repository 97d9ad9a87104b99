"""What all tubelet detectors share: clips, decoding, and a faster copy for inference."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from radnet_mm.errors import InputError, one_of
from radnet_mm.hardware import PRECISIONS, autocast_for, precision_dtype
from radnet_mm.inference.decoding import InferenceSettings
from radnet_mm.inference.tubelet_finder import TubeletFinder
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.models.finder import TubeFinder
from radnet_mm.models.guidance import align_maps, on_own_frames
from radnet_mm.models.inference_copy import inference_copy
from radnet_mm.models.layout import Maps
from radnet_mm.models.scratch import Scratch
from radnet_mm.ops.tensors import Tensors


class TubeDetector(TubeletFinder, TubeFinder):
    """A finder that streams videos through a subclass's `frame_features` and `score_clips`.

    Args:
        clip_len: K, the frames of a clip.
        frame_interval: The step between them.
        input_size: Width and height in pixels that frames are resized to.
        linker: Config of the `TubeLinker`.
        test_cfg: Fields of `InferenceSettings`.
    """

    def __init__(
        self,
        clip_len: int,
        frame_interval: int,
        input_size: Sequence[int],
        linker: dict | None,
        test_cfg: dict | None,
        data_preprocessor: dict | None,
        init_cfg: dict | None,
    ) -> None:
        super().__init__(
            {'type': 'radnet_mm.ClipPreprocessor', **(data_preprocessor or {})}, init_cfg
        )
        if min(clip_len, frame_interval) < 1 or np.shape(input_size) != (2,):
            raise InputError(
                'model.clip_len and model.frame_interval must be 1 or more, and model.input_size '
                f'a width and a height; they are {clip_len}, {frame_interval} and {input_size}.'
            )
        self.clip_len, self.frame_interval = clip_len, frame_interval
        self.input_size = tuple(input_size)
        self.set_linker(linker)
        self.decoding = InferenceSettings(**(test_cfg or {}))
        one_of(PRECISIONS, self.decoding.precision, 'test_cfg.precision')
        self._copies: dict[tuple, TubeDetector] = Scratch()

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = 'tensor') -> Any:
        """Modes 'loss' and 'tensor' take (B, C, K, H, W) pixels; 'predict' takes videos."""
        if mode == 'predict':
            return self.predict(inputs, data_samples)
        if mode == 'loss':
            return self.loss(inputs, data_samples)
        return self.score_clips(self.frame_features(inputs))

    @abstractmethod
    def loss(self, clips: Tensor, truth: TubeletBatch) -> dict[str, Tensor]:
        """Return the losses of (B, C, K, H, W) pixels from 0 to 255."""

    @abstractmethod
    def frame_features(self, frames: Tensor) -> Maps:
        """Return (B, C, T, H, W) maps of (B, C, T, H, W) pixels, each frame's from it alone."""

    @abstractmethod
    def score_clips(self, features: Maps) -> tuple[Tensor, Tensor]:
        """Return scores (B, A, classes) and tubelets (B, A, K, 4) in input pixels for B clips."""

    def score_guided(self, features: Maps, camera: Tensor) -> tuple[Tensor, Tensor]:
        """`score_clips`, with anchors that stand still in the world. See `models.guidance`."""
        scores, tubelets = self.score_clips(align_maps(features, camera))
        return scores, on_own_frames(tubelets, camera, self.input_size)

    @property
    def arrays(self) -> Tensors:
        return Tensors(self.data_preprocessor.device)

    def features_of(self, frames: Tensor) -> Maps:
        features = self.frame_features(frames.permute(3, 0, 1, 2)[None])
        return tuple(level[0].permute(1, 2, 3, 0) for level in features)

    def scores_of(
        self, clips: Sequence[Tensor], camera: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        maps = tuple(level.permute(0, 3, 4, 1, 2) for level in clips)
        return self.score_clips(maps) if camera is None else self.score_guided(maps, camera)

    def set_linker(self, config: dict | None) -> None:
        if config and str(config.get('type')).endswith('ActorLinker'):
            # An inherited `top_k` is ACT's. Tubelets overlap more, and score less, than boxes.
            own = {key: value for key, value in config.items() if key != 'top_k'}
            config = {'strong_score': 0.3, 'nms_threshold': 0.4, **own}
        super().set_linker(config)

    def for_inference(self) -> 'TubeDetector':
        tensors = [*self.parameters(), *self.buffers()]
        state = self.inference_dtype, *((each.data_ptr(), each._version) for each in tensors)
        if state not in self._copies:
            self._copies.clear()
            self._copies[state] = inference_copy(self, self.inference_dtype)
        fast = copy.copy(self._copies[state])  # A stream keeps the settings that it began with.
        fast.camera, fast.linker, fast.decoding = self.camera, self.linker, self.decoding
        return fast

    def train(self, mode: bool = True) -> 'TubeDetector':
        # Weight averaging swaps values in without a new version, and then sets the mode.
        self._copies.clear()
        return super().train(mode)

    @property
    def inference_dtype(self) -> torch.dtype:
        """The type that `test_cfg.precision` means on this model's device."""
        return precision_dtype(self.decoding.precision, self.data_preprocessor.device)

    def autocast(self) -> torch.autocast:
        """Return the context in which an inference copy runs."""
        return autocast_for(self.data_preprocessor.device, self.decoding.precision)
