"""MMEngine's runner, with completed configs, safe checkpoints and a quick start."""

import platform
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import mmengine
import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed, master_only
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from mmengine.runner.checkpoint import load_state_dict
from torch import nn

from radnet_mm import __version__
from radnet_mm.engine import config
from radnet_mm.engine.checkpoint import (
    Description,
    as_plain_data,
    without_pretrained,
)
from radnet_mm.engine.processes import join_cpu_processes, launched_rank
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_file
from radnet_mm.hardware import keep_freed_memory, usable_cores
from radnet_mm.registry import RUNNERS
from radnet_mm.weights import load_exactly, read_checkpoint, weights_of

# What MMEngine says in every run, about nothing that a user chose or can change.
_NOISE = re.compile(
    '"FileClient"|"HardDiskBackend"|Distributed training is not|paramwise_options'
    r'|\S+ is skipped since its requires_grad|`save_param_scheduler` is True'
)


@RUNNERS.register_module()
class VideoRunner(Runner):
    """Runs this package's configs. Build it with `from_cfg`; with no `train_cfg` it only tests."""

    @classmethod
    def from_cfg(cls, cfg: Config) -> 'VideoRunner':
        cfg = config.resolve_references(cfg)
        if cfg.get('train_cfg') is None:
            _complete_for_testing(cfg)
        else:
            _complete_for_training(cfg)
        return super().from_cfg(cfg)

    @property
    def bare_model(self) -> nn.Module:
        """The model, from inside any distributed wrapper."""
        return self.model.module if is_model_wrapper(self.model) else self.model

    @property
    def _trains(self) -> bool:
        return self._train_loop is not None

    def setup_env(self, env_cfg: dict) -> None:
        keep_freed_memory()
        if self.distributed and not is_distributed():
            launched_rank(self.launcher)
            if get_device() == 'cpu':
                join_cpu_processes(self.launcher, env_cfg.get('dist_cfg', {}).get('port'))
        super().setup_env(env_cfg)
        # MMEngine gives OpenCV one thread, which only a process that forks workers needs.
        loaders = (self._train_dataloader, self._val_dataloader, self._test_dataloader)
        forks = any(loader and loader.get('num_workers') for loader in loaders)
        if not forks and 'opencv_num_threads' not in env_cfg.get('mp_cfg', {}):
            cv2.setNumThreads(torch.get_num_threads())

    def _log_env(self, env_cfg: dict) -> None:
        """Log what matters without starting compilers; `dump_config` keeps the settings."""
        self.logger.addFilter(lambda record: not _NOISE.match(str(record.msg)))
        device = torch.cuda.get_device_name() if get_device() == 'cuda' else get_device()
        self.logger.info(
            f'radnet_mm {__version__}, MMEngine {mmengine.__version__}, PyTorch '
            f'{torch.__version__}, Python {platform.python_version()}; {self.world_size} x '
            f'{device}, {torch.get_num_threads()} threads on {usable_cores()} cores; seed '
            f'{self.seed}; logs and the full config are in {self.log_dir}'
        )

    def get_hooks_info(self) -> str:
        return ', '.join(type(hook).__name__ for hook in self.hooks)

    def dump_config(self) -> None:
        """Keep the config beside the checkpoints. A test must not overwrite what was trained."""
        target = Path(self.work_dir, Path(self.cfg.filename or '').name)
        is_source = self.cfg.filename and target.resolve() == Path(self.cfg.filename).resolve()
        if self._trains and not is_source:
            super().dump_config()

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if self.distributed and not self._trains:
            return model.to(get_device())
        if self.distributed and get_device() == 'cpu':
            defaults = dict(
                broadcast_buffers=False,
                find_unused_parameters=self.cfg.get('find_unused_parameters', False),
            )
            model_wrapper_cfg = {**(model_wrapper_cfg or defaults), 'device_ids': None}
        return super().wrap_model(model_wrapper_cfg, model)

    def _init_model_weights(self) -> None:
        if not self._resume:
            super()._init_model_weights()

    def load_or_resume(self) -> None:
        super().load_or_resume()
        prepare: Any = getattr(self.bare_model, 'prepare_training', None)
        if self._trains and prepare is not None:
            prepare(list(leaf_datasets(self.train_dataloader.dataset)))

    def _maybe_compile(self, target: str) -> None:
        """Compile the network's parts. The whole step has boxes whose number keeps changing."""
        settings = self.cfg.get('compile')
        if settings or settings == {}:
            for part in _network_parts(self.bare_model):
                part.compile(**(settings if isinstance(settings, dict) else {}))
            self.logger.info('Compiling the network; the first steps will be slow')

    def load_checkpoint(
        self, filename: str, map_location: str | Callable = 'cpu', strict: bool = False
    ) -> dict[str, Any]:
        """Load weights safely. Only those to fine-tune from may differ from the model's."""
        checkpoint = read_checkpoint(filename)
        if 'state_dict' not in checkpoint:
            checkpoint = {'state_dict': checkpoint}
        # MMEngine would run this as Python on resuming.
        checkpoint.get('meta', {}).pop('config', None)
        if self._resume:
            self._adopt_runtime_info(checkpoint['message_hub'])
        self.call_hook('after_load_checkpoint', checkpoint=checkpoint)
        if strict or self._resume or not self._trains:
            load_exactly(self.bare_model, checkpoint, filename)
        else:
            load_state_dict(self.bare_model, weights_of(checkpoint), logger=self.logger)
        self._has_loaded = True
        self.logger.info(f'Loaded {filename}')
        if not self._trains:
            self._warn_of_changed_settings(Description.read_from(checkpoint, filename))
        return checkpoint

    def _adopt_runtime_info(self, message_hub: dict[str, Any]) -> None:
        """`CheckpointHook` deletes the best checkpoint that a file names: keep that to this run."""
        info = message_hub['runtime_info']
        for key in [key for key in info if key.startswith('best_ckpt')]:
            name = Path(str(info[key])).name
            info[key] = str(Path(self.work_dir, name)) if name.startswith('best_') else None

    def _warn_of_changed_settings(self, description: Description | None) -> None:
        if description is not None:
            trained, given = description.model, self._describe({}).model
            changed = [key for key in {**trained, **given} if trained.get(key) != given.get(key)]
            if changed:
                self.logger.warning(f'The model was trained with another {", ".join(changed)}')

    def resume(self, filename: str) -> None:
        """Resume; if the schedule has since been lengthened or shortened, follow the new one."""
        schedulers = self.param_schedulers if isinstance(self.param_schedulers, list) else []
        wanted = [(each.begin, each.end) for each in schedulers]
        first_states = [each.state_dict() for each in schedulers]
        first_groups = [
            {key: value for key, value in group.items() if key != 'params'}
            for group in self.optim_wrapper.param_groups
        ]
        super().resume(filename)
        unchanged = wanted == [(each.begin, each.end) for each in schedulers]
        if unchanged or any(each.by_epoch for each in schedulers):
            return
        self.logger.info('The schedule differs from the checkpoint; following the new one')
        for group, settings in zip(self.optim_wrapper.param_groups, first_groups):
            group.update(settings)
        for scheduler, state in zip(schedulers, first_states):
            scheduler.load_state_dict(state)
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'Detected call of `scheduler.step')
            for _ in range(self.iter):
                for scheduler in schedulers:
                    scheduler.step()

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        """Save as MMEngine does, but whole or not at all."""
        if '://' in out_dir:
            super().save_checkpoint(out_dir, filename, *args, **kwargs)
            return
        with atomic_file(Path(out_dir, filename)) as partial:
            super().save_checkpoint(str(partial.parent), partial.name, *args, **kwargs)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        # MMEngine has no other place between the last hook's changes and the writing.
        if fn_name == 'before_save_checkpoint':
            checkpoint = kwargs['checkpoint']
            _reduce_to_plain_data(checkpoint)
            self._describe(checkpoint['meta'].get('dataset_meta', {})).write_into(checkpoint)

    def _describe(self, metainfo: dict[str, Any]) -> Description:
        settings = self.cfg.to_dict()
        model = without_pretrained(settings['model'])
        if settings.get('data_preprocessor'):
            model.setdefault('data_preprocessor', settings['data_preprocessor'])
        tested = config.dataset_configs(settings, 'test') + config.dataset_configs(settings, 'val')
        return Description(model, tested[0]['pipeline'] if tested else [], metainfo)


def _complete_for_training(cfg: Config) -> None:
    config.check_validation(cfg)
    if config.lacks_classes(cfg):
        config.set_classes(cfg, config.annotated_classes(cfg, 'train'))
    if cfg.get('resume'):
        cfg.load_from = cfg.get('load_from') or _last_checkpoint(Path(cfg.work_dir))
        cfg.resume = cfg.load_from is not None
    if cfg.get('resume'):
        checkpoint = read_checkpoint(cfg.load_from, map_location='meta')
        if not {'meta', 'message_hub', 'optimizer'} <= checkpoint.keys():
            raise InputError(
                f'{cfg.load_from} holds no training state. Resume from a numbered checkpoint, or '
                'start from these weights with --cfg-options load_from=FILE.'
            )
        # The sampler is built before resuming, and must already shuffle as it did then.
        cfg.merge_from_dict({'randomness.seed': checkpoint['meta'].get('seed')})


def _last_checkpoint(work_dir: Path) -> str | None:
    pointer = work_dir / 'last_checkpoint'
    if not pointer.is_file():
        warnings.warn(f'{work_dir} has no checkpoint to resume; starting afresh', stacklevel=1)
        return None
    stated = pointer.read_text().strip()
    # The pointer is absolute, but the folder may have been moved or copied since.
    beside = work_dir / Path(stated).name
    return str(beside) if beside.is_file() else stated


def _complete_for_testing(cfg: Config) -> None:
    source = cfg.get('load_from')
    description = source and Description.read_from(read_checkpoint(source, 'meta'), source)
    if description and description.classes:
        config.set_classes(cfg, description.classes)
    elif config.lacks_classes(cfg):
        config.set_classes(cfg, config.annotated_classes(cfg, 'test'))


def _reduce_to_plain_data(checkpoint: dict[str, Any]) -> None:
    """Drop the config as Python and the logs' history, so any PyTorch loads the file safely."""
    checkpoint['meta'].pop('cfg', None)
    info = checkpoint['message_hub']['runtime_info']
    kept = {key: value for key, value in info.items() if key not in ('cfg', 'dataset_meta')}
    checkpoint['message_hub'] = dict(
        log_scalars={}, runtime_info=kept, resumed_keys=dict.fromkeys(kept, True)
    )
    for key in ('meta', 'message_hub', 'optimizer', 'param_schedulers'):
        if key in checkpoint:
            checkpoint[key] = as_plain_data(checkpoint[key])


def leaf_datasets(dataset: Any) -> Iterator[Any]:
    """The data sets inside any of MMEngine's wrappers."""
    inner = getattr(dataset, 'datasets', None) or [getattr(dataset, 'dataset', None)]
    if inner[0] is None:
        yield dataset
    else:
        for each in inner:
            yield from leaf_datasets(each)


def _network_parts(module: nn.Module) -> Iterator[nn.Module]:
    for child in module.children():
        if isinstance(child, nn.ModuleList | nn.ModuleDict | nn.Sequential):
            yield from _network_parts(child)
        elif next(child.parameters(), None) is not None:
            yield child
