"""How a video's picture moves from frame to frame."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from radnet_mm.errors import InputError

_STEP = np.dtype([('matrix', np.float64, (3, 3)), ('gap', np.bool_), ('cut', np.bool_)], align=True)


class CameraSteps(NamedTuple):
    """What the camera did on the way to each of N frames."""

    matrices: np.ndarray  # (N, 3, 3) from pixels of the frame before to pixels of this one
    gaps: np.ndarray  # (N,) bool: the motion is not known, and the matrix is the identity
    cuts: np.ndarray  # (N,) bool: a new shot begins, which is also a gap


class CameraPath:
    """One 3 x 3 matrix a frame, which maps the background's points from the frame before.

    Points count from the frame's corner, as boxes do. One thread may `append` while others read.

    Example:
        >>> path = CameraPath(matrices, cuts=[120])
        >>> x, y, w = path.between(10, 3) @ [x, y, 1]

    Args:
        matrices: (T, 3, 3) or (T, 2, 3). One that holds a NaN is a gap. The first is not used.
        cuts: The frames on which a new shot begins.
        size: Width and height in pixels of the frames, if known.
    """

    def __init__(
        self,
        matrices: ArrayLike = (),
        cuts: Iterable[int] = (),
        size: tuple[int, int] | None = None,
    ) -> None:
        given = np.asarray(matrices, np.float64)
        if given.size and given.shape[1:] not in ((2, 3), (3, 3)):
            raise InputError(f'A camera path is (T, 3, 3) or (T, 2, 3), not {given.shape}')
        self.size = size
        self._length = len(given)
        self._steps = steps = _unknown(self._length)
        steps['cut'] = np.isin(np.arange(self._length), list(cuts))
        if given.size:
            steps['gap'] = steps['cut'] | ~np.isfinite(given).all(axis=(1, 2))
            steps['matrix'][~steps['gap'], : given.shape[1]] = given[~steps['gap']]
            steps[0] = np.eye(3), False, False
        if len(flat := np.flatnonzero(np.abs(np.linalg.det(steps['matrix'])) < 1e-12)):
            raise InputError(
                f"The camera's matrix of frame {flat[0]} has no inverse; give NaN if it is unknown"
            )

    def __len__(self) -> int:
        return self._length

    def append(self, matrix: np.ndarray | None, cut: bool = False) -> None:
        """Add a frame with its (3, 3) matrix, or with None for a gap or a cut."""
        if self._length == len(self._steps):
            self._steps = np.concatenate([self._steps, _unknown(self._length + 64)])
        if matrix is not None and not cut:
            self._steps[self._length] = matrix, False, False
        self._steps['cut'][self._length] = cut
        self._length += 1  # Last, so that a reader never sees half a step.

    def steps(self, start: int = 0, stop: int | None = None) -> CameraSteps:
        """A copy of the steps to the frames from `start`. Those beyond the path are gaps."""
        length = self._length
        stop = length if stop is None else stop
        steps = self._steps[start : min(stop, length)]
        if len(steps) < stop - start:
            steps = np.concatenate([steps, _unknown(stop - start - len(steps))])
        return CameraSteps(steps['matrix'].copy(), steps['gap'].copy(), steps['cut'].copy())

    def between(self, source: int, target: int) -> np.ndarray:
        """The (3, 3) map from one frame to any other. Gaps and cuts count as standing still."""
        total = np.eye(3)
        for matrix in self.steps(min(source, target) + 1, max(source, target) + 1).matrices:
            total = matrix @ total
        return total if source <= target else np.linalg.inv(total)

    def every(self, step: int) -> 'CameraPath':
        """The path of frames 0, `step`, 2 `step` and so on."""
        path = CameraPath(size=self.size)
        for frame in range(0, len(self), step):
            before = max(frame - step, 0)
            _, gaps, cuts = self.steps(before + 1, frame + 1)
            path.append(None if gaps.any() else self.between(before, frame), bool(cuts.any()))
        return path

    def resized(self, width: int, height: int) -> 'CameraPath':
        """The same motion on frames of another size. A path of unknown size keeps its numbers."""
        zoom = np.append(np.divide((width, height), self.size or (width, height)), 1)
        matrices, gaps, cuts = self.steps()
        matrices[gaps] = np.nan
        return CameraPath(matrices * (zoom[:, None] / zoom), np.flatnonzero(cuts), (width, height))


def _unknown(count: int) -> np.ndarray:
    steps = np.zeros(count, _STEP)
    steps['matrix'], steps['gap'] = np.eye(3), True
    return steps
