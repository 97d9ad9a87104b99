"""Output files of commands."""

import json
from pathlib import Path
from typing import Any

from radnet_mm.files import write_whole


def write_report(entries: dict[str, Any], path: Path) -> None:
    """Write `score`'s report.json."""
    report = {'format': 'radnet-report', 'version': 1, **entries}
    write_whole(path, json.dumps(report, indent=1) + '\n')
