"""A training loop that resumes at once, and one that only fits."""

import torch
from mmengine.hooks import CheckpointHook
from mmengine.runner import IterBasedTrainLoop, Runner

from radnet_mm.engine.batches import training_batches
from radnet_mm.errors import InputError
from radnet_mm.process import usable_cores
from radnet_mm.registry import LOOPS

_WORKER_SETTINGS = (
    'multiprocessing_context',
    'num_workers',
    'persistent_workers',
    'pin_memory',
    'prefetch_factor',
    'timeout',
)


@LOOPS.register_module()
class ResumableTrainLoop(IterBasedTrainLoop):
    """Trains for `max_iters` steps. A resumed run gets the batches that it would have got anyway.

    The stock loop loads and discards every past batch, and then repeats their augmentations.
    """

    def __init__(
        self,
        runner: Runner,
        dataloader: dict,
        max_iters: int,
        val_begin: int = 1,
        val_interval: int = 1000,
        dynamic_intervals: list[tuple[int, int]] | None = None,
    ) -> None:
        # The base class would start the workers before it is known where to resume.
        settings = dict(dataloader)
        workers = {key: settings.pop(key) for key in _WORKER_SETTINGS if key in settings}
        settings['num_workers'] = 0
        if workers.get('num_workers'):  # The batches do not depend on their number.
            workers['num_workers'] = min(workers['num_workers'], usable_cores())
        else:
            workers = {}
        workers.setdefault('pin_memory', next(runner.model.parameters()).is_cuda)
        self._worker_settings = workers
        super().__init__(runner, settings, max_iters, val_begin, val_interval, dynamic_intervals)
        if not len(self.dataloader):
            raise InputError(f'{runner.cfg.filename}: the training data do not fill one batch')

    def run(self) -> None:
        runner = self.runner
        runner.call_hook('before_train')
        runner.call_hook('before_train_epoch')
        runner.model.train()
        numbers = range(self._iter, self._max_iters)
        for batch in training_batches(self.dataloader, numbers, runner.seed, self._worker_settings):
            # Dropout, too, must depend on the step alone.
            torch.manual_seed(hash((runner.seed, runner.rank, self._iter)) % 2**63)
            self.run_iter(batch)
            self._decide_current_val_interval()
            is_due = self._iter % self.val_interval == 0 or self._iter == self._max_iters
            if runner.val_loop is not None and is_due and self._iter >= self.val_begin:
                runner.val_loop.run()
                runner.model.train()
            if self.stop_training:
                break
        runner.call_hook('after_train_epoch')
        runner.call_hook('after_train')
        return runner.model


@LOOPS.register_module()
class FitLoop(IterBasedTrainLoop):
    """For a model that learns everything in `PrepareModelHook`. That counts as its one step."""

    def __init__(self, runner: Runner, dataloader: dict) -> None:
        super().__init__(runner, dataloader, max_iters=1)

    def run(self) -> None:
        self.runner.call_hook('before_train')
        for hook in self.runner.hooks:
            if isinstance(hook, CheckpointHook):
                hook.after_train_iter(self.runner, 0)
        self._iter = 1
        self.runner.call_hook('after_train')
        return self.runner.model
