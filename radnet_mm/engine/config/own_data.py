"""A config for a user's own data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config

from radnet_mm.datasets import clips
from radnet_mm.engine.checkpoint import Description, require_registered, without_pretrained
from radnet_mm.engine.config import (
    load_config,
    nested_dicts,
    own_stages,
    resolve_references,
    suiting,
)
from radnet_mm.engine.config.finder import untrained_finder
from radnet_mm.errors import InputError, some_names
from radnet_mm.files import check_outputs, write_whole
from radnet_mm.formats import read_annotations
from radnet_mm.models.learnable import anchor_streams, needed_anchor_settings
from radnet_mm.shipped import config_path, shipped_configs, whole_configs
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.video import locate_videos
from radnet_mm.video.parallel import for_each_video
from radnet_mm.weights import read_checkpoint

DEFAULT_BASE = suiting.WHOLE_FRAME_BASE
_MIRRORING = ('WarpClip', 'CropClip')
_CLIP_SHARES = dict(background_share=0.25, rare_class_share=0.25)


def write_own_config(
    ann_file: str | Path,
    videos: str | Path,
    out: str | Path,
    base: str | None = None,
    checkpoint: str | None = None,
    train_split: str | None = None,
    test_split: str | None = None,
    stages: bool = False,
) -> float | None:
    """Inherit `base`, point it at the data, and adapt the settings that depend on the data.

    Args:
        base: A file, or the name of a shipped config. By default it is the nearest to
            `checkpoint`, or else a compact RADNet whose shape and schedule suit the data.
        checkpoint: A model to fine-tune. Its classes may differ.
        train_split, test_split: By default the first named 'train...', and 'test...' or 'val...'.
        stages: With no base, fit only stages behind a person detector, if the labels allow.

    Returns:
        For a config that fits only stages, about how many minutes that takes.
    """
    check_config_name(out, ann_file, base)
    annotations = read_annotations(ann_file)
    train_split, data = data_lines(annotations, ann_file, videos, train_split, test_split)
    names = annotations.splits[train_split]
    if not any(annotations.videos[name].tubes for name in names):
        raise InputError(f'{ann_file}: split {train_split!r} has no tubes to learn from')
    opened, _ = for_each_video(lambda _, video: video, locate_videos(videos, names), 1, 'Opening')
    if not opened:
        raise InputError(f'{videos} holds none of the training videos: {some_names(names)}')
    training = [clips.on_video(annotations.videos[name], video) for name, video in opened.items()]

    trained = description_of(checkpoint) if checkpoint else None
    if trained and str(trained.model.get('type')).endswith('PersonFinder'):
        raise InputError(f'{checkpoint} has nothing to fine-tune; fit anew, without --checkpoint')
    if not trained and (base or stages) and (people := own_stages.stages_base(base, training)):
        lines = [f'_base_ = {base_as_python(people)}', '', *data, ')', *own_stages.STAGES_LINES]
        write_whole(out, '\n'.join(lines) + '\n')
        return own_stages.fitting_minutes(people, training)
    is_free = not (base or trained)
    base = base or (_nearest_base(trained) if trained else suiting.suited_base(training))
    inherited = _tube_config(base)
    model = _fine_tuning(inherited, trained, base) if trained else {}
    length = {key: value for key, value in inherited['train_cfg'].items() if 'max_' in key}
    changes: dict[str, dict] = dict(model=model, data={}, train_cfg=length)
    start = {'model': _comparable(trained.model if trained else inherited['model'])}
    suited = _shaped_settings(base, inherited['model'], training) if is_free else {}
    for key, value in suited.items():
        _set(start, key.split('.'), value)
    finder = untrained_finder(start, len(annotations.classes), checkpoint or base)
    suited |= _needed_settings(
        finder, annotations.classes, training, is_free and base == DEFAULT_BASE
    )
    for key, value in suited.items():
        _set(changes, key.split('.'), value)

    settings = _detached(load_config(base), Path(out))
    if checkpoint:
        source = checkpoint if '://' in checkpoint else str(Path(checkpoint).absolute())
        settings['load_from'] = source
    loader = settings.pop('train_dataloader', {'dataset': {}})
    loader['dataset'].update(_CLIP_SHARES)
    lines = [
        f'_base_ = {base_as_python(base)}',
        '',
        *data,
        '    held_out=0.0,  # Above 0, this share of the training videos validates instead.',
        '    source=None,',
        *(['    flow=None,'] if inherited['data'].get('flow') else []),
        *(f'    {key}={as_python(value)},' for key, value in changes['data'].items()),
        ')',
        '',
        '# The annotations give the classes. Tubes shorter than min_length frames are dropped.',
        'model = dict(',
        *(f'    {key}={as_python(value)},' for key, value in model.items()),
        ')',
        *(f'{key} = {as_python(value)}' for key, value in settings.items()),
        '',
        "# Clips with no action teach the model to stay silent. A rare class's clips are repeated.",
        f'train_dataloader = {as_python(loader)}',
        f'train_cfg = {as_python(length)}',
    ]
    warp = next((step for step in inherited['train_pipeline'] if step['type'] in _MIRRORING), None)
    if warp and 'train_pipeline' not in settings:
        lines += [
            '',
            "# The share of clips that are mirrored. Set 0 for classes such as 'turn left'.",
            f'next(step for step in _base_.train_pipeline if step.type == {warp["type"]!r})'
            f'.flip_ratio = {warp.get("flip_ratio", 0.5)}',
        ]
    write_whole(out, '\n'.join(lines) + '\n')
    return None


def base_as_python(base: str) -> str:
    """Python for the base's path. A shipped one goes by name, wherever the package moves it."""
    path = Path(base).resolve()
    if path.is_file() and not path.is_relative_to(shipped_configs()):
        return as_python(str(path))
    return f"__import__('radnet_mm').config_path({as_python(Path(base).name)})"


def _detached(base: Config, out: Path) -> dict[str, Any]:
    """The settings that undo whatever ties a base to its own data or run.

    In the config that a run saved, each reference has become its value, so they are put back.
    """
    settings: dict[str, Any] = {}
    standard = Config.fromfile(config_path('_base_/datasets/clips.py')).to_dict()
    for stage in ('train', 'val', 'test'):
        key = f'{stage}_dataloader'
        wanted, given = standard[key]['dataset'], (base.get(key) or {}).get('dataset', {})
        references = [name for name, value in wanted.items() if "'@" in repr(value)]
        if not given:
            for each in (key, f'{stage}_cfg', f'{stage}_evaluator'):
                settings[each] = {'_delete_': True, **standard[each]}
        elif 'metainfo' in given or any(given.get(name) != wanted[name] for name in references):
            settings[key] = dict(dataset={'_delete_': True, **wanted})
    for name in ('train_pipeline', 'test_pipeline') if settings else ():
        settings[name] = base.to_dict()[name]
        for step in nested_dicts(settings[name]):
            if step.get('type') in _MIRRORING:
                step.setdefault('flip_ratio', 0.5)
            for key in {'size', 'scale', 'input_size'} & step.keys():
                if step[key] == base.model.get('input_size'):
                    step[key] = '@model.input_size'
    if base.get('work_dir'):
        settings['work_dir'] = f'work_dirs/{out.stem}'
    if base.get('resume'):
        settings.update(resume=False, load_from=None)
    return settings


def check_config_name(out: str | Path, ann_file: str | Path, base: str | None) -> None:
    if Path(out).suffix != '.py':
        raise InputError(f'{out}: the name of a config must end in .py')
    check_outputs([Path(out)], [ann_file, base])


def data_lines(
    labels: TubeSet,
    ann_file: str | Path,
    videos: str | Path,
    train_split: str | None,
    test_split: str | None,
) -> tuple[str, list[str]]:
    """The training split, and the lines that open a config's `data`."""
    train_split = _chosen_split(labels, Path(ann_file), train_split, ('train',))
    data = dict(
        ann_file=str(Path(ann_file).absolute()),
        videos=str(Path(videos).absolute()),
        train_split=train_split,
        test_split=_chosen_split(labels, Path(ann_file), test_split, ('test', 'val')),
    )
    return train_split, ['data = dict(', *(f'    {k}={as_python(v)},' for k, v in data.items())]


def _chosen_split(
    annotations: TubeSet, path: Path, given: str | None, starts: Sequence[str]
) -> str:
    filled = [name for name, videos in annotations.splits.items() if videos]
    fitting = [name for start in starts for name in filled if name.lower().startswith(start)]
    if chosen := [name for name in ([given] if given else fitting) if name in filled]:
        return chosen[0]
    raise InputError(
        f'{path}: has no split {given or starts[0] + "..."!r} with videos; it has {filled}. Name '
        f'one with --{starts[0]}-split, or make them with `convert --test-share 0.2`.'
    )


def description_of(checkpoint: str) -> Description:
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
    names = [DEFAULT_BASE, *(name for name in whole_configs() if name.startswith('radnet_'))]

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


def _shaped_settings(base: str, model: dict[str, Any], videos: list[VideoTubes]) -> dict[str, Any]:
    """The dotted settings that give one of the two usual bases the shape of these videos."""
    fps = clips.typical_fps(video.fps for video in videos)
    on_crops = base == suiting.CROPS_BASE
    return {
        **(
            suiting.crop_settings(model, videos)
            if on_crops
            else suiting.whole_frame_settings(model['input_size'], videos)
        ),
        'model.frame_interval': suiting.motion_interval(videos, fps),
        'train_cfg.max_iters': suiting.training_steps(videos, on_crops),
    }


def _needed_settings(
    finder: Any, classes: list[str], videos: list[VideoTubes], is_free: bool
) -> dict[str, Any]:
    """The dotted settings that this finder needs. If it `is_free`, also those that only help."""
    fps = clips.typical_fps(video.fps for video in videos)
    settings = suiting.tube_settings(videos, fps, finder.clip_len, finder.frame_interval)
    settings |= needed_anchor_settings(finder, classes, videos, faults_only=not is_free)
    if any(clips.has_multi_label(video.tubes) for video in videos):
        settings |= {f'{key}.head.loss_cls.use_sigmoid': True for key in anchor_streams(finder)}
    return settings


def _set(changes: dict[str, Any], keys: list[str], value: Any) -> None:
    *parents, last = keys
    for parent in parents:
        changes = changes.setdefault(parent, {})
    changes[last] = value


def as_python(value: Any) -> str:
    """Python for plain data. MMEngine expands double braces even inside strings, so none stay."""
    if isinstance(value, str):
        return ascii(value).replace('{', r'\x7b') if '{' in value else repr(value)
    if isinstance(value, dict):
        if all(key.isidentifier() for key in value):
            return f'dict({", ".join(f"{key}={as_python(item)}" for key, item in value.items())})'
        return f'dict({as_python(list(value.items()))})'
    if isinstance(value, list | tuple):
        items = ', '.join(map(as_python, value))
        return f'[{items}]' if isinstance(value, list) else f'({items}{"," * (len(value) == 1)})'
    return repr(value)
