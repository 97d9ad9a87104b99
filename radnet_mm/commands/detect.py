"""Find tubes in videos, folders of frames or a camera's picture."""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands import _checkpoints
from radnet_mm.commands._runs import importing_stack, parse_options
from radnet_mm.commands._videos import exit_status, refuse_writing_among
from radnet_mm.errors import InputError, some_names
from radnet_mm.files import check_outputs

if TYPE_CHECKING:
    import numpy as np

    from radnet_mm.apis import RADNetInferencer
    from radnet_mm.structures import Tube, VideoTubes

OUTPUT_KIND = 'results'
_CAMERA = 'camera'
_TUBES_PRINTED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'videos',
        nargs='*',
        type=Path,
        metavar='VIDEO',
        help='video files, folders of frames, or folders to search for both',
    )
    parser.add_argument(
        '--camera',
        metavar='SOURCE',
        help="a camera's number or a stream's address, in place of videos; Ctrl-C ends it",
    )
    _checkpoints.add_checkpoint_arguments(parser)
    parser.add_argument('--device', help='such as cpu or cuda:1 (default: a GPU, if there is one)')
    parser.add_argument('--out', type=Path, required=True, metavar='JSON', help='the tube file')
    parser.add_argument('--csv', type=Path, help='also write a table with a row for each box')
    parser.add_argument('--render', type=Path, metavar='DIR', help='draw each video as an MP4')
    parser.add_argument('--classes', nargs='+', metavar='NAME', help='keep only these')
    parser.add_argument(
        '--min-score', type=float, help='of the tubes to keep (default: keep all, show from 0.3)'
    )
    parser.add_argument('--fps', type=float, help='of input that states no rate, or a wrong one')
    parser.add_argument('--no-trim', action='store_true', help='keep tubes whole, as ACT does')
    parser.add_argument(
        '--every-frame',
        action='store_true',
        help='do not skip frames of video that is faster than the training videos',
    )
    parser.add_argument(
        '--frame-detections', action='store_true', help='store those too, for frame-mAP'
    )
    parser.add_argument(
        '--proposals', type=Path, metavar='JSON', help='look only where `propose` expects action'
    )
    parser.add_argument(
        '--top-proposals', type=int, default=10, metavar='N', help='of each video (default: 10)'
    )


def run(args: argparse.Namespace) -> int:
    paths = _checked_inputs(args)
    with importing_stack():
        from radnet_mm.apis import RADNetInferencer
        from radnet_mm.hardware import keep_freed_memory

        keep_freed_memory()
        _checkpoints.import_user_modules(args.imports)
        inferencer = RADNetInferencer(
            weights=args.checkpoint,
            device=args.device,
            trim=not args.no_trim,
            match_fps=not args.every_frame,
            frame_detections=args.frame_detections,
            cfg_options=parse_options(args.cfg_options),
        )
    inferencer.labels_of(args.classes)
    results: dict[str, VideoTubes] = {}
    try:
        if args.camera is None:
            _detect_in_videos(inferencer, paths, args, results)
        else:
            _detect_live(inferencer, args, results)
    finally:  # Ctrl-C or a full disk must not cost the videos that are done.
        if results:
            _write(inferencer.classes, results, args)
    return exit_status(len(results), paths)


def _checked_inputs(args: argparse.Namespace) -> dict[str, Path]:
    from radnet_mm.video import find_videos

    if bool(args.videos) == (args.camera is not None):
        raise InputError('give either videos or --camera')
    if args.camera is not None and (args.frame_detections or args.proposals):
        raise InputError('--frame-detections and --proposals are for videos, not for a camera')
    if args.top_proposals < 1:
        raise InputError(f'--top-proposals is 1 or more, not {args.top_proposals}')
    if args.out.suffix.lower() != '.json':
        raise InputError(f'--out {args.out}: the name must end in .json; a table goes to --csv')
    if args.min_score is not None and not 0 <= args.min_score <= 1:
        raise InputError(f'--min-score is from 0 to 1, not {args.min_score}')
    paths = find_videos(args.videos)
    outputs = [args.out, args.csv]
    if args.render:
        refuse_writing_among(args.render, args.videos)
        outputs += [args.render / f'{name}.mp4' for name in paths or [_CAMERA]]
    others = [args.proposals, Path(args.checkpoint), Path(args.camera or '')]
    check_outputs(outputs, [*paths.values(), *others])
    for path in filter(None, outputs):  # Fail now, not after hours of detecting.
        if path.is_dir():
            raise InputError(f'{path} is a folder; name a file')
        path.parent.mkdir(parents=True, exist_ok=True)
    return paths


def _detect_in_videos(
    inferencer: RADNetInferencer,
    paths: dict[str, Path],
    args: argparse.Namespace,
    results: dict[str, VideoTubes],
) -> None:
    from radnet_mm.apis.gating import detect_within
    from radnet_mm.apis.inputs import check_rate, opened

    check_rate(args.fps)
    times = _proposed_times(args, paths) if args.proposals else None
    detect = partial(inferencer.detect, classes=args.classes, pred_score_thr=args.min_score)
    for name, path in paths.items():
        try:
            video = opened(path, args.fps)
            found = detect_within(detect, video, times[name]) if times else detect(video)
        except InputError as error:
            print(error, file=sys.stderr)
            continue
        results[name] = found
        shown = [tube for tube in found.tubes if _is_shown(tube, args)]
        print(f'{name}: {len(found.tubes)} tubes, {len(shown)} shown')
        for tube in shown[:_TUBES_PRINTED]:
            _print_tube(tube, inferencer.classes, found.fps)
        if args.render:
            inferencer.render(video, found, args.render / f'{name}.mp4', args.min_score)


def _proposed_times(args: argparse.Namespace, paths: dict[str, Path]) -> dict[str, np.ndarray]:
    from radnet_mm.formats.activitynet import read_results

    proposals = read_results(args.proposals).videos
    if absent := [name for name in paths if name not in proposals]:
        raise InputError(f'{args.proposals}: has no proposals for {some_names(absent)}')
    return {name: proposals[name].best_first().times[: args.top_proposals] for name in paths}


def _detect_live(
    inferencer: RADNetInferencer, args: argparse.Namespace, results: dict[str, VideoTubes]
) -> None:
    render = args.render and args.render / f'{_CAMERA}.mp4'
    live = inferencer.live(args.camera, args.classes, args.min_score, args.fps, render)

    def stop(number: int, _: object) -> None:
        signal.signal(number, handlers[number])  # A second Ctrl-C interrupts as usual.
        live.stop()

    handlers = {int(each): signal.signal(each, stop) for each in (signal.SIGINT, signal.SIGTERM)}
    print('Watching; Ctrl-C ends it.', flush=True)
    try:
        with closing(live):
            for tube in live:
                if _is_shown(tube, args):
                    _print_tube(tube, inferencer.classes, live.fps)
    finally:
        if live.result and live.result.num_frames:
            results[_CAMERA] = live.result
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not results:
        raise InputError(f'camera {args.camera}: gave no frames')
    print(f'{results[_CAMERA].num_frames} frames; {live.dropped} dropped as the model was busy.')


def _is_shown(tube: Tube, args: argparse.Namespace) -> bool:
    from radnet_mm.apis.tube_inferencer import SHOWN_SCORE

    return args.min_score is not None or (tube.score or 0) >= SHOWN_SCORE


def _print_tube(tube: Tube, classes: Sequence[str], fps: float | None) -> None:
    when = f'frames {tube.start} to {tube.end}'
    if fps:
        when = f'{tube.start / fps:.2f} to {tube.end / fps:.2f} s'
    print(f'  {tube.score:.2f}  {classes[tube.label]}, {when}', flush=True)


def _write(classes: list[str], results: dict[str, VideoTubes], args: argparse.Namespace) -> None:
    from radnet_mm.formats import write_tube_file
    from radnet_mm.formats.tube_csv import write_tube_csv
    from radnet_mm.structures import TubeSet

    write_tube_file(TubeSet(classes, results), args.out)
    if args.csv:
        write_tube_csv(TubeSet(classes, results), args.csv)
    print('Wrote', ', '.join(str(path) for path in (args.out, args.csv, args.render) if path))
