"""Accuracy by camera motion: mAP within each bin of the videos' ranks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.evaluation.functional.protocols import Protocol
from radnet_mm.evaluation.functional.tube_matching import VideoMatches
from radnet_mm.evaluation.functional.tube_scores import score_matches, use_one_frame_source


@dataclass(frozen=True)
class MotionBin:
    """The scores of the videos ranked from `low` up to `high`; the last bin includes `high`.

    Attributes:
        classes: How many classes have truth here. The means cover only those.
        metrics: As in `TubeScores`; empty if the bin has no truth.
    """

    low: float
    high: float
    videos: int
    classes: int
    metrics: dict[str, float]


def check_bins(bins: int | Sequence[float]) -> None:
    if isinstance(bins, int):
        if bins < 1:
            raise InputError(f'The number of camera-motion bins is {bins}; use 1 or more')
    elif not (np.isfinite(bins).all() and (np.diff(bins) > 0).all()):
        raise InputError(f'The camera-motion bin edges {list(bins)} must be ascending numbers')


def check_ranked(names: Collection[str], ranks: Mapping[str, float]) -> None:
    unranked = [name for name in names if name not in ranks]
    if unranked:
        raise InputError(
            f'{len(unranked)} of the {len(names)} scored videos have no rank: '
            f'{some_names(unranked)}. The ranked ones have names such as {next(iter(ranks))!r}'
        )


def score_by_motion(
    videos: Mapping[str, VideoMatches],
    classes: Sequence[str],
    protocol: Protocol,
    ranks: Mapping[str, float],
    bins: int | Sequence[float] = 4,
) -> list[MotionBin]:
    """Score each bin on its own videos, steadiest first.

    Args:
        bins: A number of bins with equally many videos (fewer if ranks tie), or the ranks at which
            one bin ends and the next begins.
    """
    check_bins(bins)
    check_ranked(videos, ranks)
    videos = use_one_frame_source(videos)
    values = np.array([ranks[name] for name in videos])
    if isinstance(bins, int):
        count = min(bins, len(values))
        edges = np.unique(np.sort(values)[np.arange(count) * len(values) // count])[1:]
    else:
        edges = np.array(bins, float)
    places = np.searchsorted(edges, values, side='right')
    known = np.concatenate([values, edges])
    scored = []
    for place, (low, high) in enumerate(pairwise([known.min(), *edges, known.max()])):
        members = {name: videos[name] for name, own in zip(videos, places) if own == place}
        scores = score_matches(members, classes, protocol)
        metrics = scores.metrics if scores.per_class else {}
        scored.append(
            MotionBin(float(low), float(high), len(members), len(scores.per_class), metrics)
        )
    return scored
