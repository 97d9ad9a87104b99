"""Decoding the frames and the flow of a training clip."""

import logging

import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.logging import print_log

from radnet_mm.datasets.transforms.modality import Modality, resized_flow
from radnet_mm.errors import InputError
from radnet_mm.registry import TRANSFORMS
from radnet_mm.video import VideoSource, open_video
from radnet_mm.video.flow import DEFAULT_METHOD, FlowMeter


def source_in(results: dict) -> VideoSource:
    """The source that the data set opened, or else the one at `filename`."""
    return results.get('video') or open_video(results['filename'])


@TRANSFORMS.register_module()
class DecodeClip(BaseTransform):
    """Decode a clip. One that is damaged is named, and the data set draws another.

    Reads `video` or `filename`, `frame_inds`, and `flow` if the data set stores it. In a video
    faster than the model's rate, flow is measured over `frame_step` frames, as in testing. Writes
    `img_shape` and `ori_shape`; `imgs` for colours; and for flow, `flows`, a list of the distinct
    flow images, with `flow_inds` (K, `flow_len`), which says which of them each frame gets.

    Args:
        modality: 'rgb', 'flow' or 'rgb+flow'.
        flow_method: How flow is measured where none is stored.
        flow_len: Flow images for each frame, from that frame on.
    """

    def __init__(
        self, modality: str = 'rgb', flow_method: str = DEFAULT_METHOD, flow_len: int = 5
    ) -> None:
        self.modality = Modality(modality, flow_method, flow_len)

    def transform(self, results: dict) -> dict | None:
        video, stored = source_in(results), self.modality.stored_flow(results)
        results['img_shape'] = results['ori_shape'] = (video.height, video.width)
        step = results.get('frame_step', 1)
        try:
            if self.modality.has_rgb:
                results['imgs'] = list(video.read(results['frame_inds']))
            if self.modality.has_flow:
                results |= self._flow(
                    results['frame_inds'], step, video, stored if step == 1 else None
                )
        except InputError as error:  # Damage inside a file shows only now, hours into training.
            print_log(f'Skipped a clip: {error}', logger='current', level=logging.WARNING)
            return None
        return results

    def _flow(
        self, frames: np.ndarray, step: int, video: VideoSource, stored: VideoSource | None
    ) -> dict:
        last = stored.num_frames - 1 if stored else max(video.num_frames - 1 - step, 0)
        wanted = np.minimum(np.add.outer(frames, step * np.arange(self.modality.flow_len)), last)
        numbers, positions = np.unique(wanted, return_inverse=True)
        if stored:
            flows = list(stored.read(numbers))
        else:
            following = np.minimum(numbers + step, video.num_frames - 1)
            pairs = np.split(video.read(np.concatenate([numbers, following])), 2)
            flows = list(map(FlowMeter(self.modality.flow_method), *pairs))
        return {
            'flows': [resized_flow(flow, (video.height, video.width)) for flow in flows],
            'flow_inds': positions.reshape(wanted.shape),
        }
