"""The installed package, as mim sees it from an empty folder."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.engine.small_radnet import CONFIG, options, write_data

ROOT = Path(__file__).parents[1]


@pytest.fixture
def source(tmp_path):
    """A copy of what a build reads."""
    copy = tmp_path / 'source'
    for name in ('radnet_mm', 'configs', 'tools'):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns('.mim', '__pyc*'))
    for name in ('setup.py', 'pyproject.toml', 'MANIFEST.in', 'LICENSE', 'README.md'):
        if (ROOT / name).exists():
            shutil.copy(ROOT / name, copy)
    return copy


def python(*arguments, cwd, site=''):
    env = {**os.environ, 'PYTHONPATH': str(site)}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=cwd, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unpack(folder, site):
    (wheel,) = folder.glob('*.whl')
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return wheel.name


def test_mim_trains_and_tests_from_the_wheel(source, tmp_path):
    pytest.importorskip('mim')
    site, empty = tmp_path / 'site', tmp_path / 'empty'
    empty.mkdir()
    python('-m', 'build', '--no-isolation', '--skip-dependency-check', cwd=source)
    assert unpack(source / 'dist', site).endswith('py3-none-any.whl')
    shipped = {path.relative_to(source) for path in (source / 'radnet_mm').rglob('*.*')}
    assert not [path for path in shipped if not (site / path).exists()]

    settings = options(write_data(tmp_path), 'test_dataloader.dataset.indices=1')
    trained = python('-m', 'mim', 'train', 'radnet_mm', CONFIG, *settings, cwd=empty, site=site)
    assert str(site / 'radnet_mm/.mim/tools/train.py') in trained
    checkpoint = f'work_dirs/{Path(CONFIG).stem}/iter_2.pth'
    arguments = ['test', 'radnet_mm', CONFIG, '--checkpoint', checkpoint, *settings]
    assert 'frame_mAP@0.5' in python('-m', 'mim', *arguments, cwd=empty, site=site)


def test_mim_finds_the_checkout_of_an_editable_install(source, tmp_path):
    pytest.importorskip('mim')
    python('-c', 'from setuptools import build_meta; build_meta.build_editable("dist")', cwd=source)
    unpack(source / 'dist', tmp_path / 'site')
    (source / 'tools/added.py').write_text('print("added later")')
    output = python('-m', 'mim', 'run', 'radnet_mm', 'added', cwd=tmp_path, site=tmp_path / 'site')
    assert 'added later' in output


def test_every_command_has_a_tool_for_mim():
    commands = {path.name for path in (ROOT / 'radnet_mm/commands').glob('[!_]*.py')}
    assert commands == {path.name for path in (ROOT / 'tools').glob('*.py')}


def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, '-X', 'importtime', '-m', 'radnet_mm', '--help'],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    names = {line.rpartition('|')[2].strip() for line in imports.stderr.splitlines()}
    assert 'radnet_mm.commands' in names
    assert not names & {'torch', 'mmengine', 'numba', 'cv2', 'av', 'matplotlib', 'scipy'}
