"""Decoding the frames and the flow of a training clip."""

import logging
from typing import NamedTuple

import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.logging import print_log

from radnet_mm.errors import InputError
from radnet_mm.geometry.clip_cameras import clip_cameras, reference_frame
from radnet_mm.inference.modality import Modality, resized_flow
from radnet_mm.motion.measuring import path_over
from radnet_mm.motion.shake import ShakenVideo
from radnet_mm.registry import TASK_UTILS, TRANSFORMS
from radnet_mm.structures import CameraPath
from radnet_mm.video import VideoSource, open_video
from radnet_mm.video.flow import DEFAULT_METHOD, FlowMeter


def source_in(results: dict) -> VideoSource:
    """The source that the data set opened, or else the one at `filename`."""
    return results.get('video') or open_video(results['filename'])


class _Measured(NamedTuple):
    """A camera's path through some of a video's frames."""

    path: CameraPath
    numbers: np.ndarray  # (N,) those frames

    def motion(self, source: int, target: int) -> np.ndarray | None:
        return self.path.motion(*self.numbers.searchsorted([source, target]).tolist())


@TRANSFORMS.register_module()
class DecodeClip(BaseTransform):
    """Decode a clip. One that is damaged is named, and the data set draws another.

    Reads `video` or `filename`, `frame_inds`, and `flow` if the data set stores it. In a video
    faster than the model's rate, flow is measured over `frame_step` frames, as in testing. Writes
    `img_shape` and `ori_shape`; `imgs` for colours; and for flow, `flows`, a list of the distinct
    flow images, with `flow_inds` (K, `flow_len`), which says which of them each frame gets.
    With an estimator it writes `camera`, as `ClipCameras.matrices` of one clip.

    Args:
        modality: 'rgb', 'flow' or 'rgb+flow'.
        flow_method: How flow is measured where none is stored.
        flow_len: Flow images for each frame, from that frame on.
        camera: Config of the camera estimator. `load_config` fills in the model's.
        shake: Config of a `ShakeClip` that runs first, unless the clip has been shaken already.
    """

    def __init__(
        self,
        modality: str = 'rgb',
        flow_method: str = DEFAULT_METHOD,
        flow_len: int = 5,
        camera: dict | None = None,
        shake: dict | None = None,
    ) -> None:
        self.modality = Modality(modality, flow_method, flow_len)
        self.estimator = TASK_UTILS.build(camera) if camera else None
        self.shake = TRANSFORMS.build({'type': 'radnet_mm.ShakeClip', **shake}) if shake else None

    def transform(self, results: dict) -> dict | None:
        if self.shake and not isinstance(results.get('video'), ShakenVideo):
            results = self.shake(results)
        video, stored = source_in(results), self.modality.stored_flow(results)
        results['img_shape'] = results['ori_shape'] = (video.height, video.width)
        frames, step = results['frame_inds'], results.get('frame_step', 1)
        try:
            if self.modality.has_rgb:
                results['imgs'] = list(video.read(frames))
            measured = self._measure(video, frames, step)
            if measured:
                results['camera'] = _clip_camera(*measured, frames, results['gt_bboxes'])
            if self.modality.has_flow:
                results |= self._flow(frames, step, video, stored if step == 1 else None, measured)
        except InputError as error:  # Damage inside a file shows only now, hours into training.
            print_log(f'Skipped a clip: {error}', logger='current', level=logging.WARNING)
            return None
        return results

    def _measure(self, video: VideoSource, frames: np.ndarray, step: int) -> _Measured | None:
        """The camera's path through every frame that testing would see on the way."""
        if not self.estimator:
            return None
        ahead = step * np.arange(self.modality.flow_len * self.modality.has_flow + 1)
        numbers = np.union1d(np.arange(frames[0], frames[-1], step), np.add.outer(frames, ahead))
        numbers = numbers[numbers < video.num_frames]
        return _Measured(path_over(video, numbers, self.estimator), numbers)

    def _flow(
        self,
        frames: np.ndarray,
        step: int,
        video: VideoSource,
        stored: VideoSource | None,
        measured: _Measured | None,
    ) -> dict:
        last = max(video.num_frames - 1 - step, 0)
        if stored and not measured:
            last = stored.num_frames - 1
        wanted = np.minimum(np.add.outer(frames, step * np.arange(self.modality.flow_len)), last)
        numbers, positions = np.unique(wanted, return_inverse=True)
        pairs = np.stack([numbers, np.minimum(numbers + step, video.num_frames - 1)], 1)
        moves = [measured and measured.motion(*pair) for pair in pairs]
        # Stored flow has the camera's motion in it.
        known = np.array([bool(stored) and move is None for move in moves])
        meter, read = FlowMeter(self.modality.flow_method), iter(video.read(pairs[~known].ravel()))
        kept = iter(
            stored.read(np.minimum(numbers[known], stored.num_frames - 1)) if stored else ()
        )
        flows = [
            next(kept) if is_known else meter(next(read), next(read), move)
            for is_known, move in zip(known, moves, strict=True)
        ]
        return {
            'flows': [resized_flow(flow, (video.height, video.width)) for flow in flows],
            'flow_inds': positions.reshape(wanted.shape),
        }


def _clip_camera(
    path: CameraPath, numbers: np.ndarray, frames: np.ndarray, tubelets: np.ndarray
) -> np.ndarray:
    """The (K, 2, 3) maps to align a clip by. Actors whom the camera follows are aligned already."""
    assert path.size
    (matrices,), (is_pan,), _ = clip_cameras(
        path, path.size, range(1), numbers.searchsorted(frames)
    )
    if is_pan and len(tubelets):
        centres = (tubelets[..., :2] + tubelets[..., 2:]) / 2 / path.size
        anchored = centres[:, reference_frame(len(frames)), None]
        carried = (matrices[:, :, :2] * anchored[:, :, None]).sum(3) + matrices[:, :, 2]
        if np.abs(centres - anchored).sum() < np.abs(centres - carried).sum():
            return np.tile(np.eye(2, 3, dtype=np.float32), (len(frames), 1, 1))
    return matrices
