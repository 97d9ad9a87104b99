"""Checkpoints as files: reading them safely, and what they say of themselves."""

import functools
import http.server
import os
import tarfile
import threading

import pytest
import safetensors.torch
import torch
from mmengine.registry import DefaultScope

from radnet_mm.engine.checkpoint import Description, load_model, without_pretrained
from radnet_mm.errors import InputError
from radnet_mm.registry import MODELS
from radnet_mm.weights import read_checkpoint
from tests.engine.test_runner import CONFIG, train
from tests.engine.toy import ToyModel


@pytest.fixture(scope='module')
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp('described')
    train(folder)
    return folder / 'iter_6.pth'


def test_a_checkpoint_alone_gives_the_model(checkpoint):
    with DefaultScope.overwrite_default_scope('mmdet'):
        model, description = load_model(checkpoint)
        assert DefaultScope.get_current_instance().scope_name == 'mmdet'
    assert isinstance(model, ToyModel)
    assert not model.training
    torch.testing.assert_close(model.state_dict(), read_checkpoint(checkpoint)['state_dict'])
    assert (description.classes, description.fps) == (['a', 'b', 'c'], 25)
    assert description.test_pipeline == [dict(type='mmaction.Resize', scale=(2, 8))]


def test_a_checkpoint_needs_no_repair_to_load(checkpoint):
    allowed = torch.serialization.get_safe_globals() if torch.__version__ >= '2.6' else []
    if allowed:
        torch.serialization.clear_safe_globals()
    try:
        assert 'cfg' not in torch.load(checkpoint, weights_only=True)['meta']
    finally:
        if allowed:
            torch.serialization.add_safe_globals(allowed)


@pytest.mark.parametrize(
    'part',
    [
        dict(type='os.mkdir', path='made'),
        dict(type='this'),
        dict(type='ToyModel', _scope_='this'),
        dict(type='mmdet.CameraMotionCompensation', warp_mode='1'),
    ],
)
def test_only_safe_registered_types_are_built(tmp_path, part):
    content = {'state_dict': {}}
    Description(dict(type='ToyModel', size=[part]), [], {}).write_into(content)
    torch.save(content, tmp_path / 'odd.pth')
    with pytest.raises(InputError, match=r'odd\.pth (names the type|uses the scope)'):
        load_model(tmp_path / 'odd.pth')


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('{"version": 3}', 'newer radnet_mm'),
        ('[' * 10**5, 'decoding a JSON array'),
        ('{}', 'version'),
    ],
    ids=['newer', 'deep', 'empty'],
)
def test_a_bad_description_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Description.read_from({'meta': {'radnet_mm': text}}, 'file')


def test_no_pretrained_weights_are_named():
    model = dict(backbone=dict(depth=1, init_cfg=dict(type='Pretrained')), a=[dict(pretrained='x')])
    assert without_pretrained(model) == dict(backbone=dict(depth=1), a=[dict(pretrained=None)])


def test_code_in_a_checkpoint_is_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / 'made'),)

    torch.save({'state_dict': MakesFolder()}, tmp_path / 'code.pth')
    with pytest.raises(InputError, match='not a safe checkpoint'):
        read_checkpoint(tmp_path / 'code.pth')
    assert not (tmp_path / 'made').exists()


def test_damaged_files_are_named(checkpoint, tmp_path):
    whole = checkpoint.read_bytes()
    with tarfile.open(tmp_path / 'tar.pth', 'w') as archive:
        archive.add(CONFIG, 'pickle')
    for name, content in {'cut.pth': whole[:-99], 'empty.pth': b'', 'a.safetensors': b'x'}.items():
        (tmp_path / name).write_bytes(content)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f'{path.name} is damaged'):
            read_checkpoint(path)


def test_the_hub_scheme_initialises_a_backbone(tmp_path, monkeypatch):
    settings = dict(type='mmdet.ResNet', depth=18, base_channels=4)
    published = MODELS.build(settings).state_dict()
    safetensors.torch.save_file(published, tmp_path / 'model.safetensors')
    asked = []

    def download(repository, file, revision):
        asked.append((repository, file, revision))
        return tmp_path / file

    monkeypatch.setattr('huggingface_hub.hf_hub_download', download)
    init_cfg = dict(type='Pretrained', checkpoint='hf://someone/tiny@v2')
    backbone = MODELS.build({**settings, 'init_cfg': init_cfg})
    backbone.init_weights()
    assert asked == [('someone/tiny', 'model.safetensors', 'v2')]
    torch.testing.assert_close(backbone.state_dict(), published)
    with pytest.raises(InputError, match='write hf://OWNER/REPOSITORY'):
        read_checkpoint('hf://tiny')


def test_a_url_is_downloaded_once(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv('TORCH_HOME', str(tmp_path))
    monkeypatch.setenv('no_proxy', '127.0.0.1')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=checkpoint.parent)
    with http.server.HTTPServer(('127.0.0.1', 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f'http://127.0.0.1:{server.server_port}/{checkpoint.name}'
        assert read_checkpoint(url)['meta']['iter'] == 6
    assert read_checkpoint(url)['meta']['iter'] == 6
