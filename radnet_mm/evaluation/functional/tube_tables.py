"""Scores as tables, for the terminal, the training log and the HTML report."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tabulate import tabulate

from radnet_mm.evaluation.functional.motion_bins import MotionBin
from radnet_mm.evaluation.functional.operating_points import TUBE_IOU
from radnet_mm.evaluation.functional.tube_scores import AP_NAMES, FRAME_AP, TubeScores, mean_name

MOTION_METRICS = ('frame_mAP@0.5', 'video_mAP@0.2', 'video_mAP@0.5')


class Table(NamedTuple):
    """A title and rows of text. The first `name_columns` hold names, the others numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    name_columns: int = 1

    def __str__(self) -> str:
        sides = ['left'] * self.name_columns + ['right'] * (len(self.header) - self.name_columns)
        lines = [self.header, *self.rows]
        return (
            f'{self.title}\n{tabulate(lines, (), "plain", disable_numparse=True, colalign=sides)}'
        )


def _percentages(values: Mapping[str, float], names: Sequence[str]) -> list[str]:
    return [f'{values[name]:.2f}' if name in values else '-' for name in names]


def _heading(name: str) -> str:
    return name.replace('_AP', '').replace('_mAP', '')


def class_table(scores: TubeScores) -> Table:
    rows = [[name, *_percentages(values, AP_NAMES)] for name, values in scores.per_class.items()]
    rows.append(['mAP', *_percentages(scores.metrics, list(scores.metrics))])
    return Table('AP by class (%)', ['class', *map(_heading, AP_NAMES)], rows)


def error_table(scores: TubeScores) -> Table:
    names = [FRAME_AP, *scores.errors]
    mean = {FRAME_AP: scores.metrics[mean_name(FRAME_AP)], **scores.errors}
    rows = [
        [name, *_percentages(values, names)]
        for name, values in [*scores.per_class.items(), ('mean', mean)]
    ]
    return Table('Where frame-AP is lost (%)', ['class', 'AP', *scores.errors], rows)


def threshold_table(scores: TubeScores) -> Table:
    rows = [
        [name, f'{point.threshold:.3g}', *(f'{value:.2f}' for value in point[1:])]
        for name, point in (('in use', scores.at_threshold), ('best', scores.at_best))
    ]
    header = ['threshold', 'score', 'precision', 'recall', 'F1']
    return Table(f'Tubes that reach a score threshold, at IoU {TUBE_IOU} (%)', header, rows)


def describe(scores: TubeScores) -> str:
    """The table by class, the error breakdown, the classes left out, and the thresholds."""
    parts = [str(class_table(scores))]
    if scores.errors:
        parts.append(str(error_table(scores)))
    if scores.left_out:
        parts.append(f'Left out, having no truth in these videos: {", ".join(scores.left_out)}')
    return '\n\n'.join([*parts, str(threshold_table(scores))])


def model_table(models: Mapping[str, TubeScores]) -> Table:
    names = [mean_name(name) for name in AP_NAMES]
    rows = [[model, *_percentages(scores.metrics, names)] for model, scores in models.items()]
    return Table('mAP (%)', ['results', *map(_heading, names)], rows)


def rank_range(motion_bin: MotionBin) -> str:
    return f'{motion_bin.low:.3g} to {motion_bin.high:.3g}'


def motion_table(models: Mapping[str, Sequence[MotionBin]]) -> Table:
    rows = [
        [
            rank_range(scored),
            model,
            str(scored.videos),
            str(scored.classes),
            *_percentages(scored.metrics, MOTION_METRICS),
        ]
        for same_bin in zip(*models.values(), strict=True)
        for model, scored in zip(models, same_bin)
    ]
    header = ['rank', 'results', 'videos', 'classes', *map(_heading, MOTION_METRICS)]
    return Table('mAP by camera motion (%)', header, rows, name_columns=2)
