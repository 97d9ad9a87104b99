"""Boxes between the frames on which they are known."""

import numpy as np
from numpy.typing import ArrayLike

from radnet_mm.structures import CameraPath


def interpolate_boxes(
    known_frames: ArrayLike, boxes: np.ndarray, frames: ArrayLike, camera: CameraPath | None = None
) -> np.ndarray:
    """Return (N, 4) float32 boxes, linear between the known ones and held beyond both ends.

    Args:
        known_frames: (M,) rising frame numbers or times.
        boxes: (M, 4) the box on each of those.
        frames: (N,) where boxes are wanted, in the same unit.
        camera: With its path the lines are straight in the world, not in the picture.
    """
    known, wanted = np.asarray(known_frames), np.asarray(frames)
    if camera:
        from radnet_mm.geometry.camera_boxes import fill_steadily  # Numba is slow to import.

        first, stop = int(known[0]), int(known[-1]) + 1
        dense, counts = np.zeros((stop - first, 4)), np.zeros(stop - first)
        dense[known - first], counts[known - first] = boxes, 1
        fill_steadily(dense, counts, camera.steps(first, stop).matrices)
        known, boxes = np.arange(first, stop), dense
    return np.stack([np.interp(wanted, known, side) for side in boxes.T], 1).astype(np.float32)
