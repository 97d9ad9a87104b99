"""One actor's box on every frame, from rough looks at some frames of a shaking video."""

import numpy as np

from radnet_mm.geometry.camera_boxes import carry_boxes

# Of the frame. A side this near its edge may really lie beyond it.
_EDGE = 0.015


def local_line_weights(known: np.ndarray, wanted: np.ndarray, spread: float) -> np.ndarray:
    """(N, M) weights that read, at (N,) times, lines fitted to the values at (M,) times nearby.

    Args:
        spread: Of the Gaussian that says what is near, in the times' unit.
    """
    offsets = known - wanted[:, None]
    squares = (offsets / spread) ** 2
    near = np.exp(-0.5 * (squares - squares.min(1, keepdims=True)))
    near /= near.sum(1, keepdims=True)
    first, second = ((near * offsets**power).sum(1, keepdims=True) for power in (1, 2))
    weights = near * (second + 1 - offsets * first)  # The 1 holds the line level at a lone value.
    return weights / weights.sum(1, keepdims=True)


def fit_steadily(
    looks: np.ndarray, boxes: np.ndarray, poses: np.ndarray, size: tuple[int, int], spread: float
) -> np.ndarray:
    """Return (T, 4) corners that move smoothly in the world, and so shake with the picture.

    Args:
        looks: (M,) frames, from 0, on which the (M, 4) `boxes` were seen.
        poses: (T, 3, 3) maps from a steady camera's pixels to each frame's.
        size: Width and height of the frames.
        spread: The frames over which boxes are evened out.
    """
    seen = carry_boxes(boxes, np.linalg.inv(poses[looks]))
    # A side that the frame cut off lies at least as far out as it did on the looks nearby.
    outwards = np.array([-1, -1, 1, 1])
    is_cut = (boxes / np.tile(size, 2) - 0.5) * outwards > 0.5 - _EDGE
    is_near = np.abs(looks - looks[:, None]) <= 3 * spread
    furthest = np.where(is_near[..., None], seen * outwards, -np.inf).max(1) * outwards
    weights = local_line_weights(looks, np.arange(len(poses)), spread)
    return carry_boxes(weights @ np.where(is_cut, furthest, seen), poses)
