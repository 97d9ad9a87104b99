"""Boxes between the frames on which they are known."""

import numpy as np
from numpy.typing import ArrayLike


def interpolate_boxes(known_frames: ArrayLike, boxes: np.ndarray, frames: ArrayLike) -> np.ndarray:
    """Return (N, 4) float32 boxes, linear between the known ones and held beyond both ends.

    Args:
        known_frames: (M,) rising frame numbers or times.
        boxes: (M, 4) the box on each of those.
        frames: (N,) where boxes are wanted, in the same unit.
    """
    known, wanted = np.asarray(known_frames), np.asarray(frames)
    return np.stack([np.interp(wanted, known, side) for side in boxes.T], 1).astype(np.float32)
