"""Draw how a RADNet aligns one clip: by the camera's measured motion, and by learned offsets."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('video', type=Path, help='a video file or a folder of frames')
    parser.add_argument('--checkpoint', required=True, help='a path, URL or hf:// address')
    parser.add_argument('--out', type=Path, required=True, help='the picture to write')
    parser.add_argument('--start', type=int, default=0, help="the clip's first frame")
    parser.add_argument(
        '--shake', help='add this strength or path of shake, and draw its true motion too'
    )


def run(args: argparse.Namespace) -> None:
    from radnet_mm.apis.offsets import clip_offsets
    from radnet_mm.visualization.offsets import plot_offsets

    offsets = clip_offsets(args.checkpoint, args.video, args.start, args.shake)
    rows = {
        'measured': offsets.measured,
        'learned, before refinement': offsets.raw,
        'learned, after refinement': offsets.refined,
        'added shake': offsets.known,
    }
    plot_offsets(offsets.frames, {name: row for name, row in rows.items() if row}, args.out)
    print(f'Wrote {args.out}')
