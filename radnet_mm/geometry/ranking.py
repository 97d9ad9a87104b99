"""Orders scores from best to worst, with ties in input order."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

POSITION_MASK = 0xFFFFFFFF


@register_jitable
def rank_key(bits: Any, position: Any) -> Any:
    """An int64 that is lower for a better score, and holds `position` in its low half.

    `bits` is a float32's bit pattern, widened from int32 to int64; arrays work too.
    """
    sign = bits >> 31
    return ((sign - ((bits & 0x7FFFFFFF) ^ sign)) << 32) | position


def best_first(scores: np.ndarray) -> np.ndarray:
    """The (N,) int64 order of (N,) scores."""
    if scores.dtype != np.float32:
        return np.argsort(-scores, kind='stable')
    # Sorting plain integers is several times faster than a stable argsort.
    keys = rank_key(scores.view(np.int32).astype(np.int64), np.arange(len(scores)))
    keys.sort()
    keys &= POSITION_MASK
    return keys
