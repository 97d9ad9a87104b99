"""Extracting the features that a run lacks, from the videos that its config names."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

from filelock import FileLock

from radnet_mm.engine.checkpoint import read_description, require_registered
from radnet_mm.engine.config import dataset_configs, reporting_mistakes
from radnet_mm.errors import InputError
from radnet_mm.files import overwriting, protected_outputs, state_path
from radnet_mm.formats.features import FeatureRecord, find_features, find_record
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.formats.tuples import mark_tuples, restore_tuples
from radnet_mm.video import locate_videos
from radnet_mm.video.batch import Batch
from radnet_mm.video.provenance import is_stale

_DEFAULT_ROOT = Path('work_dirs/features')


def provide_features(cfg: Any, extract: bool = True) -> None:
    """Extract what the stage of a resolved config needs, if it has `data.videos` and an encoder.

    A folder of None becomes one under `work_dirs/features`, for this encoder and these videos.
    Without `extract`, that is all.
    """
    videos = (cfg.get('data') or {}).get('videos')
    if not (videos and cfg.get('feature_encoder')):
        return
    encoder = _encoder_of(cfg)
    key = json.dumps([str(Path(videos).resolve()), encoder], sort_keys=True)
    default = _DEFAULT_ROOT / f'{Path(videos).name}_{hashlib.sha256(key.encode()).hexdigest()[:12]}'
    needed = ('train', 'val') if cfg.get('train_cfg') else ('test',)
    for stage in ('train', 'val', 'test'):
        for dataset in dataset_configs(cfg, stage):
            prefix = dataset.get('data_prefix') or {}
            if 'features' in prefix:
                prefix['features'] = prefix['features'] or str(default.absolute())
                if extract and stage in needed and Path(dataset['ann_file']).exists():
                    _complete(dataset, Path(videos), Path(prefix['features']), encoder)


def _encoder_of(cfg: Any) -> dict[str, Any]:
    """The encoder that the model to be loaded has learnt on, or else the config's."""
    from radnet_mm.engine.features.extractor import recorded_settings

    trained = read_description(cfg['load_from']) if cfg.get('load_from') else None
    if encoder := trained and (trained.metainfo.get('features') or {}).get('encoder'):
        require_registered(encoder, cfg['load_from'])
        return mark_tuples(encoder)
    with reporting_mistakes('feature_encoder'):
        return recorded_settings(**cfg['feature_encoder'])


def _complete(dataset: dict, videos: Path, folder: Path, encoder: dict[str, Any]) -> None:
    """A folder's features are never mixed with others: its own record says how to add to it."""
    record = find_record(folder) if folder.exists() else None
    stored = find_features(folder) if folder.exists() else {}
    if folder.is_file() or (not record.encoder if record else stored):
        return
    if record and {**record.encoder, 'weights': None} != {**encoder, 'weights': None}:
        warnings.warn(
            f'{folder} holds features of another encoder than feature_encoder, and the run uses '
            'them. To extract anew, set data.place.features=None.',
            stacklevel=1,
        )
    labels = read_segments(dataset['ann_file'], dataset.get('fps'))
    split = dataset.get('split')
    lacking = [
        name
        for name in (labels.videos if split is None else labels.splits.get(split, ()))
        if name not in stored or (record and is_stale(stored[name].path, record.identity))
    ]
    if paths := locate_videos(videos, lacking):
        _extract(Batch(paths), folder, record.encoder if record else encoder, record)
    elif lacking and not stored:
        raise InputError(
            f'{folder} has no features, and {videos.absolute()} has no videos such as '
            f'{lacking[0]!r} to make them from. Set data.videos. {dataset.get("source") or ""}'
        )


def _extract(batch: Batch, folder: Path, encoder: dict, record: FeatureRecord | None) -> None:
    from radnet_mm.engine.features.extractor import FeatureExtractor
    from radnet_mm.engine.features.folder import extract_features

    require_registered(encoder, folder)
    print(f'Extracting the features of {len(batch.paths)} videos into {folder}', flush=True)
    with reporting_mistakes(folder):
        extractor = FeatureExtractor(**restore_tuples(encoder))
    if record and record.identity != extractor.record.identity:
        raise InputError(
            f'{encoder["weights"]} no longer holds the weights that made the features in {folder}. '
            'Delete that folder to extract them all anew.'
        )
    lock = state_path(folder / 'extracting', 'lock')
    lock.parent.mkdir(parents=True, exist_ok=True)
    # The other processes of a run wait here, and then find the work done.
    with FileLock(lock), protected_outputs('extract_features', overwriting()):
        extract_features(batch, extractor, folder)
