"""What the tables with a row for each box share: those of MOT, AVA and MultiSports."""

import numpy as np

from radnet_mm.formats.class_names import numbered_classes
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FRAMES, MAX_ID
from radnet_mm.formats.notes import note
from radnet_mm.formats.text_tables import NumberTable


def check_rows(table: NumberTable) -> None:
    """Skip the rows with a faulty box, track, class or score. A missing track becomes -1."""
    table.require_boxes()
    table.fill('track', -1)
    table.require_whole('track', -1, MAX_ID)
    table.require_whole('class', 0, MAX_CLASSES)
    if 'score' in table.columns:
        table.require(np.abs(table['score']) <= 1e30, 'the score is missing or too large')


def first_frame(table: NumberTable) -> int:
    """Skip the rows with a faulty frame, and tell the number that frames count from."""
    table.require_whole('frame', 0, MAX_FRAMES - 1)
    if (table['frame'] == 0).any():
        note('There is a frame 0, so frames count from 0')
        return 0
    return 1


def classes_of(table: NumberTable) -> tuple[list[str], np.ndarray]:
    """The names of the classes, and the index among them of each row's."""
    if 'class' in table.names:
        return table.names['class'], table['class']
    return numbered_classes(table['class'])


def are_fractions(boxes: np.ndarray) -> np.ndarray:
    """Which of (N, 4) boxes could be in parts of the frame. They may reach beyond it."""
    return (np.abs(boxes - 0.5) <= 1).all(axis=1)
