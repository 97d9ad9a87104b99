"""The installed package, as mim sees it from an empty folder."""

import os
import runpy
import shutil
import subprocess
import sys
import venv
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


@pytest.mark.parametrize('tool', sorted(ROOT.glob('tools/*.py')), ids=lambda path: path.stem)
def test_a_tool_runs_its_command_but_not_in_a_spawned_worker(tool, monkeypatch):
    calls = []
    monkeypatch.setattr('radnet_mm.commands.main', lambda arguments: calls.append(arguments) or 3)
    monkeypatch.setattr(sys, 'argv', [str(tool), '--flag'])
    runpy.run_path(str(tool), run_name='__mp_main__')
    with pytest.raises(SystemExit, match='3'):
        runpy.run_path(str(tool), run_name='__main__')
    assert calls == [[tool.stem, '--flag']]


def write_wheel(folder, name, version, *lines):
    stem = f'{name.replace("-", "_")}-{version}'
    about = ['Metadata-Version: 2.1', f'Name: {name}', f'Version: {version}', *lines]
    with zipfile.ZipFile(folder / f'{stem}-py3-none-any.whl', 'w') as wheel:
        wheel.writestr(f'{stem}.dist-info/METADATA', '\n'.join(about))
        wheel.writestr(f'{stem}.dist-info/WHEEL', 'Wheel-Version: 1.0\nRoot-Is-Purelib: true')
        wheel.writestr(f'{stem}.dist-info/RECORD', '')


def test_the_installer_needs_no_decord_and_suits_the_stack_that_is_there(tmp_path):
    """With real pip, on an index of made-up wheels that lacks decord, as on Arm."""
    needs = [f'Requires-Dist: {name}' for name in ('decord>=0.4.1', 'mmcv-lite', 'transformers')]
    write_wheel(tmp_path, 'product', '1', *needs)
    write_wheel(tmp_path, 'mmcv-lite', '2.1.0')
    write_wheel(tmp_path, 'torch', '2.9')
    for version, oldest in ('4', '2.1'), ('5', '2.4'):
        extra = ['Provides-Extra: torch', f'Requires-Dist: torch>={oldest}; extra == "torch"']
        write_wheel(tmp_path, 'transformers', version, *extra)
    venv.create(tmp_path / 'env', symlinks=True)
    (site,) = tmp_path.glob('env/lib/*/site-packages')
    (site / 'pip').symlink_to(Path(pytest.importorskip('pip').__file__).parent)
    for name, version in ('torch', '2.1'), ('mmcv', '2.1.0'):
        (site / f'{name}-{version}.dist-info').mkdir()
        about = f'Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n'
        (site / f'{name}-{version}.dist-info/METADATA').write_text(about)

    arguments = [ROOT / 'tools/install', 'product', '--no-index', '--find-links', tmp_path]
    alone = {'PIP_CONFIG_FILE': os.devnull}
    subprocess.run([tmp_path / 'env/bin/python', *arguments], env=alone, check=True)
    assert {path.stem for path in site.glob('*.dist-info')} == {
        *('product-1', 'torch-2.1', 'transformers-4'),
        *('decord-0.4.1+empty', 'mmcv-2.1.0', 'mmcv_lite-2.1.0+empty'),
    }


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
    assert not names & {'torch', 'mmengine', 'numpy', 'numba', 'cv2', 'av', 'matplotlib', 'scipy'}
