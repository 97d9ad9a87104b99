"""Where an actor's box is expected next, and how well a box fits that.

Each of a box's centre x, y, width and height has a Kalman filter of three numbers: the value, the
actor's own velocity, and the gain with which the camera's motion shows in it. The gain starts at 1.
It falls towards 0 for an actor whom the camera follows, and rises for one who is near.

The constants were fitted on MOT17's first halves, and on training tubes of JHMDB and UCF101-24.
"""

from typing import Any

import numpy as np

from radnet_mm.geometry.camera_boxes import carry_box, cornered
from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.overlaps import corner_iou

#: The value x, velocity v and gain g of a box's four filters, and their covariances.
FILTER_FIELDS = [
    (name, np.float64, (4,)) for name in ('x', 'v', 'g', 'xx', 'xv', 'xg', 'vv', 'vg', 'gg')
]

# Standard deviations for x, y, width and height, in `_units`. A drift is over one second.
BOX_NOISE = (0.035, 0.035, 0.03, 0.03)
WEAK_BOX_NOISE = 4.0  # A box that scores 0 has this many times more.
SPEED = (1.5, 1.5, 0.25, 0.25)
DRIFT = (0.03, 0.03, 0.1, 0.1)
UNKNOWN_CAMERA_DRIFT = (0.75, 0.75, 0.1, 0.1)
SPEED_DRIFT = (0.25, 0.25, 0.07, 0.07)
GAIN_NOISE, GAIN_DRIFT = 0.2, 0.2
DEGREES_OF_FREEDOM = 2.0  # Of Student's t, since a limb or an occluder makes a box jump.
OVERLAP_WEIGHT = 9.0


@kernel
def begin(track: Any, box: tuple, score: float) -> None:
    """Start a track's filters on a box, given as centre x, y, width and height."""
    units = _units(box)
    for k in range(4):
        track.x[k], track.v[k], track.g[k] = box[k], 0.0, 1.0
        track.xv[k] = track.xg[k] = track.vg[k] = 0.0
        track.xx[k] = units[k] * _box_variance(k, score)
        track.vv[k], track.gg[k] = units[k] * SPEED[k] ** 2, GAIN_NOISE**2


@kernel
def predict(track: Any, seconds: float, matrices: np.ndarray, step: int, is_gap: bool) -> None:
    """Go on by one frame, in which the camera moved by `matrices[step]`."""
    box = track.x[0], track.x[1], track.x[2], track.x[3]
    carried, units = carry_box(matrices, step, box), _units(box)
    drift = UNKNOWN_CAMERA_DRIFT if is_gap else DRIFT
    for k in range(4):
        camera = carried[k] - box[k]
        xv = track.xv[k] + seconds * track.vv[k] + camera * track.vg[k]
        xg = track.xg[k] + seconds * track.vg[k] + camera * track.gg[k]
        track.x[k] += seconds * track.v[k] + camera * track.g[k]
        track.xx[k] += seconds * (track.xv[k] + xv) + camera * (track.xg[k] + xg)
        track.xv[k], track.xg[k] = xv, xg
        track.xx[k] += seconds * units[k] * drift[k] ** 2
        track.vv[k] += seconds * units[k] * SPEED_DRIFT[k] ** 2
        track.gg[k] += seconds * GAIN_DRIFT**2


@kernel
def correct(track: Any, box: tuple, score: float) -> None:
    """Take in the box that was matched."""
    units = _units(box)
    for k in range(4):
        xx, xv, xg = track.xx[k], track.xv[k], track.xg[k]
        weight = 1 / (xx + units[k] * _box_variance(k, score))
        error = weight * (box[k] - track.x[k])
        track.x[k] += xx * error
        track.v[k] += xv * error
        track.g[k] += xg * error
        track.xx[k] -= weight * xx * xx
        track.xv[k] -= weight * xx * xv
        track.xg[k] -= weight * xx * xg
        track.vv[k] -= weight * xv * xv
        track.vg[k] -= weight * xv * xg
        track.gg[k] -= weight * xg * xg


@kernel
def fit(track: Any, box: tuple, score: float) -> float:
    """A box's log-likelihood plus a reward for overlap, or -inf if it is out of reach."""
    expected = track.x[0], track.x[1], track.x[2], track.x[3]
    for k in range(2):
        apart = abs(box[k] - expected[k]) - expected[k + 2]
        if apart > 0 and apart * apart > 16 * track.xx[k]:
            return -np.inf
    units, distance, volume = _units(box), 0.0, 1.0
    for k in range(4):
        variance = track.xx[k] / units[k] + _box_variance(k, score)
        distance += (box[k] - expected[k]) ** 2 / (units[k] * variance)
        volume *= variance
    tail = (1 + distance / DEGREES_OF_FREEDOM) ** (DEGREES_OF_FREEDOM + 4)
    overlap = corner_iou(cornered(expected), cornered(box), 1.0)
    return OVERLAP_WEIGHT * overlap - 0.5 * np.log(volume * tail)


@kernel
def _units(box: tuple) -> tuple:
    """The squared pixels in which each of a box's four values is measured."""
    width, height = max(box[2], 1.0), max(box[3], 1.0)
    across, down = (0.8 * width + 0.2 * height) ** 2, (0.4 * height) ** 2
    return across, down, across, down


@kernel
def _box_variance(k: int, score: float) -> float:
    return (BOX_NOISE[k] * (1 + WEAK_BOX_NOISE * (1 - score))) ** 2
