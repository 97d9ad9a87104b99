"""The shake in a real camera's path, ready to be replayed on other video."""

from dataclasses import dataclass

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.structures import CameraPath

#: Width and height of the frames of a path that does not state them.
ASSUMED_SIZE = (640, 480)
# Of a Gaussian. It parts pans from shake at about the slowest sway of synthetic shake.
_PAN_FRAMES = 15


@dataclass(frozen=True, eq=False)
class RecordedShake:
    """A path without its pans and slow zooms, which would carry a picture out of view.

    Attributes:
        poses: (4, T) x and y as fractions of the longer side, roll, and the zoom's logarithm.
    """

    poses: np.ndarray

    @classmethod
    def of(cls, path: CameraPath) -> 'RecordedShake':
        matrices, gaps, _ = path.steps()
        if gaps[1:].all():
            raise InputError("the camera's motion is not known between any two frames")
        width, height = path.size or ASSUMED_SIZE
        x, y, depth = (matrices @ [width / 2, height / 2, 1]).T
        shifts = ((x + 1j * y) / depth - complex(width, height) / 2) / max(width, height)
        (a, b), (c, d) = matrices[:, :2, :2].transpose(1, 2, 0)
        turns = np.log((a + d + 1j * (c - b)) / (2 * depth))
        poses = np.cumsum([shifts.real, shifts.imag, turns.imag, turns.real], axis=1)

        reach = 3 * _PAN_FRAMES
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / _PAN_FRAMES) ** 2)
        # An odd reflection continues a pan beyond both ends.
        padded = np.pad(poses, ((0, 0), (reach, reach)), 'reflect', reflect_type='odd')
        return cls(poses - [np.convolve(row, weights / weights.sum(), 'valid') for row in padded])

    def at(self, times: np.ndarray, start: float) -> np.ndarray:
        """The (4, N) poses at any times.

        Args:
            times: (N,) in frames. Past its end the path runs backwards, and so on.
            start: Where in the path time 0 is, from 0 to 1.
        """
        last = self.poses.shape[1] - 1
        folded = last - np.abs((times + round(start * last)) % (2 * last) - last)
        before = np.minimum(folded.astype(int), last - 1)
        low, high = self.poses[:, before], self.poses[:, before + 1]
        return low + (folded - before) * (high - low)
