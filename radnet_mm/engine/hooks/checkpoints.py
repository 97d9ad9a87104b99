"""Saving checkpoints, under any runner."""

import copy
from pathlib import Path
from typing import Any

from mmengine import hooks
from mmengine.runner import Runner

from radnet_mm.engine.checkpoint import Description, as_plain_data, record_frozen
from radnet_mm.registry import HOOKS


@HOOKS.register_module()
class DescribeCheckpointHook(hooks.Hook):
    """Makes each checkpoint describe itself, and hold only what any PyTorch loads safely."""

    priority = 'LOWEST'

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint['meta'].pop('cfg', None)
        info = checkpoint['message_hub']['runtime_info']
        kept = {key: value for key, value in info.items() if key not in ('cfg', 'dataset_meta')}
        checkpoint['message_hub'] = dict(
            log_scalars={}, runtime_info=kept, resumed_keys=dict.fromkeys(kept, True)
        )
        for key in checkpoint.keys() & {'meta', 'message_hub', 'optimizer', 'param_schedulers'}:
            checkpoint[key] = as_plain_data(checkpoint[key])
        metainfo = checkpoint['meta'].get('dataset_meta', {})
        description = Description.of_config(runner.cfg, metainfo)
        record_frozen(checkpoint['state_dict'], description, runner.cfg.model).write_into(
            checkpoint
        )


@HOOKS.register_module()
class CheckpointHook(hooks.CheckpointHook):
    """MMEngine's hook, except that it deletes a checkpoint only once the next one is written."""

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        self._outdated: list[str | Path] = []
        self.file_backend: Any = copy.copy(self.file_backend)
        self._remove, self.file_backend.remove = self.file_backend.remove, self._outdated.append

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        self._remove_outdated()

    def after_train(self, runner: Runner) -> None:
        self._remove_outdated()
        super().after_train(runner)

    def _remove_outdated(self) -> None:
        while self._outdated:
            self._remove(self._outdated.pop())
