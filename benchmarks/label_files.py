"""Reading and converting all of UCF101-24's annotations, in each format that can hold them."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np

from benchmarks._timing import row
from benchmarks._tubes import cpu_seconds
from radnet_mm.commands import main
from radnet_mm.formats import read_tubes
from radnet_mm.structures import TubeSet


def measure(shared: Path) -> list[dict]:
    source = shared / 'data/ucf24/pyannot.pkl'
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds, labels = cpu_seconds(lambda: read_tubes(source), repeats=3)
        rows = [row('Loading all UCF101-24 annotations from pyannot.pkl', seconds, 's')]
        for title, file in (('a tube file', folder / 'a.json'), ("ACT's pickle", folder / 'a.pkl')):
            rows.append(row(f'Converting them to {title}', _convert(source, '--out', file), 's'))
            seconds, _ = cpu_seconds(lambda file=file: read_tubes(file), repeats=3)
            rows.append(row(f'Loading them from {title}', seconds, 's'))
        out = ('--out', folder / 'b.json')
        seconds = _convert(source, '--out', folder / 'cvat', '--to', 'cvat')
        rows.append(row('Converting them to CVAT', seconds, 's'))
        seconds = _convert(*(folder / 'cvat').rglob('*.xml'), *out)
        rows.append(row('Converting them from CVAT', seconds, 's'))
        _write_csv(labels, folder / 'a.csv')
        seconds = _convert(folder / 'a.csv', '--format', 'multisports', '--size', 320, 240, *out)
        rows.append(row("Converting them from MultiSports' CSV", seconds, 's'))
    return rows


def _convert(*arguments: object) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        seconds, status = cpu_seconds(lambda: main(['convert', *map(str, arguments)]))
    if status:
        raise RuntimeError('convert failed')
    return seconds


def _write_csv(labels: TubeSet, path: Path) -> None:
    with path.open('w') as file:
        for name, video in labels.videos.items():
            for actor, tube in enumerate(video.tubes):
                frames = np.arange(tube.start, tube.end) + 1
                columns = np.column_stack([frames, tube.boxes / (320, 240, 320, 240)])
                np.savetxt(file, columns, f'{name},%d{",%.3f" * 4},{tube.label},{actor}')
