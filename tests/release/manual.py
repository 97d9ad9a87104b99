"""What a README and its docs/ show. As a script it lists that for the release:

PYTHONPATH=../release python tests/release/manual.py ../release > tests/release/documented.json
"""

import argparse
import json
import re
import sys
from importlib import import_module
from pathlib import Path

_BLOCK = re.compile(r'(<!-- not run\b[^\n]*\n+)?```(\w*)\n(.*?)```', re.DOTALL)
_COMMAND = re.compile(r'(?:\w+=\S+ )?((?:radnet-mm|mim \w+ radnet_mm) [^-\s].*)')


def pages(root):
    return [root / 'README.md', *sorted(root.glob('docs/*.md'))]


def blocks(root):
    """The Python blocks, and the package's command lines in shell blocks.

    Under `<!-- not run: WHY -->`, a block is checked but not run.
    """
    found = {'python': [], 'commands': []}
    for page in pages(root):
        for excuse, language, text in _BLOCK.findall(page.read_text('utf-8')):
            facts = dict(page=page.name, run=not excuse)
            if language == 'python':
                found['python'].append(dict(facts, text=text))
            elif language in ('sh', 'bash'):
                lines = map(_COMMAND.fullmatch, re.sub(r' *\\\n *', ' ', text).splitlines())
                found['commands'] += [dict(facts, text=line[1]) for line in lines if line]
    return found


def flags_of(command):
    module = import_module(f'radnet_mm.commands.{command}')
    parser = argparse.ArgumentParser()
    module.add_arguments(parser)
    flags = [flag for action in parser._actions for flag in action.option_strings]
    return [*flags, *getattr(module, 'OVERWRITE_ALIASES', ())]


def registered_types():
    registries = vars(import_module('radnet_mm.registry'))
    found = {}
    for name, registry in registries.items():
        if name.isupper() and hasattr(registry, 'module_dict'):
            registry.import_from_location()
            found.update(dict.fromkeys(registry.module_dict, name))
    return found


def describe(root):
    """All that the pages name. Every shipped config counts, as they name whole families."""
    words = set(re.findall(r'[\w-]+', ' '.join(page.read_text('utf-8') for page in pages(root))))
    commands = sorted(path.stem for path in root.glob('radnet_mm/commands/[!_]*.py'))
    configs = [path for path in root.glob('configs/**/*.py') if '_base_' not in path.parts]
    return dict(
        blocks(root),
        flags={name: [flag for flag in flags_of(name) if flag in words] for name in commands},
        types={name: registry for name, registry in registered_types().items() if name in words},
        configs=[*sorted(path.name for path in configs), '_base_/default_runtime.py'],
        tools=sorted(path.name for path in root.glob('tools/*') if path.stem in words),
    )


if __name__ == '__main__':
    print(json.dumps(describe(Path(sys.argv[1])), indent=1))
