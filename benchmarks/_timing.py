"""Timing, and the rows that benchmarks return."""

import time
from collections.abc import Callable
from typing import Any


def row(work: str, value: float, unit: str, target: float | None = None, **extra: Any) -> dict:
    return {'work': work, 'value': value, 'unit': unit, 'target': target, 'detail': '', **extra}


def best_seconds(
    work: Callable[[], Any],
    repeats: int = 2,
    warm_up: bool = True,
    clock: Callable = time.perf_counter,
) -> float:
    """The least time of `repeats` runs."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)
