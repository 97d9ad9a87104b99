"""An exported folder, ready for the inferencer."""

from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec

from radnet_mm.errors import InputError, some_names
from radnet_mm.inference.exported.finders import FINDERS, ExportedDetector
from radnet_mm.inference.exported.manifest import NAME, read_manifest
from radnet_mm.inference.frame_stream import FrameStream, resized
from radnet_mm.inference.loaded import LoadedModel, dotted
from radnet_mm.inference.modality import Modality

_MAX_FLOW_LEN = 100


class _Sample(SimpleNamespace):
    """Stands in for MMAction2's data sample."""

    def get(self, key: str) -> Any:
        return vars(self).get(key)


def load_exported(folder: Path, device: str | None, options: Mapping[str, Any]) -> LoadedModel:
    """Open an exported folder. No code in it is run, and nothing outside it is read.

    Args:
        options: Stored settings to change, such as `{'model.linker.min_length': 5}`.
    """
    if device not in (None, 'cpu'):
        raise InputError(f'{folder} is an exported model, which runs on the CPU, not on {device!r}')
    manifest = read_manifest(folder)
    for key, value in dotted(options).items():
        _set({'model': manifest.model}, key, value, folder)
    try:
        finder = FINDERS[manifest.model['type']](folder, manifest)
        modality = Modality(*manifest.modality)
        if modality.flow_len > _MAX_FLOW_LEN or not 0 < (manifest.fps or 1) <= 1000:
            raise ValueError('its frame rate or its flow_len is out of range')
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, msgspec.ValidationError) as error:
        cause = f'{error} is missing or unknown' if isinstance(error, KeyError) else error
        raise InputError(f'{folder / NAME}: a setting is wrong: {cause}') from error

    def resize(results: dict) -> dict:
        if not isinstance(finder, ExportedDetector):
            return results
        return {'imgs': [resized(results['imgs'][0], finder.input_size)]}

    def pipeline(results: dict) -> dict:
        video = results['video']
        stream = FrameStream(video, resize, modality, None, results['model_fps'], manifest.min_size)
        return {'inputs': stream, 'data_samples': _Sample(ori_shape=(video.height, video.width))}

    return LoadedModel(finder, pipeline, manifest.classes, manifest.fps, manifest.threshold)


def _set(settings: Any, key: str, value: Any, folder: Path) -> None:
    steps = key.split('.')
    for depth, step in enumerate(steps, start=1):
        known = [name for name in settings if name != 'type'] if isinstance(settings, dict) else []
        if step not in known:
            raise InputError(
                f'cannot set {key}: the exported model {folder} has only {some_names(known, 20)} '
                'there. Give other options to `export_onnx`.'
            )
        if depth == len(steps):
            settings[step] = value
        settings = settings[step]
