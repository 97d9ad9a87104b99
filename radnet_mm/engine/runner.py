"""MMEngine's runner, with completed configs, safe checkpoints and a quick start."""

import os
import platform
import re
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import cv2
import mmengine
import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed, master_only
from mmengine.hooks import CheckpointHook
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODEL_WRAPPERS
from mmengine.runner import Runner
from torch import nn
from torch.nn.modules.utils import consume_prefix_in_state_dict_if_present

from radnet_mm import __version__
from radnet_mm.engine import config, work_dir
from radnet_mm.engine.checkpoint import Description, load_what_fits, read_description
from radnet_mm.engine.checkpoint.trained_config import differing_keys
from radnet_mm.engine.features.missing import provide_features
from radnet_mm.engine.hooks.preparing import bare_model
from radnet_mm.engine.processes import join_cpu_processes, launched_rank
from radnet_mm.engine.start import choose_start
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_file
from radnet_mm.process import keep_freed_memory, usable_cores
from radnet_mm.registry import RUNNERS
from radnet_mm.weights import load_exactly, read_checkpoint

# What MMEngine says in every run, about nothing that a user chose or can change.
_NOISE = re.compile(
    '"FileClient"|"HardDiskBackend"|Distributed training is not|paramwise_options'
    r'|\S+ is skipped since its requires_grad|`save_param_scheduler` is True'
)
# The entries of an optimiser's group that say how this machine runs it.
_KERNEL_CHOICES = ('fused', 'foreach', 'capturable')


@RUNNERS.register_module()
class VideoRunner(Runner):
    """Runs this package's configs. Build it with `from_cfg`; with no `train_cfg` it only tests."""

    bare_model = property(bare_model)
    _is_in_train = False

    @classmethod
    def from_cfg(cls, cfg: Config) -> 'VideoRunner':
        cfg = config.resolve_references(cfg)
        cfg.work_dir = config.work_dir_of(cfg)
        config.prepare_run(cfg)
        provide_features(cfg)
        if cfg.get('train_cfg') is None:
            resumed = None
            _set_tested_classes(cfg)
        else:
            resumed = choose_start(cfg)
        cfg.resume = False  # The saved config describes the run, and not this part of it.
        runner = super().from_cfg(cfg)
        if resumed:
            runner._resume, runner._load_from = True, resumed
        return runner

    @property
    def _trains(self) -> bool:
        return self._train_loop is not None

    def setup_env(self, env_cfg: dict) -> None:
        keep_freed_memory()
        if (self.cfg.get('randomness') or {}).get('deterministic'):
            os.environ.setdefault('CUBLAS_WORKSPACE_CONFIG', ':4096:8')
        if self.distributed and not is_distributed():
            launched_rank(self.launcher)
            if _device() == 'cpu':
                join_cpu_processes(self.launcher, env_cfg.get('dist_cfg', {}))
        super().setup_env(env_cfg)
        # MMEngine gives OpenCV one thread, which only a process that forks workers needs.
        loaders = (self._train_dataloader, self._val_dataloader, self._test_dataloader)
        forks = any(loader and loader.get('num_workers') for loader in loaders)
        if not forks and 'opencv_num_threads' not in env_cfg.get('mp_cfg', {}):
            cv2.setNumThreads(torch.get_num_threads())

    def _log_env(self, env_cfg: dict) -> None:
        """Log what matters without starting compilers; the saved config has the settings."""
        self.logger.addFilter(lambda record: not _NOISE.match(str(record.msg)))
        device = torch.cuda.get_device_name() if _device() == 'cuda' else _device()
        self.logger.info(
            f'radnet_mm {__version__}, MMEngine {mmengine.__version__}, PyTorch '
            f'{torch.__version__}, Python {platform.python_version()}; {self.world_size} x '
            f'{device}, {torch.get_num_threads()} threads on {usable_cores()} cores; seed '
            f'{self.seed}; logs and the full config are in {self.log_dir}'
        )

    def get_hooks_info(self) -> str:
        return ', '.join(type(hook).__name__ for hook in self.hooks)

    def dump_config(self) -> None:
        """Nothing: until `_take_over_folder`, the work folder belongs to the run before."""

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        learns = self._trains and any(each.requires_grad for each in model.parameters())
        if not (self.distributed and learns):
            return revert_sync_batchnorm(model.to(_device()))
        if _device() != 'cpu':
            return super().wrap_model(model_wrapper_cfg, model)
        defaults = dict(
            type='MMDistributedDataParallel',
            broadcast_buffers=False,
            find_unused_parameters=self.cfg.get('find_unused_parameters', False),
        )
        settings = {**(model_wrapper_cfg or defaults), 'module': model}
        return MODEL_WRAPPERS.build({'type': defaults['type'], **settings})

    def train(self) -> nn.Module:
        with work_dir.locked(Path(self.work_dir)) if self.rank == 0 else nullcontext():
            self._is_in_train = True
            try:
                return super().train()
            finally:
                self._is_in_train = False

    def _init_model_weights(self) -> None:
        if not self._resume:
            super()._init_model_weights()

    def load_or_resume(self) -> None:
        if self._is_in_train:
            super().load_or_resume()
            self.message_hub.update_info('optimizer', self._optimizer_name())
            self._take_over_folder()
        elif self._load_from and not self._has_loaded:
            self.load_checkpoint(self._load_from, strict=True)

    def _optimizer_name(self) -> str:
        return type(getattr(self.optim_wrapper, 'optimizer', self.optim_wrapper)).__name__

    def _continues(self) -> bool:
        """Whether this is the folder's newest run going on, and not a branch of some run."""
        last = work_dir.last_checkpoint(Path(self.work_dir)) if self._resume else None
        return last is not None and last.resolve() == Path(self._load_from).resolve()

    @master_only
    def _take_over_folder(self) -> None:
        """Set aside all that this run could replace and that is not its own; save its config."""
        folder, continues = Path(self.work_dir), self._continues()
        saved_config = folder / Path(self.cfg.filename or 'config.py').name
        names = (self._load_from, self.cfg.get('load_from'), self.cfg.filename)
        inputs = [Path(name).expanduser().resolve() for name in names if name]
        rewritten = [] if saved_config.resolve() in inputs else [saved_config]
        files = [] if continues else [folder / work_dir.POINTER, *rewritten]
        for hook in (each for each in self.hooks if isinstance(each, CheckpointHook)):
            is_here = hook.out_dir in (None, self.work_dir)
            place = folder if is_here else Path(hook.out_dir, folder.name)
            reached = (self.epoch if hook.by_epoch else self.iter) if continues else -1
            numbered = work_dir.numbered_checkpoints(place, hook.filename_tmpl)
            files += [path for path, number in numbered.items() if number > reached]
        work_dir.set_aside(folder, files, inputs)
        if self._resume and Path(self._load_from).is_file():
            work_dir.point_to(Path(self._load_from), folder)
        if rewritten:
            self.cfg.dump(saved_config)

    def _maybe_compile(self, target: str) -> None:
        """Compile the network's parts. The whole step has boxes whose number keeps changing."""
        settings = self.cfg.get('compile')
        if settings or settings == {}:
            for part in _network_parts(self.bare_model):
                part.compile(**(settings if isinstance(settings, dict) else {}))
            self.logger.info('Compiling the network; the first steps will be slow')

    def load_checkpoint(
        self, filename: str, map_location: Any = 'cpu', strict: bool = False
    ) -> dict[str, Any]:
        """Load weights safely. Only those to fine-tune from may differ from the model's."""
        checkpoint = read_checkpoint(filename)
        if 'state_dict' not in checkpoint:
            checkpoint = {'state_dict': checkpoint}
        consume_prefix_in_state_dict_if_present(checkpoint['state_dict'], 'module.')
        # MMEngine would run this as Python on resuming.
        checkpoint.get('meta', {}).pop('config', None)
        if self._resume and self._is_in_train:
            self._adopt_runtime_info(checkpoint['message_hub'], filename)
            # Loading puts the state where these want it.
            saved = checkpoint['optimizer'].get('param_groups', ())
            for group, own in zip(saved, self.optim_wrapper.param_groups):
                group.update({key: own[key] for key in _KERNEL_CHOICES if key in own})
        self.call_hook('after_load_checkpoint', checkpoint=checkpoint)
        if strict or self._resume or not self._trains:
            load_exactly(self.bare_model, checkpoint, filename)
            if trained := Description.read_from(checkpoint, filename):
                self._compare_with_config(trained, filename)
        else:
            classes = getattr(self.train_dataloader.dataset, 'metainfo', {}).get('classes', ())
            load_what_fits(self.bare_model, checkpoint, filename, classes)
        self._has_loaded = True
        self.logger.info(f'Loaded {filename}')
        return checkpoint

    def _compare_with_config(self, trained: Description, source: str) -> None:
        for dataset in config.dataset_configs(self.cfg, 'test'):
            classes = list((dataset.get('metainfo') or {}).get('classes', ()))
            if classes and trained.classes and classes != trained.classes:
                raise InputError(f'{source} has other classes; score it with radnet_mm.engine.test')
        if changed := differing_keys(trained.model, Description.of_config(self.cfg, {}).model):
            self.logger.warning(f'The model was trained with another {changed}')

    def _adopt_runtime_info(self, message_hub: dict[str, Any], source: str) -> None:
        """`CheckpointHook` deletes the files that a checkpoint names: keep that to this run's."""
        info, optimizer = message_hub['runtime_info'], self._optimizer_name()
        if info.get('optimizer', optimizer) != optimizer:
            raise InputError(
                f'{source} holds the state of {info["optimizer"]}, not of {optimizer}. To start a '
                f'new run from its weights, use --cfg-options load_from={source}.'
            )
        continues = self._continues()
        for key in [key for key in info if key.startswith(('best_', 'keep_ckpt'))]:
            if not continues:
                del info[key]
                message_hub['resumed_keys'].pop(key, None)
            elif key.startswith('best_ckpt'):
                name = Path(str(info[key])).name
                info[key] = str(Path(self.work_dir, name)) if name.startswith('best_') else None

    def resume(self, filename: str) -> None:
        """Take the weights and the optimiser's state from the file, and its settings anew."""
        schedulers = self.param_schedulers or []
        wanted = [
            {key: value for key, value in group.items() if key != 'params'}
            for group in self.optim_wrapper.param_groups
        ]
        # A schedule that follows validation cannot be replayed.
        replays = not any(getattr(each, 'need_val_args', False) for each in schedulers)
        try:
            super().resume(filename, resume_param_scheduler=not replays)
        except ValueError as error:
            if 'parameter group' not in str(error):
                raise
            raise InputError(
                f'{filename} was trained with other frozen layers or paramwise_cfg. To start a '
                f'new run from its weights, use --cfg-options load_from={filename}.'
            ) from error
        saved = self.optim_wrapper.param_groups[0]['lr']
        for group, settings in zip(self.optim_wrapper.param_groups, wanted):
            if not replays:
                settings['lr'] = group['lr'] * (settings['initial_lr'] / group['initial_lr'])
            group.update(settings)
        if replays:
            self._replay(schedulers)
        if (rate := self.optim_wrapper.param_groups[0]['lr']) != saved:
            self.logger.warning(f'The config changes the learning rate from {saved} to {rate}')

    def _replay(self, schedulers: list) -> None:
        epoch_length = len(self.train_dataloader) if self.epoch else None
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'Detected call of `scheduler.step')
            for step in range(1, self.iter + 1):
                ends_epoch = epoch_length is not None and step % epoch_length == 0
                for by_epoch in (False, True)[: 1 + ends_epoch]:
                    for scheduler in schedulers:
                        if scheduler.by_epoch == by_epoch:
                            scheduler.step()

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        """Save as MMEngine does, but whole or not at all."""
        if '://' in out_dir:
            super().save_checkpoint(out_dir, filename, *args, **kwargs)
            return
        with atomic_file(Path(out_dir, filename)) as partial:
            super().save_checkpoint(str(partial.parent), partial.name, *args, **kwargs)


def _device() -> str:
    """MMEngine's choice, except that Apple's MPS lacks operations that the models need."""
    return 'cpu' if get_device() == 'mps' else get_device()


def _set_tested_classes(cfg: Config) -> None:
    description = read_description(cfg.load_from) if cfg.get('load_from') else None
    if description and description.classes:
        config.set_classes(cfg, description.classes)
        for dataset in config.dataset_configs(cfg, 'test'):
            if 'metainfo' in dataset and 'fps' in description.metainfo:
                dataset['metainfo']['fps'] = description.fps  # Videos are sampled at this rate.
    elif config.lacks_classes(cfg):
        config.set_classes(cfg, config.annotated_classes(cfg, 'test'))


def _network_parts(module: nn.Module) -> Iterator[nn.Module]:
    for child in module.children():
        if isinstance(child, nn.ModuleList | nn.ModuleDict | nn.Sequential):
            yield from _network_parts(child)
        elif next(child.parameters(), None) is not None:
            yield child
