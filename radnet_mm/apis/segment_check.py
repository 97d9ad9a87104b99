"""Checking temporal labels against themselves, their videos and the model's rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from radnet_mm.apis.dataset_check import DatasetReport, count_table, draw_preview, read_videos
from radnet_mm.datasets.faults import Finding, name_findings
from radnet_mm.engine.config.own_segments import proposal_settings, suited_stride
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.structures import Tube, TubeSet
from radnet_mm.structures.segments import SegmentSet
from radnet_mm.video import VideoSource

# People round the times that they type.
_SLACK_SECONDS = 1.0


def check_segments(
    ann_file: str | Path,
    videos: str | Path,
    config: str | None = None,
    preview: str | Path | None = None,
    decode: bool = True,
    workers: int | None = None,
) -> DatasetReport:
    """As `check_dataset`. With no config, the model is the one that `new_config` would write."""
    settings = proposal_settings(config)
    labels = read_segments(ann_file, settings['data']['fps'])
    opened, failures = read_videos(ann_file, videos, list(labels.videos), preview, decode, workers)
    clips = settings['feature_encoder']['clips']
    if config is None and labels.classes:
        clips['stride'] = suited_stride(list(labels.videos.values()), clips['fps'])

    findings = list(name_findings(labels.as_tubes()))
    for name in labels.videos:
        if name in failures:
            findings.append(Finding('Videos that cannot be read', failures[name]))
        elif name not in opened:
            findings.append(Finding('Missing videos', name))
        elif damage := opened[name].damage:
            findings.append(Finding('Damaged videos', damage))
        duration = float(opened[name].times[-1]) if name in opened and opened[name].fps else np.inf
        findings += _segment_findings(labels, name, duration, clips['stride'] / clips['fps'])
    for split, names in labels.splits.items():
        if 'train' in split and not any(len(labels.videos[name]) for name in names):
            findings.append(Finding('Training splits with no segments', split))
    drawn = draw_preview(_middle_frames(labels, opened), opened, preview)
    return DatasetReport(count_table(labels.as_tubes(), 'segments'), findings, None, drawn)


def _segment_findings(
    labels: SegmentSet, name: str, duration: float, seconds_per_row: float
) -> Iterator[Finding]:
    segments, stated = labels.named(name), labels.videos[name].duration
    if not segments:
        yield Finding('Videos with no segments, which serve only as background', name, False)
    if stated and _SLACK_SECONDS < abs(duration - stated) < np.inf:
        where = f'{name}: {duration:.4g} s, but its labels say {stated:.4g}'
        yield Finding('Videos of another length than their labels', where)
    seen = set()
    for start, end, label in segments:
        where = f'{name}, {label} from {start:g} to {end:g} s'
        if start >= duration or end > duration + _SLACK_SECONDS or start < -_SLACK_SECONDS:
            fix = 'Check the unit of the times, or the frame rate that they were counted at.'
            yield Finding('Segments outside their video', f'{where} of {duration:.4g}', fix=fix)
        elif start == end:
            yield Finding('Segments of no length', where)
        elif end - start < seconds_per_row / 2:
            kind = f'Segments too brief to be found in rows of {seconds_per_row:.3g} s'
            yield Finding(kind, where, False, 'A smaller feature_encoder.clips.stride finds them.')
        if (start, end, label) in seen:
            yield Finding('Segments given twice', where, False)
        seen.add((start, end, label))


def _middle_frames(labels: SegmentSet, videos: Mapping[str, VideoSource]) -> TubeSet:
    """Each segment as a box around its middle frame."""
    framed = {}
    for name, video in videos.items():
        own, box = labels.videos[name], np.array([[0, 0, video.width, video.height]], np.float32)
        middles = zip(np.asarray(own.labels).tolist(), video.frame_at(own.times.mean(1)).tolist())
        framed[name] = video.with_tubes(Tube(label, frame, box) for label, frame in middles)
    return replace(labels.as_tubes(), videos=framed)
