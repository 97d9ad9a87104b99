"""NMS and linking in straightforward NumPy."""

import numpy as np

from radnet_mm.structures import Tube


def iou(first, second, pad=1):
    """IoU of boxes on the last axis; the others broadcast."""
    first, second = np.asarray(first, np.float64), np.asarray(second, np.float64)
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(
        first[..., :2], second[..., :2]
    )
    shared = np.maximum(sides + pad, 0).prod(axis=-1)
    areas = [(box[..., 2:] - box[..., :2] + pad).prod(axis=-1) for box in (first, second)]
    return shared / np.maximum(areas[0] + areas[1] - shared, 1e-30)


def nms(tubelets, scores, threshold, top_k=None):
    """Rows of (N, K, 4) tubelets that survive, best first."""
    order = np.argsort(-scores, kind='stable')
    kept = []
    while len(order) and len(kept) != top_k:
        best, order = order[0], order[1:]
        kept.append(best)
        order = order[iou(tubelets[order], tubelets[best]).mean(axis=1) <= threshold]
    return kept


def frame_detections(boxes, scores, labels, counts, num_frames, threshold=0.3):
    groups = {}
    for start, count in enumerate(counts):
        for row in range(count):
            for k, box in enumerate(boxes[start, row][: max(num_frames - start, 0)]):
                key = start + k, labels[start, row]
                groups.setdefault(key, []).append([*key, scores[start, row], *box])
    kept = [np.empty((0, 7), np.float32)]
    for rows in groups.values():
        rows = np.array(rows, np.float32)
        kept.append(rows[nms(rows[:, None, 3:], rows[:, 2], threshold)])
    return np.concatenate(kept)


def link(boxes, scores, counts, num_frames, settings):
    """Tubes from (S, N, K, 4) boxes and (S, N, C) scores."""
    tubes = []
    for label in range(scores.shape[2]):
        for chain in _chains(boxes, scores[..., label], counts, settings):
            tubes += _tubes(label, chain, num_frames, settings)
    return tubes


def _mean_score(chain):
    return sum(score for _, _, score in chain) / len(chain)


def _chains(boxes, scores, counts, settings):
    span = boxes.shape[2]
    live, ended = [], []
    for now, count in enumerate(counts):
        tubelets, own = boxes[now, :count], scores[now, :count]
        free = nms(tubelets, own, settings.nms_threshold, settings.top_k)
        free = [row for row in free if own[row] > -np.inf]
        if settings.top_k is None:
            free[10:] = [row for row in free[10:] if own[row] >= settings.min_score]
        for chain in sorted(live, key=_mean_score, reverse=True):
            if not free:
                break
            start, last, _ = chain[-1]
            age = now - start
            if age < span:
                overlaps = iou(tubelets[free, : span - age], last[age:]).mean(axis=1)
            else:
                overlaps = iou(tubelets[free, 0], last[-1])
            close = np.flatnonzero(overlaps >= settings.min_overlap)
            if len(close):
                row = free.pop(close[0])
                chain.append((now, tubelets[row], float(own[row])))
        ended += [chain for chain in live if now - chain[-1][0] >= settings.max_gap]
        live = [chain for chain in live if now - chain[-1][0] < settings.max_gap]
        live += [[(now, tubelets[row], float(own[row]))] for row in free]
    return ended + live


def _tubes(label, chain, num_frames, settings):
    first, span = chain[0][0], len(chain[0][1])
    length = chain[-1][0] + span - first
    min_length = min(settings.min_length, num_frames)
    if length < min_length:
        return []
    sums, covers = np.zeros((length, 5)), np.zeros(length)
    for start, tubelet, score in chain:
        frames = slice(start - first, start - first + span)
        sums[frames, :4] += tubelet
        sums[frames, 4] += score
        covers[frames] += 1
    covered = np.flatnonzero(covers)
    means = sums[covered] / covers[covered, None]
    rows = np.stack([np.interp(np.arange(length), covered, column) for column in means.T], axis=1)
    rows = rows[: num_frames - first]
    if settings.trim:
        is_action = viterbi(rows[:, 4] - settings.trim_threshold, settings.trim_cost)
        cuts = np.flatnonzero(np.diff(is_action, prepend=0, append=0)).reshape(-1, 2)
        tubes = [Tube(label, first + a, rows[a:b, :4], rows[a:b, 4].mean()) for a, b in cuts]
    else:
        tubes = [Tube(label, first, rows[:, :4], _mean_score(chain))]
    return [
        tube for tube in tubes if len(tube.boxes) >= min_length and tube.score >= settings.min_score
    ]


def viterbi(gains, cost):
    """The 0 or 1 for each frame that maximises the gains at the 1s less `cost` for each change."""
    totals, sources = np.zeros(2), []
    for gain in gains:
        options = totals - cost * (1 - np.eye(2))
        sources.append(options.argmax(axis=1))
        totals = options.max(axis=1) + np.array([0, gain])
    states = [totals.argmax()]
    for source in sources[:0:-1]:
        states.append(source[states[-1]])
    return np.array(states[::-1])
