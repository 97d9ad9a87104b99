"""Frame-mAP and video-mAP for MMEngine's validation and test loops."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from radnet_mm.errors import InputError, some_names
from radnet_mm.evaluation.functional.motion_bins import check_bins, score_by_motion
from radnet_mm.evaluation.functional.protocols import get_protocol
from radnet_mm.evaluation.functional.tube_matching import VideoMatches, match_video
from radnet_mm.evaluation.functional.tube_scores import score_matches
from radnet_mm.evaluation.functional.tube_tables import MOTION_METRICS, describe, motion_table
from radnet_mm.formats.ranks import read_ranks
from radnet_mm.formats.reading import located, read_part
from radnet_mm.formats.tube_file import encode_video, write_encoded_videos
from radnet_mm.registry import METRICS
from radnet_mm.structures import VideoTubes


@METRICS.register_module()
class TubeMetric(BaseMetric):
    """Scores whole videos, in percent: `frame_mAP@0.5`, `video_mAP@0.2`, ...

    Each sample gives `video_name`, and `gt_tubes` and `pred_tubes` as `VideoTubes` whose labels
    index the data set's `classes`. A video is matched, and written out, as it arrives; its boxes
    do not stay in memory.

    Args:
        protocol: 'act' or 'multisports'.
        annotated_frames_only: Drop frame detections on frames with no truth, as YOWO does.
        outfile: Where to write the results as a tube file, in a folder that all processes share.
        ranks: A CSV from `camera_motion`. Adds keys such as `motion_bin1/frame_mAP@0.5`.
        motion_bins: A number of equally full bins, or the ranks between bins.
        motion_plot: Where to draw mAP by camera motion.
        threshold: The score for `tube_F1@0.5` and the like; by default the checkpoint's, or 0.3.
    """

    default_prefix = ''

    def __init__(
        self,
        protocol: str = 'act',
        annotated_frames_only: bool = False,
        outfile: str | None = None,
        ranks: str | None = None,
        motion_bins: int | Sequence[float] = 4,
        motion_plot: str | None = None,
        collect_device: str = 'cpu',
        prefix: str | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(collect_device=collect_device, prefix=prefix)
        if motion_plot and not ranks:
            raise InputError("TubeMetric's motion_plot needs ranks, a CSV from camera_motion")
        check_bins(motion_bins)
        self.protocol = get_protocol(protocol)
        self.annotated_frames_only = annotated_frames_only
        self.outfile = outfile
        self.threshold = threshold
        self.ranks_file = ranks
        self.ranks = read_ranks(ranks) if ranks else {}
        self.motion_bins = motion_bins
        self.motion_plot = motion_plot
        self._part: IO[bytes] | None = None
        self._title = f'Protocol {protocol}' + ', annotated frames only' * annotated_frames_only

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            truth, found = sample['gt_tubes'], sample['pred_tubes']
            matches = match_video(truth, found, self.protocol, self.annotated_frames_only)
            name = sample['video_name']
            stored = self._store(name, found, Path(self.outfile)) if self.outfile else None
            self.results.append((name, matches, stored))

    def _store(self, name: str, video: VideoTubes, outfile: Path) -> tuple[str, slice]:
        """Append a video to this process's part of the outfile, and say where it is."""
        with located(outfile):
            if self._part is None:
                outfile.parent.mkdir(parents=True, exist_ok=True)
                # A folder, since Windows lets no one else open a temporary file.
                self._folder = TemporaryDirectory(prefix='.partial-', dir=outfile.parent)
                self._part = Path(self._folder.name, 'part').open('wb')  # noqa: SIM115
            start = self._part.tell()
            self._part.write(encode_video(name, video, self._classes))
            self._part.flush()
        return self._part.name, slice(start, self._part.tell())

    def evaluate(self, size: int) -> dict[str, float]:
        try:
            return super().evaluate(size)
        finally:
            if self._part is not None:
                self._part.close()
                self._folder.cleanup()
                self._part = None

    @property
    def _classes(self) -> list[str]:
        if self.dataset_meta is None:
            raise InputError("TubeMetric's outfile needs class names; use `mim test --out`")
        return list(self.dataset_meta['classes'])

    def compute_metrics(self, results: list) -> dict[str, float]:
        counts = Counter(name for name, _, _ in results)
        repeated = [name for name, count in counts.items() if count > 1]
        if repeated:
            raise InputError(f'The test set holds these videos twice: {some_names(repeated)}')
        matches = {name: matched for name, matched, _ in results}
        # MMAction2's `eval_metric` scores a dump with no data set at hand.
        labels = (each.tubes.truth_labels.max(initial=0) for each in matches.values())
        meta = self.dataset_meta or {'classes': map(str, range(max(labels, default=0) + 1))}
        classes = list(meta['classes'])
        threshold = meta.get('threshold') if self.threshold is None else self.threshold
        if self.outfile:
            lines = (read_part(*stored) for _, _, stored in results)
            write_encoded_videos(lines, classes, {}, self.outfile, threshold)
            print_log(f'Wrote the results to {self.outfile}', 'current')
        scores = score_matches(matches, classes, self.protocol, threshold)
        print_log(f'{self._title}, {len(matches)} videos\n{describe(scores)}\n', 'current')
        if self.ranks and matches:
            return scores.all_metrics | self._score_by_motion(matches, classes)
        return scores.all_metrics

    def _score_by_motion(
        self, matches: dict[str, VideoMatches], classes: list[str]
    ) -> dict[str, float]:
        with located(self.ranks_file):
            bins = score_by_motion(matches, classes, self.protocol, self.ranks, self.motion_bins)
        print_log(f'{motion_table({"model": bins})}\n', 'current')
        if self.motion_plot:
            from radnet_mm.visualization.motion_accuracy import plot_accuracy_by_motion

            plot_accuracy_by_motion({'model': bins}, self.motion_plot)
        return {
            f'motion_bin{number}/{name}': scored.metrics[name]
            for number, scored in enumerate(bins, start=1)
            for name in MOTION_METRICS
            if scored.metrics
        }
