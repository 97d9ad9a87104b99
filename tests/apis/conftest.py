from pathlib import Path

import pytest

from radnet_mm.apis import RADNetInferencer
from tests.apis.bright_box import write_checkpoint
from tests.apis.small import CONFIG, options
from tests.engine.small_radnet import write_data
from tests.running import run_command


@pytest.fixture(scope='session')
def bright_checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp('bright') / 'bright.pth')


@pytest.fixture
def bright(bright_checkpoint):
    return RADNetInferencer(weights=bright_checkpoint, device='cpu')


@pytest.fixture
def detect(bright_checkpoint, tmp_path):
    """Runs the command in `tmp_path`, with the detector of bright boxes; it writes found.json."""

    def run(*arguments, status=0):
        own = ['--checkpoint', bright_checkpoint, '--import', 'tests.apis.bright_box']
        return run_command(
            'detect',
            '--out',
            'found.json',
            *own,
            '--device',
            'cpu',
            *arguments,
            status=status,
            cwd=tmp_path,
        )

    return run


@pytest.fixture(scope='session')
def trained(tmp_path_factory) -> Path:
    """A folder with seven videos, tubes.json, and iter_2.pth of a real, small RADNet."""
    folder = write_data(tmp_path_factory.mktemp('trained'))
    run_command('train', CONFIG, '--work-dir', folder, '--seed', 0, *options(folder))
    return folder
