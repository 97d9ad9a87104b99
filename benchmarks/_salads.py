"""DAPs and BMN on 50 Salads: `python -m benchmarks._salads [METHOD...]`.

Each trains on the same 32 videos. Its checkpoint and suppression are chosen on 8 held-out ones,
and then it sees the 10 test videos once. A stopped run goes on where it was.
"""

import argparse
import copy
import json
import time
from pathlib import Path

import numpy as np
import torch
from mmengine.device import get_device
from mmengine.registry import init_default_scope
from mmengine.runner import Runner

import benchmarks._bmn_head  # noqa: F401
from radnet_mm.engine import VideoRunner
from radnet_mm.engine.batches import training_batches
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.evaluation.functional.segment_scores import average_recall
from radnet_mm.files import atomic_output
from radnet_mm.models.localizers.daps import ProposalSettings
from radnet_mm.process import keep_freed_memory
from radnet_mm.registry import DATASETS, MODELS

_CONFIG = 'daps_50salads.py'
_METHODS = ('anchors', 'daps', 'overlap', 'bmn')
_BMN_WINDOWS = {'model.window': 64, 'model.window_stride': 8, 'model.steps': 64}
_OPTIONS = {
    'overlap': {
        'model.head.assignment': 'overlap',
        'optim_wrapper.optimizer.lr': 0.05,
        'train_cfg.max_iters': 2000,
    }
}
_SUPPRESSIONS = [ProposalSettings(0.7), ProposalSettings(0.85)] + [
    ProposalSettings(threshold, sigma) for threshold in (0.85, 0.95) for sigma in (0.4, 1.0, 2.5)
]
# BMN is judged on held-out videos after each of these shares of its training. The early ones are
# close together because a fast device overfits long before the time is up.
_BMN_CHECKS = (1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 7 / 9, 1)
_BMN_RATE_DROP = 7 / 9


def videos_of(config: str, stage: str, options: dict | None = None) -> list:
    cfg = resolve_references(load_config(config, options))
    return DATASETS.build(cfg[f'{stage}_dataloader'].dataset).videos


def _scan(model, videos: list, shuffle: bool = False) -> list:
    scans = [model.eval().scan(video.rows) for video in videos]
    permute = np.random.default_rng(0).permutation
    return [(times, permute(scores) if shuffle else scores) for times, scores in scans]


def _propose(model, videos: list, scans: list) -> dict:
    return {
        video.name: model.suppress(times * video.seconds_per_row, scores, video.duration)
        for video, (times, scores) in zip(videos, scans)
    }


def recall(videos: list, proposals: dict) -> dict:
    return average_recall({video.name: video.truth for video in videos}, proposals).metrics


def _choose_suppression(model, videos: list, shuffle: bool = False) -> float:
    """Give the model the suppression with the best AUC on these videos, and return that."""
    scans = _scan(model, videos, shuffle)
    areas = {}
    for model.settings in _SUPPRESSIONS:
        areas[model.settings] = recall(videos, _propose(model, videos, scans))['AUC']
    model.settings = max(areas, key=areas.__getitem__)
    return areas[model.settings]


def _train_ours(method: str, folder: Path):
    options = {'work_dir': str(folder / method), 'resume': True, 'randomness.seed': 0}
    cfg = load_config(_CONFIG, options | {'log_level': 'WARNING'} | _OPTIONS.get(method, {}))
    checkpoint = folder / method / f'iter_{cfg.train_cfg.max_iters}.pth'
    if not checkpoint.exists():
        VideoRunner.from_cfg(cfg).train()
    return load_model(checkpoint, get_device())[0]


def bmn_model():
    settings = dict(load_config(_CONFIG, _BMN_WINDOWS).model, pca_channels=None, normalise=False)
    head = dict(type='BMNHead', steps=settings['steps'])
    return MODELS.build(dict(settings, encoder=None, head=head)).to(get_device())


def _train_bmn(folder: Path, minutes: float, batch_size: int, held_out: list):
    """Adam as in MMAction2's recipe, for a time instead of for epochs."""
    cfg = resolve_references(load_config(_CONFIG, _BMN_WINDOWS))
    torch.manual_seed(0)
    model = bmn_model()
    trained = [each for each in model.parameters() if each.requires_grad]
    optimiser = torch.optim.Adam(trained, lr=1e-3, weight_decay=1e-4)
    path = folder / f'bmn_{minutes:g}_minutes.pth'
    state = dict(steps=0, seconds=0.0, checks=0, best_auc=-1.0)
    if path.exists():
        state = torch.load(path, map_location='cpu', weights_only=True)
        model.load_state_dict(state['model'])
        optimiser.load_state_dict(state['optimiser'])
    loader = Runner.build_dataloader(dict(cfg.train_dataloader, batch_size=batch_size), seed=0)
    batches = training_batches(loader, range(state['steps'], 2**31), 0, {})
    for share in _BMN_CHECKS[state['checks'] :]:
        optimiser.param_groups[0]['lr'] = 1e-3 if share <= _BMN_RATE_DROP else 1e-4
        began = time.perf_counter() - state['seconds']
        while state['seconds'] < share * minutes * 60:
            batch = model.data_preprocessor(next(batches), training=True)
            if any(map(len, batch['data_samples'])):
                optimiser.zero_grad()
                model.train()(**batch, mode='loss')['loss'].backward()
                torch.nn.utils.clip_grad_norm_(trained, 40)
                optimiser.step()
            state.update(steps=state['steps'] + 1, seconds=time.perf_counter() - began)
        area = _choose_suppression(model, held_out)
        print(f'BMN, {state["steps"]} steps, {state["seconds"]:.0f} s: held-out AUC {area:.2f}')
        if area > state['best_auc']:
            state.update(best_auc=area, best=copy.deepcopy(model.state_dict()))
        state.update(model=model.state_dict(), optimiser=optimiser.state_dict())
        state['checks'] += 1
        with atomic_output(path) as partial:
            torch.save(state, partial)
    model.load_state_dict(state['best'])
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('methods', nargs='*', default=_METHODS, help=', '.join(_METHODS))
    parser.add_argument('--work-dir', type=Path, default='work_dirs/salads')
    parser.add_argument('--bmn-minutes', type=float, default=30)
    parser.add_argument('--bmn-batch-size', type=int, default=8)
    parser.add_argument('--videos', type=int, help='score only so many videos, for a quick trial')
    args = parser.parse_args()
    if unknown := set(args.methods) - set(_METHODS):
        parser.error(f'unknown methods {sorted(unknown)}')
    keep_freed_memory()
    init_default_scope('radnet_mm')
    held_out, tested = (videos_of(_CONFIG, stage)[: args.videos] for stage in ('val', 'test'))
    for method in args.methods:
        if method == 'bmn':
            model = _train_bmn(args.work_dir, args.bmn_minutes, args.bmn_batch_size, held_out)
        else:
            model = _train_ours('daps' if method == 'anchors' else method, args.work_dir)
        if shuffle := method == 'anchors':
            model.head.regress = False
        area = _choose_suppression(model, held_out, shuffle)
        start = time.perf_counter()
        proposals = _propose(model, tested, _scan(model, tested, shuffle))
        seconds = time.perf_counter() - start
        row = dict(method=method, device=get_device(), inference_seconds=seconds, held_out_AUC=area)
        row |= vars(model.settings) | recall(tested, proposals)
        print(json.dumps({k: round(v, 3) if isinstance(v, float) else v for k, v in row.items()}))


if __name__ == '__main__':
    main()
