"""The one test of whether two labels are on the same actor. It takes arrays or tensors."""

from typing import Any

# Boxes that were copied, rounded or nudged pass, even small ones; two people in line do not.
_MIN_IOU = 0.85


def same_actor(first: Any, second: Any) -> Any:
    """(...) whether (..., K, 4) boxes on the same K frames, which broadcast, are one actor's.

    The answer is the same at any scale, so resizing a clip does not change it.
    """
    low, high = first[..., :2].clip(min=second[..., :2]), first[..., 2:].clip(max=second[..., 2:])
    shared = _volume((high - low).clip(min=0))
    both = _volume(first[..., 2:] - first[..., :2]) + _volume(second[..., 2:] - second[..., :2])
    return shared >= _MIN_IOU * (both - shared)


def distinct_actors(tubelets: Any) -> tuple[Any, Any]:
    """Return (N,) whether (N, K, 4) tubelets are their actor's first, and (M, N) all of each."""
    same = same_actor(tubelets[:, None], tubelets[None])
    is_first = same.cumsum(1).diagonal() <= 1
    return is_first, same[is_first]


def _volume(sides: Any) -> Any:
    return (sides[..., 0] * sides[..., 1]).sum(-1)
