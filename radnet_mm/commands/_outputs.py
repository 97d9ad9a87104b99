"""Output files of commands."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from radnet_mm.errors import InputError
from radnet_mm.files import write_whole


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Stop before any work if an output would replace an input or another output."""
    used = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in used:
            raise InputError(f'{path} is already an input or an output; choose another name')
        used.add(path.resolve())


def write_report(entries: dict[str, Any], path: Path) -> None:
    """Write `score`'s report.json."""
    report = {'format': 'radnet-report', 'version': 1, **entries}
    write_whole(path, json.dumps(report, indent=1) + '\n')
