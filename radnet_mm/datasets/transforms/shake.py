"""Added shake as a training augmentation."""

import numpy as np
from mmcv.transforms import BaseTransform

from radnet_mm.datasets.transforms.decode import source_in
from radnet_mm.errors import InputError
from radnet_mm.formats.shakes import read_shake
from radnet_mm.motion.recorded import RecordedShake
from radnet_mm.motion.shake import ShakenVideo, Strength, in_view
from radnet_mm.registry import TRANSFORMS


@TRANSFORMS.register_module()
class ShakeClip(BaseTransform):
    """Film the clip with a shaking camera, on a new path each time.

    It stands before `DecodeClip`, so that flow is measured on the shaken frames; stored flow is
    then passed over. Changes `video`, `gt_bboxes` and `gt_labels`.

    Args:
        strength: 'mild', 'medium', 'strong' or a number, or two of these to draw between.
            Camera paths or videos whose shake to replay may be listed too, or instead; each is
            chosen as often as synthetic shake.
        prob: Chance of shaking a clip.
    """

    def __init__(
        self, strength: str | float | list | tuple = ('none', 'strong'), prob: float = 0.5
    ) -> None:
        listed = strength if isinstance(strength, list | tuple) else [strength]
        shakes = [read_shake(each) for each in listed]
        self.recorded = [each for each in shakes if isinstance(each, RecordedShake)]
        self.strengths = [each for each in shakes if not isinstance(each, RecordedShake)]
        self.prob = prob

    def _draw(self) -> Strength:
        choice = np.random.randint(len(self.recorded) + bool(self.strengths))
        if choice < len(self.recorded):
            return self.recorded[choice]
        return np.random.uniform(min(self.strengths), max(self.strengths))

    def transform(self, results: dict) -> dict:
        if 'img_shape' in results:
            raise InputError('ShakeClip must stand before DecodeClip in the pipeline')
        strength = self._draw() if self.prob else 0
        if strength == 0 or np.random.rand() >= self.prob:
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
