"""Scores a whole set of results: pairs its videos and classes with the annotations' by name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.evaluation.functional.names import pair_classes, pair_videos
from radnet_mm.evaluation.functional.protocols import get_protocol
from radnet_mm.evaluation.functional.tube_matching import VideoMatches, match_video
from radnet_mm.evaluation.functional.tube_scores import (
    TubeScores,
    score_matches,
    use_one_frame_source,
)
from radnet_mm.structures import TubeSet, VideoTubes


@dataclass(frozen=True)
class Evaluation:
    """The scores of a set of results, and what is needed to look into them.

    Attributes:
        matches: By video name; `score_matches` scores any subset of them.
        missing: The scored videos that the results lack. They count as having no detections.
        notes: What else a reader should know before trusting the scores.
    """

    scores: TubeScores
    matches: dict[str, VideoMatches]
    missing: list[str]
    notes: list[str]


def evaluate_tubes(
    annotations: TubeSet,
    results: TubeSet,
    videos: Sequence[str] | None = None,
    protocol: str = 'act',
    annotated_frames_only: bool = False,
    ignore_unknown_classes: bool = False,
    threshold: float | None = None,
) -> Evaluation:
    """Score results on the named `videos`, or on all annotated ones.

    `threshold` is the score at which precision and recall are reported; by default the results'.

    Example:
        >>> annotations, results = read_tubes('JHMDB-GT.pkl'), read_tubes('results.json')
        >>> evaluate_tubes(annotations, results, annotations.splits['test1']).scores.metrics
    """
    rules = get_protocol(protocol)
    pairs = pair_videos(results.videos, annotations.videos)
    unknown = [name for name in results.videos if name not in pairs]
    if unknown:
        raise InputError(
            f'the annotations lack these videos: {some_names(unknown)}. '
            f'Their videos have names such as {next(iter(annotations.videos), "")!r}'
        )
    new_labels = pair_classes(results.classes, annotations.classes, ignore_unknown_classes)
    names = list(dict.fromkeys(annotations.videos if videos is None else videos))
    keys = {pairs[key]: key for key in results.videos}
    missing = [name for name in names if name not in keys]
    remarks = defaultdict(list)
    remarks['missing from the results, so scored as having no detections'] = missing
    matches = {}
    for name in names:
        truth = annotations.videos[name]
        found = results.videos[keys[name]] if name in keys else VideoTubes(truth.num_frames)
        for remark in _remarks(truth, found):
            remarks[remark].append(name)
        matches[name] = match_video(
            truth, found.relabelled(new_labels), rules, annotated_frames_only
        )
    remarks['in the results but outside the split, so left out'] = [
        name for name in keys if name not in matches
    ]
    notes = [
        f'{len(concerned)} video{"s" * (len(concerned) > 1)} {remark}: {some_names(concerned)}'
        for remark, concerned in remarks.items()
        if concerned
    ]
    matches = use_one_frame_source(matches)
    threshold = results.threshold if threshold is None else threshold
    scores = score_matches(matches, annotations.classes, rules, threshold)
    return Evaluation(scores, matches, missing, notes)


def _remarks(truth: VideoTubes, found: VideoTubes) -> Iterator[str]:
    if truth.model_labelled:
        yield 'model-labelled, so the scores show agreement with that model'
    if truth.ignored:
        yield 'with ignored people, on whom results are neither right nor wrong'
    if truth.num_frames != found.num_frames:
        yield 'of another length than annotated'
    sizes = (truth.width, truth.height, found.width, found.height)
    if all(sizes) and sizes[:2] != sizes[2:]:
        yield "with boxes scaled to the annotations' frame size"
    if any(tube.score is None for tube in found.tubes):
        yield 'with tubes that have no score, and count as certain'
    if _has_inverted_boxes(found):
        yield 'with boxes whose x2 or y2 comes first; they must be corners, not sizes'


def _has_inverted_boxes(video: VideoTubes) -> bool:
    parts = [np.empty((0, 4), np.float32), *(tube.boxes for tube in video.tubes)]
    if video.detections is not None:
        parts.append(video.detections[:, 3:])
    x1, y1, x2, y2 = np.concatenate(parts).T
    return bool(((x2 < x1) | (y2 < y1)).any())
