"""Configs as Python text."""

import pprint
import re
from typing import Any

from mmengine.config import Config


class QuickConfig(Config):
    """A config that prints itself without yapf, which takes seconds in every run."""

    @property
    def pretty_text(self) -> str:
        settings = self.to_dict().items()
        lines = [f'{key} = {_python_text(value, len(key) + 3)}' for key, value in settings]
        return '\n'.join(lines) + '\n'


def _python_text(value: Any, indent: int) -> str:
    text = pprint.pformat(value, width=100 - indent, sort_dicts=False, compact=True)
    # Python prints infinity as a name that it cannot read. Strings are matched to skip them.
    tokens = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\b(inf|nan)\b"""
    text = re.sub(tokens, lambda token: f"float('{token[1]}')" if token[1] else token[0], text)
    return f'({text})' if isinstance(value, str) and '\n' in text else text
