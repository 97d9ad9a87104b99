"""The two published ways of scoring tubes, and the thresholds that they report."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.average_precision import envelope_ap, trapezoid_ap

FRAME_THRESHOLD = 0.5
AVERAGED_THRESHOLDS = tuple(percent / 100 for percent in range(50, 100, 5))
VIDEO_THRESHOLDS = (0.1, 0.2, 0.3, *AVERAGED_THRESHOLDS)
REPORTED_THRESHOLDS = (0.1, 0.2, 0.3, 0.5, 0.75)


@dataclass(frozen=True)
class Protocol:
    """The rules on which evaluators differ.

    Attributes:
        pad: A side measures `x2 - x1 + pad`, and a run of frames `last - first + pad`.
        skips_taken: A detection is compared with the unmatched truth only, not with all of it.
        tube_nms: The threshold of NMS on tubes before video-AP, if there is any.
        explains_errors: Whether the error breakdown adds up with this protocol's AP.
    """

    pad: int
    skips_taken: bool
    average_precision: Callable[[np.ndarray, int], float]
    tube_nms: float | None
    explains_errors: bool


PROTOCOLS = {
    'act': Protocol(1, True, trapezoid_ap, tube_nms=0.3, explains_errors=True),
    'multisports': Protocol(0, False, envelope_ap, tube_nms=None, explains_errors=False),
}


def get_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f'There is no protocol {name!r}; use {" or ".join(map(repr, PROTOCOLS))}')
    return PROTOCOLS[name]
