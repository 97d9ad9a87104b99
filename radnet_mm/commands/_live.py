"""The part of `detect` that watches a camera."""

from __future__ import annotations

import argparse
import json
import signal
import sys
from contextlib import closing
from typing import TYPE_CHECKING

from radnet_mm.errors import InputError

if TYPE_CHECKING:
    from radnet_mm.apis import RADNetInferencer
    from radnet_mm.apis.live_detection import Event

#: The video's name in the outputs.
CAMERA = 'camera'
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ('SIGINT', 'SIGTERM', 'SIGHUP')]


def add_live_arguments(parser: argparse.ArgumentParser) -> None:
    live = parser.add_argument_group('live')
    live.add_argument(
        '--camera',
        metavar='SOURCE',
        help="a camera's number or a stream's address, in place of videos; Ctrl-C ends it",
    )
    live.add_argument(
        '--json-lines', action='store_true', help='print each event as a line of JSON, and no more'
    )
    live.add_argument(
        '--reconnect',
        type=float,
        metavar='SECONDS',
        help='how long to try a source again after it was cut (default: 60; inf for ever)',
    )


def watch(inferencer: RADNetInferencer, args: argparse.Namespace) -> int:
    """Print events until the source ends or a signal comes, and then write the outputs."""
    from radnet_mm.jobs.detection import write_detections

    render = args.render and args.render / f'{CAMERA}.mp4'
    options: dict = {} if args.reconnect is None else dict(reconnect=args.reconnect)
    live = inferencer.live(args.camera, args.classes, args.min_score, args.fps, render, **options)

    def stop(number: int, _: object) -> None:
        signal.signal(number, handlers[number])  # A second Ctrl-C interrupts as usual.
        live.stop()

    heeded = [each for each in _STOP_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    handlers = {int(each): signal.signal(each, stop) for each in heeded}
    remarks = sys.stderr if args.json_lines else sys.stdout
    print('Watching; Ctrl-C ends it.', file=remarks, flush=True)
    try:
        with closing(live):
            for event in live.events():
                print(json.dumps(event.as_dict()) if args.json_lines else _line(event), flush=True)
    finally:  # A stream that is cut, or a full disk, must not cost the tubes so far.
        if live.result and live.result.num_frames:
            outputs = args.out, args.csv, args.events
            write_detections({CAMERA: live.result}, inferencer, *outputs, args.min_score)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not (live.result and live.result.num_frames):
        raise InputError('the camera gave no frames')
    frames = f'{live.result.num_frames} frames; {live.dropped} dropped as the model was busy'
    print(f'Wrote {args.out}: {frames}.', file=remarks)
    return 0


def _line(event: Event) -> str:
    (start, end), tube = event.times, event.tube
    who = '' if tube.actor is None else f'actor {tube.actor}: '
    if event.kind == 'start':
        return f'  {event.clocks[0]:%H:%M:%S}  {who}{event.label} starts ({tube.score:.2f})'
    when = f'frames {tube.start} to {tube.end}' if end is None else f'{start:.2f} to {end:.2f} s'
    return f'  {event.clocks[1]:%H:%M:%S}  {who}{event.label} ends ({tube.score:.2f}), {when}'
