import os
from pathlib import Path

import pytest
import torch

from radnet_mm import upstream

# Test modules import mmdet and mmaction before any of ours.
upstream.repair_imports()


@pytest.fixture(scope='session')
def shared():
    """The folder of real data and reference values: `$RADNET_SHARED`, or beside the checkout."""
    folder = Path(os.environ.get('RADNET_SHARED', Path(__file__).parents[2] / 'shared'))
    if not (folder / 'data').is_dir():
        pytest.skip(f'no real data in {folder}; set RADNET_SHARED')
    return folder


@pytest.fixture(autouse=True)
def seeded_and_exact_in_an_empty_folder(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(torch.backends.cudnn, 'allow_tf32', False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope='session')
def xclip(tmp_path_factory):
    """The folder of a tiny random X-CLIP."""
    from tests.pretrained import tiny_xclip

    return tiny_xclip(tmp_path_factory.mktemp('xclip'))
