"""Generate shaky videos, train and test with and without camera guidance, and draw the tubes."""

import argparse
import os
import shlex
import subprocess
import sys
import time
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from demo.scenes import make_data_set
from radnet_mm import config_path
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.operating_points import DEFAULT_THRESHOLD
from radnet_mm.evaluation.functional.tube_report import score_tube_files
from radnet_mm.files import atomic_output, protected_outputs
from radnet_mm.formats import read_tubes
from radnet_mm.structures import TubeSet
from radnet_mm.video import VideoSource, open_video, write_video
from radnet_mm.visualization.tubes import draw_frames

CONFIG = config_path('radnet_demo.py')
VIDEOS_DRAWN = 8
METRIC = 'video_mAP@0.5'
OWN_FOLDER = Path('work_dirs/demo')
# Each run's folder within --out, and its settings.
RUNS = {'guided': ('', []), 'unguided': ('unguided', ['model.camera=None'])}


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


def mim(action: str, args: argparse.Namespace, name: str, *options: object) -> None:
    """Show a mim command for one of the runs, and run it."""
    folder, changes = args.out / RUNS[name][0], RUNS[name][1] + args.cfg_options
    settings = ['--cfg-options', *changes] if changes else []
    words = [action, 'radnet_mm', os.path.relpath(CONFIG), '--work-dir', folder, *options]
    command = ['mim', *map(str, words), *['--overwrite'] * args.overwrite, *settings]
    data = str(args.out / 'data')
    print(f'\n$ RADNET_DATA={shlex.quote(data)} {shlex.join(command)}\n', flush=True)
    # The mim of this environment, which also starts the first `python` that it finds.
    search_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    finished = subprocess.run(command, env={**os.environ, 'RADNET_DATA': data, 'PATH': search_path})
    if finished.returncode:
        sys.exit(f'mim {action} failed; see above.')


def drawn(video: VideoSource, name: str, results: TubeSet, title: str) -> np.ndarray:
    """The (T, H, W, 3) frames of a video with one run's tubes, under a title."""
    threshold = results.threshold or DEFAULT_THRESHOLD
    tubes = [tube for tube in results.videos[name].tubes if (tube.score or 0) >= threshold]
    bar = np.full((20, video.width, 3), 255, np.uint8)
    cv2.putText(bar, title, (4, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    frames = draw_frames(video.frames(), tubes, results.classes)
    return np.stack([np.vstack([bar, frame]) for frame in frames])


def draw(runs: dict[str, TubeSet], videos: Path, out: Path) -> None:
    """Write the first test videos with one run's tubes above the other's, and a strip of one."""
    clips = []
    for name in sorted(next(iter(runs.values())).videos)[:VIDEOS_DRAWN]:
        video = open_video(videos / f'{name}.mp4')
        clips.append(np.hstack([drawn(video, name, each, title) for title, each in runs.items()]))
    write_video(out / 'tubes.mp4', chain.from_iterable(clips), video.fps)
    gap = np.full((clips[0].shape[1], 4, 3), 255, np.uint8)
    strip = [part for frame in clips[0][1::7] for part in (gap, frame)][1:]
    with atomic_output(out / 'tubes.jpg') as partial:
        Image.fromarray(np.hstack(strip)).save(partial, quality=88)


def run(args: argparse.Namespace) -> None:
    started, data, runs = time.monotonic(), args.out / 'data/demo', {}
    print(f'Generating {args.train_videos + args.test_videos} videos in {data}', flush=True)
    make_data_set(data, args.seed, {'train1': args.train_videos, 'test1': args.test_videos})
    for name, (folder, _) in RUNS.items():
        mim('train', args, name, '--seed', args.seed)
        checkpoint = (args.out / folder / 'last_checkpoint').read_text().strip()
        results = args.out / folder / 'results.json'
        mim('test', args, name, '--checkpoint', checkpoint, '--out', results)
        (scored,) = score_tube_files(data / 'annotations.json', results).models.values()
        runs[f'{name}: {scored.scores.metrics[METRIC]:.0f}% video-mAP'] = read_tubes(results)
    draw(runs, data / 'videos', args.out)
    print('', *(f'{title}@0.5' for title in runs), sep='\n')
    print(f'Done in {time.monotonic() - started:.0f} s. Watch {args.out / "tubes.mp4"}')


def main() -> None:
    args = parse_arguments()
    try:
        with protected_outputs('demo', args.overwrite):
            run(args)
    except InputError as error:
        sys.exit(f'error: {error}')


if __name__ == '__main__':
    main()
