"""How a video's picture moves from frame to frame."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from radnet_mm.errors import InputError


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
        if given.size:
            steps.cuts[[frame for frame in cuts if 0 < frame < self._length]] = True
            steps.gaps[:] = steps.cuts | ~np.isfinite(given.sum(axis=(1, 2)))
            steps.matrices[:, : given.shape[1]] = given
            steps.matrices[steps.gaps] = steps.matrices[0] = np.eye(3)
            steps.gaps[0] = False
        if len(flat := np.flatnonzero(np.abs(np.linalg.det(steps.matrices)) < 1e-12)):
            raise InputError(
                f"The camera's matrix of frame {flat[0]} has no inverse; give NaN if it is unknown"
            )

    def __len__(self) -> int:
        return self._length

    def __bool__(self) -> bool:
        """A path that has no frames yet is still a path."""
        return True

    def append(self, matrix: np.ndarray | None, cut: bool = False) -> None:
        """Add a frame with its (3, 3) matrix, or with None for a gap or a cut."""
        frame = self._length
        if frame == len(self._steps.gaps):
            self._steps = self.steps(0, 2 * frame + 64)
        if matrix is not None and not cut:
            self._steps.matrices[frame], self._steps.gaps[frame] = matrix, False
        self._steps.cuts[frame] = cut
        self._length += 1  # Last, so that a reader never sees half a step.

    def steps(self, start: int = 0, stop: int | None = None) -> CameraSteps:
        """The steps to the frames from `start`, only to be read. Those beyond the path are gaps."""
        length = self._length
        stop = length if stop is None else stop
        (matrices, gaps, cuts), part = self._steps, slice(start, min(stop, length))
        known = CameraSteps(matrices[part], gaps[part], cuts[part])
        if stop <= max(length, start):
            return known
        return CameraSteps(*map(np.concatenate, zip(known, _unknown(stop - max(length, start)))))

    def between(self, source: int, target: int) -> np.ndarray:
        """The (3, 3) map from one frame to any other. Gaps and cuts count as standing still."""
        total = np.eye(3)
        for matrix in self.steps(min(source, target) + 1, max(source, target) + 1).matrices:
            total = matrix @ total
        return total if source <= target else np.linalg.inv(total)

    def motion(self, source: int, target: int) -> np.ndarray | None:
        """`between`, or None if the camera stands still, so that nothing need be resampled."""
        matrix = self.between(source, target)
        return None if (matrix == np.eye(3)).all() else matrix

    def on_frames(self, numbers: Sequence[int] | np.ndarray) -> 'CameraPath':
        """The path of a video made of these frames, in rising order."""
        path = CameraPath(size=self.size)
        if isinstance(numbers, range) and numbers.step == 1 and numbers:
            matrices, gaps, cuts = self.steps(numbers.start, numbers.stop)
            known = np.where(gaps[:, None, None], np.nan, matrices)
            return CameraPath(known, np.flatnonzero(cuts), self.size)
        for before, frame in pairwise([*numbers[:1], *numbers]):
            _, gaps, cuts = self.steps(before + 1, frame + 1)
            path.append(None if gaps.any() else self.between(before, frame), bool(cuts.any()))
        return path

    def resized(self, width: int, height: int) -> 'CameraPath':
        """The same motion on frames of another size. A path of unknown size keeps its numbers."""
        zoom = np.append(np.divide((width, height), self.size or (width, height)), 1)
        matrices, gaps, cuts = self.steps()
        matrices = np.where(gaps[:, None, None], np.nan, matrices * (zoom[:, None] / zoom))
        return CameraPath(matrices, np.flatnonzero(cuts), (width, height))


def _unknown(count: int) -> CameraSteps:
    return CameraSteps(
        np.eye(3)[None].repeat(count, 0), np.ones(count, bool), np.zeros(count, bool)
    )
