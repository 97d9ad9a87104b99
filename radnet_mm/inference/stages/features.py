"""Small summaries of a clip, and a linear layer on them."""

import math
from collections.abc import Sequence

import numpy as np


def trend(values: np.ndarray) -> np.ndarray:
    """The (C,) least-squares slope of (T, C) values, for each half of their duration."""
    times = np.linspace(-1, 1, len(values)) if len(values) > 1 else np.zeros(1)
    return times @ values / max(times @ times, 1)


def mean_and_trend(outputs: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The (C,) mean and the (C,) trend of a backbone's (T, C) outputs, side by side."""
    return np.hstack([each.mean(0) for each in outputs]), np.hstack(list(map(trend, outputs)))


def box_motion(boxes: np.ndarray) -> np.ndarray:
    """How (T, 4) boxes rise, sink, widen and travel, in their own sizes: 8 values from -1 to 1."""
    left, top, right, bottom = boxes.T.astype(float)
    width, height = max((right - left).mean(), 1), max((bottom - top).mean(), 1)
    courses = np.stack([top, bottom, right - left, (left + right) / 2], 1) / math.sqrt(
        width * height
    )
    *slopes, travel = trend(courses)
    values = [*slopes, abs(travel), *courses[:, :3].std(0), math.log(height / width) / 6]
    return np.tanh(4 * np.array(values))


def linear(layer: np.ndarray, blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Apply (outputs, inputs + 1) weights, with the bias last, to features side by side."""
    return layer[:, :-1] @ np.concatenate(blocks) + layer[:, -1]


def softmax(logits: np.ndarray) -> np.ndarray:
    """Of (N,) logits. SciPy's would add a sixth to the small install."""
    return np.exp(logits - np.logaddexp.reduce(logits))
