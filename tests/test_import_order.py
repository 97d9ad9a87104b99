"""Imports point one way through the package, and its lower layers need no PyTorch."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]

#: A layer imports only those before it. The package's own modules, such as `errors`, come first.
LIGHT_LAYERS = [
    *('structures', 'geometry', 'video', 'motion', 'formats', 'evaluation.functional'),
    'inference',
]
LAYERS = [
    *LIGHT_LAYERS,
    *('visualization', 'evaluation.metrics', 'ops', 'datasets', 'models', 'engine', 'apis'),
    *('jobs', 'commands', '__main__'),
]
HEAVY = {'mim', 'mmaction', 'mmcv', 'mmdet', 'mmengine', 'torch', 'torchvision', 'transformers'}
FILES = {
    '.'.join(path.relative_to(ROOT).with_suffix('').parts).removesuffix('.__init__'): path
    for path in sorted(ROOT.glob('radnet_mm/**/*.py'))
    if '.mim' not in path.relative_to(ROOT).parts
}


def imports_of(module):
    """Every module that it imports anywhere, in functions too."""
    path = FILES[module]
    package = '.'.join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name('.' * node.level + (node.module or ''), package)
            for member in (f'{source}.{alias.name}' for alias in node.names):
                yield member if member in FILES else source


IMPORTS = sorted({(module, imported) for module in FILES for imported in imports_of(module)})


def inside(module, *layers):
    return any(f'{module}.'.startswith(f'radnet_mm.{layer}.') for layer in layers)


def level(module):
    return next((number for number, layer in enumerate(LAYERS) if inside(module, layer)), -1)


def test_every_folder_has_its_place_in_the_order():
    nested = [module for module in FILES if module.count('.') > 1]
    assert [module for module in nested if level(module) < 0] == []


def test_no_module_imports_a_later_layer():
    assert [pair for pair in IMPORTS if level(pair[1]) > level(pair[0])] == []


def test_the_package_imports_nothing_of_the_checkout_around_it():
    around = {'benchmarks', 'demo', 'reference', 'tests', 'tools'}
    assert [pair for pair in IMPORTS if pair[1].partition('.')[0] in around] == []


def test_configs_and_checkpoints_do_not_import_the_runner():
    users = [pair for pair in IMPORTS if inside(pair[0], 'engine.config', 'engine.checkpoint')]
    assert users
    assert [pair for pair in users if inside(pair[1], 'engine.runner', 'engine.loops')] == []


def test_the_lower_layers_never_import_pytorch_or_an_mm_package():
    heavy = {module for module, imported in IMPORTS if imported.partition('.')[0] in HEAVY}
    assert 'radnet_mm.registry' in heavy
    light = [pair for pair in IMPORTS if inside(pair[0], *LIGHT_LAYERS)]
    assert [pair for pair in light if pair[1] in heavy or pair[1].partition('.')[0] in HEAVY] == []


def test_nor_do_the_packages_above_them_on_the_way():
    light = ', '.join(module for module in FILES if inside(module, *LIGHT_LAYERS))
    code = f'import sys, {light}; sys.exit(", ".join({HEAVY} & sys.modules.keys()) or None)'
    subprocess.run([sys.executable, '-c', code], cwd=ROOT, check=True)
