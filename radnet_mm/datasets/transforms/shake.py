"""Synthetic shake as a training augmentation."""

from collections.abc import Sequence

import numpy as np
from mmcv.transforms import BaseTransform

from radnet_mm.datasets.transforms.decode import source_in
from radnet_mm.errors import InputError
from radnet_mm.motion.shake import ShakenVideo, in_view, strength_value
from radnet_mm.registry import TRANSFORMS


@TRANSFORMS.register_module()
class ShakeClip(BaseTransform):
    """Film the clip with a shaking camera, on a new path each time.

    It stands before `DecodeClip`, so that flow is measured on the shaken frames; stored flow is
    then passed over. Changes `video`, `gt_bboxes` and `gt_labels`.

    Args:
        strength: 'mild', 'medium', 'strong' or a number, or two of these to draw between.
        prob: Chance of shaking a clip.
    """

    def __init__(
        self, strength: str | float | Sequence[str | float] = ('none', 'strong'), prob: float = 0.5
    ) -> None:
        ends = [strength] if isinstance(strength, str | int | float) else strength
        values = [strength_value(end) for end in ends]
        self.weakest, self.strongest, self.prob = min(values), max(values), prob

    def transform(self, results: dict) -> dict:
        if 'img_shape' in results:
            raise InputError('ShakeClip must stand before DecodeClip in the pipeline')
        strength = np.random.uniform(self.weakest, self.strongest)
        if np.random.rand() >= self.prob or strength == 0:
            return results
        video = ShakenVideo(source_in(results), strength, seed=np.random.randint(2**31 - 1))
        boxes = video.shake.boxes(results['gt_bboxes'], results['frame_inds'])
        keep = in_view(boxes).all(axis=1)
        return results | {
            'video': video,
            'flow': None,
            'gt_bboxes': boxes[keep],
            'gt_labels': results['gt_labels'][keep],
        }
