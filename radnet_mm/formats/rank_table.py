"""Writing the CSV of camera-motion ranks."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from radnet_mm.files import atomic_output
from radnet_mm.formats.tube_csv import as_cell


def write_ranks(rows: Sequence[dict[str, Any]], path: Path) -> None:
    """Write rows that start with `video` and `rank`, the shakiest first."""
    with atomic_output(path) as partial, partial.open('w', encoding='utf-8', newline='') as file:
        writer = csv.writer(file)
        writer.writerow(rows[0])
        for row in sorted(rows, key=lambda row: -row['rank']):
            name, *rest = row.values()
            cells = [f'{cell:.4f}' if isinstance(cell, float) else cell for cell in rest]
            writer.writerow([as_cell(name), *cells])
