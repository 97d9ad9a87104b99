"""Find tubes in videos, folders of frames or a camera's picture."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands import _checkpoints
from radnet_mm.commands._live import CAMERA, add_live_arguments, watch
from radnet_mm.commands._runs import importing_stack
from radnet_mm.commands._videos import add_shard_argument, refuse_writing_among, report
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs

if TYPE_CHECKING:
    from radnet_mm.apis import RADNetInferencer
    from radnet_mm.structures import Tube, VideoTubes
    from radnet_mm.video.batch import Batch

OUTPUT_KIND = 'results'
_TUBES_PRINTED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'videos',
        nargs='*',
        type=Path,
        metavar='VIDEO',
        help='video files, folders of frames, or folders to search for both',
    )
    add_live_arguments(parser)
    parser.add_argument(
        '--camera-path',
        type=Path,
        metavar='FILE_OR_DIR',
        help="each video's motion from a gyro or SLAM, in place of the model's estimate",
    )
    _checkpoints.add_people_arguments(parser)
    _checkpoints.add_checkpoint_arguments(parser, required=False)
    parser.add_argument('--device', help='such as cpu or cuda:1 (default: a GPU, if there is one)')
    parser.add_argument(
        '--out', type=Path, default='tubes.json', metavar='JSON', help='the tube file (tubes.json)'
    )
    add_shard_argument(parser)
    parser.add_argument('--csv', type=Path, help='also write a table with a row for each box')
    parser.add_argument('--events', type=Path, metavar='CSV', help='and one for each event')
    parser.add_argument('--render', type=Path, metavar='DIR', help='draw each video as an MP4')
    parser.add_argument('--classes', nargs='+', metavar='NAME', help='keep only these')
    parser.add_argument(
        '--min-score',
        type=float,
        help="of the tubes to keep (default: keep all, and show from the model's threshold)",
    )
    parser.add_argument('--fps', type=float, help='of input that states no rate, or a wrong one')
    parser.add_argument('--no-trim', action='store_true', help='keep tubes whole, as ACT does')
    parser.add_argument(
        '--every-frame',
        action='store_true',
        help="show the model each frame once, whatever the training videos' rate",
    )
    parser.add_argument(
        '--frame-detections', action='store_true', help='store those too, for frame-mAP'
    )
    parser.add_argument(
        '--boxes',
        type=Path,
        metavar='FILE',
        help='your own detections or tracks: MOT, or a tube file',
    )
    parser.add_argument(
        '--proposals', type=Path, metavar='JSON', help='look only where `propose` expects action'
    )
    parser.add_argument(
        '--top-proposals', type=int, default=10, metavar='N', help='of each video (default: 10)'
    )


def run(args: argparse.Namespace) -> int:
    batch = _checked_batch(args)
    with importing_stack():
        from radnet_mm.apis import RADNetInferencer
        from radnet_mm.process import keep_freed_memory

        keep_freed_memory()
        _checkpoints.import_user_modules(args.imports)
        options: dict = dict(match_fps=not args.every_frame, frame_detections=args.frame_detections)
        options |= dict(trim=False) if args.no_trim else {}
        options |= dict(actions=args.actions) if args.actions else {}
        options |= dict(detector=args.detector) if args.detector else {}
        options |= dict(detector=False) if args.boxes and not args.checkpoint else {}
        files = [each for each in args.detector or () if Path(each).exists()]
        key = _checkpoints.model_key(args), options, *map(_checkpoints.content_key, files)
        inferencer = RADNetInferencer(
            weights=args.checkpoint,
            device=args.device,
            cfg_options=_checkpoints.model_options(args),
            **options,
        )
    inferencer.labels_of(args.classes)
    shown_from = inferencer.threshold if args.min_score is None else args.min_score
    if args.camera is not None:
        return watch(inferencer, args)

    from tqdm import tqdm

    from radnet_mm.inference.people.follower import PeopleFollower
    from radnet_mm.jobs.detection import best_segments, detect_videos, read_boxes
    from radnet_mm.visualization.text_timeline import text_timeline

    def show(name: str, found: VideoTubes) -> None:
        shown = [tube for tube in found.tubes if (tube.score or 0) >= shown_from]
        lines = [_describe(tube, inferencer, found) for tube in shown[:_TUBES_PRINTED]]
        if len(shown) > len(lines):
            lines.append(f'  and {len(shown) - len(lines)} more')
        summary = f'{len(found.tubes)} tubes, {len(shown)} shown'
        if isinstance(inferencer.model, PeopleFollower):
            summary, *lines = text_timeline(found, inferencer.classes, shown_from)
        with tqdm.external_write_mode():
            print(f'{name}: {summary}', *lines, sep='\n', flush=True)

    segments = args.proposals and best_segments(args.proposals, [*batch.paths], args.top_proposals)
    boxes = args.boxes and read_boxes(args.boxes, batch.paths)
    outputs = args.out, args.csv, args.render
    detect_videos(
        batch,
        inferencer,
        key,
        *outputs,
        args.classes,
        args.min_score,
        args.fps,
        segments,
        show,
        boxes,
        args.camera_path,
        args.events,
    )
    return report(batch, *outputs, args.events)


def _checked_batch(args: argparse.Namespace) -> Batch:
    from radnet_mm.video import find_videos
    from radnet_mm.video.batch import Batch
    from radnet_mm.video.timing import check_rate

    if videos := [
        each for each in args.actions or () if '.' in each and Path(each[:255]).is_file()
    ]:
        raise InputError(f'--actions took the file {videos[0]} for a phrase; name videos first')
    if bool(args.videos) == (args.camera is not None):
        raise InputError('give either videos or --camera')
    if args.camera is not None and (
        args.frame_detections or args.proposals or args.boxes or args.shard[1] > 1
    ):
        raise InputError(
            '--frame-detections, --proposals, --boxes and --shard are not for a camera'
        )
    if args.camera is not None and args.camera_path:
        raise InputError("--camera-path is for videos; a live camera's motion is measured")
    if args.camera is None and (args.json_lines or args.reconnect is not None):
        raise InputError('--json-lines and --reconnect are for --camera; for videos see --events')
    if args.boxes and args.detector:
        raise InputError('give either --boxes or --detector')
    if args.top_proposals < 1:
        raise InputError(f'--top-proposals is 1 or more, not {args.top_proposals}')
    if args.out.suffix.lower() != '.json':
        raise InputError(f'--out {args.out}: the name must end in .json; a table goes to --csv')
    if args.min_score is not None and not 0 <= args.min_score <= 1:
        raise InputError(f'--min-score is from 0 to 1, not {args.min_score}')
    check_rate(args.fps)
    batch = Batch(find_videos(args.videos), args.shard)
    outputs = [args.out, args.csv, args.events]
    if args.render:
        refuse_writing_among(args.render, args.videos)
        outputs += [
            args.render / f'{name}.mp4' for name in (batch.names if args.videos else [CAMERA])
        ]
    check_outputs(
        outputs,
        [
            *batch.paths.values(),
            args.proposals,
            args.boxes,
            args.checkpoint,
            args.camera,
            args.camera_path,
        ],
    )
    for path in filter(None, outputs):  # Fail now, not after hours of detecting.
        path.parent.mkdir(parents=True, exist_ok=True)
    return batch


def _describe(tube: Tube, inferencer: RADNetInferencer, video: VideoTubes) -> str:
    start, end = video.seconds(tube.start), video.seconds(tube.end)
    when = f'frames {tube.start} to {tube.end}' if end is None else f'{start:.2f} to {end:.2f} s'
    return f'  {tube.score:.2f}  {inferencer.classes[tube.label]}, {when}'
