"""Videos with action tubes: clips for training, whole videos for testing."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.datasets import BaseActionDataset
from mmengine.dataset import force_full_init

from radnet_mm.datasets import clips
from radnet_mm.datasets.held_out import few_of_each_class, hold_out
from radnet_mm.datasets.video_check import open_checked, open_flows, warn_if_slow, where_to_get
from radnet_mm.errors import InputError
from radnet_mm.formats import read_annotations
from radnet_mm.formats.camera_paths import camera_file, camera_for
from radnet_mm.registry import DATASETS
from radnet_mm.structures import IGNORED, TubeSet, VideoTubes
from radnet_mm.video import VideoFile, VideoSource, locate_videos
from radnet_mm.video.cache import cached
from radnet_mm.video.stored_flow import FlowFolder

_VIDEOS_ASKED_FOR_FPS = 15


@DATASETS.register_module()
class TubeDataset(BaseActionDataset):
    """Tube annotations in any supported format, over video files or frame folders.

    A training sample is a clip of `clip_len` frames; a test sample is a whole video. Both hold
    `video_name`, `filename`, and `video` and `flow`, the opened sources. A clip adds `frame_inds`
    (K,), `frame_step`, `gt_bboxes` (N, K, 4) in the video's pixels and `gt_labels` (N,), which are
    -1 for ignored people; a video, `gt_tubes` and `model_fps`. `frame_interval` counts frames at
    that rate, the metainfo's `fps`.

    Args:
        ann_file: The annotations.
        data_prefix: `dict(video=FOLDER)`, with `flow` and `camera` folders if those are stored.
        split: A split named in the annotations, or None for all their videos.
        held_out: Share of the split's videos kept from training, chosen by `held_out_seed`.
        subset: 'train' for the rest of the split, or 'held_out' for those videos.
        background_share: Share of the clips that show no action, as far as there are enough.
        rare_class_share: A class's clips repeat until they are this share of the commonest's.
        videos_per_class: Use only so many of each class, also chosen by `held_out_seed`.
        skip_missing: Go on without the videos that are missing or unreadable.
        source: A sentence on where the data is published, shown when it is missing.
        cache_gb: Keep decoded training frames in a temporary file, if all fit in this size.
        min_size: Training frames are halved for as long as they cover this width and height, as
            `StreamVideo` halves them in testing. `load_config` fills in the model's input size.
        metainfo: May give `classes`, to number the annotations' classes by that longer or
            reordered list, and `fps`, in place of the videos' typical rate.
        data_root, indices, lazy_init: As in MMEngine's `BaseDataset`.
    """

    def __init__(
        self,
        ann_file: str,
        data_prefix: dict[str, str],
        pipeline: Sequence[dict | Callable] = (),
        split: str | None = 'train1',
        clip_len: int = 2,
        frame_interval: int = 1,
        test_mode: bool = False,
        held_out: float = 0.0,
        held_out_seed: int = 0,
        subset: str = 'train',
        background_share: float = 0.0,
        skip_missing: bool = False,
        source: str | None = None,
        cache_gb: float = 8.0,
        metainfo: dict | None = None,
        data_root: str | None = None,
        indices: int | Sequence[int] | None = None,
        lazy_init: bool = False,
        rare_class_share: float = 0.0,
        videos_per_class: int | None = None,
        min_size: Sequence[int] | None = None,
    ) -> None:
        for is_valid, rule in (
            (ann_file, 'ann_file is not set'),
            (data_prefix.get('video'), f'data_prefix is dict(video=FOLDER), not {data_prefix}'),
            (clip_len >= 1, f'clip_len is 1 or more, not {clip_len}'),
            (frame_interval >= 1, f'frame_interval is 1 or more, not {frame_interval}'),
            (0 <= held_out < 1, f'held_out is from 0 to below 1, not {held_out}'),
            (0 <= background_share < 1, f'background_share is below 1, not {background_share}'),
            (0 <= rare_class_share <= 1, f'rare_class_share is 0 to 1, not {rare_class_share}'),
            (subset in ('train', 'held_out'), f"subset is 'train' or 'held_out', not {subset!r}"),
            (subset == 'train' or held_out > 0, "subset='held_out' needs held_out above 0"),
        ):
            if not is_valid:
                raise InputError(f'TubeDataset: {rule}')
        super().__init__(
            os.fspath(ann_file),
            pipeline=list(pipeline),
            data_prefix={key: os.fspath(folder) for key, folder in data_prefix.items() if folder},
            test_mode=test_mode,
            metainfo=metainfo,
            data_root=data_root,
            indices=indices,
            serialize_data=False,
            lazy_init=True,
        )
        self.split, self.subset = split, subset
        self.clip_len, self.frame_interval = clip_len, frame_interval
        self.background_share, self.cache_gb = background_share, cache_gb
        self.rare_class_share, self.min_size = rare_class_share, min_size
        self.skip_missing, self.source = skip_missing, source

        annotations = self._read_annotations()
        self._paths = locate_videos(self.data_prefix['video'], annotations.videos)
        self._metainfo['classes'] = list(annotations.classes)
        if 'fps' not in self._metainfo:
            self._metainfo['fps'] = self._typical_fps(annotations)

        self._split_videos = self._videos_of_split(annotations)
        #: The classes with a tube in any split, and in this one, even if its video is missing.
        self.annotated_labels, self.split_labels = (
            {tube.label for video in videos.values() for tube in video.tubes}
            for videos in (annotations.videos, self._split_videos)
        )
        present = {name: video for name, video in self._split_videos.items() if name in self._paths}
        kept_back = hold_out(present, held_out, held_out_seed, annotations.classes)
        #: The annotations of the videos in use, by name.
        self.videos = {
            name: video
            for name, video in present.items()
            if (name in kept_back) == (subset == 'held_out')
        }
        if videos_per_class is not None:
            self.videos = few_of_each_class(self.videos, videos_per_class, held_out_seed)
        self._sources: list[tuple[str, VideoSource]] = []
        self._unreduced: dict[str, VideoSource] = {}
        self._flows: dict[str, FlowFolder] = {}
        if not lazy_init:
            self.full_init()

    def find_multi_label(self) -> str | None:
        """Name a video in which one actor has two labels at once, if there is one."""
        return next(
            (name for name, v in self.videos.items() if clips.has_multi_label(v.tubes)), None
        )

    @force_full_init
    def annotated_videos(self) -> list[tuple[VideoSource, VideoTubes]]:
        """Each video with its annotations, in its own pixels."""
        whole = dict(self._sources) | self._unreduced
        return [
            (video, self.videos[name].resized(video.width, video.height))
            for name, video in whole.items()
        ]

    def load_data_list(self) -> np.ndarray:
        """Open the videos, and return (M, 2) rows of video number and first frame."""
        # Training checks the held-out videos too, so that one message names every fault.
        checked = self.videos if self.subset == 'held_out' and self.videos else self._split_videos
        opened = open_checked(
            checked,
            self._paths,
            set(self.videos),
            self.data_prefix['video'],
            self.skip_missing,
            self.source,
        )
        if not opened:
            raise InputError(
                f'{self.ann_file}: split {self.split!r} has too few readable videos to leave any '
                f'for subset={self.subset!r}. Add videos, or set held_out=0 and do not validate.'
            )
        self.videos = {name: self.videos[name] for name in opened}
        if 'flow' in self.data_prefix:
            self._flows = open_flows(self.data_prefix['flow'], opened, self.videos)
        for name, video in opened.items() if 'camera' in self.data_prefix else ():
            video.camera = camera_for(video, camera_file(self.data_prefix['camera'], name))
        if self.test_mode:
            self._sources = list(opened.items())
            return np.array([(number, 0) for number in range(len(opened))], np.int32)
        small = {name: video.reduced(self.min_size) for name, video in opened.items()}
        self._unreduced = {name: video for name, video in opened.items() if video != small[name]}
        sources = cached(list(small.values()), self.cache_gb * 1e9)
        warn_if_slow(sources, self.ann_file, self.data_prefix['video'])
        self._sources = list(zip(opened, sources, strict=True))
        for name, video in opened.items():
            self.videos[name] = clips.on_video(self.videos[name], video)
        return self._index_clips()

    @force_full_init
    def get_data_info(self, idx: int) -> dict[str, Any]:
        """The input of the pipeline for one clip or video."""
        number, start = self.data_list[idx]
        name, source = self._sources[number]
        truth = self.videos[name]
        info = {
            'sample_idx': idx % len(self),
            'video_name': name,
            'filename': str(source.path),
            'video': source,
            'flow': self._flows.get(name),
            'modality': self.modality,
            'start_index': self.start_index,
        }
        fps = self._metainfo['fps']
        if self.test_mode:
            return info | {'gt_tubes': truth, 'model_fps': fps}
        interval = clips.own_interval(truth, self.frame_interval, fps)
        frames = clips.clip_frames(start, self.clip_len, interval, truth.num_frames)
        boxes, labels = clips.tubelets_at(truth.everyone, frames)
        zoom = (source.width, source.height) / np.array([truth.width, truth.height])
        return info | {
            'frame_inds': frames,
            'frame_step': clips.own_interval(truth, 1, fps),
            'gt_bboxes': boxes * np.tile(zoom, 2).astype(boxes.dtype),
            'gt_labels': labels,
        }

    def get_cat_ids(self, idx: int) -> list[int]:
        """The classes in a sample, for MMEngine's `ClassBalancedDataset`."""
        info = self.get_data_info(idx)
        if self.test_mode:
            return sorted({tube.label for tube in info['gt_tubes'].tubes})
        return sorted(set(info['gt_labels'].tolist()) - {IGNORED})

    def _read_annotations(self) -> TubeSet:
        if not Path(self.ann_file).exists():
            raise InputError(
                f'The annotations {Path(self.ann_file).absolute()} do not exist. They go there, '
                f'and the videos in {Path(self.data_prefix["video"]).absolute()}. '
                f'{where_to_get(self.source)}'
            )
        annotations = read_annotations(self.ann_file)
        classes = list(self._metainfo.get('classes') or annotations.classes)
        if classes == annotations.classes:
            return annotations
        if unknown := [name for name in annotations.classes if name not in classes]:
            raise InputError(
                f'{self.ann_file}: the classes {unknown} are not among {classes}. '
                'Classes are matched by name, so rename or remove them.'
            )
        labels = np.array([classes.index(name) for name in annotations.classes])
        videos = {name: video.relabelled(labels) for name, video in annotations.videos.items()}
        return TubeSet(classes, videos, annotations.splits)

    def _videos_of_split(self, annotations: TubeSet) -> dict[str, VideoTubes]:
        if self.split is not None and self.split not in annotations.splits:
            raise InputError(
                f'{self.ann_file}: has no split {self.split!r}. Set `split` to one of '
                f'{list(annotations.splits)}, or to None for all videos.'
            )
        names = annotations.videos if self.split is None else annotations.splits[self.split]
        if not names:
            raise InputError(f'{self.ann_file}: split {self.split!r} has no videos')
        return {name: annotations.videos[name] for name in sorted(names)}

    def _typical_fps(self, annotations: TubeSet) -> float | None:
        """The median rate, over all splits so that they agree, from the labels or a few videos."""
        rates = [video.fps for video in annotations.videos.values() if video.fps]
        if not rates:
            step = max(len(self._paths) // _VIDEOS_ASKED_FOR_FPS, 1)
            for path in islice(sorted(self._paths.values()), 0, None, step):
                with suppress(InputError):  # Reported with the other faults, by `full_init`.
                    if path.is_file() and (rate := VideoFile(path).fps):
                        rates.append(rate)
        return clips.typical_fps(rates)

    def _index_clips(self) -> np.ndarray:
        with_action: list[np.ndarray] = []
        without: list[np.ndarray] = []
        by_class = defaultdict(list)
        for number, (name, _) in enumerate(self._sources):
            truth = self.videos[name]
            kinds = clips.training_clips(
                truth, self.clip_len, self.frame_interval, self._metainfo['fps']
            )
            for rows, starts in zip((with_action, without), kinds, strict=True):
                rows.append(np.stack([np.full_like(starts, number), starts], axis=1))
            for tube in truth.tubes:
                inside = slice(*kinds[0].searchsorted([tube.start, tube.end]))
                by_class[tube.label].append(with_action[-1][inside])
        classes = [np.concatenate(rows) for rows in by_class.values()]
        least = round(self.rare_class_share * max(map(len, classes), default=0))
        with_action += [_evenly(rows, least - len(rows)) for rows in classes]
        action, background = np.concatenate(with_action), np.concatenate(without)
        if not len(action):
            shorter = clips.short_tube_settings(
                self.videos.values(), self._metainfo['fps'], self.clip_len, self.frame_interval
            )
            raise InputError(
                f'{self.ann_file}: no tube of split {self.split!r} covers a clip of '
                f'{self.clip_len} frames, {self.frame_interval} apart. Tubes of one frame must be '
                f'joined into tracks; for short ones set model.clip_len={shorter.clip_len} '
                f'model.frame_interval={shorter.frame_interval} '
                f'model.linker.min_length={shorter.min_length}.'
            )
        wanted = round(len(action) * self.background_share / (1 - self.background_share))
        background = _evenly(background, min(wanted, len(background)))
        return np.concatenate([action, background]).astype(np.int32)


def _evenly(rows: np.ndarray, count: int) -> np.ndarray:
    """`count` evenly spaced clips, which leave out little, as neighbours are nearly the same."""
    picks = np.linspace(0, len(rows) - 1, max(count, 0) if len(rows) else 0)
    return rows[picks.round().astype(int)]
