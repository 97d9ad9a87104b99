"""Long videos with temporal annotations: streams for training, whole videos for testing."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.datasets import BaseActionDataset
from mmengine.dataset import force_full_init
from mmengine.logging import print_log

from radnet_mm.datasets.held_out import hold_out
from radnet_mm.datasets.video_check import where_to_get
from radnet_mm.datasets.video_rows import ClipSettings, VideoRows
from radnet_mm.errors import InputError, some_names
from radnet_mm.formats.features import Features, find_features, find_record
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.geometry.segments import segment_iou, window_starts
from radnet_mm.geometry.spans import level_shares
from radnet_mm.registry import DATASETS
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import VideoSource, locate_videos, open_video
from radnet_mm.video.provenance import is_stale
from radnet_mm.video.timing import ASSUMED_FPS

_FAULTS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class LongVideo:
    """One video of a `ProposalDataset`.

    Attributes:
        truth: The annotations, unchanged.
        actions: (N, 2) in rows: the distinct segments, clipped to the video.
        labels: (N,) a class of each.
    """

    name: str
    rows: Features | VideoRows
    seconds_per_row: float
    duration: float
    truth: VideoSegments
    actions: np.ndarray
    labels: np.ndarray

    def targets(self, start: int, window: int) -> np.ndarray:
        """(N, 2) the actions wholly inside a stream, as shares of it."""
        shares = (self.actions - start) / window
        return shares[(shares[:, 0] >= -1e-9) & (shares[:, 1] <= 1 + 1e-9)].astype(np.float32)


@DATASETS.register_module()
class ProposalDataset(BaseActionDataset):
    """Temporal annotations in any supported format, over features or over the videos themselves.

    Training streams start at every row. They are binned by their summed tIoU with the annotations,
    and each bin that has any supplies an equal share of the samples.

    Args:
        data_prefix: `dict(features=FOLDER_OR_HDF5)`, or `dict(video=FOLDER)` with `clips`.
        window: The rows of a stream.
        split: A split or subset named in the annotations, or None for all their videos.
        bin_edges: The lower edge of each bin.
        seconds_per_row: By default, what `extract_features` recorded; failing that, each video's
            annotated duration over its rows.
        clips: Fields of `ClipSettings`.
        fps: The frame rate of tube annotations that state none.
        videos: The folder of the videos that the features are of, for `footage`.
        metainfo: Its `classes`, by default the annotations', number the labels of `footage`.
        held_out, held_out_seed, subset, skip_missing, source: As in `TubeDataset`.
    """

    def __init__(
        self,
        ann_file: str,
        data_prefix: dict[str, str],
        window: int,
        pipeline: Sequence[dict | Callable] = (dict(type='radnet_mm.PackRows'),),
        split: str | None = None,
        test_mode: bool = False,
        bin_edges: Sequence[float] = (0.0, 0.05, 0.15, 0.4),
        seconds_per_row: float | None = None,
        clips: dict | None = None,
        fps: float | None = None,
        held_out: float = 0.0,
        held_out_seed: int = 0,
        subset: str = 'train',
        skip_missing: bool = False,
        source: str | None = None,
        videos: str | None = None,
        metainfo: dict | None = None,
        indices: int | Sequence[int] | None = None,
        lazy_init: bool = False,
    ) -> None:
        place = data_prefix.get('video' if clips else 'features')
        for is_valid, rule in (
            (place, 'data_prefix is dict(features=FOLDER), or dict(video=FOLDER) with clips'),
            (0 <= held_out < 1, f'held_out is from 0 to below 1, not {held_out}'),
            (subset in ('train', 'held_out'), f"subset is 'train' or 'held_out', not {subset!r}"),
            (seconds_per_row is None or seconds_per_row > 0, 'seconds_per_row is above 0'),
        ):
            if not is_valid:
                raise InputError(f'ProposalDataset: {rule}')
        self._place = Path(str(place))
        # The classes are asked for before any features are extracted.
        for path in (Path(ann_file), self._place)[: 1 if lazy_init else 2]:
            if not path.exists():
                raise InputError(f'{path.absolute()} does not exist. {where_to_get(source)}')
        self._clips = ClipSettings(**clips) if clips else None
        self._record = record = None if clips else find_record(self._place)
        timed = self._clips or record
        self.seconds_per_row = seconds_per_row or (timed.seconds_per_row if timed else None)
        super().__init__(
            os.fspath(ann_file),
            pipeline=list(pipeline),
            test_mode=test_mode,
            indices=indices,
            serialize_data=False,
            lazy_init=True,
        )
        # These travel in checkpoints, so that `propose` treats new videos alike.
        self._metainfo.update(clips=clips, features=record and asdict(record))
        self._labels, self._footage = read_segments(ann_file, fps), videos
        self._metainfo['classes'] = list((metainfo or {}).get('classes', self._labels.classes))
        self.window, self.split, self.bin_edges = window, split, bin_edges
        self.held_out, self.held_out_seed, self.subset = held_out, held_out_seed, subset
        self.skip_missing, self.source = skip_missing, source
        self.videos: list[LongVideo] = []
        if not lazy_init:
            self.full_init()

    def load_data_list(self) -> np.ndarray:
        """Open the videos, and return (M, 2) rows of video number and first row."""
        annotations = self._annotations()
        opened = self._open(list(annotations))
        kept_back = hold_out(
            dict.fromkeys(opened, VideoTubes(0)), self.held_out, self.held_out_seed
        )
        self.videos = [
            self._long_video(name, rows, annotations[name])
            for name, rows in opened.items()
            if (name in kept_back) == (self.subset == 'held_out')
        ]
        if not self.videos:
            raise InputError(
                f'{self.ann_file}: split {self.split!r} leaves no video for subset={self.subset!r}'
            )
        rates = {video.seconds_per_row for video in self.videos}
        # Features rescaled to a fixed number of rows have no common rate.
        is_common = max(rates) < 1.05 * min(rates)
        self._metainfo['seconds_per_row'] = float(np.median(list(rates))) if is_common else None
        if self.test_mode:
            return np.array([(number, 0) for number in range(len(self.videos))])
        lengths = np.concatenate([np.diff(video.actions)[:, 0] for video in self.videos])
        self._level_shares = level_shares(lengths, self.window)
        return self._balanced_streams()

    @force_full_init
    def get_data_info(self, idx: int) -> dict[str, Any]:
        """The input of the pipeline for one stream or video."""
        number, start = self.data_list[idx].tolist()
        video = self.videos[number]
        info = {'video_name': video.name, 'rows': video.rows}
        if self.test_mode:
            timing = {'seconds_per_row': video.seconds_per_row, 'duration': video.duration}
            return info | timing | {'gt_segments': video.truth}
        targets = video.targets(start, self.window)
        info |= {'actions': video.actions, 'labels': video.labels, 'levels': self._level_shares}
        return info | {'start': start, 'window': self.window, 'targets': targets}

    def footage(self) -> list[tuple[VideoSource, VideoTubes]]:
        """The videos themselves, with each segment as a tube around the whole picture."""
        names = [video.name for video in self.videos]
        if not (paths := locate_videos(self._footage, names) if self._footage else {}):
            raise InputError(
                f'model.classifier learns from the videos, and data.videos ({self._footage}) holds '
                f'none of {some_names(names)}. Correct it, or set model.classifier=None.'
            )
        classes, framed = self.metainfo['classes'], []
        clips = self._record.encoder.get('clips', {}) if self._record else {}
        for name, path in paths.items():
            video = open_video(path)
            if not video.fps:
                video.fps = clips.get('fps', ASSUMED_FPS)
            box, tubes = np.array([0, 0, video.width, video.height], np.float32), []
            for start, end, label in self._labels.named(name):
                first, last = video.frame_at(np.array([start, end])).tolist()
                if label in classes and first < last:
                    boxes = np.broadcast_to(box, (last - first, 4))
                    tubes.append(Tube(classes.index(label), first, boxes))
            framed.append((video, video.with_tubes(tubes)))
        return framed

    def _annotations(self) -> dict[str, VideoSegments]:
        annotations = self._labels
        if self.split is not None and self.split not in annotations.splits:
            raise InputError(
                f'{self.ann_file}: has no split {self.split!r}. Set `split` to one of '
                f'{list(annotations.splits)}, or to None for all videos.'
            )
        names = annotations.videos if self.split is None else annotations.splits[self.split]
        return {name: annotations.videos[name] for name in sorted(names)}

    def _open(self, names: list[str]) -> dict[str, Features | VideoRows]:
        """Open the videos or their features, and name all that fail in one message."""
        places: dict[str, Any] = (
            locate_videos(self._place, names) if self._clips else find_features(self._place)
        )
        opened, missing, faults, stale = {}, [], [], []
        for name in names:
            # ActivityNet's files have a prefix that its annotations lack.
            place = places[name] if name in places else places.get(f'v_{name}')
            if place is None:
                missing.append(name)
                continue
            if self._record and is_stale(place.path, self._record.identity):
                stale.append(name)
            try:
                rows = VideoRows(open_video(place), self._clips) if self._clips else place
                if not len(rows):
                    raise InputError(f'{place}: has no frames')
                opened[name] = rows
            except InputError as error:
                faults.append(str(error))
        if stale:
            raise InputError(
                f'{self._place}: the features of {some_names(stale)} are of a video that has '
                'since changed, or of another encoder. Run `radnet-mm extract_features` again.'
            )
        if len(faults) > _FAULTS_SHOWN:
            faults[_FAULTS_SHOWN:] = [f'{len(faults) - _FAULTS_SHOWN} more cannot be read.']
        if missing:
            shown = some_names(missing, _FAULTS_SHOWN)
            faults.insert(0, f'{self._place} lacks {len(missing)} of {len(names)} videos: {shown}')
        report = '\n'.join(faults)
        if faults and not (self.skip_missing and opened):
            advice = ' To go on without them, set skip_missing=True.' if opened else ''
            raise InputError(f'{report}\n{where_to_get(self.source)}{advice}')
        if faults:
            print_log(report, 'current', logging.WARNING)
        return opened

    def _long_video(self, name: str, rows: Features | VideoRows, truth: VideoSegments) -> LongVideo:
        step = self.seconds_per_row or (truth.duration or 0) / len(rows)
        if not step:
            raise InputError(
                f'{self.ann_file} gives no duration for {name!r}, and {self._place} has no record '
                "of its rate. Set the data set's seconds_per_row."
            )
        duration = min(len(rows) * step, truth.duration or np.inf)
        times, first = np.unique(truth.times.clip(0, duration), axis=0, return_index=True)
        kept = times[:, 0] < times[:, 1]
        labels = np.asarray(truth.labels)[first[kept]]
        return LongVideo(name, rows, step, duration, truth, times[kept] / step, labels)

    def _balanced_streams(self) -> np.ndarray:
        streams, overlaps = [], []
        for number, video in enumerate(self.videos):
            starts = window_starts(len(video.rows), self.window, 1)
            spans = np.stack([starts, starts + self.window], axis=1)
            summed = np.zeros(len(starts))
            for action in video.actions:
                near = slice(max(int(action[0]) - self.window, 0), int(action[1]) + 1)
                summed[near] += segment_iou(spans[near], action)
            streams.append(np.stack([np.full_like(starts, number), starts], axis=1))
            overlaps.append(summed)
        all_streams = np.concatenate(streams).astype(np.int32)
        bins = np.digitize(np.concatenate(overlaps), self.bin_edges)
        groups = [all_streams[bins == each] for each in np.unique(bins)]
        size = max(map(len, groups))
        return np.concatenate([np.resize(group, (size, 2)) for group in groups])
