"""When the frames of a video are shown."""

import logging
from functools import cache
from typing import NamedTuple

import numpy as np

from radnet_mm.errors import InputError

#: Frames a second of a source that has no times, such as a frame folder.
ASSUMED_FPS = 30.0
#: Timestamps are rounded, most coarsely to milliseconds.
ROUNDING_SECONDS = 1.001e-3

logger = logging.getLogger(__name__)


class Timing(NamedTuple):
    """The times of T frames, as `VideoTubes` holds them.

    Attributes:
        fps: Mean frames a second, or None if the frames have no times.
        uneven: (T + 1,) seconds from 0 at which each frame appears and the last one ends; None if
            the frames are `1 / fps` apart.
    """

    fps: float | None = None
    uneven: np.ndarray | None = None


def timing_of(starts: np.ndarray, nominal_fps: float | None = None) -> Timing:
    """The timing of frames that appear at (T,) rising seconds.

    `nominal_fps` is believed only if it fits them; it is then the rate without their rounding.
    """
    if len(starts) < 2:
        return Timing(nominal_fps)
    starts = starts - starts[0]
    for fps in filter(None, (nominal_fps, (len(starts) - 1) / float(starts[-1]))):
        if np.abs(starts - np.arange(len(starts)) / fps).max() <= ROUNDING_SECONDS:
            return Timing(fps)
    end = float(starts[-1] + np.median(np.diff(starts[-6:])))
    return Timing(len(starts) / end, np.append(starts, end))


def check_rate(fps: float | None) -> None:
    """Refuse a rate that a user gave, unless it could be one."""
    if fps is not None and not 0 < fps < 1e6:
        raise InputError(f'fps is a number of frames a second above 0, not {fps}')


@cache
def state_assumed_rate(use: str, fps: float) -> None:
    """Tell the user, once for each use, what rate stands in for a missing one."""
    logger.warning('Frames that have no rate are %s as if at %g a second; see --fps.', use, fps)
