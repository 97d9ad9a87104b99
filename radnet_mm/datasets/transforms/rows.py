"""Packing streams and whole videos for proposal models."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from mmaction.structures import ActionDataSample
from mmcv.transforms import BaseTransform

from radnet_mm.registry import TRANSFORMS


@TRANSFORMS.register_module()
class PackRows(BaseTransform):
    """Pack a sample of `ProposalDataset`.

    A training stream has `rows`, `start`, `window` and `targets`. Its `inputs` is a (window, ...)
    tensor, and its `data_samples` is just the (N, 2) targets, as shares of the window.

    A whole video has `rows`, `video_name`, `seconds_per_row`, `duration` and `gt_segments`.
    Its `inputs` is the unread `rows`, and its `data_samples` an `ActionDataSample` with the rest.
    """

    def transform(self, results: dict) -> dict:
        if 'start' in results:
            rows = results['rows'].read(results['start'], results['start'] + results['window'])
            return {'inputs': torch.from_numpy(rows), 'data_samples': results['targets']}
        sample = ActionDataSample(
            metainfo={key: results[key] for key in ('video_name', 'seconds_per_row', 'duration')},
            gt_segments=results['gt_segments'],
        )
        return {'inputs': results['rows'], 'data_samples': sample}


@dataclass(frozen=True, eq=False)
class ZoomedTargets:
    """The truth of a stream from `PackZoomedRows`.

    Attributes:
        level: Each of its rows stands for about 2 ** level of the video's.
        length: Its rows that the video fills. The last of them is repeated.
        spans, labels: (N, 2) the parts of actions in it, in its rows and shuffled; (N,) classes.
    """

    level: int
    length: int
    spans: np.ndarray
    labels: np.ndarray

    def in_steps_of(self, rows: int) -> 'ZoomedTargets':
        return replace(self, length=math.ceil(self.length / rows), spans=self.spans / rows)


@TRANSFORMS.register_module()
class PackZoomedRows(BaseTransform):
    """Pack a training stream of features for `SpanProposer`, at a random level and speed.

    It reads `rows`, `start`, `window`, `actions`, `labels`, and the shares of the `levels`.

    Args:
        max_speed: Time is also made up to so many times faster or slower.
    """

    def __init__(self, max_speed: float = 1.35) -> None:
        self.max_speed = max_speed

    def transform(self, results: dict) -> dict:
        rows, window, actions = results['rows'], results['window'], results['actions']
        level = int(np.random.choice(len(results['levels']), p=results['levels']))
        pace = 2**level * self.max_speed ** np.random.uniform(-1, 1)
        # Moving it shows a video's ends as often as its middle.
        centre = results['start'] + window * (0.5 + pace * np.random.uniform(-1, 1) / 3)
        start = int(max(min(centre - pace * window / 2, len(rows) - pace * window + 1), 0))
        edges = (start + pace * np.arange(window + 1)).astype(int).clip(max=len(rows))
        length = int(np.count_nonzero(edges[:-1] < len(rows)))
        edges = edges[: length + 1]
        edges[-1] = max(edges[-1], edges[-2] + 1)
        read = rows.read(start, edges[-1])
        means = np.add.reduceat(read, edges[:-1] - start) / np.diff(edges).clip(1)[:, None]
        inputs = means[np.arange(window).clip(max=length - 1)].astype(np.float32)

        inside = np.flatnonzero((actions[:, 1] > edges[0]) & (actions[:, 0] < edges[-1]))
        inside = np.random.permutation(inside)
        spans = np.interp(actions[inside], *np.unique(edges, return_index=True))
        targets = ZoomedTargets(level, length, spans, results['labels'][inside])
        return {'inputs': torch.from_numpy(inputs), 'data_samples': targets}
