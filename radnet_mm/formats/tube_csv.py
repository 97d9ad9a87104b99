"""Results as a table for spreadsheets: a row for each box of each tube."""

import csv
from collections.abc import Iterator
from pathlib import Path

from radnet_mm.files import atomic_output
from radnet_mm.formats.reading import located
from radnet_mm.structures import TubeSet, VideoTubes

_TUBE_COLUMNS = ['video', 'tube', 'label', 'score', 'start_time', 'end_time']
_BOX_COLUMNS = ['frame', 'time', 'x1', 'y1', 'x2', 'y2']


def as_cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if text.startswith(('=', '+', '-', '@', "'", '\t', '\r')) else text


def write_tube_csv(tube_set: TubeSet, path: str | Path) -> None:
    """Times are in seconds, and blank for a video whose frame rate is unknown."""
    with (
        located(path),
        atomic_output(path) as partial,
        partial.open('w', encoding='utf-8', newline='') as file,
    ):
        writer = csv.writer(file)
        writer.writerow(_TUBE_COLUMNS + _BOX_COLUMNS)
        writer.writerows(_rows(tube_set))


def _rows(tube_set: TubeSet) -> Iterator[list]:
    for name, video in tube_set.videos.items():
        for number, tube in enumerate(video.tubes):
            score = '' if tube.score is None else f'{tube.score:.4f}'
            times = _time(video, tube.start), _time(video, tube.end)
            shared = [as_cell(name), number, as_cell(tube_set.classes[tube.label]), score, *times]
            for frame, box in enumerate(tube.boxes.tolist(), tube.start):
                yield [*shared, frame, _time(video, frame), *(f'{x:.1f}' for x in box)]


def _time(video: VideoTubes, frame: int) -> str:
    seconds = video.seconds(frame)
    return '' if seconds is None else f'{seconds:.3f}'
