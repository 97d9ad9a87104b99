"""Checking a data set against itself, its videos and the model that is to learn it."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from radnet_mm.datasets.clips import on_video, typical_fps
from radnet_mm.datasets.faults import Finding, count_tubes, find_faults, findings_text
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.engine.config.finder import untrained_finder
from radnet_mm.engine.config.own_data import DEFAULT_BASE
from radnet_mm.engine.config.own_stages import stages_base
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.tube_tables import Table
from radnet_mm.files import check_outputs
from radnet_mm.formats import read_annotations
from radnet_mm.models.learnable import anchor_reach, learning_findings
from radnet_mm.structures import TubeSet
from radnet_mm.video import VideoSource, locate_videos
from radnet_mm.video.parallel import for_each_video
from radnet_mm.visualization.clips import check_image_name, write_image
from radnet_mm.visualization.preview import preview_sheet


@dataclass(frozen=True)
class DatasetReport:
    """What `check_dataset` found.

    Attributes:
        counts: The tubes of each class in each split.
        anchor_reach: The fraction of the boxes that the model's anchors reach, if it has any.
        preview: Where labelled samples were drawn, if they were.
    """

    counts: Table
    findings: list[Finding]
    anchor_reach: float | None
    preview: Path | None

    @property
    def num_faults(self) -> int:
        return sum(finding.is_fault for finding in self.findings)

    def text(self, all_notes: bool = False) -> str:
        """The report as the command prints it."""
        lines = [f'{self.counts}\n']
        if self.anchor_reach is not None:
            lines.append(f"The model's anchors reach {self.anchor_reach:.1%} of the boxes.")
        if self.preview:
            lines.append(f'Labelled samples are in {self.preview}')
        totals = f'\nFaults: {self.num_faults}. Notes: {len(self.findings) - self.num_faults}.'
        return '\n'.join(filter(None, [*lines, findings_text(self.findings, all_notes), totals]))


def check_dataset(
    ann_file: str | Path,
    videos: str | Path,
    config: str | None = DEFAULT_BASE,
    preview: str | Path | None = None,
    decode: bool = True,
    workers: int | None = None,
) -> DatasetReport:
    """Find every fault of a data set, including all for which training would refuse it.

    Args:
        videos: The folder of videos.
        config: The model that is to learn it: a file, or the name of a shipped config. None is
            the command's default: the person detector, if `new_config` would choose that.
        preview: An image to draw labelled samples in.
        decode: Whether to read every frame, which finds damage inside the files.
        workers: Videos read at once; by default, one for each core.
    """
    annotations = read_annotations(ann_file)
    config = config or stages_base(None, list(annotations.videos.values())) or DEFAULT_BASE
    settings = resolve_references(load_config(config)).to_dict()
    finder = untrained_finder(settings, len(annotations.classes) or 1, config)

    names = list(annotations.videos)
    opened, failures = read_videos(ann_file, videos, names, preview, decode, workers)
    findings = list(find_faults(annotations, opened, failures))
    usable = {name: on_video(annotations.videos[name], video) for name, video in opened.items()}
    fps = typical_fps(video.fps for video in usable.values())
    annotated = count_tubes(annotations, list(annotations.videos)).keys()
    training = {key: names for key, names in annotations.splits.items() if 'train' in key.lower()}
    for split, names in (training or {'all': list(annotations.videos)}).items():
        trained = [usable[name] for name in names if name in usable]
        untrained = annotated - count_tubes(annotations, names).keys()
        for finding in learning_findings(finder, annotations.classes, trained, fps, untrained):
            findings.append(finding._replace(where=f'{split}: {finding.where}'))

    drawn = draw_preview(replace(annotations, videos=usable), opened, preview)
    reach = anchor_reach(finder, list(usable.values()))
    return DatasetReport(count_table(annotations), findings, reach, drawn)


def read_videos(
    ann_file: str | Path,
    videos: str | Path,
    names: list[str],
    preview: str | Path | None,
    decode: bool,
    workers: int | None,
) -> tuple[dict[str, VideoSource], dict[str, str]]:
    """Check the arguments, and return the videos that can be read, and the others' faults."""
    if not Path(videos).is_dir():
        raise InputError(f'{videos}: no such folder of videos')
    if preview:
        check_image_name(preview)
    check_outputs([preview], [ann_file])

    def read(name: str, video: VideoSource) -> VideoSource:
        for _ in video.frames() if decode else ():
            pass
        return video

    paths = locate_videos(videos, names)
    return for_each_video(read, paths, workers or cv2.getNumberOfCPUs(), 'Reading')


def draw_preview(
    labels: TubeSet, videos: dict[str, VideoSource], path: str | Path | None
) -> Path | None:
    """Return the path, if there is one and any labelled frame could be drawn there."""
    if not path or (sheet := preview_sheet(labels, videos)) is None:
        return None
    write_image(path, sheet)
    return Path(path)


def count_table(annotations: TubeSet, kind: str = 'tubes') -> Table:
    splits = [('all', list(annotations.videos)), *annotations.splits.items()]
    counts = [count_tubes(annotations, names) for _, names in splits]
    rows = [
        [name, *(str(count[label]) for count in counts)]
        for label, name in enumerate(annotations.classes)
    ]
    rows.append([f'({kind})', *(str(count.total()) for count in counts)])
    ignored = [sum(len(annotations.videos[n].ignored) for n in names) for _, names in splits]
    rows += [['(ignored)', *map(str, ignored)]] * any(ignored)
    rows.append(['(videos)', *(str(len(names)) for _, names in splits)])
    return Table(f'{kind.title()} by class', ['class', *(split for split, _ in splits)], rows)
