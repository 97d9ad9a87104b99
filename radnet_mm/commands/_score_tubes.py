"""The `score` command, for tubes."""

import argparse
import os
from pathlib import Path
from typing import Any

from radnet_mm.commands._outputs import write_report
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.motion_bins import MotionBin, check_bins, score_by_motion
from radnet_mm.evaluation.functional.protocols import get_protocol
from radnet_mm.evaluation.functional.tube_report import hash_annotations, report_entries
from radnet_mm.evaluation.functional.tube_results import Evaluation, evaluate_tubes
from radnet_mm.evaluation.functional.tube_tables import describe, model_table, motion_table
from radnet_mm.files import check_outputs
from radnet_mm.formats.ranks import read_ranks
from radnet_mm.formats.readers import open_tubes, read_tubes
from radnet_mm.formats.reading import located
from radnet_mm.structures import TubeSet
from radnet_mm.structures.segments import SegmentSet


def score_tubes(args: argparse.Namespace) -> None:
    check_outputs([args.out, args.html, args.plot], [args.annotations, args.ranks, *args.results])
    if not args.ranks and (args.plot or args.bins is not None or args.bin_edges):
        raise InputError('--plot, --bins and --bin-edges need --ranks, a CSV from camera_motion')
    bins = args.bin_edges or (4 if args.bins is None else args.bins)
    check_bins(bins)
    ranks = read_ranks(args.ranks) if args.ranks else {}
    protocol = args.protocol or 'act'
    annotations = read_tubes(args.annotations)
    with located(args.annotations):
        split, videos = choose_split(annotations, args.split, args.videos_in_results)

    files = name_models(args.results)
    models: dict[str, Evaluation] = {}
    motion: dict[str, list[MotionBin]] = {}
    for name, path in files.items():
        models[name] = evaluation = _evaluate(annotations, path, videos, protocol, args)
        scored = next(iter(models.values())).matches.keys()
        if evaluation.matches.keys() != scored:
            raise InputError(
                f'{path} and {args.results[0]} hold different videos; score each alone'
            )
        if ranks:
            with located(args.ranks):
                motion[name] = score_by_motion(
                    evaluation.matches, annotations.classes, get_protocol(protocol), ranks, bins
                )

    conditions = (
        f'{len(scored)} videos, split {split}'
        + ', only the videos in the results' * args.videos_in_results
        + f', protocol {protocol}'
        + ', annotated frames only' * args.annotated_frames_only
    )
    _print_tables(conditions, models, motion)
    if args.out:
        report: dict[str, Any] = {
            'protocol': protocol,
            'annotated_frames_only': args.annotated_frames_only,
            'split': split,
            'videos_in_results_only': args.videos_in_results,
            'annotations': str(args.annotations),
            'annotations_sha256': hash_annotations(annotations, scored),
        }
        entries = {
            name: {'results': str(files[name]), **report_entries(model, motion.get(name, ()))}
            for name, model in models.items()
        }
        write_report(report | ({'models': entries} if len(files) > 1 else entries[name]), args.out)
    if args.plot:
        from radnet_mm.visualization.motion_accuracy import plot_accuracy_by_motion

        plot_accuracy_by_motion(motion, args.plot)
    if args.html:
        from radnet_mm.visualization.html_report import write_html_report

        subtitle = f'{args.annotations.name}: {conditions}'
        rules = get_protocol(protocol)
        write_html_report(models, motion, annotations.classes, rules, subtitle, args.html)


def choose_split(
    annotations: TubeSet | SegmentSet, split: str | None, videos_in_results: bool
) -> tuple[str, list[str]]:
    if split is None:
        split = 'test1' if annotations.splits and not videos_in_results else 'all'
    if split in annotations.splits:
        return split, annotations.splits[split]
    if split != 'all':
        choices = ', '.join([*annotations.splits, 'all'])
        raise InputError(f'there is no split {split!r}; give --split one of {choices}')
    return split, list(annotations.videos)


def name_models(paths: list[Path]) -> dict[str, Path]:
    """Name each file by the part of its path that tells it from the others."""
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    if len(set(whole)) < len(whole):
        raise InputError('a result file is given twice')
    if len({path.stem for path in whole}) == len(whole):
        return {path.stem: path for path in paths}
    root = os.path.commonpath(whole)
    same_name = len({path.name for path in whole}) == 1
    names = [(path.parent if same_name else path).relative_to(root).as_posix() for path in whole]
    return dict(zip(names, paths))


def _evaluate(
    annotations: TubeSet, path: Path, videos: list[str], protocol: str, args: argparse.Namespace
) -> Evaluation:
    results = open_tubes(path)
    if annotations.has_scores and not results.has_scores:
        raise InputError(
            f'{args.annotations} has scores and {path} has none; give the annotations first'
        )
    if args.videos_in_results:
        videos = [name for name in videos if name in results.videos]
    with located(path):
        evaluation = evaluate_tubes(
            annotations,
            results,
            videos,
            protocol,
            args.annotated_frames_only,
            args.ignore_unknown_classes,
            args.threshold,
        )
    if not evaluation.scores.per_class:
        raise InputError(
            f'{args.annotations} has no tubes in the {len(videos)} videos chosen; check --split'
        )
    return evaluation


def _print_tables(
    conditions: str, models: dict[str, Evaluation], motion: dict[str, list[MotionBin]]
) -> None:
    for name, model in models.items():
        print(f'{name}: {conditions}\n\n{describe(model.scores)}\n')
    if motion:
        print(motion_table(motion), end='\n\n')
    if len(models) > 1:
        print(model_table({name: model.scores for name, model in models.items()}))
    else:
        print('\n'.join(f'{name}: {value:.2f}' for name, value in model.scores.metrics.items()))
    for name, model in models.items():
        for note in model.notes:
            print(f'Note on {name}: {note}')
        if model.missing:
            print('To score only the videos that were run, add --videos-in-results.')
