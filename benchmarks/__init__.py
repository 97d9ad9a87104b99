"""Speed, as ratios to plain forms measured in the same run: `python -m benchmarks`."""

import importlib
from pathlib import Path


def measure(name: str, shared: Path) -> list[dict]:
    """Run one module of this package on the data in `shared`."""
    return importlib.import_module(f'benchmarks.{name}').measure(shared)
