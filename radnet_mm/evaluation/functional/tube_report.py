"""The content of `report.json`."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from radnet_mm.evaluation.functional.motion_bins import MotionBin
from radnet_mm.evaluation.functional.tube_results import Evaluation
from radnet_mm.structures import TubeSet


def hash_annotations(annotations: TubeSet, videos: Iterable[str]) -> str:
    """SHA-256 of the truth that was scored, whatever file format or order it came in."""
    digest = hashlib.sha256()
    for name in sorted(videos):
        tubes = sorted(
            (annotations.classes[tube.label], tube.start, np.asarray(tube.boxes, '<f4').tobytes())
            for tube in annotations.videos[name].tubes
        )
        digest.update(f'{name}\0{len(tubes)}\0'.encode())
        for label, start, boxes in tubes:
            digest.update(f'{label}\0{start}\0{len(boxes)}\0'.encode() + boxes)
    return digest.hexdigest()


def report_entries(evaluation: Evaluation, motion: Sequence[MotionBin] = ()) -> dict[str, Any]:
    """The part of a report that belongs to one set of results."""
    scores = evaluation.scores
    entries = {
        'metrics': scores.all_metrics,
        'threshold': scores.at_threshold.threshold,
        'best_threshold': scores.at_best.threshold,
        'errors': scores.errors,
        'per_class': scores.per_class,
        'classes_without_truth': scores.left_out,
        'num_videos': len(evaluation.matches),
        'num_missing_videos': len(evaluation.missing),
        'notes': evaluation.notes,
    }
    if motion:
        entries['camera_motion'] = [asdict(scored) for scored in motion]
    return entries
