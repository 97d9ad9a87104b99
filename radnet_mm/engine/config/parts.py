"""Finding the parts of a config."""

from collections.abc import Iterator, Mapping
from typing import Any

from mmengine.config import Config

from radnet_mm.errors import InputError


def nested_dicts(value: Any) -> Iterator[dict]:
    """Yield every dict in a config value, outer ones first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from nested_dicts(item)


def dataset_configs(cfg: Config | Mapping, stage: str) -> list[dict]:
    """The data sets of 'train', 'val' or 'test', from inside any wrappers."""
    loader = cfg.get(f'{stage}_dataloader') or {}
    return [part for part in nested_dicts(loader.get('dataset')) if 'pipeline' in part]


def inference_pipeline(cfg: Config | Mapping) -> list[dict[str, Any]]:
    """The transforms of the test data, or failing that of the validation data."""
    datasets = dataset_configs(cfg, 'test') + dataset_configs(cfg, 'val')
    return datasets[0]['pipeline'] if datasets else cfg.get('test_pipeline', [])


def recognizer_parts(cfg: Config) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The model and the test pipeline of an MMAction2 recogniser's config."""
    settings = cfg.to_dict()
    model = settings.get('model') or {}
    pipeline = inference_pipeline(settings)
    is_recognizer = str(model.get('type')).endswith(('Recognizer2D', 'Recognizer3D'))
    if not is_recognizer or not any('Sample' in step['type'] for step in pipeline):
        raise InputError(
            f'{cfg.filename}: expected a Recognizer2D or Recognizer3D, with a test pipeline that '
            'samples frames'
        )
    return model, pipeline
