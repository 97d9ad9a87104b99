"""The compiled core of the online linker.

A link sits in a fixed slot: a `LINK` record, its last tubelet, and a growing array with one row
a frame of running sums (x1, y1, x2, y2, score, tubelets).
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.typed import List

from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.overlaps import put_in_planes, sum_ious

LINK = np.dtype(
    [
        ('label', np.int64),
        ('serial', np.int64),  # Order of creation, which breaks ties.
        ('first', np.int64),  # The frame of the first row of sums.
        ('last', np.int64),  # The start of the last tubelet.
        ('tubelets', np.int64),
        ('score_sum', np.float64),
        ('score', np.float64),
        ('peak', np.float64),  # The best score of a tubelet.
        ('labelled', np.int64),  # Trimming: the next frame to label, or -1 before it has begun.
        ('action_end', np.int64),  # Trimming: the frames from `first` to here are action.
        ('lead', np.float64),  # Trimming: best path ending in action less best in background.
    ]
)
_SCORE, _COUNT = 4, 5
_LANES = 4  # Whole vectors are quicker than a remainder.
#: Trimming waits this many frames at most to learn how high a weak link's scores go.
TRIM_PATIENCE = 1000
_ROWS = types.float32[:, ::1]


class Rules(NamedTuple):
    """The settings that the kernels read; `LinkSettings` explains them."""

    span: int
    min_overlap: float
    max_gap: int
    min_score: float
    min_length: int
    trim: bool
    trim_threshold: float
    trim_cost: float
    trim_fraction: float


@kernel
def new_sums() -> Any:
    """Built here, since making a typed list from Python compiles code that is never cached."""
    return List.empty_list(_ROWS)


@kernel
def advance(
    rules: Rules,
    links: np.ndarray,
    tails: np.ndarray,
    sums: Any,
    ranking: np.ndarray,
    live: np.ndarray,
    first_start: int,
    boxes: np.ndarray,
    scores: np.ndarray,
    picked: np.ndarray,
    num_frames: int,
) -> list:
    """Link S start frames; then, unless `num_frames` is negative, end every link.

    Args:
        links: (C * L,) `LINK` records.
        tails: (C * L * K, 4) float32, each link's last tubelet.
        ranking: (C, L) each class's slots, the `live` (C,) ones first.
        boxes: (S * N * K, 4) float32.
        scores: (S, N, C) float32.
        picked: (S, C, top_k) candidate rows, best first; this call uses them up.

    Returns:
        The label, start, score and (T, 4) boxes of each tube that ended.
    """
    span, top_k = rules.span, picked.shape[2]
    empty = np.empty((0, 6), np.float32)
    for _ in range(len(sums), len(links)):
        sums.append(empty)
    ended = [(0, 0, 0.0, tails) for _ in range(0)]
    planes, overlaps = np.zeros((span, 4, top_k + _LANES)), np.zeros(top_k + _LANES)
    for step in range(len(picked)):
        now = first_start + step
        first_row = step * scores.shape[1]
        for label in range(len(live)):
            offered = 0
            while offered < top_k and picked[step, label, offered] >= 0:
                box = (first_row + picked[step, label, offered]) * span
                put_in_planes(boxes, box, planes, offered)
                offered += 1
            free, lanes = offered, -(-offered // _LANES) * _LANES
            _sort_links(links, ranking, label, live[label])
            survivors = 0
            for place in range(live[label]):
                slot = ranking[label, place]
                link = links[slot]
                shared = max(span - (now - link.last), 1)
                if free:
                    sum_ious(tails, (slot + 1) * span - shared, shared, planes, lanes, overlaps)
                for rank in range(offered if free else 0):
                    row = picked[step, label, rank]
                    if (row >= 0) & (overlaps[rank] / shared >= rules.min_overlap):
                        picked[step, label, rank] = -1
                        free -= 1
                        box, score = (first_row + row) * span, scores[step, row, label]
                        _extend(rules, link, tails, sums, slot, now, boxes, box, score, ended)
                        break
                if now - link.last >= rules.max_gap:
                    _end(rules, link, sums, slot, link.last + span, ended)
                else:
                    ranking[label, place] = ranking[label, survivors]
                    ranking[label, survivors] = slot
                    survivors += 1
            for rank in range(top_k):
                row = picked[step, label, rank]
                if row >= 0:
                    slot = ranking[label, survivors]
                    survivors += 1
                    link = links[slot]
                    link.label, link.serial = label, (now << 24) + rank
                    link.first = link.last = link.action_end = now
                    link.tubelets, link.score_sum, link.lead = 0, 0.0, 0.0
                    link.peak, link.labelled = -np.inf, -1
                    box, score = (first_row + row) * span, scores[step, row, label]
                    _extend(rules, link, tails, sums, slot, now, boxes, box, score, ended)
            live[label] = survivors
    if num_frames >= 0:
        for label in range(len(live)):
            for place in range(live[label]):
                slot = ranking[label, place]
                link = links[slot]
                _end(rules, link, sums, slot, min(link.last + span, num_frames), ended)
            live[label] = 0
    return ended


@kernel
def peek(rules: Rules, links: np.ndarray, sums: Any, ranking: np.ndarray, live: np.ndarray) -> list:
    """What ending every link would give, as `advance` returns it. It changes only `links`."""
    ended = [(0, 0, 0.0, np.empty((0, 4), np.float32)) for _ in range(0)]
    for label in range(len(live)):
        for slot in ranking[label, : live[label]]:
            if links[slot].peak >= rules.min_score:
                link, rows = links[slot], new_sums()
                rows.append(sums[slot].copy())
                _end(rules, link, rows, 0, link.last + rules.span, ended)
    return ended


@kernel
def _sort_links(links: np.ndarray, ranking: np.ndarray, label: int, count: int) -> None:
    """Insertion sort, since the order barely changes from one frame to the next."""
    for place in range(1, count):
        slot = ranking[label, place]
        link = links[slot]
        while place > 0:
            ahead = links[ranking[label, place - 1]]
            if ahead.score > link.score or (
                ahead.score == link.score and ahead.serial < link.serial
            ):
                break
            ranking[label, place] = ranking[label, place - 1]
            place -= 1
        ranking[label, place] = slot


@kernel
def _extend(
    rules: Rules,
    link: Any,
    tails: np.ndarray,
    sums: Any,
    slot: int,
    now: int,
    boxes: np.ndarray,
    box: int,
    score: float,
    ended: list,
) -> None:
    """Add to a link the tubelet that starts on frame `now` and on row `box` of `boxes`."""
    span = rules.span
    rows = sums[slot]
    used = link.last + span - link.first if link.tubelets else 0
    offset = now - link.first
    if offset + span > len(rows):
        grown = np.empty((2 * (offset + span) + 16, 6), np.float32)
        _copy_rows(rows, 0, grown, used)
        rows = sums[slot] = grown
    for row in range(used, offset + span):
        for column in range(6):
            rows[row, column] = 0.0
    for k in range(span):
        for side in range(4):
            tails[slot * span + k, side] = boxes[box + k, side]
            rows[offset + k, side] += boxes[box + k, side]
        rows[offset + k, _SCORE] += score
        rows[offset + k, _COUNT] += 1
    # The rows on both sides of a gap hold one tubelet each, so their sums are their values.
    for row in range(used, offset):
        weight = (row - used + 1) / (offset - used + 1)
        for column in range(6):
            before = rows[used - 1, column]
            rows[row, column] = before + weight * (rows[offset, column] - before)
    link.last, link.peak = now, max(link.peak, score)
    link.tubelets += 1
    link.score_sum += score
    link.score = link.score_sum / link.tubelets
    is_sure = link.peak * rules.trim_fraction >= rules.trim_threshold
    if rules.trim and (is_sure or link.labelled >= 0 or now - link.first >= TRIM_PATIENCE):
        _trim(rules, link, rows, now, rules.trim_threshold, ended)


@kernel
def _trim(
    rules: Rules, link: Any, rows: np.ndarray, stop: int, threshold: float, ended: list
) -> None:
    """Label the frames before `stop` as action or background, by Viterbi.

    With two states only the difference of the two best paths matters. Once it passes the cost of
    a switch, both paths share their past, which is then final: a tube can leave while its link
    lives on.
    """
    cost, first = rules.trim_cost, link.first
    for frame in range(max(link.labelled, first), stop):
        gain = rows[frame - first, _SCORE] / rows[frame - first, _COUNT] - threshold
        link.lead = min(max(link.lead, -cost), cost) + gain
        if link.lead > cost:
            link.action_end = frame + 1
        elif link.lead < -cost:
            _emit(rules, link, rows, link.first - first, link.action_end, ended)
            link.first = link.action_end = frame + 1
    link.labelled = stop
    if link.first > first:
        _copy_rows(rows, link.first - first, rows, link.last + rules.span - link.first)


@kernel
def _end(rules: Rules, link: Any, sums: Any, slot: int, stop: int, ended: list) -> None:
    rows = sums[slot]
    if rules.trim:
        threshold = rules.trim_threshold if link.labelled >= 0 else link.peak * rules.trim_fraction
        _trim(rules, link, rows, stop, threshold, ended)
        if link.lead <= 0:
            stop = min(stop, link.action_end)
    _emit(rules, link, rows, 0, stop, ended)
    if len(rows) > 256:
        sums[slot] = np.empty((0, 6), np.float32)


@kernel
def _emit(rules: Rules, link: Any, rows: np.ndarray, skip: int, stop: int, ended: list) -> None:
    """Make a tube of the link's frames, from row `skip` to frame `stop`, if it is good enough."""
    length = stop - link.first
    if length < max(rules.min_length, 1):
        return
    score = link.score
    if rules.trim:
        score = 0.0
        for row in range(skip, skip + length):
            score += rows[row, _SCORE] / rows[row, _COUNT]
        score /= length
    if score >= rules.min_score:
        boxes = np.empty((length, 4), np.float32)
        for row in range(length):
            for side in range(4):
                boxes[row, side] = rows[skip + row, side] / rows[skip + row, _COUNT]
        ended.append((link.label, link.first, score, boxes))


@kernel
def _copy_rows(source: np.ndarray, first: int, target: np.ndarray, count: int) -> None:
    """A slice assignment does the same, but takes Numba seconds to compile."""
    for row in range(count):
        for column in range(6):
            target[row, column] = source[first + row, column]
