"""Average recall for MMEngine's validation and test loops."""

from collections.abc import Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from radnet_mm.evaluation.functional.segment_scores import (
    average_recall,
    check_recall_settings,
    describe_grid,
)
from radnet_mm.formats.activitynet import write_results
from radnet_mm.registry import METRICS
from radnet_mm.structures.segments import SegmentSet


@METRICS.register_module()
class ProposalMetric(BaseMetric):
    """Scores temporal proposals, in percent: `AR@1`, `AR@5`, ... and `AUC`.

    Each sample gives `video_name`, and `gt_segments` and `pred_segments` as `VideoSegments`.

    Args:
        max_average_proposals: The budget for each video, on average.
        grid: 'activitynet' for tIoU 0.5 to 0.95; 'thumos' adds 1.0.
        outfile: Where to write the proposals, as ActivityNet's JSON.
    """

    default_prefix = ''

    def __init__(
        self,
        max_average_proposals: int = 100,
        grid: str = 'activitynet',
        outfile: str | None = None,
        collect_device: str = 'cpu',
        prefix: str | None = None,
    ) -> None:
        super().__init__(collect_device=collect_device, prefix=prefix)
        check_recall_settings(max_average_proposals, grid)
        self.budget, self.grid, self.outfile = max_average_proposals, grid, outfile

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        self.results += [
            (sample['video_name'], sample['gt_segments'], sample['pred_segments'])
            for sample in data_samples
        ]

    def compute_metrics(self, results: list) -> dict[str, float]:
        truth = {name: segments for name, segments, _ in results}
        proposals = {name: segments for name, _, segments in results}
        if self.outfile:
            write_results(SegmentSet([], proposals), self.outfile)
            print_log(f'Wrote the proposals to {self.outfile}', 'current')
        curve = average_recall(truth, proposals, self.budget, self.grid)
        print_log(f'{len(truth)} videos, {describe_grid(curve.thresholds)}', 'current')
        return curve.metrics
