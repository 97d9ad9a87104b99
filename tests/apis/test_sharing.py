"""`publish`, `hf://` and `export_onnx`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from radnet_mm.apis import RADNetInferencer
from radnet_mm.engine.checkpoint import Description, load_model, without_pretrained
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.registry import MODELS
from radnet_mm.weights import read_checkpoint
from tests.apis.small import assert_same_tubes
from tests.models.tiny import build_model, disturb, tiny_radnet
from tests.running import run_command

DOCS = Path(__file__).parents[2] / 'docs'
NO_DESCRIPTION = Description({}, [], {})


@pytest.mark.parametrize('name', ['model.safetensors', 'model.pth'])
def test_a_published_file_is_small_private_and_equal(trained, tmp_path, name):
    source, out = trained / 'iter_2.pth', tmp_path / name
    run_command('publish', source, '--out', out)
    assert out.stat().st_size < source.stat().st_size / 2
    assert read_checkpoint(out).keys() == {'meta', 'state_dict'}
    assert trained.name.encode() not in out.read_bytes()
    video = trained / 'videos/v0.mp4'
    assert_same_tubes(*(RADNetInferencer(each).detect(video).tubes for each in (source, out)))


def test_half_precision_halves_the_file(trained, tmp_path):
    run_command('publish', trained / 'iter_2.pth', '--half', cwd=tmp_path)
    half, whole = (
        load_model(path)[0].state_dict()
        for path in (tmp_path / 'model.safetensors', trained / 'iter_2.pth')
    )
    torch.testing.assert_close(half, whole, rtol=1e-3, atol=1e-6)
    stored = sum(tensor.numel() * tensor.element_size() for tensor in whole.values())
    assert (tmp_path / 'model.safetensors').stat().st_size < 0.6 * stored


def test_weights_without_a_description_are_not_published(tmp_path):
    torch.save({'weight': torch.ones(1)}, tmp_path / 'bare.pth')
    assert 'does not describe' in run_command('publish', tmp_path / 'bare.pth', status=1)


def test_detect_takes_a_hub_address(trained, tmp_path):
    repository, commit = tmp_path / 'hub/models--someone--actions', 'a' * 40
    (repository / 'refs').mkdir(parents=True)
    (repository / 'refs/main').write_text(commit)
    published = repository / 'snapshots' / commit / 'model.safetensors'
    run_command('publish', trained / 'iter_2.pth', '--out', published)
    env = {'HF_HUB_CACHE': str(tmp_path / 'hub'), 'HF_HUB_OFFLINE': '1'}
    arguments = [trained / 'videos/v0.mp4', '--out', tmp_path / 'found.json', '--checkpoint']
    # A fresh interpreter: the hub's client reads its variables on import, which MMDetection may do.
    command = [sys.executable, '-m', 'radnet_mm', 'detect', *arguments, 'hf://someone/actions']
    subprocess.run(command, env=os.environ | env, check=True)
    assert read_tubes(tmp_path / 'found.json').classes == ['walk', 'run']


@pytest.fixture
def runtime():
    return pytest.importorskip('onnxruntime')


@pytest.fixture
def export_onnx(runtime):
    from radnet_mm.apis.onnx_export import export_onnx

    return export_onnx


def two_streams():
    small = {f'{stream}.backbone.base_channels': 8 for stream in ('rgb', 'flow')}
    small |= {f'{stream}.neck': [dict(type='TemporalMergeNeck')] for stream in ('rgb', 'flow')}
    return disturb(build_model('radnet_r18_jhmdb_two_stream.py', 2, input_size=(96, 96), **small))


def slowonly():
    small = {'backbone.base_channels': 8, 'input_size': (96, 96)}
    return disturb(build_model('radnet_slowonly_jhmdb.py', 2, **small))


def fused_mean():
    necks = [
        dict(type='OffsetPyramidNeck', next_merge='mean', offset_unit='image'),
        dict(type='TemporalMergeNeck'),
        dict(type='GlobalFusionNeck', mode='concat'),
    ]
    return tiny_radnet(neck=necks, clip_len=3, move_anchors=True)


@pytest.mark.parametrize('build', [tiny_radnet, fused_mean, two_streams, slowonly])
@torch.no_grad()
def test_onnx_runtime_matches_a_detector(runtime, export_onnx, tmp_path, build):
    model = build().eval()
    paths, _ = export_onnx(model, NO_DESCRIPTION, tmp_path)
    features, head = (runtime.InferenceSession(path) for path in paths)
    for batch_size in (1, 2):
        shape = batch_size, model.clip_len, *features.get_inputs()[0].shape[1:]
        clips = torch.randint(256, shape, dtype=torch.uint8)
        maps = features.run(None, {'frames': clips.flatten(0, 1).numpy()})
        feed = {
            f'level{n}': each.reshape(shape[:2] + each.shape[1:]) for n, each in enumerate(maps)
        }
        scores, tubelets = head.run(None, feed)
        wanted_scores, wanted = model(clips.permute(0, 4, 1, 2, 3), mode='tensor')
        np.testing.assert_allclose(scores, wanted_scores, atol=1e-4, rtol=0)
        shares = (wanted / torch.tensor(model.input_size * 2)).clamp(0, 1)
        np.testing.assert_allclose(tubelets, shares, atol=1e-4, rtol=0)


@pytest.mark.parametrize('config', ['daps_50salads.py', 'pairs_50salads.py'])
@torch.no_grad()
def test_onnx_runtime_matches_a_proposal_model(runtime, export_onnx, tmp_path, config):
    torch.manual_seed(0)
    settings = resolve_references(load_config(config, {'model.pca_channels': 9})).to_dict()
    model = MODELS.build({**without_pretrained(settings['model']), '_scope_': 'radnet_mm'}).eval()
    for parameter in model.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    (path,), _ = export_onnx(model, NO_DESCRIPTION, tmp_path)
    session = runtime.InferenceSession(path)
    for batch_size in (1, 2):
        rows = torch.rand(batch_size, model.window, model.in_channels)
        segments, scores = session.run(None, {'rows': rows.numpy()})
        wanted_segments, wanted_scores = model(rows)
        np.testing.assert_allclose(scores, wanted_scores, atol=1e-4, rtol=0)
        # Ranked proposals whose scores tie may come in either order, and the last be another.
        gaps = torch.cdist(torch.from_numpy(segments[:, :-4]), wanted_segments, p=torch.inf)
        assert gaps.amin(2).max() < 1e-4


def test_an_export_that_differs_is_not_written(export_onnx, tmp_path):
    with pytest.raises(InputError, match='nothing was written'):
        export_onnx(tiny_radnet().eval(), NO_DESCRIPTION, tmp_path, tolerance=1e-12)
    assert not list(tmp_path.iterdir())


def test_the_documented_streaming_loop_runs(runtime, trained, tmp_path, monkeypatch):
    run_command('export_onnx', '--checkpoint', trained / 'iter_2.pth', '--out', tmp_path / 'onnx')
    shutil.copy(trained / 'videos/v0.mp4', tmp_path / 'match.mp4')
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r'```python\n(.*?)```', (DOCS / 'deploy.md').read_text(), re.DOTALL)
    names = {}
    exec(code, names)
    assert json.dumps(names['facts']['classes']) == '["walk", "run"]'
    assert names['scores'].shape[::2] == (1, 2)
