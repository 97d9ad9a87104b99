"""One self-contained page that explains a score. It loads nothing and runs no script."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from radnet_mm.evaluation.functional.diagnosis import confusions, precision_recall, worst_videos
from radnet_mm.evaluation.functional.motion_bins import MotionBin
from radnet_mm.evaluation.functional.protocols import VIDEO_THRESHOLDS, Protocol, get_protocol
from radnet_mm.evaluation.functional.tube_report import TubeReport
from radnet_mm.evaluation.functional.tube_results import Evaluation
from radnet_mm.evaluation.functional.tube_scores import FRAME_AP
from radnet_mm.evaluation.functional.tube_tables import (
    Table,
    class_table,
    error_table,
    model_table,
    motion_table,
    threshold_table,
)
from radnet_mm.files import PathLike, write_whole

_VIDEO_CURVES = (0.2, 0.5)
_WORST_VIDEOS = 25
_TOP_CONFUSIONS = 10
_MAX_MATRIX_CLASSES = 80


def write_html_report(report: TubeReport, path: PathLike) -> None:
    models, classes, motion = report.models, report.classes, report.motion
    protocol = get_protocol(report.settings['protocol'])
    write_page(
        'report.html.jinja',
        path,
        subtitle=f'{Path(report.settings["annotations"]).name}: {report.conditions}',
        summary=model_table({name: model.scores for name, model in models.items()}),
        motion=_motion_section(motion) if motion else None,
        curve_names=['frames at 0.5', *(f'tubes at {level}' for level in _VIDEO_CURVES)],
        models={name: _model_section(model, classes, protocol) for name, model in models.items()},
    )


def write_page(template: str, path: PathLike, **content: Any) -> None:
    """Fill in one of this folder's templates."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, '.'),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_whole(path, environment.get_template(template).render(content).encode(errors='replace'))


def svg_data(figure: Any) -> str:
    """A Matplotlib figure as SVG in Base64."""
    picture = io.BytesIO()
    figure.savefig(picture, format='svg')
    return base64.b64encode(picture.getvalue()).decode()


def _motion_section(motion: Mapping[str, Sequence[MotionBin]]) -> dict[str, Any]:
    from radnet_mm.visualization.motion_accuracy import accuracy_by_motion  # Matplotlib is slow.

    return {'table': motion_table(motion), 'plot': svg_data(accuracy_by_motion(motion))}


def _model_section(model: Evaluation, classes: Sequence[str], protocol: Protocol) -> dict[str, Any]:
    scores = model.scores
    frames = {name: video.frames for name, video in model.matches.items()}
    tubes = {name: video.tubes for name, video in model.matches.items()}
    curves = [precision_recall(frames)]
    curves += [precision_recall(tubes, VIDEO_THRESHOLDS.index(level)) for level in _VIDEO_CURVES]
    counts = confusions(frames, len(classes))
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    worst = [
        [
            video.name,
            ', '.join(classes[label] for label in video.labels),
            video.main_error,
            str(video.truths),
            f'{video.ap:.1f}',
            f'{video.recall:.1f}',
        ]
        for video in worst_videos(frames, protocol)[:_WORST_VIDEOS]
    ]
    worst_header = ['video', 'classes', 'main error', 'true boxes', 'AP', 'recall']
    return {
        'notes': model.notes,
        'left_out': scores.left_out,
        'by_class': class_table(scores),
        'thresholds': threshold_table(scores),
        'errors': error_table(scores) if scores.errors else None,
        'curves': [
            {
                'name': classes[label],
                'ap': scores.per_class[classes[label]][FRAME_AP],
                'lines': [_svg_points(each[label]) for each in curves],
            }
            for label in curves[0]
        ],
        'columns': [*classes, 'nothing'] if len(classes) <= _MAX_MATRIX_CLASSES else [],
        'matrix': [(classes[label], shares[label]) for label in curves[0]],
        'top_confusions': _top_confusions(counts, shares, classes),
        'worst': Table('The lowest frame-AP (%)', worst_header, worst, name_columns=3),
    }


def _svg_points(curve: np.ndarray) -> str:
    """A curve on a square of 100, carried back to recall 0 and down to precision 0."""
    if not len(curve):
        return ''
    points = [(0, curve[0, 1]), *curve, (curve[-1, 0], 0)]
    return ' '.join(f'{100 * recall:.1f},{100 * (1 - share):.1f}' for recall, share in points)


def _top_confusions(counts: np.ndarray, shares: np.ndarray, classes: Sequence[str]) -> Table:
    pairs = [(true, seen) for true, seen in np.argwhere(counts[:, :-1]) if true != seen]
    pairs.sort(key=lambda pair: -shares[pair])
    rows = [
        [classes[true], classes[seen], str(counts[true, seen]), f'{shares[true, seen]:.1f}']
        for true, seen in pairs[:_TOP_CONFUSIONS]
    ]
    return Table('The commonest', ['true class', 'taken for', 'boxes', '%'], rows, name_columns=2)
