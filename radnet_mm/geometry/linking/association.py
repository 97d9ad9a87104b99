"""The compiled core of the actor linker: which box belongs to whom."""

from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.assignment import best_matching
from radnet_mm.geometry.camera_boxes import centred, cornered
from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.linking.box_filter import FILTER_FIELDS, begin, correct, fit, predict
from radnet_mm.geometry.overlaps import corner_iou, corners

TRACK = np.dtype(
    [
        *FILTER_FIELDS,
        ('actor', np.int64),
        ('last', np.int64),  # The start frame of its last box.
        ('hits', np.int64),
        ('missed', np.int64),  # 1 if the last frame with any boxes had none for it.
    ]
)

# A pair is matched if these, added to its `fit`, pass 0. They were fitted with the filter's.
MATCH_REWARD = 7.0
CROWD_PENALTY = 2.5  # Times the logarithm of the strong boxes: in a crowd, a near box says less.
FULL_CROWD = 20  # More people than this are further away, and so no closer together.
DOUBT_PENALTY = 5.5  # Times 1 less the box's score.
WEAK_PENALTY = 9.5
MISSED_PENALTY = 3.0


class Rules(NamedTuple):
    """The settings that the kernels read; `ActorLinkSettings` explains them."""

    span: int
    frame_seconds: float
    max_gap: int  # Frames.
    nms_threshold: float
    strong_score: float
    max_start_overlap: float
    min_hits: int
    rescue_overlap: float


@kernel
def merge_duplicates(
    rules: Rules, starts: np.ndarray, boxes: np.ndarray, scores: np.ndarray, may_lead: np.ndarray
) -> np.ndarray:
    """NMS over all classes, in which a kept tubelet takes on the scores of those it suppresses.

    Args:
        starts: (M,) start frames, rising. Within each, the best tubelet is first.
        boxes: (M * span, 4) float32.
        scores: (M, C) float32, changed in place.
        may_lead: (M,) bool. The others only give their scores.

    Returns:
        The rows that are kept.
    """
    kept, count, first, span = np.full(len(starts), -1), 0, 0, rules.span
    for row in range(len(starts)):
        first = count if row and starts[row] != starts[row - 1] else first
        for index in range(first, count):
            leader, total = kept[index], 0.0
            for k in range(span):
                pair = corners(boxes, leader * span + k), corners(boxes, row * span + k)
                total += corner_iou(*pair, 1.0)
            if total > rules.nms_threshold * span:
                for label in range(scores.shape[1]):
                    scores[leader, label] = max(scores[leader, label], scores[row, label])
                break
        else:
            kept[count] = row
            count += may_lead[row]
    return kept[:count]


@kernel
def associate(
    rules: Rules,
    tracks: np.ndarray,
    live: int,
    next_actor: int,
    first_start: int,
    bounds: np.ndarray,
    boxes: np.ndarray,
    scores: np.ndarray,
    matrices: np.ndarray,
    gaps: np.ndarray,
    cuts: np.ndarray,
) -> tuple[np.ndarray, int, int]:
    """Give the boxes of S start frames to tracks.

    Args:
        tracks: `TRACK` records, the `live` ones first, with room for one more for each box.
        bounds: (S + 1,) where each start frame's boxes begin.
        boxes, scores: (M, 4) float32 corners, and (M,) how surely each is an actor.
        matrices, gaps, cuts: The camera's S steps.

    Returns:
        (M,) each box's actor, or -1; and the new `live` and `next_actor`.
    """
    actors = np.full(len(boxes), -1)
    for step in range(len(bounds) - 1):
        now, first, stop = first_start + step, bounds[step], bounds[step + 1]
        kept = 0
        for index in range(0 if cuts[step] else live):
            track = tracks[index]
            is_false_start = track.missed and track.hits < rules.min_hits
            if now - track.last <= rules.max_gap and not is_false_start:
                predict(track, rules.frame_seconds, matrices, step, gaps[step])
                tracks[kept] = track
                kept += 1
        live = kept
        if first == stop:  # The finder may not have looked.
            continue
        _match(rules, tracks[:live], now, boxes[first:stop], scores[first:stop], actors[first:stop])
        for row in range(first, stop):
            if actors[row] >= 0 or scores[row] < rules.strong_score:
                continue
            overlap = 0.0
            for other in range(first, stop):
                if actors[other] >= 0:
                    overlap = max(
                        overlap, corner_iou(corners(boxes, row), corners(boxes, other), 1.0)
                    )
            if overlap <= rules.max_start_overlap:
                track = tracks[live]
                begin(track, centred(boxes, row), scores[row])
                track.actor, track.last, track.hits, track.missed = next_actor, now, 1, 0
                actors[row], live, next_actor = next_actor, live + 1, next_actor + 1
    return actors, live, next_actor


@kernel
def _match(
    rules: Rules,
    tracks: np.ndarray,
    now: int,
    boxes: np.ndarray,
    scores: np.ndarray,
    actors: np.ndarray,
) -> None:
    """Match all tracks with one frame's strong boxes; the rest by overlap, or with weak ones."""
    num_strong = 0
    for score in scores:
        num_strong += score >= rules.strong_score
    reward = MATCH_REWARD - CROWD_PENALTY * np.log(min(max(num_strong, 1), FULL_CROWD))
    for turn in range(3):
        is_rescue, is_weak = turn == 1, turn == 2
        if is_rescue and rules.rescue_overlap >= 1:
            continue
        gains = np.zeros((len(tracks), len(boxes)))
        for row in range(len(boxes)):
            if (scores[row] < rules.strong_score) != is_weak or actors[row] >= 0:
                continue
            box = centred(boxes, row)
            offer = reward - DOUBT_PENALTY * (1 - scores[row]) - WEAK_PENALTY * is_weak
            for index in range(len(tracks)):
                track = tracks[index]
                if track.last < now and is_rescue:
                    expected = cornered((track.x[0], track.x[1], track.x[2], track.x[3]))
                    overlap = corner_iou(expected, cornered(box), 1.0)
                    gains[index, row] = scores[row] * (overlap - rules.rescue_overlap)
                elif track.last < now:
                    penalty = MISSED_PENALTY * track.missed
                    gains[index, row] = offer - penalty + fit(track, box, scores[row])
        for index, row in enumerate(best_matching(gains)):
            if row >= 0:
                track = tracks[index]
                correct(track, centred(boxes, row), scores[row])
                actors[row], track.last, track.hits = track.actor, now, track.hits + 1
    for track in tracks:
        track.missed = track.last < now
