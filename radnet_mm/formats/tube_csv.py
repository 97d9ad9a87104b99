"""Tubes as tables for spreadsheets: with a row for each box, or for each event."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

from radnet_mm.files import atomic_output
from radnet_mm.formats.class_names import class_name
from radnet_mm.formats.reading import located
from radnet_mm.structures import Tube, TubeSet, VideoTubes

_TUBE_COLUMNS = ['video', 'tube', 'label', 'score', 'start_time', 'end_time']
_BOX_COLUMNS = [*_TUBE_COLUMNS, 'frame', 'time', 'x1', 'y1', 'x2', 'y2', 'actor']
_EVENT_COLUMNS = [*_TUBE_COLUMNS, 'duration', 'start_frame', 'end_frame', 'actor']


def as_cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if text.startswith(('=', '+', '-', '@', "'", '\t', '\r')) else text


def write_tube_csv(tube_set: TubeSet, path: str | Path) -> None:
    """A row for each box. Times are in seconds, and blank if a video's rate is unknown."""
    rows = (
        [*shared, frame, _time(video, frame), *(f'{x:.1f}' for x in box), tube.actor]
        for name, video in tube_set.videos.items()
        for tube, shared in _described(name, video, tube_set.classes)
        for frame, box in enumerate(tube.boxes.tolist(), tube.start)
    )
    _write(path, _BOX_COLUMNS, rows)


def write_event_csv(tube_set: TubeSet, path: str | Path, min_score: float | None = None) -> None:
    """A row for each tube that reaches `min_score`, or the set's threshold, in order of time."""
    least = tube_set.shown_from(min_score)
    rows = (
        [*shared, _time(video, tube.end, since=tube.start), tube.start, tube.end, tube.actor]
        for name, video in tube_set.videos.items()
        for tube, shared in sorted(
            _described(name, video, tube_set.classes), key=lambda pair: pair[0].start
        )
        if not tube.ignore and (tube.score is None or tube.score >= least)
    )
    _write(path, _EVENT_COLUMNS, rows)


def _write(path: str | Path, header: list[str], rows: Iterable[list]) -> None:
    with (
        located(path),
        atomic_output(path) as partial,
        partial.open('w', encoding='utf-8', newline='') as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def _described(name: str, video: VideoTubes, classes: list[str]) -> Iterator[tuple[Tube, list]]:
    """Each tube with its `_TUBE_COLUMNS`."""
    for number, tube in enumerate(video.everyone):
        score = '' if tube.score is None else f'{tube.score:.4f}'
        times = _time(video, tube.start), _time(video, tube.end)
        yield tube, [as_cell(name), number, as_cell(class_name(tube, classes)), score, *times]


def _time(video: VideoTubes, frame: int, since: int = 0) -> str:
    seconds = video.seconds(frame)
    return '' if seconds is None else f'{seconds - (video.seconds(since) or 0):.3f}'
