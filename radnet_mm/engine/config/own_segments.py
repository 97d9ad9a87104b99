"""A config that learns temporal proposals from a user's own videos."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from radnet_mm.engine.checkpoint import require_registered
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.engine.config.own_data import (
    as_python,
    base_as_python,
    check_config_name,
    data_lines,
    description_of,
)
from radnet_mm.errors import InputError, some_names
from radnet_mm.files import write_whole
from radnet_mm.formats.segment_readers import holds_segments, read_segments
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import locate_videos

DEFAULT_BASE = 'pairs_xclip_ucf24.py'
_ROWS_IN_A_TYPICAL_ACTION = 12
_ROWS_IN_A_BRIEF_ACTION = 2
# As on 50 Salads, each row is seen about 20 times.
_ROWS_AN_ITERATION = 20
_SPARSE_BELOW = 0.1


def is_for_proposals(ann_file: str | Path, config: str | None) -> bool:
    """Whether these labels are temporal, or this config takes only the times of tubes."""
    return holds_segments(ann_file) or bool(
        config and 'place' in load_config(config).get('data', {})
    )


def proposal_settings(config: str | None) -> dict[str, Any]:
    """A config that can extract its own features, resolved. None is the recommended one."""
    settings = resolve_references(load_config(config or DEFAULT_BASE)).to_dict()
    if 'feature_encoder' not in settings or 'place' not in settings.get('data', {}):
        raise InputError(
            f'{config} is not the config of a proposal model with a feature_encoder, such as '
            f'{DEFAULT_BASE}'
        )
    return settings


def suited_stride(videos: list[VideoSegments], fps: float) -> int:
    """The frames from one row of features to the next that these actions call for."""
    brief, typical = np.percentile(np.concatenate([np.diff(v.times) for v in videos]), [10, 50])
    seconds = min(typical / _ROWS_IN_A_TYPICAL_ACTION, brief / _ROWS_IN_A_BRIEF_ACTION)
    return 2 ** round(np.log2(np.clip(seconds * fps, 2, 256)))


def write_proposal_config(
    ann_file: str | Path,
    videos: str | Path,
    out: str | Path,
    base: str | None = None,
    checkpoint: str | None = None,
    train_split: str | None = None,
    test_split: str | None = None,
) -> None:
    """As `write_own_config`. The recommended model's rows and schedule are suited to the data."""
    check_config_name(out, ann_file, base)
    inherited = proposal_settings(base)
    labels = read_segments(ann_file, inherited['data']['fps'])
    named = replace(labels.as_tubes(), splits=labels.annotated_splits)
    train_split, data = data_lines(named, ann_file, videos, train_split, test_split)
    names = labels.splits[train_split]
    training = [labels.videos[name] for name in names]
    if not locate_videos(videos, names):
        raise InputError(f'{videos} holds none of the training videos: {some_names(names)}')

    lines = [
        f'_base_ = {base_as_python(base or DEFAULT_BASE)}',
        '',
        *data,
        '    place=dict(features=None),  # A folder for them; by default under work_dirs/features.',
        '    held_out=0.0,  # Above 0, this share of the training videos validates instead.',
        '    source=None,',
        ')',
    ]
    if checkpoint:
        lines += _fine_tuning(checkpoint, inherited)
    elif inherited['model']['type'] == 'SpanProposer':
        lines += _suited(training, inherited['feature_encoder']['clips']['fps'])
    write_whole(out, '\n'.join(lines) + '\n')


def _suited(videos: list[VideoSegments], fps: float) -> list[str]:
    stride = suited_stride(videos, fps)
    seconds = sum(video.duration or video.times.max(initial=0) for video in videos)
    iterations = int(np.clip(round(seconds * fps / stride / _ROWS_AN_ITERATION, -2), 300, 20_000))
    interval = int(np.clip(stride // 4, 1, 8))
    lines = [
        '',
        f'# A row of features for each {stride / fps:.3g} s. Twice the stride takes half the time.',
        f'feature_encoder = dict(clips=dict(stride={stride}, frame_interval={interval}))',
        f'train_cfg = dict(max_iters={iterations}, val_interval={iterations // 2})',
    ]
    if sum(np.diff(video.times).sum() for video in videos) < _SPARSE_BELOW * seconds:
        lines += [
            '# Actions are rare, so half of the windows are chosen to hold one.',
            'train_dataloader = dict(dataset=dict(bin_edges=[0, 1e-6]))',
        ]
    return lines


def _fine_tuning(checkpoint: str, inherited: dict[str, Any]) -> list[str]:
    trained = description_of(checkpoint)
    encoder = (trained.metainfo.get('features') or {}).get('encoder')
    if not encoder:
        raise InputError(f'{checkpoint} is no proposal model that learnt on extracted features')
    if trained.model['type'] != inherited['model']['type']:
        raise InputError(
            f'{checkpoint} holds a {trained.model["type"]}. Give --base the config that it was '
            'trained with.'
        )
    require_registered(encoder, checkpoint)
    if trained.model.get('classifier'):
        trained.model['classifier']['classes'] = None  # It is fitted anew.
    settings = {
        'load_from': checkpoint if '://' in checkpoint else str(Path(checkpoint).absolute()),
        'model': {'_delete_': True, **trained.model},
        'feature_encoder': {'_delete_': True, **encoder},
    }
    return ['', *(f'{key} = {as_python(value)}' for key, value in settings.items())]
