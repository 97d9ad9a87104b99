"""Pictures of the proposals for test videos."""

from pathlib import Path
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner

from radnet_mm.errors import InputError
from radnet_mm.registry import HOOKS


@HOOKS.register_module()
class TimelineHook(Hook):
    """Draws each video's best proposals over its true segments. `--show-dir` switches it on.

    Args:
        out_dir: By default, `vis` in the run's log folder.
        interval: Each process draws one video in this many.
    """

    def __init__(self, enable: bool = False, out_dir: str | None = None, interval: int = 1) -> None:
        if interval < 1:
            raise InputError(f'TimelineHook: interval is 1 or more, not {interval}')
        self.enable, self.out_dir, self.interval = enable, out_dir, interval

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for number, sample in enumerate(outputs, batch_idx * len(outputs)):
            if self.enable and number % self.interval == 0:
                from radnet_mm.visualization.proposals import plot_timeline

                folder = Path(self.out_dir or Path(runner.log_dir, 'vis'))
                plot_timeline(sample.video_name, sample.pred_segments, folder, sample.gt_segments)
