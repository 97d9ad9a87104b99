"""Many runs of training and testing, each in its own process and folder."""

import hashlib
import json
import multiprocessing
import os
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from radnet_mm.engine import config
from radnet_mm.engine.features.missing import provide_features
from radnet_mm.engine.runner import VideoRunner
from radnet_mm.engine.work_dir import (
    POINTER,
    last_checkpoint,
    locked,
    numbered_checkpoints,
    set_aside,
)
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.tube_tables import Table
from radnet_mm.files import atomic_file, file_hash
from radnet_mm.formats.shakes import read_shake
from radnet_mm.motion.recorded import RecordedShake

_TUBE_METRICS = ('frame_mAP@0.5', 'video_mAP@0.2', 'video_mAP@0.5', 'video_mAP@0.5:0.95')
_FLAGS = {
    'data.held_out': '--held-out',
    'data.test_shake': '--shakes',
    'randomness.seed': '--seeds',
    'work_dir': '--work-dir',
}


def run_experiment(
    configs: Sequence[str],
    options: Mapping[str, Any] | None = None,
    *,
    splits: Sequence[int | None] = (None,),
    seeds: Sequence[int] = (0,),
    one_seed: Sequence[str] = (),
    shakes: Sequence[str] = ('none',),
    held_out: float = 0.0,
    trunk: str | None = None,
    jobs: int = 1,
    work_dir: str | Path = 'work_dirs/experiment',
) -> tuple[Table, list['Trial']]:
    """Return the table of means, and the trials that failed. The arguments are the command's."""
    if jobs < 1:
        raise InputError(f'--jobs {jobs}: use 1 or more')
    plan = dict.fromkeys([*product(configs, splits, seeds), *product(one_seed, splits, seeds[:1])])
    trials = [
        Trial.plan(*each, held_out, options or {}, shakes, Path(work_dir), trunk) for each in plan
    ]
    fingerprint = cache(partial(_fingerprint, work_dir=Path(work_dir).resolve()))
    for trial in trials:
        for settings in (trial.training, *trial.tests.values()):
            provide_features(settings)
        trial.claim_folder(fingerprint)
    failed = _run_trials(trials, jobs)
    return summarize([trial for trial in trials if trial not in failed]), failed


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
        name: str,
        split: int | None,
        seed: int,
        held_out: float,
        options: Mapping[str, Any],
        shakes: Sequence[str],
        work_dir: Path,
        trunk: str | None = None,
    ) -> 'Trial':
        """Settle every setting, so that a mistake shows before any training starts."""
        splits = {f'data.{stage}_split': f'{stage}{split}' for stage in ('train', 'test') if split}
        for key, flag in {**_FLAGS, **dict.fromkeys(splits, '--splits')}.items():
            if key in options:
                raise InputError(f'--cfg-options {key}: an experiment sets that with {flag}')
        own = {**splits, 'data.held_out': held_out, 'randomness.seed': seed}
        cfg = config.load_config(name, {**options, **own})
        stem, number = Path(cfg.filename).stem, str(cfg.data.train_split).removeprefix('train')
        folder = work_dir.resolve() / stem / f'split{number if number.isdigit() else 1}_seed{seed}'
        cfg.work_dir = str(folder)
        if trunk:
            cfg.model.get('backbone', {}).pop('init_cfg', None)
            freezing = dict(type='radnet_mm.FrozenBackboneHook', checkpoint=trunk)
            cfg.custom_hooks = [*(cfg.get('custom_hooks') or []), freezing]
        training = config.resolve_references(cfg)
        config.drop_stage(training, 'val')
        training.resume = True

        tests = {}
        kind = 'tubes' if 'test_shake' in cfg.data else 'proposals'
        for shake in shakes:
            if kind == 'proposals' and shake != 'none':
                raise InputError(f'--shakes: {name} is a proposal model, which takes no shake')
            if kind == 'tubes':
                config.merge_options(cfg, {'data.test_shake': shake})
            shake = _shake_name(shake)
            test = config.resolve_references(cfg)
            if held_out:
                test.test_dataloader = test.val_dataloader
            config.drop_stage(test, 'train')
            config.drop_stage(test, 'val')
            test.custom_hooks = None  # The checkpoint holds any averaged weights.
            metric = next(config.nested_dicts(test.test_evaluator))
            metric['outfile'] = str(folder / f'{kind}_{shake}.json')
            tests[shake] = test.to_dict()
        return cls(stem, folder, training.to_dict(), tests)

    def claim_folder(self, fingerprint: Callable[[str], str]) -> None:
        """Refuse a run with other settings; set one aside whose input files have since changed."""
        settings = json.dumps({**self.training, 'work_dir': None}, indent=1, default=str)
        inputs = json.dumps({path: fingerprint(path) for path in self._input_paths()}, indent=1)
        settings_file, inputs_file = self.folder / 'settings.json', self.folder / 'inputs.json'
        with locked(self.folder):
            if settings_file.exists() and settings_file.read_text() != settings:
                raise InputError(
                    f'{self.folder} holds a run with other settings (see {settings_file.name}). '
                    'Choose another --work-dir, or delete that folder.'
                )
            if not inputs_file.exists() or inputs_file.read_text() != inputs:
                made = [*self.folder.glob('*_*.json'), *numbered_checkpoints(self.folder)]
                set_aside(self.folder, [*made, self.folder / POINTER, inputs_file])
            _record(settings_file, settings)
            _record(inputs_file, inputs)

    def _input_paths(self) -> list[str]:
        """The labels, videos, features and weights that the run reads."""
        paths = [self.training.get('load_from')]
        for part in config.nested_dicts(self.training):
            paths += [part.get('checkpoint'), part.get('pretrained')]
            if 'ann_file' in part:
                named = [part['ann_file'], *(part.get('data_prefix') or {}).values()]
                paths += [str(Path(part.get('data_root') or '', each)) for each in named if each]
        return sorted({path for path in paths if isinstance(path, str)})

    def metrics_file(self, shake: str) -> Path:
        return self.folder / f'metrics_{shake}.json'

    def untested(self) -> list[str]:
        return [shake for shake in self.tests if not self.metrics_file(shake).exists()]

    def complete(self, threads: int) -> None:
        """Do whatever is not yet done. This takes over the process and its output."""
        with (self.folder / 'output.log').open('a') as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        torch.set_num_threads(threads)
        self._runner(self.training, 'train').train()
        for shake in self.untested():
            test = {**self.tests[shake], 'load_from': str(last_checkpoint(self.folder))}
            _record(
                self.metrics_file(shake), json.dumps(self._runner(test, shake).test(), indent=1)
            )

    def _runner(self, settings: dict[str, Any], part: str) -> VideoRunner:
        cfg = config.QuickConfig(settings, cfg_text=' ', filename=f'{self.name}.py')
        cfg.experiment_name = f'{self.name}_{part}'  # MMEngine keeps loggers by name.
        return VideoRunner.from_cfg(cfg)


def _shake_name(shake: str) -> str:
    """A strength's own name, or a recorded path's name and the start of its hash."""
    if isinstance(read_shake(shake), RecordedShake):
        return f'{Path(shake).stem}-{_fingerprint(shake, Path())[:6]}'
    return shake


def _record(path: Path, text: str) -> None:
    with atomic_file(path) as partial_file:
        partial_file.write_text(text)


def _fingerprint(name: str, work_dir: Path) -> str:
    """A hash of a file's content, or of the names, sizes and dates of a folder's files."""
    if Path(name).is_file():
        return file_hash(name)
    digest = hashlib.sha256()
    for folder, inner, files in os.walk(name, followlinks=True):
        inner[:] = sorted(
            each for each in inner if each[0] != '.' and Path(folder, each).resolve() != work_dir
        )
        for path in filter(Path.exists, (Path(folder, each) for each in sorted(files))):
            status = path.stat()
            digest.update(ascii((str(path), status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()


def _run_trials(trials: Sequence[Trial], jobs: int) -> list[Trial]:
    """Complete the trials, `jobs` at a time. Report and return those that failed."""
    waiting = [trial for trial in trials if trial.untested()]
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
    shown: dict[str, None] = {}
    for trial in trials:
        for shake in trial.tests:
            metrics = json.loads(trial.metrics_file(shake).read_text())
            runs.setdefault((trial.name, shake), []).append(metrics)
            shown |= dict.fromkeys([name for name in _TUBE_METRICS if name in metrics] or metrics)
    rows = [
        [*key, str(len(group)), *(_mean(group, name) for name in shown)]
        for key, group in runs.items()
    ]
    return Table('Mean of the runs (%)', ['config', 'shake', 'runs', *shown], rows, name_columns=2)


def _mean(runs: Sequence[Mapping[str, float]], name: str) -> str:
    values = [each[name] for each in runs if name in each]
    spread = f' +- {statistics.stdev(values):.1f}' if len(values) > 1 else ''
    return f'{statistics.mean(values):.1f}{spread}' if values else '-'
