"""The chance that each span of a video is an action, and the proposals that cover them best."""

import heapq

import numpy as np

from radnet_mm.geometry.jit import kernel

_NEGLIGIBLE = -20.0
_MARGIN_IN_SPANS, _BLOCK_IN_MARGINS = 3, 20


def level_of(lengths: np.ndarray, window: int) -> np.ndarray:
    """How often actions of (N,) lengths in rows must be halved to fill at most half a window."""
    return np.ceil(np.log2(np.maximum(2 * lengths / window, 1))).astype(np.int64)


def level_shares(lengths: np.ndarray, window: int) -> np.ndarray:
    """The share of training for each level. There is one more than these actions need."""
    weights = np.sqrt(np.append(np.bincount(level_of(lengths, window), minlength=2), 0) + 1)
    return weights / weights.sum()


@kernel
def span_probabilities(logits: np.ndarray, steps: int) -> tuple[np.ndarray, float]:
    """The marginals of a semi-Markov field, in which spans compete for time.

    Any set of spans that do not overlap has the weight exp(sum of their logits).

    Args:
        logits: (P,) for the pairs of boundaries in the order (0, 1), (0, 2), (1, 2), (0, 3), ...
        steps: The last boundary.

    Returns:
        (P,) the probability that the set holds each span, and the log of all sets' weight.
    """
    before = np.zeros(steps + 1)
    for end in range(1, steps + 1):
        ways = before[:end] + logits[end * (end - 1) // 2 :][:end]
        top = max(ways.max(), before[end - 1])
        before[end] = top + np.log(np.exp(before[end - 1] - top) + np.exp(ways - top).sum())
    found = np.zeros(len(logits), np.float32)
    is_boundary = np.zeros(steps + 1)
    is_boundary[steps] = 1
    for end in range(steps, 0, -1):
        is_boundary[end - 1] += is_boundary[end] * np.exp(before[end - 1] - before[end])
        for start in range(end):
            pair = end * (end - 1) // 2 + start
            log_share = before[start] + logits[pair] - before[end]
            if log_share > _NEGLIGIBLE:
                found[pair] = is_boundary[end] * np.exp(log_share)
                is_boundary[start] += found[pair]
    return found, before[steps]


def cover_spans(
    times: np.ndarray, probabilities: np.ndarray, min_gain: float
) -> tuple[np.ndarray, np.ndarray]:
    """Rank spans so that each adds the most to the expected recall of those before it.

    Args:
        times: (N, 2) starts and ends, none empty.
        probabilities: (N,) that each is exactly an action.

    Returns:
        The rows that add at least `min_gain`, best first, and what they add: actions, each
        counted by the share of tIoU thresholds from 0.5 to 0.95 at which it is newly found.
    """
    rows = np.argsort(times[:, 0], kind='stable')
    starts, ends = np.ascontiguousarray(times[rows].T, np.float64)
    chances = probabilities[rows].astype(np.float64)
    gains = np.zeros(len(rows))
    # One queue for hours of video would outgrow the cache, and far spans hardly matter.
    margin = _MARGIN_IN_SPANS * (ends - starts).max(initial=0)
    first = 0
    while first < len(rows):
        stop = starts.searchsorted(starts[first] + _BLOCK_IN_MARGINS * margin)
        low, high = starts.searchsorted([starts[first] - margin, starts[stop - 1] + margin])
        block = _cover(starts[low:high], ends[low:high], chances[low:high], min_gain)
        gains[first:stop] = block[first - low : stop - low]
        first = stop
    kept = np.argsort(-gains, kind='stable')[: np.count_nonzero(gains)]
    return rows[kept], gains[kept]


@kernel
def _passed(start: float, end: float, starts: np.ndarray, ends: np.ndarray, other: int) -> float:
    shared = min(end, ends[other]) - max(start, starts[other])
    overlap = shared / (max(end, ends[other]) - min(start, starts[other]))
    return min(np.floor(20 * overlap - 9 + 1e-6), 10.0) / 10


@kernel
def _cover(starts: np.ndarray, ends: np.ndarray, chances: np.ndarray, least: float) -> np.ndarray:
    """`starts` rise. Gains only fall, so one is computed anew only when it comes to the top."""
    covered, gains = np.zeros(len(starts)), np.zeros(len(starts))
    queue = [(-np.inf, span) for span in range(len(starts))]
    while queue:
        _, span = heapq.heappop(queue)
        start, end = starts[span], ends[span]
        reach = 1.001 * (end - start)  # No span that starts further away has a tIoU of 0.5.
        first = np.searchsorted(starts, start - reach)
        last = np.searchsorted(starts, start + reach / 2)
        gain = 0.0
        for other in range(first, last):
            more = _passed(start, end, starts, ends, other) - covered[other]
            gain += chances[other] * max(more, 0.0)
        if gain < least:
            continue
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, span))
            continue
        gains[span] = gain
        for other in range(first, last):
            covered[other] = max(covered[other], _passed(start, end, starts, ends, other))
    return gains
