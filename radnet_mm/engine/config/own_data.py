"""The text of a config for a user's own data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from radnet_mm.datasets.clips import has_multi_label
from radnet_mm.engine.checkpoint import Description, require_registered, without_pretrained
from radnet_mm.engine.config import load_config, nested_dicts, resolve_references
from radnet_mm.errors import InputError, some_names
from radnet_mm.formats import read_tubes
from radnet_mm.geometry.linking import LinkSettings
from radnet_mm.shipped import shipped_configs
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.video import locate_videos
from radnet_mm.weights import read_checkpoint

DEFAULT_BASE = 'radnet_r18_jhmdb.py'
_BACKGROUND_SHARE = 0.25
_SHORT_TUBE_PERCENTILE = 10


def own_config(
    ann_file: Path,
    videos: Path,
    base: str | None = None,
    checkpoint: str | None = None,
    train_split: str | None = None,
    test_split: str | None = None,
) -> str:
    """Inherit `base`, point it at the data, and adapt the settings that depend on the data."""
    annotations = read_tubes(ann_file)
    train_split = _split(annotations, ann_file, train_split, ('train',))
    test_split = _split(annotations, ann_file, test_split, ('test', 'val'))
    training = [annotations.videos[name] for name in annotations.splits[train_split]]
    if not any(video.tubes for video in training):
        raise InputError(f'{ann_file}: split {train_split!r} has no tubes to learn from')
    if not locate_videos(videos, annotations.splits[train_split]):
        names = some_names(annotations.splits[train_split])
        raise InputError(f'{videos} holds none of the training videos, which are {names}')

    trained = _description_of(checkpoint) if checkpoint else None
    base = base or (_nearest_base(trained) if trained else DEFAULT_BASE)
    inherited = _tube_config(base)
    model = _fine_tuning(inherited, trained, base) if trained else {}
    _adapt(model, trained.model if trained else inherited['model'], training)

    parent = f"__import__('radnet_mm').config_path({_source(Path(base).name)})"
    lines = [
        f'_base_ = {_source(str(Path(base).resolve())) if Path(base).is_file() else parent}',
        '',
        'data = dict(',
        f'    ann_file={_source(str(ann_file.absolute()))},',
        f'    videos={_source(str(videos.absolute()))},',
        f'    train_split={_source(train_split)},',
        f'    test_split={_source(test_split)},',
        '    held_out=0.0,  # Above 0, this share of the training videos validates instead.',
        '    source=None,',
        ')',
        '',
        '# The annotations give the classes. Tubes shorter than min_length frames are dropped.',
        'model = dict(',
        *(f'    {key}={_source(value)},' for key, value in model.items()),
        ')',
    ]
    if checkpoint:
        source = checkpoint if '://' in checkpoint else str(Path(checkpoint).absolute())
        lines.append(f'load_from = {_source(source)}')
    lines += [
        '',
        '# Clips with no action, as far as the videos have them, teach the model to stay silent.',
        f'train_dataloader = dict(dataset=dict(background_share={_BACKGROUND_SHARE}))',
        f'train_cfg = dict(max_iters={inherited["train_cfg"]["max_iters"]})',
    ]
    for place, step in enumerate(inherited['train_pipeline']):
        if step['type'] == 'WarpClip':
            lines += [
                '',
                "# The share of clips that are mirrored. Set 0 for classes such as 'turn left'.",
                f'_base_.train_pipeline[{place}].flip_ratio = {step.get("flip_ratio", 0.5)}',
            ]
    return '\n'.join(lines) + '\n'


def _split(annotations: TubeSet, path: Path, given: str | None, starts: Sequence[str]) -> str:
    filled = [name for name, videos in annotations.splits.items() if videos]
    fitting = [name for start in starts for name in filled if name.lower().startswith(start)]
    if chosen := [name for name in ([given] if given else fitting) if name in filled]:
        return chosen[0]
    raise InputError(
        f'{path}: has no split {given or starts[0] + "..."!r} with videos; it has {filled}. Name '
        f'one with --{starts[0]}-split, or make them with `convert --test-share 0.2`.'
    )


def _description_of(checkpoint: str) -> Description:
    description = Description.read_from(read_checkpoint(checkpoint, 'meta'), checkpoint)
    if description is None:
        raise InputError(f'{checkpoint} does not describe its model; set load_from by hand')
    # Its settings go into a config, and whatever a config names is imported.
    require_registered(description.model, checkpoint)
    return description


def _tube_config(name: str) -> dict[str, Any]:
    settings = resolve_references(load_config(name)).to_dict()
    if 'videos' not in settings.get('data', {}) or 'linker' not in settings.get('model', {}):
        raise InputError(f'{name} is not the config of a tube detector, such as {DEFAULT_BASE}')
    return settings


def _modality(pipeline: Any) -> str:
    return next((step['modality'] for step in nested_dicts(pipeline) if 'modality' in step), 'rgb')


def _comparable(model: Mapping[str, Any]) -> dict[str, Any]:
    """A model's config with no initial weights, and its classes left to the annotations."""
    model = without_pretrained(model)
    for part in nested_dicts(model):
        if 'num_classes' in part:
            part['num_classes'] = None
    if model.get('recognizer'):  # Its own head knows the old classes only.
        model['recognizer'].pop('labels', None)
    return model


def _differing_keys(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    first, second = _comparable(first), _comparable(second)
    return [key for key in {**first, **second} if first.get(key) != second.get(key)]


def _nearest_base(trained: Description) -> str:
    """The shipped RADNet config that needs the fewest changes to describe this model."""
    names = [DEFAULT_BASE, *sorted(path.name for path in shipped_configs().glob('radnet_*.py'))]

    def distance(name: str) -> tuple[bool, int]:
        settings = _tube_config(name)
        unfit = _modality(settings['test_pipeline']) != _modality(trained.test_pipeline)
        return unfit, len(_differing_keys(settings['model'], trained.model))

    return min(names, key=distance)


def _fine_tuning(inherited: dict[str, Any], trained: Description, base: str) -> dict[str, Any]:
    """The entries of `model` that turn the inherited model into the trained one."""
    ours, theirs = inherited['model'], _comparable(trained.model)
    kinds = [
        (ours['type'], _modality(inherited['test_pipeline'])),
        (str(theirs.get('type')), _modality(trained.test_pipeline)),
    ]
    if kinds[0] != kinds[1]:
        raise InputError(
            f'{base} is a {" on ".join(kinds[0])}, but the checkpoint is a {kinds[1][0]} on '
            f'{kinds[1][1]}. Give --base the config that it was trained with.'
        )
    differing = _differing_keys(ours, theirs)
    if unusable := [key for key in differing if not key.isidentifier()]:
        raise InputError(f"The checkpoint's model has no valid setting {unusable[0]!r}")
    if any(key not in theirs for key in differing):
        return {'_delete_': True, **theirs}
    changes = {key: theirs[key] for key in differing}
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(ours.get(key), dict):
            changes[key] = {'_delete_': True, **value}
    if changes.get('backbone', {}).get('type') == 'mmaction.ResNetTSM':
        changes['backbone']['pretrained2d'] = False  # Else it loads weights though none are named.
    if 'backbone' not in changes and 'init_cfg' in ours.get('backbone', {}):
        changes['backbone'] = {'init_cfg': None}  # The checkpoint replaces these weights.
    return changes


def _adapt(changes: dict[str, Any], model: Mapping[str, Any], videos: list[VideoTubes]) -> None:
    """Add the changes that these training videos call for."""
    lengths = [len(tube.boxes) for video in videos for tube in video.tubes]
    short = int(np.percentile(lengths, _SHORT_TUBE_PERCENTILE))
    min_length = min(LinkSettings.min_length, max(short // 2, 1))
    changes['linker'] = {**changes.get('linker', {}), 'trim': True, 'min_length': min_length}
    if any(has_multi_label(video.tubes) for video in videos):
        streams = [changes.setdefault(key, {}) for key in ('rgb', 'flow') if key in model]
        for stream in streams or [changes]:
            stream.setdefault('head', {}).setdefault('loss_cls', {})['use_sigmoid'] = True


def _source(value: Any) -> str:
    """Python for plain data. MMEngine expands double braces even inside strings, so none stay."""
    if isinstance(value, str):
        return ascii(value).replace('{', r'\x7b') if '{' in value else repr(value)
    if isinstance(value, dict):
        if all(key.isidentifier() for key in value):
            return f'dict({", ".join(f"{key}={_source(item)}" for key, item in value.items())})'
        return f'dict({_source(list(value.items()))})'
    if isinstance(value, list | tuple):
        items = ', '.join(map(_source, value))
        return f'[{items}]' if isinstance(value, list) else f'({items}{"," * (len(value) == 1)})'
    return repr(value)
