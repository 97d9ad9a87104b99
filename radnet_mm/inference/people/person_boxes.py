"""Handing a finder the people of a video."""

from typing import Any

import numpy as np

from radnet_mm.geometry.same_actor import distinct_actors
from radnet_mm.structures import VideoTubes

MIN_SCORE = 0.5


def set_person_boxes(sample: Any, persons: VideoTubes, min_score: float = MIN_SCORE) -> None:
    """What `LoadPersonBoxes` does, for one video's boxes."""
    height, width = sample.ori_shape
    sample.persons = persons.resized(width, height)
    rows = sample.persons.frame_boxes(min_score, from_detections=True)
    rows = rows[rows[:, 0].argsort(kind='stable')].astype(np.float32)
    frames = np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
    sample.person_boxes = np.concatenate([on[distinct_actors(on[:, None, 1:])[0]] for on in frames])
