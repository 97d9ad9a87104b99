"""Temporal proposals: against a plain loop, at ten times the length, and feature extraction."""

import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from mmengine.device import get_device
from mmengine.registry import init_default_scope

from benchmarks._timing import best_seconds, row
from radnet_mm.engine import train
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.engine.features.extractor import FeatureExtractor
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.registry import MODELS
from radnet_mm.video import find_videos, open_video
from radnet_mm.video.parallel import ordered_map
from reference import proposals as plain

_SECONDS_PER_ROW = 16 / 30
_SPAN_SECONDS_PER_ROW = 8 / 25
_ROWS_AN_HOUR = round(3600 / _SECONDS_PER_ROW)


def measure(shared: Path) -> list[dict]:
    init_default_scope('radnet_mm')
    cfg = resolve_references(load_config('daps_c3d_thumos14.py'))
    videos = [open_video(path) for path in find_videos([shared / 'data/ucf24/videos']).values()]
    if get_device() == 'cuda':
        return _c3d_rows(cfg, _paper_model(cfg, shared).cuda(), videos)
    # On a CPU, without the PCA that is the same matrix product either way.
    cfg.model.update(in_channels=500, pca_channels=None)
    rows = _scanning_rows(_paper_model(cfg, shared))
    return [*rows, span_row(shared), _extraction_row(videos[:3])]


def _paper_model(cfg, shared: Path):
    """Untrained, with anchors fitted to the lengths of THUMOS14's training actions."""
    torch.manual_seed(0)
    model = MODELS.build(cfg.model).eval()
    videos = read_segments(shared / 'data/thumos14/val').videos.values()
    lengths = np.concatenate([np.diff(video.times) for video in videos])
    shares = lengths[lengths < model.window * _SECONDS_PER_ROW] / model.window / _SECONDS_PER_ROW
    starts = np.random.default_rng(0).uniform(0, 1 - shares)
    model.head.fit(np.stack([starts, starts + shares], axis=1))
    return model


def _scanning_rows(model) -> list[dict]:
    features = np.random.default_rng(0).standard_normal((10 * _ROWS_AN_HOUR, 500), np.float32)
    hour = features[:_ROWS_AN_HOUR]
    ours = best_seconds(lambda: model.propose(hour, _SECONDS_PER_ROW), repeats=3)
    network = best_seconds(lambda: model.scan(hour), repeats=2)
    ten_hours = best_seconds(lambda: model.propose(features, _SECONDS_PER_ROW), 1, warm_up=False)
    theirs = best_seconds(lambda: plain.propose(model, hour, _SECONDS_PER_ROW), 1, warm_up=False)
    their_network = best_seconds(lambda: plain.scan(model, hour), 1, warm_up=False)
    detail = (
        f'{ours:.2f} s, plain {theirs:.1f} s; without NMS {network:.2f} s and {their_network:.2f} s'
    )
    return [
        row('Proposals for an hour of features', theirs / ours, 'x plain', 20, detail=detail),
        row('Proposals for ten hours', ten_hours / ours, 'x one hour', 12, at_most=True),
    ]


def span_row(shared: Path) -> dict:
    """Trained, since its ranking takes longer the more spans it finds likely."""
    data = shared / 'data/50salads'
    options = {
        'data.ann_file': str(data / 'annotations.json'),
        'data.place.features': str(data / 'features'),
        'train_cfg.max_iters': 200,
        'log_level': 'ERROR',
    }
    with tempfile.TemporaryDirectory() as folder:
        model = train('pairs_50salads.py', options, work_dir=folder, seed=0).eval()
    rows = np.concatenate([np.load(path) for path in sorted(data.glob('features/*.npy'))])
    hour = np.resize(rows, (round(3600 / _SPAN_SECONDS_PER_ROW), rows.shape[1]))
    seconds = []
    for features in (hour[:200], hour, np.tile(hour, (10, 1))):
        start = time.process_time()
        model.propose(features, _SPAN_SECONDS_PER_ROW)
        seconds.append(time.process_time() - start)
    _, one, ten = seconds
    detail = f'{one:.2f} s of processor time for an hour'
    return row('SpanProposer, ten hours', ten / one, 'x one hour', 12, detail=detail, at_most=True)


def _extraction_row(videos: list) -> dict:
    settings = load_config('daps_r18_ucf24.py').to_dict()['feature_encoder']
    extractor = FeatureExtractor(**settings | {'weights': None})
    batches = [
        each for video in videos for each in extractor.rows(video).chunks(extractor.batch_size)
    ]
    alone = best_seconds(lambda: [extractor.encode(each) for each in batches], repeats=2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, 'features.npy')
        whole = best_seconds(lambda: [extractor.write(video, path) for video in videos], repeats=2)
    detail = f'ResNet-18, {sum(video.num_frames for video in videos) / whole:.0f} frames a second'
    return row(
        'Feature extraction', whole / alone, 'x its encoder', 1.2, detail=detail, at_most=True
    )


def _c3d_rows(cfg, model, videos: list) -> list[dict]:
    extractor = FeatureExtractor(**cfg.to_dict()['feature_encoder'] | {'weights': None})
    clips = np.concatenate([each for video in videos for each in extractor.rows(video).chunks(64)])
    size = extractor.batch_size
    batches = [clips[first : first + size] for first in range(0, len(clips) - size + 1, size)] * 4

    def from_frames() -> None:
        features = torch.cat([extractor.encode(each) for each in batches])
        model.propose(features.cpu().numpy(), _SECONDS_PER_ROW)

    def from_files() -> None:
        extracted = ordered_map(lambda video: list(extractor.chunks(video)), videos * 4, workers=12)
        for chunks in extracted:
            model.propose(np.concatenate(chunks), _SECONDS_PER_ROW)

    decoded = len(batches) * size * extractor.clips.clip_len / best_seconds(from_frames, repeats=3)
    files = 4 * sum(video.num_frames for video in videos) / best_seconds(from_files, repeats=2)
    return [
        row(
            'C3D and DAPs, from decoded frames', decoded, 'frames/s', 5000, detail='random weights'
        ),
        row(
            'C3D and DAPs, from video files', files, 'frames/s', 5000, detail='12 decoding threads'
        ),
    ]
