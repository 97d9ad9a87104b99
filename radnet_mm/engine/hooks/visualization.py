"""Pictures of what a model finds in validation and test videos."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner

from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs, path_inside
from radnet_mm.registry import HOOKS

_MIN_SCORE_WITHOUT_THRESHOLD = 0.3


@HOOKS.register_module()
class TubeVisualizationHook(Hook):
    """Draws truth in white and detections in colour. `--show-dir` switches it on.

    Testing writes a video for each sample. Validation gives each video's middle frame to the
    visualiser, so that TensorBoard shows it changing.

    Args:
        out_dir: For the videos; by default `vis` in the run's log folder.
        interval: Each process draws one video in this many.
        min_score: Weaker tubes are left out. By default, the tested checkpoint's threshold.
    """

    def __init__(
        self,
        enable: bool = False,
        out_dir: str | None = None,
        interval: int = 1,
        min_score: float | None = None,
    ) -> None:
        if interval < 1:
            raise InputError(f'The interval between drawn videos is 1 or more, not {interval}')
        self.enable, self.out_dir = enable, out_dir
        self.interval, self.min_score = interval, min_score

    def before_test(self, runner: Runner) -> None:
        if not (self.enable and self.out_dir):
            return
        videos = getattr(runner.test_dataloader.dataset, 'data_prefix', {}).get('video')
        if videos and Path(self.out_dir).resolve().is_relative_to(Path(videos).resolve()):
            raise InputError(f'{self.out_dir} is among the videos, which drawing could replace')

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for video, sample in self._chosen(batch_idx, data_batch, outputs):
            from radnet_mm.visualization.tubes import render_video

            folder = self.out_dir or Path(runner.log_dir, 'vis')
            path = path_inside(folder, sample.video_name, '.mp4')
            check_outputs([path], [video.path])
            metainfo, tubes = (
                runner.test_evaluator.dataset_meta,
                [sample.gt_tubes, sample.pred_tubes],
            )
            render_video(path, video, tubes, metainfo['classes'], self._min_score(metainfo))

    def after_val_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for video, sample in self._chosen(batch_idx, data_batch, outputs):
            from radnet_mm.visualization.tubes import draw_frame

            tubes = sample.gt_tubes.resized(video.width, video.height).everyone + [
                tube for tube in sample.pred_tubes.tubes if tube.score >= self._min_score({})
            ]
            middle, classes = video.num_frames // 2, runner.val_evaluator.dataset_meta['classes']
            image = draw_frame(video.read([middle])[0], middle, tubes, classes)
            runner.visualizer.add_image(sample.video_name.replace('/', '_'), image, runner.iter)

    def _min_score(self, metainfo: dict) -> float:
        choices = self.min_score, metainfo.get('threshold'), _MIN_SCORE_WITHOUT_THRESHOLD
        return next(each for each in choices if each is not None)

    def _chosen(self, batch_idx: int, data_batch: dict, outputs: Sequence) -> list[tuple[Any, Any]]:
        """The sources and the samples of this batch that are due."""
        if not self.enable:
            return []
        if not all('pred_tubes' in sample for sample in outputs):
            raise InputError('TubeVisualizationHook draws tubes, and this model gives none')
        pairs = enumerate(zip(data_batch['inputs'], outputs), batch_idx * len(outputs))
        return [(stream.video, sample) for n, (stream, sample) in pairs if n % self.interval == 0]
