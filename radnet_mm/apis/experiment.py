"""Many runs of training and testing, each in its own process and folder."""

import json
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from radnet_mm.engine.config import (
    QuickConfig,
    drop_stage,
    load_config,
    merge_options,
    resolve_references,
)
from radnet_mm.engine.runner import VideoRunner
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.tube_tables import Table
from radnet_mm.files import write_whole
from radnet_mm.motion.shake import strength_value

_SHOWN = ('frame_mAP@0.5', 'video_mAP@0.2', 'video_mAP@0.5', 'video_mAP@0.5:0.95')


@dataclass(frozen=True, eq=False)
class Trial:
    """One training run, and a test at each strength of shake."""

    name: str
    folder: Path
    training: dict[str, Any]
    tests: dict[str, dict[str, Any]]

    @classmethod
    def plan(
        cls,
        config: str,
        split: int,
        seed: int,
        held_out: float,
        options: Mapping[str, Any],
        shakes: Sequence[str],
        work_dir: Path,
        **fields: Any,
    ) -> 'Trial':
        """Settle every setting, so that a mistake shows before any training starts."""
        cfg = load_config(config, options)
        name = Path(cfg.filename).stem
        folder = work_dir.resolve() / name / f'split{split}_seed{seed}'
        data = dict(train_split=f'train{split}', test_split=f'test{split}', held_out=held_out)
        merge_options(cfg, dict(data=data, randomness=dict(seed=seed), work_dir=str(folder)))
        if held_out:
            cfg.test_dataloader = cfg.val_dataloader
        training = resolve_references(cfg)
        drop_stage(training, 'val')
        training.resume = True

        tests = {}
        for shake in shakes:
            merge_options(cfg, {'data.test_shake': strength_value(shake)})
            test = resolve_references(cfg)
            drop_stage(test, 'train')
            drop_stage(test, 'val')
            test.custom_hooks = None  # The checkpoint holds any averaged weights.
            test.load_from = str(folder / f'iter_{training.train_cfg.max_iters}.pth')
            test.test_evaluator.outfile = str(folder / f'tubes_{shake}.json')
            tests[shake] = test.to_dict()
        return cls(name, folder, training.to_dict(), tests, **fields)

    @property
    def settings(self) -> dict[str, Any]:
        return {**self.training, 'work_dir': None}

    def claim_folder(self) -> None:
        """Refuse to take a run with other settings for this one."""
        record = self.folder / 'settings.json'
        settings = json.dumps(self.settings, indent=1, default=str)
        if record.exists() and record.read_text() != settings:
            raise InputError(
                f'{self.folder} holds a run with other settings (see {record.name}). Choose '
                'another --work-dir, or delete that folder.'
            )
        write_whole(record, settings)

    def metrics_file(self, shake: str) -> Path:
        return self.folder / f'metrics_{shake}.json'

    def complete(self, threads: int) -> None:
        """Do whatever is not yet done. This takes over the process and its output."""
        with (self.folder / 'output.log').open('a') as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        torch.set_num_threads(threads)
        for shake, test in self.tests.items():
            if self.metrics_file(shake).exists():
                continue
            if not (checkpoint := Path(test['load_from'])).exists():
                self.train(checkpoint)
            write_whole(self.metrics_file(shake), json.dumps(self.test(test), indent=1))

    def train(self, checkpoint: Path) -> None:
        """Train until `checkpoint` exists."""
        self._runner(self.training).train()

    def test(self, settings: dict[str, Any]) -> dict[str, float]:
        return self._runner(settings).test()

    def _runner(self, settings: dict[str, Any]) -> VideoRunner:
        cfg = QuickConfig(settings, cfg_text=' ', filename=f'{self.name}.py')
        cfg.experiment_name = f'{self.name}_{time.time_ns()}'  # MMEngine keeps loggers by name.
        return VideoRunner.from_cfg(cfg)


def run_trials(trials: Sequence[Trial], jobs: int) -> list[Trial]:
    """Complete the trials, `jobs` at a time. Report and return those that failed."""
    for trial in trials:
        trial.claim_folder()
    waiting = [t for t in trials if not all(t.metrics_file(shake).exists() for shake in t.tests)]
    threads = max(torch.get_num_threads() // max(min(jobs, len(waiting)), 1), 1)

    def fails(trial: Trial) -> bool:
        process = multiprocessing.get_context('spawn').Process(
            target=trial.complete, args=[threads]
        )
        process.start()
        process.join()
        if process.exitcode:
            log = trial.folder / 'output.log'
            cause = log.read_text(errors='replace').rpartition('Traceback')[2].splitlines()[-1:]
            tqdm.write(f'{trial.name} failed; see {log}. {"".join(cause)}', file=sys.stderr)
        return bool(process.exitcode)

    pool = ThreadPoolExecutor(jobs)
    try:
        outcomes = list(tqdm(pool.map(fails, waiting), total=len(waiting), unit='run'))
    finally:
        pool.shutdown(cancel_futures=True)
    return [trial for trial, failed in zip(waiting, outcomes) if failed]


def summarize(trials: Sequence[Trial]) -> Table:
    """The mean of each config's runs, with their standard deviation."""
    runs: dict[tuple[str, str], list[dict[str, float]]] = {}
    for trial in trials:
        for shake in trial.tests:
            metrics = json.loads(trial.metrics_file(shake).read_text())
            runs.setdefault((trial.name, shake), []).append(metrics)
    rows = [
        [*key, str(len(group)), *(_mean([each[name] for each in group]) for name in _SHOWN)]
        for key, group in runs.items()
    ]
    return Table('Mean of the runs (%)', ['config', 'shake', 'runs', *_SHOWN], rows, name_columns=2)


def _mean(values: Sequence[float]) -> str:
    spread = f' +- {statistics.stdev(values):.1f}' if len(values) > 1 else ''
    return f'{statistics.mean(values):.1f}{spread}'
