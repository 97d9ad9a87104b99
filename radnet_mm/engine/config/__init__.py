"""Reading configs, and completing them: references, classes and held-out validation."""

import copy
import pprint
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import DATASETS, DefaultScope

from radnet_mm.errors import InputError
from radnet_mm.shipped import config_path, leave_classes_open

_REFERENCE = re.compile(r'@[A-Za-z_]\w*(\.\w+)*')
_BUILD_MISTAKE = re.compile(
    r'is not in the .+ registry|unexpected keyword argument|missing \d+ required'
)
# The runner reads these although a config need not mention them.
_OPTIONAL_SETTINGS = frozenset(
    """activation_checkpointing auto_scale_lr compile custom_hooks data_preprocessor default_hooks
    efficient_conv_bn_eval env_cfg experiment_name find_unused_parameters load_from log_level
    log_processor model_wrapper_cfg param_scheduler randomness resume sync_bn test_cfg
    test_dataloader test_evaluator val_cfg val_dataloader val_evaluator visualizer work_dir
    """.split()  # noqa: SIM905
)


class QuickConfig(Config):
    """A config that prints itself without yapf, which takes seconds in every run."""

    @property
    def pretty_text(self) -> str:
        settings = self.to_dict().items()
        lines = [f'{key} = {_python_text(value, len(key) + 3)}' for key, value in settings]
        return '\n'.join(lines) + '\n'


def _python_text(value: Any, indent: int) -> str:
    text = pprint.pformat(value, width=100 - indent, sort_dicts=False, compact=True)
    # Python prints infinity as a name that it cannot read. Strings are matched to skip them.
    tokens = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\b(inf|nan)\b"""
    text = re.sub(tokens, lambda token: f"float('{token[1]}')" if token[1] else token[0], text)
    return f'({text})' if isinstance(value, str) and '\n' in text else text


def load_config(name: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """Read a config and merge `options`, whose keys are dotted. References stay unresolved.

    As in mim, a path that does not exist is looked up by file name among the shipped configs.
    """
    path = Path(name if Path(name).is_file() else config_path(name))
    try:
        cfg = Config.fromfile(path)
    except Exception as error:  # A config is the user's own Python.
        raise InputError(f'{path}: {type(error).__name__}: {error}') from error
    leave_classes_open(cfg.get('model') or {})
    merge_options(cfg, options or {})
    return cfg


def merge_options(cfg: Config, options: Mapping[str, Any]) -> None:
    """Merge settings with dotted keys, and refuse those that nothing would read."""
    for key, value in options.items():
        section = key.partition('.')[0]
        if section not in cfg and section not in _OPTIONAL_SETTINGS:
            raise InputError(f'cannot set {key}: {cfg.filename} has no setting {section!r}')
        try:
            cfg.merge_from_dict({key: value})
        except (KeyError, TypeError) as error:
            raise InputError(f'cannot set {key} in {cfg.filename}: {error}') from error


def resolve_references(cfg: Config) -> Config:
    """Return a copy in which each string such as `'@model.clip_len'` is that entry's value."""
    settings = cfg.to_dict()

    def look_up(reference: str, chain: tuple[str, ...]) -> Any:
        if reference in chain:
            raise InputError(f'{cfg.filename}: circular reference {" -> ".join(chain)}')
        value: Any = settings
        for key in reference[1:].split('.'):
            if isinstance(value, str):
                value = resolve(value, (*chain, reference))
            try:
                value = value[int(key) if isinstance(value, list | tuple) else key]
            except (LookupError, TypeError, ValueError):
                raise InputError(f'{cfg.filename}: {reference} refers to no setting') from None
        return resolve(value, (*chain, reference))

    def resolve(value: Any, chain: tuple[str, ...]) -> Any:
        if isinstance(value, dict):
            return {key: resolve(item, chain) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(resolve(item, chain) for item in value)
        if isinstance(value, str) and _REFERENCE.fullmatch(value):
            return look_up(value, chain)
        return value

    return QuickConfig(resolve(settings, ()), cfg_text=cfg.text or ' ', filename=cfg.filename)


def nested_dicts(value: Any) -> Iterator[dict]:
    """Yield every dict in a config value, outer ones first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from nested_dicts(item)


def dataset_configs(cfg: Config | dict, stage: str) -> list[dict]:
    """The data sets of 'train', 'val' or 'test', from inside any wrappers."""
    loader = cfg.get(f'{stage}_dataloader') or {}
    return [part for part in nested_dicts(loader.get('dataset')) if 'pipeline' in part]


def recognizer_parts(cfg: Config) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The model and the test pipeline of an MMAction2 recogniser's config."""
    settings = cfg.to_dict()
    model = settings.get('model') or {}
    datasets = [each for stage in ('test', 'val') for each in dataset_configs(settings, stage)]
    pipeline = datasets[0]['pipeline'] if datasets else settings.get('test_pipeline', [])
    is_recognizer = str(model.get('type')).endswith(('Recognizer2D', 'Recognizer3D'))
    if not is_recognizer or not any('Sample' in step['type'] for step in pipeline):
        raise InputError(
            f'{cfg.filename}: expected a Recognizer2D or Recognizer3D, with a test pipeline that '
            'samples frames'
        )
    return model, pipeline


def lacks_classes(cfg: Config) -> bool:
    """Whether the model has a `num_classes=None` to fill in."""
    return any(part.get('num_classes', 0) is None for part in nested_dicts(cfg.model))


def annotated_classes(cfg: Config, stage: str) -> list[str]:
    """The classes of a stage's annotations; for several data sets, their union."""
    classes: dict[str, None] = {}
    with DefaultScope.overwrite_default_scope(cfg.get('default_scope')):
        for settings in dataset_configs(cfg, stage):
            dataset = DATASETS.build({**copy.deepcopy(settings), 'lazy_init': True})
            classes.update(dict.fromkeys(dataset.metainfo.get('classes', ())))
    if not classes:
        raise InputError(f'{cfg.filename}: the {stage} data name no classes; set num_classes')
    return list(classes)


def set_classes(cfg: Config, classes: Sequence[str]) -> None:
    """Fill in each `num_classes=None`, and make every data set number its labels alike."""
    for part in nested_dicts(cfg.model):
        if part.get('num_classes', 0) is None:
            part['num_classes'] = len(classes)
    for stage in ('train', 'val', 'test'):
        for dataset in dataset_configs(cfg, stage):
            if 'split' in dataset or 'metainfo' in dataset:
                dataset['metainfo'] = {**(dataset.get('metainfo') or {}), 'classes': list(classes)}


def drop_stage(cfg: Config, stage: str) -> None:
    """Remove everything that only 'train', 'val' or 'test' uses."""
    others = ['optim_wrapper', 'param_scheduler'] if stage == 'train' else [f'{stage}_evaluator']
    for key in (f'{stage}_cfg', f'{stage}_dataloader', *others):
        cfg[key] = None


def check_validation(cfg: Config) -> None:
    """Switch validation off if no video is held out; refuse a "best" chosen on other videos."""
    validation = dataset_configs(cfg, 'val')
    if validation and all(
        dataset.get('subset') == 'held_out' and not dataset.get('held_out')
        for dataset in validation
    ):
        drop_stage(cfg, 'val')
        return
    hooks = [cfg.get('default_hooks'), cfg.get('custom_hooks')]
    if not any(hook.get('save_best') for hook in nested_dicts(hooks)):
        return
    for stage in ('train', 'test'):
        for other in dataset_configs(cfg, stage):
            if any(_share_videos(dataset, other) for dataset in validation):
                raise InputError(
                    f'{cfg.filename}: save_best would choose a checkpoint on {stage} videos. Give '
                    "the training and validation data the same held_out, and the latter subset='"
                    "held_out'; or set save_best=None."
                )


def _share_videos(validation: dict, other: dict) -> bool:
    if 'split' not in validation or any(
        validation.get(key) != other.get(key) for key in ('ann_file', 'split')
    ):
        return False
    kept_apart = validation.get('subset') == 'held_out' != other.get('subset')
    same_choice = all(
        validation.get(key, 0) == other.get(key, 0) for key in ('held_out', 'held_out_seed')
    )
    return not (kept_apart and same_choice)


@contextmanager
def reporting_mistakes(source: str | Path | None) -> Iterator[None]:
    """Report an unknown type or argument in a config as the user's mistake."""
    try:
        yield
    except (KeyError, TypeError) as error:
        message = str(error.args[0]) if error.args else ''
        built_from_config = '__init__()' in message or isinstance(error, KeyError)
        if not (built_from_config and _BUILD_MISTAKE.search(message)):
            raise
        raise InputError(f'{source}: {message.partition(". Please check")[0]}') from error
