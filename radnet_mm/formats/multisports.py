"""The two pickles that MultiSports' evaluation takes."""

from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.formats.act import numbered_boxes, write_pickle
from radnet_mm.formats.readers import read_tubes
from radnet_mm.structures import Tube, TubeSet

_FILE_NAMES = ('frame_detections.pkl', 'video_detections.pkl')


def write_submission(results: TubeSet, folder: Path, annotation_file: Path | None) -> None:
    """Write results, numbering videos as the annotations' `test1` does and classes as they do."""
    if not annotation_file:
        raise InputError('--to multisports needs --annotations')
    annotations = read_tubes(annotation_file)
    numbers = {name: number for number, name in enumerate(annotations.splits.get('test1', ()))}
    labels = {name: label for label, name in enumerate(annotations.classes)}
    for kind, given, known in (
        ('test1', results.videos, numbers),
        ('classes', results.classes, labels),
    ):
        if unknown := [name for name in given if name not in known]:
            raise InputError(f'{annotation_file}: {kind} lacks {some_names(unknown)}')
    new_labels = np.array([labels[name] for name in results.classes])
    has_detections = any(
        video.detections is not None and len(video.detections) for video in results.videos.values()
    )
    frames = [np.empty((0, 8), np.float32)]
    tubes: dict[int, list] = {label: [] for label in labels.values()}
    for name, video in results.videos.items():
        truth = annotations.videos[name]
        video = video.relabelled(new_labels).resized(truth.width, truth.height)
        for tube in video.tubes:
            rows = numbered_boxes(tube)
            tubes[tube.label].append((name, _score(tube), rows))
            if not has_detections:
                columns = [numbers[name], tube.label, _score(tube)]
                frames.append(np.insert(rows, [0, 1, 1], columns, axis=1))
        if video.detections is not None:
            rows = np.insert(video.detections, 0, numbers[name], axis=1)
            rows[:, 1] += 1
            frames.append(rows)
    for file, content in zip(_FILE_NAMES, (np.concatenate(frames), tubes)):
        write_pickle(content, folder / file)


def _score(tube: Tube) -> float:
    return 1.0 if tube.score is None else float(tube.score)
