"""What a proposal model takes from its training data before the first step."""

from collections.abc import Sequence

import numpy as np

from radnet_mm.datasets.proposal_dataset import LongVideo
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.segment_scores import RECALL_GRIDS
from radnet_mm.geometry.segments import segment_iou, window_starts

# Samples of these sizes settle the estimates, however large the data set is.
_MAX_TARGETS = 50_000
_MAX_PCA_ROWS = 20_000
_MAX_CHECKED_ACTIONS = 2_000


def sample_targets(videos: Sequence[LongVideo], window: int) -> np.ndarray:
    """(N, 2) the targets of all streams, as shares of the window; at most 50,000, seeded."""
    actions = np.concatenate([video.actions for video in videos])
    last_starts = np.concatenate(
        [np.full(len(video.actions), max(len(video.rows) - window, 0)) for video in videos]
    )
    earliest = np.ceil(actions[:, 1] - window - 1e-6).clip(0)
    counts = (np.minimum(np.floor(actions[:, 0] + 1e-6), last_starts) - earliest + 1).clip(0)
    total = int(counts.sum())
    if not total:
        raise InputError(
            f'None of the {len(actions)} training actions fits in a window of {window} rows. '
            'Raise model.window, or check seconds_per_row.'
        )
    picks = np.random.default_rng(0).choice(total, min(total, _MAX_TARGETS), replace=False)
    firsts = np.cumsum(counts) - counts
    owners = np.searchsorted(firsts, picks, side='right') - 1
    starts = earliest[owners] + picks - firsts[owners]
    return ((actions[owners] - starts[:, None]) / window).astype(np.float32)


def principal_components(videos: Sequence[LongVideo], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The (C,) mean and (C, count) axes of the rows. Axes that too few rows leave open are 0."""
    from sklearn.decomposition import PCA

    spacing = max(sum(len(video.rows) for video in videos) // _MAX_PCA_ROWS, 1)
    rows = np.concatenate(
        [chunk[::spacing].copy() for video in videos for chunk in video.rows.chunks(256 * spacing)]
    )
    pca = PCA(min(count, *rows.shape), svd_solver='randomized', random_state=0).fit(rows)
    return pca.mean_, np.pad(pca.components_.T, ((0, 0), (0, count - len(pca.components_))))


def steady_components(
    videos: Sequence[LongVideo], count: int, window: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """A PCA whose axes are scaled by how much of them lasts from row to row, which mutes noise.

    Returns:
        The (C,) mean and (C, count) axes; the (count,) typical change from one row to the next;
        and the typical distance of a row from the mean of its window.
    """
    mean, axes = principal_components(videos, count)
    spacing = max(sum(len(video.rows) for video in videos) // _MAX_PCA_ROWS, 1)
    starts = [(video, start) for video in videos for start in range(0, len(video.rows), window)]
    windows = [
        (video.rows.read(start, min(start + window, len(video.rows))) - mean) @ axes
        for video, start in starts[::spacing]
    ]
    total, within, change = (
        np.square(np.concatenate(parts)).sum(0) / max(sum(map(len, parts)), 1) + 1e-12
        for parts in (
            windows,
            [each - each.mean(0) for each in windows],
            [np.diff(each, axis=0) for each in windows],
        )
    )
    lasting = (1 - change / (2 * total)).clip(0.01, 1)
    lasting /= np.sqrt(lasting**2 @ total)
    return mean, axes * lasting, np.sqrt(change) * lasting, float(np.sqrt(lasting**2 @ within))


def describe_spans(videos: Sequence[LongVideo], step: int, longest: int) -> tuple[bool, str]:
    """Whether many actions are too brief for steps of so many rows, and their lengths in words."""
    seconds = np.median([video.seconds_per_row for video in videos])
    lengths = np.concatenate([np.diff(video.actions)[:, 0] for video in videos])
    brief = np.mean(lengths < step / 2)
    return bool(brief > 0.2), (
        f'Proposals last {step * seconds:.3g} to {longest * seconds:.3g} s. The median action '
        f'lasts {np.median(lengths) * seconds:.3g} s, and {brief:.0%} are too brief to be recalled.'
    )


def describe_reach(
    videos: Sequence[LongVideo], candidates: np.ndarray, window: int, stride: int
) -> tuple[float, str]:
    """The average recall, in percent, of (K, 2) candidates in all windows; and it in words."""
    actions = [(video, action) for video in videos for action in video.actions]
    best, too_long = [], 0
    checked = actions[:: len(actions) // _MAX_CHECKED_ACTIONS + 1]
    for video, action in checked:
        starts = window_starts(len(video.rows), window, stride)
        near = starts[(starts > action[0] - window) & (starts < action[1])]
        best.append(segment_iou(near[:, None, None] + candidates * window, action).max(initial=0))
        too_long += action[1] - action[0] > window
    recall = 100 * (np.array(best)[:, None] >= RECALL_GRIDS['activitynet']).mean(axis=0)
    step = np.median([video.seconds_per_row for video in videos])
    lengths = np.diff(candidates)[:, 0] * window * step
    typical = np.median([np.diff(action) * video.seconds_per_row for video, action in checked])
    return recall[0], (
        f'Best reachable recall before regression: {recall[0]:.1f}% at tIoU 0.5, '
        f'{recall.mean():.1f}% on average. Anchors last {lengths.min():.3g} to '
        f'{lengths.max():.3g} s; the median action lasts {typical:.3g} s, and '
        f'{too_long / len(checked):.0%} are longer than the window of {window * step:.3g} s.'
    )
