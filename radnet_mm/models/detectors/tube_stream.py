"""One video's way through a detector, a few frames at a time."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from radnet_mm.errors import InputError
from radnet_mm.geometry.frame_detections import FrameDetections
from radnet_mm.models.detectors.decoding import select_tubelets
from radnet_mm.models.layout import Maps
from radnet_mm.structures import Tube, VideoTubes

if TYPE_CHECKING:
    from radnet_mm.models.detectors.tube_detector import TubeDetector

# A GPU may run this many chunks ahead of the linker.
_CHUNKS_IN_FLIGHT = 2


class TubeStream:
    """Find the tubes of one video. Each frame passes through the backbone once.

    It holds the features of one clip's frames, and the results so far.

    Example:
        >>> stream = model.stream(width=1280, height=720)
        >>> for frames in chunks:
        ...     ended = stream.push(frames)
        >>> video = stream.finish()

    Args:
        model: An inference copy, as `TubeDetector.stream` makes.
        width, height: Size in pixels of the source frames, which the boxes will refer to.
        fps: The source's frame rate, for the result.
    """

    def __init__(
        self, model: 'TubeDetector', width: int, height: int, fps: float | None = None
    ) -> None:
        self._model = model
        self._width, self._height, self._fps = width, height, fps
        self._device = model.data_preprocessor.device
        source_size = torch.tensor([width, height] * 2 * model.clip_len, dtype=torch.float32)
        to_source = source_size / torch.tensor(model.input_size).repeat(2 * model.clip_len)
        self._source_size = source_size.to(self._device, non_blocking=True)
        self._to_source = to_source.to(self._device, non_blocking=True)

        self._num_frames = 0
        self._recent: Maps = ()
        self._tubes: list[Tube] = []
        self._linker = model.linker.start(model.num_classes, model.span)
        self._detections: FrameDetections | None = None
        if model.decoding.frame_detections:
            self._detections = FrameDetections(model.span, model.decoding.frame_nms_threshold)
        # One thread each keeps the chunks in order, and lets the two run side by side.
        self._link_thread, self._frame_thread = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._in_flight: deque[list[Future]] = deque()

    @torch.no_grad()
    def push(self, frames: np.ndarray) -> list[Tube]:
        """Take the next (N, H, W, C) uint8 frames at the input size; return tubes that ended.

        On a GPU the call does not wait for its own frames, so a tube may come two calls later.
        """
        if frames.shape[2:0:-1] != self._model.input_size:
            raise InputError(
                f'The test pipeline gives frames of {frames.shape[2]} x {frames.shape[1]} pixels, '
                f'but model.input_size is {self._model.input_size}. Resize to that.'
            )
        pixels = torch.from_numpy(frames)
        if self._device.type == 'cuda':
            pixels = pixels.pin_memory()
        pixels = pixels.to(self._device, non_blocking=True)
        with self._model.autocast():
            features = self._model.frame_features(pixels.permute(3, 0, 1, 2)[None])
        return self.push_features(features)

    @torch.no_grad()
    def push_features(self, features: Maps) -> list[Tube]:
        """As `push`, for the (1, C, N, H, W) maps that `frame_features` made of the frames."""
        levels = tuple(level[0].permute(1, 2, 3, 0) for level in features)
        self._num_frames += len(levels[0])
        if self._recent:
            levels = tuple(torch.cat(pair) for pair in zip(self._recent, levels, strict=True))

        num_clips = max(len(levels[0]) - self._model.span + 1, 0)
        self._recent = tuple(level[num_clips:] for level in levels)
        if num_clips:
            self._detect(levels)
        # On a CPU the network fills every core, and other threads would only get in its way.
        return self._collect(leave=_CHUNKS_IN_FLIGHT if self._device.type == 'cuda' else 0)

    @torch.no_grad()
    def finish(self) -> VideoTubes:
        """End all links, and return every tube and frame detection of the video."""
        span = self._model.span
        if 0 < self._num_frames < span:
            last_repeated = [min(frame, self._num_frames - 1) for frame in range(span)]
            self._detect(tuple(level[last_repeated] for level in self._recent))
        self._collect(leave=0)
        self._link_thread.shutdown()
        self._frame_thread.shutdown()
        tubes = self._tubes + self._linker.finish(self._num_frames)
        detections = self._detections.finish(self._num_frames) if self._detections else None
        return VideoTubes(self._num_frames, tubes, self._width, self._height, self._fps, detections)

    def _detect(self, levels: Maps) -> None:
        """Start on every clip that fits in these (frames, H, W, C) features."""
        model = self._model
        clips = tuple(
            level.unfold(0, model.span, 1)[..., :: model.frame_interval].permute(0, 3, 4, 1, 2)
            for level in levels
        )
        with model.autocast():
            scores, tubelets = model.score_clips(clips)
        corners = (tubelets.flatten(2) * self._to_source).clamp_(min=0).minimum(self._source_size)
        results = select_tubelets(
            scores, corners.reshape(tubelets.shape), model.frame_interval, model.decoding
        )
        on_gpu = self._device.type == 'cuda'
        arrays = [part.to('cpu', non_blocking=on_gpu).numpy() for part in results]
        copied = torch.cuda.current_stream(self._device).record_event() if on_gpu else None
        jobs = [self._link_thread.submit(_after, copied, self._linker.push, arrays[4:])]
        if self._detections:
            jobs.append(
                self._frame_thread.submit(_after, copied, self._detections.push, arrays[:4])
            )
        self._in_flight.append(jobs)

    def _collect(self, leave: int) -> list[Tube]:
        """Take the tubes of finished chunks, waiting until at most `leave` chunks remain."""
        ended: list[Tube] = []
        waiting = self._in_flight
        while waiting and (len(waiting) > leave or all(job.done() for job in waiting[0])):
            tubes, *_ = [job.result() for job in waiting.popleft()]
            ended += tubes
        self._tubes += ended
        return ended


def _after(copied: torch.cuda.Event | None, push: Callable, arrays: list[np.ndarray]) -> Any:
    if copied is not None:
        copied.synchronize()
    return push(*arrays)
