"""A tubelet detector at work on one video."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.geometry.camera_boxes import fill_tubelets
from radnet_mm.geometry.clip_cameras import ClipCameras, clip_cameras
from radnet_mm.geometry.frame_detections import FrameDetections
from radnet_mm.inference.arrays import Array
from radnet_mm.inference.decoding import DecodingSettings, select_tubelets
from radnet_mm.inference.pipeline import Tubelets
from radnet_mm.motion.sharp_frames import SharpFrames
from radnet_mm.structures import CameraPath

if TYPE_CHECKING:
    from radnet_mm.inference.tubelet_finder import TubeletFinder

# A frame whose colours vary by no more than compression makes them is blank.
_BLANK_LEVELS = 6


class TubeletStream:
    """A `FinderStream` that holds one clip's features, so each frame meets the backbone once.

    Args:
        width, height: Size in pixels of the source frames, which the boxes will refer to.
        camera: Their path. It may be growing, but must cover the frames that are pushed.
    """

    def __init__(
        self,
        model: 'TubeletFinder',
        width: int,
        height: int,
        settings: DecodingSettings,
        camera: CameraPath | None = None,
    ) -> None:
        self._model, self._settings = model, settings
        self._size, self._camera = (width, height), camera or CameraPath()
        # A further frame would falsify the actor's motion within the clip.
        reach = min(settings.sharp_reach, (model.frame_interval - 1) // 3)
        self._sharp = SharpFrames(camera, self._size, reach) if camera and reach else None
        self._arrays = model.arrays
        source_size = np.array([width, height] * 2 * model.clip_len, np.float32)
        input_size = np.array(model.input_size * 2 * model.clip_len, np.float32)
        self._source_size = self._arrays.put(source_size)
        self._to_source = self._arrays.put(source_size / input_size)
        self._num_frames = self._next_start = 0
        self._recent: Sequence[Array] = ()
        self._has_picture = np.empty(0, bool)  # Of the frames in `_recent`.
        self._detections = FrameDetections(model.span, settings.frame_nms_threshold)
        # Frame NMS runs beside the linker; one thread keeps its chunks in order.
        self._nms_thread = ThreadPoolExecutor(1)
        self._nms_jobs: list[Future] = []

    def push(self, inputs: np.ndarray) -> list[Future[Tubelets]]:
        if inputs.shape[2:0:-1] != self._model.input_size:
            raise InputError(
                f'The test pipeline gives frames of {inputs.shape[2]} x {inputs.shape[1]} pixels, '
                f'but model.input_size is {self._model.input_size}. Resize to that.'
            )
        if self._sharp and inputs.shape[3] == 3:
            return self._advance(self._sharp.push(inputs))
        return self._advance(inputs)

    def _advance(self, frames: Sequence[np.ndarray] | np.ndarray) -> list[Future[Tubelets]]:
        if not len(inputs := np.asarray(frames)):
            return []
        self._wait_for_nms(leave=0 if self._model.on_cpu else 2)
        levels = self._model.features_of(self._arrays.put(inputs))
        self._num_frames += len(inputs)
        has_picture = np.concatenate([self._has_picture, _has_picture(inputs)])
        if self._recent:
            levels = list(map(self._arrays.xp.concatenate, zip(self._recent, levels, strict=True)))
        num_clips = max(len(levels[0]) - self._model.span + 1, 0)
        self._recent = tuple(level[num_clips:] for level in levels)
        self._has_picture = has_picture[num_clips:]
        return [self._detect(levels, has_picture)] if num_clips else []

    def finish(self) -> list[Future[Tubelets]]:
        found = self._advance(self._sharp.finish()) if self._sharp else []
        if not 0 < self._num_frames < self._model.span:
            return found
        last_repeated = [min(frame, self._num_frames - 1) for frame in range(self._model.span)]
        levels = tuple(level[last_repeated] for level in self._recent)
        return [self._detect(levels, self._has_picture[last_repeated])]

    def detections(self) -> np.ndarray | None:
        self._wait_for_nms(leave=0)
        self._nms_thread.shutdown()
        wanted = self._settings.frame_detections
        return self._detections.finish(self._num_frames) if wanted else None

    def _detect(self, levels: Sequence[Array], has_picture: np.ndarray) -> Future[Tubelets]:
        """Start on every clip that fits in these (frames, ...) features."""
        model, arrays = self._model, self._arrays
        clips = [arrays.windows(each, model.span)[..., :: model.frame_interval] for each in levels]
        starts = range(self._next_start, self._next_start + len(clips[0]))
        self._next_start = starts.stop
        frames = np.arange(0, model.span, model.frame_interval)
        cameras = clip_cameras(self._camera, self._size, starts, frames)
        scores, tubelets = self._score(clips, cameras)
        # A network that never saw a blank frame finds actors in one.
        seen = has_picture[np.add.outer(range(len(starts)), frames)].all(1) & ~cameras.cuts
        if not seen.all():
            scores = scores * arrays.put(seen)[:, None, None]
        corners = (tubelets.reshape(*tubelets.shape[:2], -1) * self._to_source).clip(min=0)
        corners = arrays.xp.minimum(corners, self._source_size).reshape(tubelets.shape)
        results = arrays.fetch(select_tubelets(arrays, scores, corners, self._settings))
        steps = self._camera.steps(starts.start, starts.stop + model.span - 1).matrices

        def to_link() -> Tubelets:
            boxes, link_scores, counts = results()[-3:]
            real = counts * ~cameras.cuts
            return Tubelets(self._filled(boxes, real, steps), link_scores, real)

        def suppress() -> None:
            boxes, scores, labels, counts = results()[:4]
            self._detections.push(self._filled(boxes, counts, steps), scores, labels, counts)

        found = self._nms_thread.submit(to_link)
        if self._settings.frame_detections:
            self._nms_jobs.append(self._nms_thread.submit(suppress))
        return found

    def _score(self, clips: Sequence[Array], cameras: ClipCameras) -> tuple[Array, Array]:
        if (cameras.matrices == np.eye(2, 3)).all():
            return self._model.scores_of(clips)
        scores, tubelets = self._model.scores_of(clips, self._arrays.put(cameras.matrices))
        if cameras.pans.any():
            # An actor whom the camera follows stands still in the picture, not in the world.
            pans, where = self._arrays.put(np.flatnonzero(cameras.pans)), self._arrays.xp.where
            others = self._model.scores_of([level[pans] for level in clips])
            is_surer = (others[0].sum(2) > scores[pans].sum(2))[..., None]
            scores[pans] = where(is_surer, others[0], scores[pans])
            tubelets[pans] = where(is_surer[..., None], others[1], tubelets[pans])
        return scores, tubelets

    def _filled(self, tubelets: np.ndarray, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Give (S, N, K, 4) tubelets a box on every frame from their first to their last."""
        if self._model.span == self._model.clip_len:
            return tubelets
        filled = np.zeros((*tubelets.shape[:2], self._model.span, 4), np.float32)
        fill_tubelets(np.ascontiguousarray(tubelets), counts, steps, self._size, filled)
        return filled

    def _wait_for_nms(self, leave: int) -> None:
        while len(self._nms_jobs) > leave:
            self._nms_jobs.pop(0).result()


def _has_picture(inputs: np.ndarray) -> np.ndarray:
    """(N,) whether (N, H, W, C) frames show anything. Flow alone, in pairs, cannot tell."""
    if inputs.shape[3] % 2 == 0:
        return np.ones(len(inputs), bool)
    ranges = inputs.max(1).max(1) - inputs.min(1).min(1)
    return (ranges[:, :3] > _BLANK_LEVELS).any(1)
