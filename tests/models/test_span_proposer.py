"""The recommended proposal model, against plain forms of its parts."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity

from radnet_mm.datasets.transforms import PackZoomedRows
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.formats.features import Features
from radnet_mm.geometry.segments import segment_iou
from radnet_mm.geometry.spans import cover_spans, span_probabilities
from radnet_mm.models.localizers.span_head import compare_spans, span_ends, traceable_probabilities
from tests.running import run_command

WINDOW = 16


def test_probabilities_equal_a_sum_over_every_way_to_cut_the_window():
    spans = list(zip(*(each.tolist() for each in span_ends(4))))
    logits = np.random.default_rng(0).normal(0, 2, len(spans)).astype(np.float32)
    weights, total = np.zeros(len(spans)), 0
    for chosen in (list(c) for n in range(5) for c in combinations(range(len(spans)), n)):
        if all(spans[a][1] <= spans[b][0] for a, b in combinations(chosen, 2)):
            weights[chosen] += np.exp(logits[chosen].sum())
            total += np.exp(logits[chosen].sum())
    found, log_total = span_probabilities(logits, 4)
    np.testing.assert_allclose(found, weights / total, atol=1e-6)
    assert log_total == pytest.approx(np.log(total))
    traced = traceable_probabilities(torch.from_numpy(logits)[None], 4)[0]
    np.testing.assert_allclose(traced, found, atol=1e-5)


def test_each_ranked_span_adds_the_most_expected_recall():
    rng = np.random.default_rng(0)
    times = rng.uniform(0, 30, (80, 1)) + np.c_[np.zeros(80), rng.uniform(1, 12, 80)]
    chances = rng.random(80) ** 4
    passed = (segment_iou(times[:, None], times)[..., None] >= np.linspace(0.5, 0.95, 10)).mean(2)
    covered = np.zeros(80)
    for row, gain in zip(*cover_spans(times, chances, 0.01)):
        gains = (passed - covered).clip(0) @ chances
        assert (gains[row], gains.max()) == pytest.approx((gain, gain))
        covered = np.maximum(covered, passed[row])
    assert ((passed - covered).clip(0) @ chances).max() < 0.01


def test_a_long_video_is_ranked_in_blocks_as_it_would_be_whole():
    rng = np.random.default_rng(0)
    starts = np.sort(rng.uniform(0, 3000, 6000))
    times, chances = np.c_[starts, starts + rng.uniform(1, 10, 6000)], rng.random(6000) ** 4
    # One span that lasts all of it makes one block.
    whole = cover_spans(np.r_[times, [[0, 3000]]], np.r_[chances, 0], 0.01)
    for ours, wanted in zip(cover_spans(times, chances, 0.01), whole):
        np.testing.assert_allclose(ours, wanted)


def test_comparisons_are_the_cosines_of_plain_means():
    steps = torch.randn(1, 20, 5)
    found = (compare_spans(steps, torch.tensor([3]), torch.tensor([13]))[0, 0] + 1) / 2
    rows, mean = steps[0], steps[0, 3:13].mean(0)
    borders = [
        rows[max(min(end, end + width), 0) : max(end, end + width)].mean(0)
        for end in (3, 13)
        for width in (1, 2, 4, 8, -1, -2, -4, -8)
    ]
    wanted = [cosine_similarity(mean, border, 0) for border in borders]
    wanted += [cosine_similarity(rows[3:8].mean(0), rows[8:13].mean(0), 0), mean.norm().log1p()]
    np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize('length', [5, 300])
def test_zoomed_targets_lie_where_their_rows_do(length):
    actions = np.array([[1, 4], [20, 90], [130, 140], [200, 300]])[: 1 if length == 5 else 4]
    rows = np.zeros((length, 1), np.float32)
    for start, end in actions:
        rows[start:end] = 1
    np.save('rows.npy', rows)
    np.random.seed(0)
    for start in np.random.randint(0, max(length - WINDOW, 1), 60):
        given = dict(rows=Features(Path('rows.npy')), start=start, window=WINDOW, actions=actions)
        packed = PackZoomedRows()(dict(given, labels=np.arange(4), levels=[0.4, 0.3, 0.3]))
        targets, steps = packed['data_samples'], np.arange(WINDOW)[:, None]
        shares = np.minimum(targets.spans[:, 1], steps + 1) - np.maximum(targets.spans[:, 0], steps)
        wanted = shares.clip(0).sum(1)[: targets.length]
        np.testing.assert_allclose(packed['inputs'][: targets.length, 0], wanted, atol=1e-5)


def wide_video(rng, mixture):
    """Noisy rows about a level of their own, with brief actions and one of three windows."""
    rows, actions, start = np.zeros((220, 2)), [], int(rng.integers(2, 9))
    for length in rng.permutation([4, 6, 8, 5, 7, 3 * WINDOW + rng.integers(8)]):
        rows[start : start + length, int(length > WINDOW)] = 1
        actions.append([start, int(start + length)])
        start += int(length + rng.integers(6, 20))
    noise = 0.3 * rng.standard_normal((220, 200)) + rng.standard_normal(200)
    return (rows @ mixture + noise).astype(np.float32), actions


def test_it_learns_brief_actions_and_those_longer_than_its_window_from_wide_rows(tmp_path):
    rng = np.random.default_rng(0)
    mixture, database = rng.standard_normal((2, 200)), {}
    for number in range(8):
        rows, actions = wide_video(rng, mixture)
        np.save(f'v{number}.npy', rows)
        segments = [dict(segment=each) for each in actions]
        database[f'v{number}'] = dict(subset='training', duration=220, annotations=segments)
    (tmp_path / 'truth.json').write_text(json.dumps({'database': database}))
    options = ['data.ann_file=truth.json', 'data.place.features=.', 'model.in_channels=200']
    options += [f'model.window={WINDOW}', 'train_cfg.max_iters=300']
    flags = ['--work-dir', 'run', '--seed', 0, '--cfg-options', *options]
    run_command('train', 'pairs_50salads.py', *flags, cwd=tmp_path)
    model = load_model('run/iter_300.pth')[0]
    rows, actions = wide_video(rng, mixture)
    found = model.propose(rows, 1)
    assert segment_iou(np.array(actions)[:, None], found.times[:8]).max(1).min() > 0.7
    assert (np.diff(found.scores) <= 0).all()
    for length in (1, 2, 9, 17):
        times = model.propose(rows[actions[0][0] :][:length], 0.5).times
        assert ((times >= 0) & (times <= length / 2) & (np.diff(times) > 0)).all()
