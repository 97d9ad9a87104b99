"""Decoding the frames of a training clip."""

import logging

from mmcv.transforms import BaseTransform
from mmengine.logging import print_log

from radnet_mm.errors import InputError
from radnet_mm.registry import TRANSFORMS
from radnet_mm.video import VideoSource, open_video


def source_in(results: dict) -> VideoSource:
    """The source that the data set opened, or else the one at `filename`."""
    return results.get('video') or open_video(results['filename'])


@TRANSFORMS.register_module()
class DecodeClip(BaseTransform):
    """Decode a clip. One that is damaged is named, and the data set draws another.

    Reads `video` or `filename`, and `frame_inds`. Writes `imgs`, `img_shape` and `ori_shape`.
    """

    def transform(self, results: dict) -> dict | None:
        video = source_in(results)
        try:
            results['imgs'] = list(video.read(results['frame_inds']))
        except InputError as error:  # Damage inside a file shows only now, hours into training.
            print_log(f'Skipped a clip: {error}', logger='current', level=logging.WARNING)
            return None
        results['img_shape'] = results['ori_shape'] = (video.height, video.width)
        return results
