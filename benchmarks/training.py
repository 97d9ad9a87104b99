"""A training step on the CPU, with real clips, against the plain model's."""

from pathlib import Path

import torch

from benchmarks._timing import best_seconds, row
from benchmarks._training import time_training
from radnet_mm.hardware import has_fast_bfloat16
from reference.radnet import PlainRADNet


def measure(shared: Path) -> list[dict]:
    if torch.cuda.is_available():
        return []  # The runner would take the GPU; hide it with CUDA_VISIBLE_DEVICES= to time this.
    half = has_fast_bfloat16('cpu')
    rows = []
    # The compact run's frames are cached after the warm-up, as after a real run's first 200 steps.
    for name, config, clips, warm_up, steps, target in (
        ('paper size', 'radnet_r50_ucf24.py', None, 1, 2, 6),
        ('compact', 'radnet_r18_jhmdb.py', 320, 4, 12, 2.5),
    ):
        options = {'train_dataloader.dataset.indices': clips}
        timer, runner = time_training(shared, config, warm_up, steps, **options)
        ours, plain = timer.step_seconds, _plain_seconds(runner, timer.last_batch, steps > 2)
        work = f'A training step, {name}, {"bfloat16" if half else "float32"}'
        detail = f'{ours:.2f} s with loading, against {plain:.2f} s without'
        rows.append(row(work, plain / ours, 'x plain', target, detail=detail))
        share = 100 * timer.waited / (ours * steps)
        rows.append(row(f'Data loading, {name}', share, '% of a step', 15, at_most=True))
    return rows


def _plain_seconds(runner, batch: dict, warm_up: bool) -> float:
    plain = PlainRADNet(runner.model).train()
    kind = type(runner.optim_wrapper.optimizer)
    settings = dict(momentum=0.9) if kind is torch.optim.SGD else {}
    optimizer = kind([p for p in plain.parameters() if p.requires_grad], lr=1e-5, **settings)
    clips, truth = batch['inputs'].permute(0, 2, 3, 4, 1), batch['data_samples']
    tubelets = [boxes[labels >= 0] for boxes, labels in zip(truth.tubelets, truth.labels)]
    labels = [labels[labels >= 0] for labels in truth.labels]

    def step() -> None:
        optimizer.zero_grad()
        sum(plain.loss(clips, tubelets, labels).values()).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 35)
        optimizer.step()

    return best_seconds(step, 2 if warm_up else 1, warm_up)
