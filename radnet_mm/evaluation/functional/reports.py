"""What the reports on tubes and on segments share."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from radnet_mm.errors import InputError
from radnet_mm.files import PathLike, write_whole


def name_models(results: PathLike | Sequence[PathLike]) -> dict[str, Path]:
    """Name each file by the part of its path that tells it from the others."""
    paths = [Path(results)] if isinstance(results, str | os.PathLike) else [*map(Path, results)]
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    if len(set(whole)) < len(whole):
        raise InputError('a result file is given twice')
    if len({path.stem for path in whole}) == len(whole):
        return {path.stem: path for path in paths}
    root = os.path.commonpath(whole)
    same_name = len({path.name for path in whole}) == 1
    names = [(path.parent if same_name else path).relative_to(root).as_posix() for path in whole]
    return dict(zip(names, paths))


def write_report(settings: dict[str, Any], models: dict[str, dict], path: PathLike) -> None:
    """Write `report.json`. A single model's entries stand at the top level."""
    entries = {'models': models} if len(models) > 1 else next(iter(models.values()))
    report = {'format': 'radnet-report', 'version': 1, **settings, **entries}
    write_whole(path, json.dumps(report, indent=1) + '\n')


def metric_lines(metrics: dict[str, float]) -> list[str]:
    return [f'{name}: {value:.2f}' for name, value in metrics.items()]
