"""What the docs of release 0.1.0 show still works, and so does what today's show."""

import ast
import json
import re
import runpy
import shlex
import shutil
from glob import glob
from importlib import import_module
from pathlib import Path

import pytest
from mmengine.config import Config, DictAction

import radnet_mm
from radnet_mm import registry
from radnet_mm.commands import main
from radnet_mm.engine.config import load_config
from tests.release import manual
from tests.release.project import write_project
from tests.running import run_function

ROOT = Path(__file__).parents[2]
RELEASE = json.loads(Path(__file__).with_name('documented.json').read_bytes())
TODAY = manual.blocks(ROOT)

#: These would train, download, or need a device. They are parsed, and their config is loaded.
EXPENSIVE = re.compile(
    r'^(train|test|experiment|add_recognizer|extract_features|join_streams) '
    r'|--camera|--recognizer|--import|hf://|cuda|^detect (?!.*--checkpoint)'
)
#: Of such Python, only the imports are run.
EXPENSIVE_PYTHON = re.compile(r'\btrain\(|hf://|cuda|actions=')
NOT_OURS = re.compile(r' --(gpus|gpus-per-node|partition) \S+| &$')
#: What a block takes for granted: from the sentence before it, or from an earlier command.
GIVEN = """
import numpy
detections, num_classes, num_frames = numpy.array([[0, 0, 0.9, 1, 1, 9, 9]], 'float32'), 1, 1
"""


def shown(kind):
    """The release's blocks, and those of today that differ."""
    entries = {each['text']: each for each in [*TODAY[kind], *RELEASE[kind]]}.values()
    return [pytest.param(each, id=f'{each["page"]}-{n}') for n, each in enumerate(entries)]


@pytest.fixture(scope='module')
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp('project'))
        write_project(folder)
    return folder


@pytest.fixture
def in_project(project, tmp_path, monkeypatch):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    monkeypatch.delenv('RADNET_DATA', raising=False)
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path / 'hub'))
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', True)


def arguments_of(line):
    """What the shell and mim hand to `radnet-mm`."""
    line = re.sub(r'\$\(cat [^)]*\)|\$checkpoint', 'model.pth', NOT_OURS.sub('', line))
    line = re.sub(r'^radnet-mm |^mim run radnet_mm |^mim (\w+ )radnet_mm ', r'\1', line)
    if 'thumos14' in line or 'labelled.json' in line:  # These results are segments, not tubes.
        line = re.sub(r'(results|labelled)\.json', 'proposals.json', line)
    words = shlex.split(line, comments=True)
    return [each for word in words for each in expanded(word)]


def expanded(word):
    """As the shell does, and pathlib does not, leave hidden files out."""
    return sorted(glob(word)) if '*' in word else [word]  # noqa: PTH207


def parsed(arguments, monkeypatch):
    seen = []
    with monkeypatch.context() as patch:
        patch.setattr(import_module(f'radnet_mm.commands.{arguments[0]}'), 'run', seen.append)
        assert main(arguments) == 0
    return seen[0]


def resolve_configs(arguments, args):
    options = {}
    # The others are shell variables.
    for pair in filter(lambda pair: '=' in pair, getattr(args, 'cfg_options', ())):
        key, value = pair.split('=', 1)
        options[key] = DictAction._parse_iterable(value)
    for name in arguments:
        if name.endswith('.py'):
            assert load_config(name, options).get('model')


@pytest.mark.parametrize('command', shown('commands'))
def test_a_command_runs(command, in_project, monkeypatch, capsys):
    arguments = arguments_of(command['text'])
    args = parsed(arguments, monkeypatch)
    if EXPENSIVE.search(shlex.join(arguments)) or not command['run']:
        resolve_configs(arguments, args)
        return
    if arguments[0] == 'export_onnx':
        pytest.importorskip('onnxruntime')
    out = getattr(args, 'out', None)
    if out and Path(out).is_file():  # It is another command's input.
        Path(out).unlink()
    if arguments[0] == 'detect' and '--proposals' in arguments:
        shutil.copy('match.mp4', 'clip3.mp4')
        arguments[1] = 'clip3.mp4'  # The name that the stored proposals have.
    assert main(arguments) == 0, capsys.readouterr()
    assert not out or Path(out).exists()


def run_block(path):
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_CACHE = str(Path('hub').resolve())
    huggingface_hub.constants.HF_HUB_OFFLINE = True
    runpy.run_path(path, run_name='__main__')


@pytest.mark.parametrize('block', shown('python'))
def test_python_runs(block, in_project):
    text = block['text']
    imports = [
        node for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    if 'onnxruntime' in text:
        pytest.importorskip('onnxruntime')
        assert main(['export_onnx', '--checkpoint', 'model.pth', '--out', 'onnx']) == 0
    if EXPENSIVE_PYTHON.search(text) or not block['run']:
        text = '\n'.join(map(ast.unparse, imports))
    if '_base_' in text:
        Path('block.py').write_text(text)
        assert Config.fromfile('block.py', import_custom_modules=False).model
    else:
        Path('block.py').write_text(GIVEN + text)
        run_function(run_block, 'block.py', cwd=Path.cwd())


def test_every_command_keeps_its_flags():
    for command, flags in RELEASE['flags'].items():
        assert set(flags) <= {*manual.flags_of(command), '--overwrite'}, command


def test_every_registered_type_keeps_its_name():
    for name, kind in RELEASE['types'].items():
        assert getattr(registry, kind).get(name).__module__.startswith('radnet_mm.'), name


def test_every_config_and_tool_keeps_its_name():
    assert all(Path(radnet_mm.config_path(name)).is_file() for name in RELEASE['configs'])
    assert [name for name in RELEASE['tools'] if not (ROOT / 'tools' / name).is_file()] == []
