"""Writes MOT 1.1: for each video, a sequence's folder that TrackEval and `convert` read."""

from pathlib import Path

from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs, write_whole
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import located, named_inside
from radnet_mm.formats.tracks import actor_numbers
from radnet_mm.structures import TubeSet, VideoTubes

_FILES = ('gt/gt.txt', 'gt/labels.txt', 'seqinfo.ini')


def write_mot(tube_set: TubeSet, folder: Path) -> None:
    """A track's id is its actor. Column 7 is its score, 1 for an annotation, or 0 if ignored."""
    for text in (*tube_set.classes, *tube_set.videos):
        if len(text.splitlines()) != 1:
            raise InputError(f'{folder}: MOT cannot hold the name {text!r}')
    sequences = {name: named_inside(folder, name) for name in tube_set.videos}
    check_outputs(sequence / file for sequence in sequences.values() for file in _FILES)
    for name, video in tube_set.videos.items():
        if not video.tubes and video.detections is not None and len(video.detections):
            note('Detections that are in no tube were left out', repr(name))
        for file, lines in zip(_FILES, (_rows(video), tube_set.classes, _info(name, video))):
            with located(path := sequences[name] / file):
                write_whole(path, ''.join(f'{line}\n' for line in lines))


def _rows(video: VideoTubes) -> list[str]:
    rows = []
    for tube, actor in zip(video.everyone, actor_numbers(video.everyone)):
        # A score of exactly 0 would read as the flag.
        keep = int(not tube.ignore) if tube.score is None else tube.score or 1e-6
        rest = f'{keep:.6g},{max(tube.label, 0) + 1},1'
        for frame, (x1, y1, x2, y2) in enumerate(tube.boxes.tolist(), tube.start + 1):
            rows.append((frame, actor, f'{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f},{rest}'))
    return [f'{frame},{actor},{rest}' for frame, actor, rest in sorted(rows)]


def _info(name: str, video: VideoTubes) -> list[str]:
    facts = dict(
        name=name,
        frameRate=video.fps,
        seqLength=not video.length_assumed and video.num_frames,
        imWidth=video.width,
        imHeight=video.height,
    )
    return ['[Sequence]', *(f'{key}={value}' for key, value in facts.items() if value)]
