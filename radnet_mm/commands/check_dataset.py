"""List every fault of a data set, count its tubes, and draw labelled samples."""

from __future__ import annotations

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands._videos import add_workers_argument
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output, check_outputs

if TYPE_CHECKING:
    from radnet_mm.datasets.faults import Finding
    from radnet_mm.structures import TubeSet
    from radnet_mm.video import VideoSource

_NOTES_SHOWN = 5
_BOXES_TRIED = 5000
_BOXES_AT_ONCE = 250


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('annotations', type=Path, help='a tube file, or a supported pickle')
    parser.add_argument('--videos', type=Path, required=True, metavar='DIR')
    parser.add_argument(
        '--config',
        default='radnet_r18_jhmdb.py',
        help='the model whose anchors are tried (default: the compact one, %(default)s)',
    )
    parser.add_argument(
        '--preview',
        type=Path,
        metavar='IMAGE',
        help='where to draw the samples (default: work_dirs/ANNOTATIONS_preview.jpg)',
    )
    parser.add_argument('--quick', action='store_true', help='do not decode every frame')
    parser.add_argument('--all', action='store_true', help='list every note too')
    add_workers_argument(parser)


def run(args: argparse.Namespace) -> int:
    import cv2

    from radnet_mm.datasets.faults import find_faults
    from radnet_mm.formats import read_tubes
    from radnet_mm.video import locate_videos
    from radnet_mm.video.parallel import for_each_video
    from radnet_mm.visualization.preview import preview_sheet

    preview = args.preview or Path('work_dirs', f'{args.annotations.stem}_preview.jpg')
    if preview.suffix.lower() not in ('.jpg', '.jpeg', '.png'):
        raise InputError(f'--preview {preview}: the name must end in .jpg or .png')
    if not args.videos.is_dir():
        raise InputError(f'--videos {args.videos}: no such folder')
    check_outputs([preview], [args.annotations])
    annotations = read_tubes(args.annotations)

    def check(name: str, video: VideoSource) -> VideoSource:
        for _ in () if args.quick else video.frames():
            pass
        return video

    paths = locate_videos(args.videos, annotations.videos)
    videos, failures = for_each_video(
        check, paths, args.workers or cv2.getNumberOfCPUs(), 'Reading'
    )
    findings = list(find_faults(annotations, videos, failures))
    annotations = _with_sizes(annotations, videos)
    _print_counts(annotations)
    _print_anchor_reach(annotations, args.config)
    if (sheet := preview_sheet(annotations, videos)) is not None:
        with atomic_output(preview) as partial:
            cv2.imencode(preview.suffix, sheet[..., ::-1])[1].tofile(partial)
        print(f'Labelled samples are in {preview}')
    return _print_findings(findings, args.all)


def _with_sizes(annotations: TubeSet, videos: dict[str, VideoSource]) -> TubeSet:
    """Labels that state no frame size are in the pixels of their video."""
    sized = dict(annotations.videos)
    for name, video in videos.items():
        if not (sized[name].width and sized[name].height):
            sized[name] = replace(sized[name], width=video.width, height=video.height)
    return replace(annotations, videos=sized)


def _print_counts(annotations: TubeSet) -> None:
    from radnet_mm.datasets.faults import count_tubes
    from radnet_mm.evaluation.functional.tube_tables import Table

    splits = [('all', list(annotations.videos)), *annotations.splits.items()]
    counts = [count_tubes(annotations, names) for _, names in splits]
    rows = [
        [name, *(str(count[label]) for count in counts)]
        for label, name in enumerate(annotations.classes)
    ]
    rows.append(['(tubes)', *(str(count.total()) for count in counts)])
    rows.append(['(videos)', *(str(len(names)) for _, names in splits)])
    print(Table('Tubes by class', ['class', *(split for split, _ in splits)], rows), end='\n\n')


def _print_anchor_reach(annotations: TubeSet, config: str) -> None:
    import numpy as np
    import torch
    from mmengine.registry import DefaultScope
    from torchvision.ops import box_iou

    from radnet_mm.engine.config import (
        load_config,
        reporting_mistakes,
        resolve_references,
        set_classes,
    )
    from radnet_mm.registry import MODELS, SCOPE

    cfg = resolve_references(load_config(config))
    if 'head' not in cfg.get('model', {}) or 'input_size' not in cfg.model:
        raise InputError(f'--config {config}: its model is not one RADNet with an input_size')
    set_classes(cfg, annotations.classes or ['action'])
    with DefaultScope.overwrite_default_scope(SCOPE), reporting_mistakes(config):
        model = MODELS.build(cfg.model)
    sized = [video for video in annotations.videos.values() if video.width and video.height]
    tubes = [tube for video in sized for tube in video.resized(*model.input_size).tubes]
    if not tubes:
        return
    boxes = np.concatenate([tube.boxes for tube in tubes]).clip(0, [*model.input_size] * 2)
    tried = torch.tensor(boxes[:: -(-len(boxes) // _BOXES_TRIED)], dtype=torch.float32)
    parts = tried.split(_BOXES_AT_ONCE)
    best = torch.cat([box_iou(part, model.head.anchors).amax(1) for part in parts])
    least = model.head.assigner.positive_iou
    reached = best >= least
    print(f'The anchors of {config} reach {reached.float().mean():.1%} of the boxes (IoU {least}).')
    if not reached.all():
        sides = (tried[~reached, 2:] - tried[~reached, :2]).median(0).values
        width, height = (sides / torch.tensor(model.input_size)).tolist()
        print(
            f'The others get only their best anchor. They are typically {width:.2f} of the '
            f"frame's width and {height:.2f} of its height; see model.head.anchor_sizes."
        )


def _print_findings(findings: list[Finding], in_full: bool) -> int:
    """Print the notes and then the faults, and return the exit status."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.is_fault, finding.kind].append(finding.where)
    for (is_fault, kind), places in sorted(groups.items()):
        shown = places if is_fault or in_full else places[:_NOTES_SHOWN]
        print(f'\n{"Fault" if is_fault else "Note"}: {kind} ({len(places)})', *shown, sep='\n  ')
        if len(shown) < len(places):
            print(f'  and {len(places) - len(shown)} more (--all lists them)')
    faults = sum(finding.is_fault for finding in findings)
    print(f'\nFaults: {faults}. Notes: {len(findings) - faults}.')
    return int(faults > 0)
