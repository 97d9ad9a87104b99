"""Packing streams and whole videos for proposal models."""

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
