"""A download that is cut gives one short message, and is not taken for the file later."""

import http.server
import os
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path
from unittest import mock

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

    def do_POST(self):
        self.server.cut_at = int(self.path[1:])
        self.do_HEAD()

    def do_GET(self):
        start = int(self.headers.get('Range', 'bytes=0-').removeprefix('bytes=').partition('-')[0])
        self.send_response(206 if start else 200)
        self.send_header('Content-Length', len(CONTENT) - start)
        self.end_headers()
        self.wfile.write(CONTENT[start : self.server.cut_at])


def test_a_cut_download_is_reported_and_then_repeated(tmp_path):
    with http.server.HTTPServer(('127.0.0.1', 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        # In a new interpreter, since the hub's client reads these as it is imported.
        settings = dict(
            HF_ENDPOINT=f'http://127.0.0.1:{server.server_port}',
            HF_HOME=str(tmp_path),
            HF_HUB_CACHE=str(tmp_path / 'hub'),
            HF_HUB_ETAG_TIMEOUT='10',
            HF_HUB_OFFLINE='0',
            TORCH_HOME=str(tmp_path),
        )
        command, root = [sys.executable, '-m', __name__], Path(__file__).parents[1]
        done = subprocess.run(command, cwd=root, env={**os.environ, **settings})
        server.shutdown()
    assert done.returncode == 0


def check(source, address):
    urllib.request.urlopen(f'{address}/100', b'').close()
    with pytest.raises(InputError, match='cannot download') as raised, mock.patch('time.sleep'):
        read_checkpoint(source)
    assert '\n' not in str(raised.value)
    urllib.request.urlopen(f'{address}/{len(CONTENT)}', b'').close()
    assert read_checkpoint(source)['weight'][-1] == 999


if __name__ == '__main__':
    address = os.environ['HF_ENDPOINT']
    check('hf://someone/model', address)
    check(f'{address}/model.safetensors', address)
