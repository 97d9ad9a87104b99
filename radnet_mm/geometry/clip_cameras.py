"""Where a clip's frames see the scene of its reference frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from radnet_mm.structures import CameraPath

# A camera may be following someone if it moves the picture by this fraction of its size,
_PAN_DISTANCE = 0.1
# and by this fraction of the way that it travelled.
_PAN_STRAIGHTNESS = 0.9


class ClipCameras(NamedTuple):
    """What the camera did during each of S clips of K frames."""

    matrices: np.ndarray  # (S, K, 2, 3) from the reference frame to each, in fractions of a frame
    pans: np.ndarray  # (S,) bool: it moved far and straight, as it does to follow an actor
    cuts: np.ndarray  # (S,) bool: the clip's frames are not of one shot


def reference_frame(clip_len: int) -> int:
    """The frame of a clip that the others are aligned to."""
    return (clip_len - 1) // 2


def clip_cameras(
    camera: CameraPath, size: tuple[int, int], starts: range, frames: np.ndarray
) -> ClipCameras:
    """Describe the clips at consecutive `starts`. Beyond its end, the path stands still.

    Args:
        size: Width and height of the frames that the path is for.
        frames: (K,) a clip's frames, counted from its start.
    """
    span = int(frames[-1]) + 1
    steps, _, cuts = camera.steps(starts.start, starts.stop + span - 1)
    to_pixels = np.array([*size, 1.0])
    steps = steps * (to_pixels / to_pixels[:, None])
    from_start = np.tile(np.eye(3), (span, len(starts), 1, 1))
    for frame in range(1, span):
        from_start[frame] = steps[frame : frame + len(starts)] @ from_start[frame - 1]
    seen = from_start[frames] @ np.linalg.inv(from_start[frames[reference_frame(len(frames))]])

    centres = from_start @ [0.5, 0.5, 1]
    centres = centres[..., :2] / centres[..., 2:]
    distances = np.linalg.norm(centres[-1] - centres[0], axis=-1)
    travelled = np.linalg.norm(np.diff(centres, axis=0), axis=-1).sum(0)
    cuts_so_far = cuts.cumsum()
    return ClipCameras(
        _affine_at_centre(seen).swapaxes(0, 1).astype(np.float32),
        distances > np.maximum(_PAN_DISTANCE, _PAN_STRAIGHTNESS * travelled),
        cuts_so_far[span - 1 :] > cuts_so_far[: len(starts)],
    )


def after_moving(matrices: np.ndarray, scale: ArrayLike, shift: ArrayLike) -> np.ndarray:
    """(K, 2, 3) maps between frames, once each point (x, y) has become `scale * (x, y) + shift`."""
    linear = matrices[:, :, :2] * np.divide.outer(scale, scale)
    offset = matrices[:, :, 2] * scale + shift - linear @ shift
    return np.dstack([linear, offset]).astype(np.float32)


def _affine_at_centre(matrices: np.ndarray) -> np.ndarray:
    """The (..., 2, 3) maps that agree with (..., 3, 3) ones near the middle of the picture."""
    centre = np.array([0.5, 0.5, 1])
    matrices = matrices / (matrices[..., 2, :] @ centre)[..., None, None]
    moved = matrices[..., :2, :] @ centre
    return matrices[..., :2, :] - moved[..., None] * (matrices[..., 2:, :] - [0, 0, 1])
