"""A download that is cut gives one short message, and is not taken for the file later."""

import http.server
import threading

import pytest
import safetensors.torch
import torch

from radnet_mm.errors import InputError
from radnet_mm.weights import read_checkpoint

CONTENT = safetensors.torch.save({'weight': torch.arange(1000.0)})


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header('Content-Length', len(CONTENT))
        self.send_header('ETag', '"abc"')
        self.send_header('X-Repo-Commit', 'a' * 40)
        self.end_headers()

    def do_GET(self):
        start = int(self.headers.get('Range', 'bytes=0-').removeprefix('bytes=').partition('-')[0])
        self.send_response(206 if start else 200)
        self.send_header('Content-Length', len(CONTENT) - start)
        self.end_headers()
        self.wfile.write(CONTENT[start : self.server.cut_at])


@pytest.fixture
def server(tmp_path, monkeypatch):
    with http.server.HTTPServer(('127.0.0.1', 0), Hub) as server:
        server.address = f'http://127.0.0.1:{server.server_port}'
        template = server.address + '/{repo_id}/resolve/{revision}/{filename}'
        monkeypatch.setattr('huggingface_hub.constants.ENDPOINT', server.address)
        monkeypatch.setattr('huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE', template)
        monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path / 'hub'))
        monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', False)
        monkeypatch.setattr('huggingface_hub.file_download.time.sleep', lambda seconds: None)
        monkeypatch.setenv('TORCH_HOME', str(tmp_path / 'torch'))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize('source', ['hf://someone/model', '{}/model.safetensors'])
def test_a_cut_download_is_reported_and_then_repeated(source, server):
    source, server.cut_at = source.format(server.address), 100
    with pytest.raises(InputError, match='cannot download') as raised:
        read_checkpoint(source)
    assert '\n' not in str(raised.value)
    server.cut_at = None
    assert read_checkpoint(source)['weight'][-1] == 999
