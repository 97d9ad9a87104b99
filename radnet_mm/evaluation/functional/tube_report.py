"""Scores files of tubes, for the terminal, `report.json` and the HTML page."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.motion_bins import MotionBin, check_bins, score_by_motion
from radnet_mm.evaluation.functional.names import choose_split, pair_videos
from radnet_mm.evaluation.functional.protocols import get_protocol
from radnet_mm.evaluation.functional.reports import metric_lines, name_models, write_report
from radnet_mm.evaluation.functional.tube_results import Evaluation, evaluate_tubes
from radnet_mm.evaluation.functional.tube_tables import describe, model_table, motion_table
from radnet_mm.files import PathLike
from radnet_mm.formats.ranks import read_ranks
from radnet_mm.formats.readers import open_tubes, read_tubes
from radnet_mm.formats.reading import located
from radnet_mm.structures import IGNORED, TubeSet


@dataclass(frozen=True)
class TubeReport:
    """The scores of some result files, each under a short name. It prints as tables.

    Attributes:
        settings: How they were scored, as in `report.json`.
        conditions: The same in words.
        motion: Each model's scores by camera motion; empty without ranks.
    """

    classes: list[str]
    settings: dict[str, Any]
    conditions: str
    files: dict[str, Path]
    models: dict[str, Evaluation]
    motion: dict[str, list[MotionBin]]

    def __str__(self) -> str:
        scores = {name: model.scores for name, model in self.models.items()}
        lines = [f'{name}: {self.conditions}\n\n{describe(own)}\n' for name, own in scores.items()]
        if self.motion:
            lines.append(f'{motion_table(self.motion)}\n')
        first, *others = scores.values()
        lines += [str(model_table(scores))] if others else metric_lines(first.metrics)
        for name, model in self.models.items():
            lines += [f'Note on {name}: {note}' for note in model.notes]
            if model.missing:
                lines.append('To score only the videos that were run, add --videos-in-results.')
        return '\n'.join(lines)

    def write_json(self, path: PathLike) -> None:
        write_report(self.settings, {name: self._entries(name) for name in self.models}, path)

    def _entries(self, name: str) -> dict[str, Any]:
        model, scores = self.models[name], self.models[name].scores
        entries = {
            'results': str(self.files[name]),
            'metrics': scores.all_metrics,
            'threshold': scores.at_threshold.threshold,
            'best_threshold': scores.at_best.threshold,
            'errors': scores.errors,
            'per_class': scores.per_class,
            'classes_without_truth': scores.left_out,
            'num_videos': len(model.matches),
            'num_missing_videos': len(model.missing),
            'notes': model.notes,
        }
        if self.motion:
            entries['camera_motion'] = [asdict(scored) for scored in self.motion[name]]
        return entries


def score_tube_files(
    annotations: PathLike,
    results: PathLike | Sequence[PathLike],
    *,
    split: str | None = None,
    videos_in_results: bool = False,
    ignore_unknown_classes: bool = False,
    protocol: str = 'act',
    annotated_frames_only: bool = False,
    threshold: float | None = None,
    ranks: PathLike | None = None,
    bins: int | Sequence[float] = 4,
) -> TubeReport:
    """Score a result file for each model. The arguments are `score`'s; `bins` may be edges.

    Example:
        >>> report = score_tube_files('JHMDB-GT.pkl', ['act.json', 'radnet.json'])
        >>> report.models['radnet'].scores.metrics['frame_mAP@0.5']
        >>> report.write_json('report.json')
    """
    check_bins(bins)
    if threshold is not None and not np.isfinite(threshold):
        raise InputError(f'The score threshold is {threshold}; give a finite number')
    rules, ranked = get_protocol(protocol), read_ranks(ranks) if ranks else {}
    truth, files = read_tubes(annotations), name_models(results)
    with located(annotations):
        wanted = split or ('all' if videos_in_results else None)
        split, videos = choose_split(truth.splits, truth.videos, wanted)

    models: dict[str, Evaluation] = {}
    motion = {}
    for name, path in files.items():
        found = open_tubes(path)
        if truth.has_scores and not found.has_scores:
            raise InputError(
                f'{annotations} has scores and {path} has none; give the annotations first'
            )
        held = set(pair_videos(found.videos, truth.videos).values())
        scored = [video for video in videos if video in held or not videos_in_results]
        if any(model.matches.keys() != set(scored) for model in models.values()):
            raise InputError(
                f'{path} and the file before it hold different videos; score each alone'
            )
        with located(path):
            models[name] = model = evaluate_tubes(
                truth,
                found,
                scored,
                protocol,
                annotated_frames_only,
                ignore_unknown_classes,
                threshold,
            )
        if not model.scores.per_class:
            raise InputError(
                f'{annotations} has no tubes in the {len(scored)} videos chosen; check --split'
            )
        if ranks:
            with located(ranks):
                motion[name] = score_by_motion(model.matches, truth.classes, rules, ranked, bins)

    settings = {
        'protocol': protocol,
        'annotated_frames_only': annotated_frames_only,
        'split': split,
        'videos_in_results_only': videos_in_results,
        'annotations': str(annotations),
        'annotations_sha256': _hash_annotations(truth, model.matches),
    }
    conditions = (
        f'{len(model.matches)} videos, split {split}'
        + ', only the videos in the results' * videos_in_results
        + f', protocol {protocol}'
        + ', annotated frames only' * annotated_frames_only
    )
    return TubeReport(truth.classes, settings, conditions, files, models, motion)


def _hash_annotations(annotations: TubeSet, videos: Iterable[str]) -> str:
    """SHA-256 of the truth that was scored, whatever file format or order it came in."""
    digest = hashlib.sha256()
    classes = dict(enumerate(annotations.classes)) | {IGNORED: ''}
    for name in sorted(videos):
        tubes = sorted(
            (classes[tube.label], tube.start, np.asarray(tube.boxes, '<f4').tobytes())
            for tube in annotations.videos[name].everyone
        )
        digest.update(f'{name}\0{len(tubes)}\0'.encode())
        for label, start, boxes in tubes:
            digest.update(f'{label}\0{start}\0{len(boxes)}\0'.encode() + boxes)
    return digest.hexdigest()
