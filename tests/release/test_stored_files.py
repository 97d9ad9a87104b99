"""What users stored with release 0.1.0 still opens, and gives what it gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from radnet_mm import config_path
from radnet_mm.apis import ProposalInferencer, RADNetInferencer
from radnet_mm.commands import main
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.formats import read_tubes, write_tube_file
from tests.release.models import (
    COMPACT,
    DETECTORS,
    PAIRS,
    PROPOSERS,
    STEPS,
    TWO_STREAM,
    VIDEO,
    onnx_facts,
)
from tests.running import run_command

STORED = Path(__file__).with_name('stored')
RECORDED = json.loads((STORED / 'recorded.json').read_bytes())
SCORE_AND_PIXEL_TOLERANCE = 2e-3, 0.1
# OpenCV's versions measure slightly different flow. The test of stored flow is the close one.
MEASURED_FLOW_TOLERANCE = 1e-2, 2


@pytest.fixture(autouse=True)
def among_the_stored_files_in_float32(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(torch.cpu, '_is_avx512_bf16_supported', lambda: False, raising=False)


def run(*arguments):
    return run_command(*arguments, cwd=Path.cwd())


def read_json(path):
    return json.loads(Path(path).read_bytes())


def assert_recorded(tubes, name):
    measures_flow = name == 'two_stream.pth'
    score, pixels = MEASURED_FLOW_TOLERANCE if measures_flow else SCORE_AND_PIXEL_TOLERANCE
    best = sorted(tubes, key=lambda tube: -tube.score)[: len(RECORDED[name])]
    for tube, recorded in zip(best, RECORDED[name], strict=True):
        assert (tube.label, tube.start) == (recorded['label'], recorded['start'])
        assert tube.score == pytest.approx(recorded['score'], abs=score)
        np.testing.assert_allclose(tube.boxes, recorded['boxes'], atol=pixels)


def assert_best_segments(times, scores, name):
    """In any order, since their scores are close."""
    best = np.column_stack([times, scores])[:5]
    for recorded in np.column_stack([RECORDED[name]['times'], RECORDED[name]['scores']]):
        assert np.abs(best - recorded).max(1).min() < 1e-3


def assert_includes(now, then):
    """Every entry that the release wrote; a later one may add others."""
    if isinstance(then, dict):
        for key in then:
            assert_includes(now[key], then[key])
    else:
        assert now == (pytest.approx(then, abs=1e-4) if isinstance(then, float) else then)


def largest_change(checkpoint):
    """How far training has moved any weight of the compact model."""
    before, after = (load_model(each)[0] for each in ('compact.pth', checkpoint))
    changes = (old - after.get_parameter(name) for name, old in before.named_parameters())
    return max(change.abs().max().item() for change in changes)


def last_checkpoint():
    return Path('run/last_checkpoint').read_text()


@pytest.mark.parametrize('name', DETECTORS)
def test_a_detector_finds_its_tubes(name):
    inferencer = RADNetInferencer(weights=name, device='cpu', trim=False)
    assert list(inferencer.classes) == ['red', 'blue']
    assert_recorded(inferencer.detect(VIDEO).tubes, name)


@pytest.mark.parametrize('name', [name for name in DETECTORS if name != 'compact.pth'])
def test_a_shipped_config_tests_an_old_detector(name):
    run('test', *DETECTORS[name].arguments(), '--checkpoint', name, '--out', 'found.json')
    assert_recorded(read_tubes('found.json').videos['clip3'].tubes, name)


@pytest.mark.parametrize('name', PROPOSERS)
@pytest.mark.parametrize('source', ['features/clip3.npy', VIDEO])
def test_a_proposal_model_finds_its_segments(name, source):
    inferencer = ProposalInferencer(name, device='cpu', encoder_weights='encoder.safetensors')
    found = inferencer(source)
    assert_best_segments(found.times, found.scores, name)


@pytest.mark.parametrize('name', [*PROPOSERS, 'inheriting'])
def test_a_shipped_config_tests_an_old_proposal_model_on_old_features(name):
    arguments = PROPOSERS.get(name, PAIRS).arguments()
    if name == 'inheriting':
        Path('mine.py').write_text(
            f'_base_ = {config_path(PAIRS.config)!r}\n'
            'model = dict(in_channels=8, window=12, head=dict(pair_channels=8))\n'
        )
        name, arguments = 'pairs.pth', ['mine.py', *(a for a in arguments[1:] if 'model.' not in a)]
    run('test', *arguments, '--checkpoint', name, '--out', 'found.json')
    found = read_json('found.json')['results']['clip3']
    times, scores = ([each[key] for each in found] for key in ('segment', 'score'))
    assert_best_segments(times, scores, name)
    best = ProposalInferencer(name, device='cpu')('features/clip3.npy')
    np.testing.assert_allclose(scores, best.scores, atol=1e-5)


def test_training_resumes():
    arguments = COMPACT.arguments(
        f'train_cfg.max_iters={STEPS + 2}', 'optim_wrapper.optimizer.lr=0.01'
    )
    run('train', *arguments, '--resume', 'compact.pth', '--work-dir', 'run')
    states = torch.load(last_checkpoint(), weights_only=True)['optimizer']['state'].values()
    assert {int(state['step']) for state in states} == {STEPS + 2}
    assert 0 < largest_change(last_checkpoint()) < 0.01


def test_a_config_from_new_config_fine_tunes_from_its_checkpoint():
    cheap = ['train_cfg.max_iters=2', 'train_dataloader.batch_size=2']
    run('train', 'my_actions.py', '--cfg-options', *cheap, '--work-dir', 'run')
    assert last_checkpoint().endswith('iter_2.pth')
    assert 0 < largest_change(last_checkpoint()) < 0.01


def test_the_config_that_a_run_saved_tests_its_checkpoint():
    run('test', 'saved_by_a_run.py', '--checkpoint', 'compact.pth', '--out', 'found.json')
    assert_recorded(read_tubes('found.json').videos['clip3'].tubes, 'compact.pth')


def test_stored_flow_is_read():
    arguments = [*TWO_STREAM.arguments('data.flow=flow'), '--checkpoint', 'two_stream.pth']
    run('test', *arguments, '--out', 'found.json')
    assert_recorded(read_tubes('found.json').videos['clip3'].tubes, 'flow')


def test_a_tube_file_reads_and_writes_back():
    write_tube_file(read_tubes('tubes.json'), 'again.json')
    assert_recorded(read_tubes('again.json').videos['clip3'].tubes, 'compact.pth')


def test_old_results_get_their_old_scores():
    assert main(['score', 'annotations.json', 'tubes.json', '--out', 'now.json']) == 0
    assert_includes(read_json('now.json'), read_json('report.json'))
    assert main(['score', 'segments.json', 'proposals.json', '--out', 'segment_report.json']) == 0
    assert_includes(read_json('segment_report.json')['metrics'], RECORDED['proposals.json'])


def test_onnx_graphs_keep_their_metadata_names_and_results():
    pytest.importorskip('onnxruntime')
    assert main(['export_onnx', '--checkpoint', 'compact.pth', '--out', 'onnx']) == 0
    facts = onnx_facts('onnx')
    assert_includes(facts['metadata'], RECORDED['onnx']['metadata'])
    np.testing.assert_allclose(facts['outputs'], RECORDED['onnx']['outputs'], atol=1e-4)
