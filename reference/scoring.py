"""Frame-mAP, video-mAP and the error breakdown, one detection at a time."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from radnet_mm.structures import Tube
from reference.linking import iou

ERROR_KINDS = ['localisation', 'classification', 'time', 'other']


def tube_iou(first, second, pad):
    start, end = max(first.start, second.start), min(first.end, second.end)
    shared = end - 1 - start + pad
    if shared <= 0:
        return 0.0
    spanned = max(first.end, second.end) - 1 - min(first.start, second.start) + pad
    boxes = [tube.boxes[start - tube.start : end - tube.start] for tube in (first, second)]
    # One by one, since `sum` rounds differently from one Python to the next, which decides ties.
    return float(iou(*boxes, pad).cumsum()[-1]) / (end - start) * (shared / spanned)


def score(annotations, results, protocol='act', annotated_frames_only=False):
    """Each class's values in percent. Both sets list the same classes and videos."""
    per_class = {}
    for label, name in enumerate(annotations.classes):
        if any(
            tube.label == label for video in annotations.videos.values() for tube in video.tubes
        ):
            values = _score_frames(annotations, results, label, protocol, annotated_frames_only)
            values |= _score_tubes(annotations, results, label, protocol)
            per_class[name] = {key: 100 * value for key, value in values.items()}
    return per_class


def without_ignored(annotations, results, protocol='act'):
    """The results that count, with every frame's boxes as detections."""
    pad, rows, videos = int(protocol == 'act'), _boxes(results), {}

    def is_ignored(name, frame, box):
        def best(tubes):
            present = [t.boxes[frame - t.start] for t in tubes if t.start <= frame < t.end]
            return max((iou(each, box, pad) for each in present), default=0)

        truth = annotations.videos[name]
        return best(truth.ignored) >= 0.5 and best(truth.ignored) > best(truth.tubes)

    for name, video in results.videos.items():
        tubes = [
            tube
            for tube in video.tubes
            if np.mean([is_ignored(name, *each) for each in enumerate(tube.boxes, tube.start)])
            <= 0.5
        ]
        boxes = [
            (frame, label, score, *box)
            for own, frame, label, score, box in rows
            if own == name and not is_ignored(name, frame, box)
        ]
        videos[name] = replace(video, tubes=tubes, detections=np.float32(boxes).reshape(-1, 7))
    return replace(results, videos=videos)


def _is_hit(overlaps, taken, threshold, protocol):
    """`taken` is the set of matched indices into `overlaps`."""
    rivals = [j for j in range(len(overlaps)) if protocol != 'act' or j not in taken]
    best = max(rivals, key=overlaps.__getitem__, default=None)
    if best is None or overlaps[best] < threshold or best in taken:
        return False
    taken.add(best)
    return True


def _trapezoids(flags, hits, num_truths, start):
    shares = np.cumsum(flags) / np.arange(1, len(flags) + 1)
    points = [(0, start), *zip(np.cumsum(hits) / num_truths, shares)]
    return sum((x2 - x1) * (y1 + y2) / 2 for (x1, y1), (x2, y2) in pairwise(points))


def _ap(hits, num_truths, protocol):
    if protocol == 'act':
        return _trapezoids(hits, hits, num_truths, 1)
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return sum(precision[rank:].max() for rank, hit in enumerate(hits) if hit) / num_truths


def _boxes(results):
    """(video, frame, class, score, box) of every frame detection."""
    rows = [
        (name, int(row[0]), int(row[1]), row[2], row[3:])
        for name, video in results.videos.items()
        if video.detections is not None
        for row in video.detections
    ]
    return rows or [
        (name, tube.start + k, tube.label, tube.score, box)
        for name, video in results.videos.items()
        for tube in video.tubes
        for k, box in enumerate(tube.boxes)
    ]


def _score_frames(annotations, results, label, protocol, annotated_frames_only):
    pad = int(protocol == 'act')
    ranked = [row for row in _boxes(results) if row[2] == label]
    ranked.sort(key=lambda row: (-row[3], row[0], row[1]))
    taken, outcomes = {}, []
    for name, frame, _, _, box in ranked:
        tubes = annotations.videos[name].tubes
        present = [tube for tube in tubes if tube.start <= frame < tube.end]
        if annotated_frames_only and not present:
            continue
        overlaps = [iou(tube.boxes[frame - tube.start], box, pad) for tube in present]
        own = [overlap for overlap, tube in zip(overlaps, present) if tube.label == label]
        if _is_hit(own, taken.setdefault((name, frame), set()), 0.5, protocol):
            outcomes.append('hit')
        elif own:
            outcomes.append('localisation')
        elif present:
            outcomes.append('classification' if max(overlaps) >= 0.5 else 'other')
        else:
            outcomes.append('time' if any(tube.label == label for tube in tubes) else 'other')
    all_tubes = [tube for video in annotations.videos.values() for tube in video.tubes]
    num_truths = sum(len(tube.boxes) for tube in all_tubes if tube.label == label)
    hits = [outcome == 'hit' for outcome in outcomes]
    values = {'frame_AP@0.5': _ap(hits, num_truths, protocol)}
    if protocol == 'act':
        for kind in ERROR_KINDS:
            values[kind] = _trapezoids([each == kind for each in outcomes], hits, num_truths, 0)
        values['missed'] = 1 - sum(hits) / num_truths
    return values


def _ranked_tubes(annotations, results, label, protocol):
    """A class's (video, tube) pairs, their overlaps with its truth, and how many truths it has."""
    pad = int(protocol == 'act')
    ranked: list[tuple[str, Tube]] = []
    for name, video in results.videos.items():
        kept = []
        for tube in sorted(video.tubes, key=lambda tube: -tube.score):
            suppressed = protocol == 'act' and any(tube_iou(tube, each, 1) > 0.3 for each in kept)
            if tube.label == label and not suppressed:
                kept.append(tube)
        ranked += [(name, tube) for tube in kept]
    ranked.sort(key=lambda pair: (-pair[1].score, pair[0], pair[1].start))
    truth = {
        name: [tube for tube in video.tubes if tube.label == label]
        for name, video in annotations.videos.items()
    }
    overlaps = [[tube_iou(tube, true, pad) for true in truth[name]] for name, tube in ranked]
    return ranked, overlaps, sum(map(len, truth.values()))


def _tube_hits(ranked, overlaps, threshold, protocol):
    taken = {name: set() for name, _ in ranked}
    return [
        _is_hit(row, taken[name], threshold, protocol) for (name, _), row in zip(ranked, overlaps)
    ]


def _score_tubes(annotations, results, label, protocol):
    ranked, overlaps, num_truths = _ranked_tubes(annotations, results, label, protocol)

    def ap(threshold):
        return _ap(_tube_hits(ranked, overlaps, threshold, protocol), num_truths, protocol)

    values = {f'video_AP@{threshold}': ap(threshold) for threshold in (0.1, 0.2, 0.3, 0.5, 0.75)}
    return values | {'video_AP@0.5:0.95': np.mean([ap(n / 100) for n in range(50, 100, 5)])}


def precision_recall_f1(annotations, results, threshold, protocol='act'):
    """Of all the tubes that score `threshold` or more, at tube IoU 0.5, in percent."""
    hits = []
    for label in range(len(annotations.classes)):
        ranked, overlaps, _ = _ranked_tubes(annotations, results, label, protocol)
        outcomes = _tube_hits(ranked, overlaps, 0.5, protocol)
        hits += [hit for (_, tube), hit in zip(ranked, outcomes) if tube.score >= threshold]
    if not any(hits):
        return 0, 0, 0
    precision = 100 * sum(hits) / len(hits)
    recall = 100 * sum(hits) / sum(len(video.tubes) for video in annotations.videos.values())
    return precision, recall, 2 * precision * recall / (precision + recall)
