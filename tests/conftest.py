import os
from pathlib import Path

import pytest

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
