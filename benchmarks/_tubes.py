"""What the linking, scoring and label benchmarks share."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from radnet_mm.formats import read_tubes
from radnet_mm.structures import TubeSet


def cpu_seconds(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least processor time of `repeats` runs, and the last result. All this is one thread."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def ucf24_test_split(shared: Path) -> TubeSet:
    truth = read_tubes(shared / 'data/ucf24/pyannot.pkl')
    return TubeSet(truth.classes, {name: truth.videos[name] for name in truth.splits['test1']})


def random_boxes(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """(*shape, 4) boxes the size of people in a 320 x 240 frame."""
    sizes = rng.uniform((30, 50), (120, 180), (*shape, 2))
    corners = rng.uniform(0, (320, 240) - sizes)
    return np.concatenate([corners, corners + sizes], axis=-1).astype(np.float32)
