"""A tubelet detector at work on one video."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import torch

from radnet_mm.errors import InputError
from radnet_mm.geometry.frame_detections import FrameDetections
from radnet_mm.models.detectors.decoding import DecodingSettings, select_tubelets
from radnet_mm.models.layout import Maps
from radnet_mm.models.pipeline import Tubelets

if TYPE_CHECKING:
    from radnet_mm.models.detectors.tube_detector import TubeDetector

# A frame whose colours vary by no more than compression makes them is blank.
_BLANK_LEVELS = 6


class TubeletStream:
    """A `FinderStream` that holds one clip's features, so each frame meets the backbone once.

    Args:
        width, height: Size in pixels of the source frames, which the boxes will refer to.
    """

    def __init__(
        self, model: 'TubeDetector', width: int, height: int, settings: DecodingSettings
    ) -> None:
        self._model, self._settings = model, settings
        self._device = model.data_preprocessor.device
        source_size = torch.tensor([width, height] * 2 * model.clip_len, dtype=torch.float32)
        to_source = source_size / torch.tensor(model.input_size).repeat(2 * model.clip_len)
        self._source_size = source_size.to(self._device, non_blocking=True)
        self._to_source = to_source.to(self._device, non_blocking=True)
        self._num_frames = 0
        self._recent: Maps = ()
        self._has_picture = np.empty(0, bool)  # Of the frames in `_recent`.
        self._detections = FrameDetections(model.span, settings.frame_nms_threshold)
        # Frame NMS runs beside the linker; one thread keeps its chunks in order.
        self._nms_thread = ThreadPoolExecutor(1)
        self._nms_jobs: list[Future] = []

    def push(self, inputs: np.ndarray) -> list[Tubelets]:
        if inputs.shape[2:0:-1] != self._model.input_size:
            raise InputError(
                f'The test pipeline gives frames of {inputs.shape[2]} x {inputs.shape[1]} pixels, '
                f'but model.input_size is {self._model.input_size}. Resize to that.'
            )
        self._wait_for_nms(leave=0 if self._model.on_cpu else 2)
        pixels = torch.from_numpy(inputs)
        if self._device.type == 'cuda':
            pixels = pixels.pin_memory()
        pixels = pixels.to(self._device, non_blocking=True)
        with self._model.autocast():
            features = self._model.frame_features(pixels.permute(3, 0, 1, 2)[None])
        levels = tuple(level[0].permute(1, 2, 3, 0) for level in features)
        self._num_frames += len(inputs)
        has_picture = np.concatenate([self._has_picture, _has_picture(inputs)])
        if self._recent:
            levels = tuple(torch.cat(pair) for pair in zip(self._recent, levels, strict=True))
        num_clips = max(len(levels[0]) - self._model.span + 1, 0)
        self._recent = tuple(level[num_clips:] for level in levels)
        self._has_picture = has_picture[num_clips:]
        return [self._detect(levels, has_picture)] if num_clips else []

    def finish(self) -> list[Tubelets]:
        if not 0 < self._num_frames < self._model.span:
            return []
        last_repeated = [min(frame, self._num_frames - 1) for frame in range(self._model.span)]
        levels = tuple(level[last_repeated] for level in self._recent)
        return [self._detect(levels, self._has_picture[last_repeated])]

    def detections(self) -> np.ndarray | None:
        self._wait_for_nms(leave=0)
        self._nms_thread.shutdown()
        wanted = self._settings.frame_detections
        return self._detections.finish(self._num_frames) if wanted else None

    def _detect(self, levels: Maps, has_picture: np.ndarray) -> Tubelets:
        """Start on every clip that fits in these (frames, H, W, C) features."""
        model = self._model
        clips = tuple(
            level.unfold(0, model.span, 1)[..., :: model.frame_interval].permute(0, 3, 4, 1, 2)
            for level in levels
        )
        with model.autocast():
            scores, tubelets = model.score_clips(clips)
        if not has_picture.all():  # A network that never saw a blank frame finds actors in one.
            seen = torch.from_numpy(has_picture).unfold(0, model.span, 1)
            scores = scores * seen[:, :: model.frame_interval].all(1).to(scores)[:, None, None]
        corners = (tubelets.flatten(2) * self._to_source).clamp_(min=0).minimum(self._source_size)
        results = select_tubelets(
            scores, corners.reshape(tubelets.shape), model.frame_interval, self._settings
        )
        on_gpu = self._device.type == 'cuda'
        arrays = [part.to('cpu', non_blocking=on_gpu).numpy() for part in results]
        *by_class, boxes, link_scores, counts = arrays
        copied = torch.cuda.current_stream(self._device).record_event() if on_gpu else None
        if self._settings.frame_detections:
            self._nms_jobs.append(self._nms_thread.submit(self._suppress, by_class, copied))
        return Tubelets(boxes, link_scores, counts, copied)

    def _suppress(self, arrays: list[np.ndarray], copied: torch.cuda.Event | None) -> None:
        if copied is not None:
            copied.synchronize()
        self._detections.push(*arrays)

    def _wait_for_nms(self, leave: int) -> None:
        while len(self._nms_jobs) > leave:
            self._nms_jobs.pop(0).result()


def _has_picture(inputs: np.ndarray) -> np.ndarray:
    """(N,) whether (N, H, W, C) frames show anything. Flow alone, in pairs, cannot tell."""
    if inputs.shape[3] % 2 == 0:
        return np.ones(len(inputs), bool)
    ranges = inputs.max(1).max(1) - inputs.min(1).min(1)
    return (ranges[:, :3] > _BLANK_LEVELS).any(1)
