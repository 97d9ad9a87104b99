"""Where the people are, for detectors that only classify given boxes."""

from pathlib import Path

from mmcv.transforms import BaseTransform

from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.inference.people.person_boxes import MIN_SCORE, set_person_boxes
from radnet_mm.registry import TRANSFORMS


@TRANSFORMS.register_module()
class LoadPersonBoxes(BaseTransform):
    """After `StreamVideo`: give the sample `person_boxes`, (N, 5) frame, x1, y1, x2, y2 by frame.

    A `PersonFinder` reads its `persons` instead: all that the file has of the video.

    Args:
        file: A tube file from any person detector or tracker. Its frame detections are used, or
            else its tubes' boxes. Classes are ignored.
        min_score: Boxes that score less are left out.
    """

    def __init__(self, file: str, min_score: float = MIN_SCORE) -> None:
        self.file, self.min_score = file, min_score
        # Training builds this step too, but must not need the file.
        self._videos = read_tubes(file).videos if Path(file).exists() else None

    def transform(self, results: dict) -> dict:
        sample = results['data_samples']
        if self._videos is None:
            raise InputError(f'{self.file}: no such file of person boxes; set data.persons')
        if sample.video_name not in self._videos:
            raise InputError(f'{self.file}: has no person boxes for {sample.video_name!r}')
        set_person_boxes(sample, self._videos[sample.video_name], self.min_score)
        return results
