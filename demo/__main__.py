"""Generate moving-camera videos, run `mim train` and `mim test` on them, and draw the tubes."""

import argparse
import os
import shlex
import subprocess
import sys
import time
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from demo.scenes import make_data_set
from radnet_mm import config_path
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.operating_points import DEFAULT_THRESHOLD
from radnet_mm.files import atomic_output, protected_outputs
from radnet_mm.formats import read_tubes
from radnet_mm.structures import TubeSet
from radnet_mm.video import open_video, write_video
from radnet_mm.visualization.tubes import draw_frames

CONFIG = config_path('radnet_demo.py')
VIDEOS_DRAWN = 8
OWN_FOLDER = Path('work_dirs/demo')


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog='python -m demo', description=__doc__)
    parser.add_argument('--out', type=Path, default=OWN_FOLDER)
    parser.add_argument(
        '--overwrite',
        action='store_true',
        help=f'replace files in --out, as always in {OWN_FOLDER}',
    )
    parser.add_argument('--seed', type=int, default=0, help='of the videos and the training')
    parser.add_argument('--train-videos', type=int, default=80)
    parser.add_argument('--test-videos', type=int, default=20)
    parser.add_argument('--cfg-options', nargs='+', default=[], metavar='KEY=VALUE')
    args = parser.parse_args()
    args.overwrite |= args.out == OWN_FOLDER
    return args


def mim(action: str, args: argparse.Namespace, *options: object) -> None:
    """Show a mim command, and run it."""
    settings = ['--cfg-options', *args.cfg_options] if args.cfg_options else []
    words = [action, 'radnet_mm', os.path.relpath(CONFIG), '--work-dir', args.out, *options]
    command = ['mim', *map(str, words), *['--overwrite'] * args.overwrite, *settings]
    data = str(args.out / 'data')
    print(f'\n$ RADNET_DATA={shlex.quote(data)} {shlex.join(command)}\n', flush=True)
    # The mim of this environment, which also starts the first `python` that it finds.
    search_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    finished = subprocess.run(command, env={**os.environ, 'RADNET_DATA': data, 'PATH': search_path})
    if finished.returncode:
        sys.exit(f'mim {action} failed; see above.')


def draw(results: TubeSet, videos: Path, out: Path) -> None:
    """Write the first test videos with their detected tubes, and a strip of the first one."""
    drawn, threshold = [], results.threshold or DEFAULT_THRESHOLD
    for name in sorted(results.videos)[:VIDEOS_DRAWN]:
        video = open_video(videos / f'{name}.mp4')
        tubes = [tube for tube in results.videos[name].tubes if (tube.score or 0) >= threshold]
        drawn.append(list(draw_frames(video.frames(), tubes, results.classes)))
    write_video(out / 'tubes.mp4', chain.from_iterable(drawn), video.fps)
    gap = np.full((video.height, 4, 3), 255, np.uint8)
    strip = [part for frame in drawn[0][1::7] for part in (gap, frame)][1:]
    with atomic_output(out / 'tubes.jpg') as partial:
        Image.fromarray(np.hstack(strip)).save(partial, quality=88)


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    data, results = args.out / 'data/demo', args.out / 'results.json'
    print(f'Generating {args.train_videos + args.test_videos} videos in {data}', flush=True)
    make_data_set(data, args.seed, {'train1': args.train_videos, 'test1': args.test_videos})
    mim('train', args, '--seed', args.seed)
    checkpoint = (args.out / 'last_checkpoint').read_text().strip()
    mim('test', args, '--checkpoint', checkpoint, '--out', results)
    draw(read_tubes(results), data / 'videos', args.out)
    print(f'\nDone in {time.monotonic() - started:.0f} s. Watch {args.out / "tubes.mp4"}')


def main() -> None:
    args = parse_arguments()
    try:
        with protected_outputs('demo', args.overwrite):
            run(args)
    except InputError as error:
        sys.exit(f'error: {error}')


if __name__ == '__main__':
    main()
