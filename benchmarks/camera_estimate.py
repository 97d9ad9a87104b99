"""The camera estimator: its error under added shake, its cuts, and its speed on one core."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks._timing import row
from benchmarks._tubes import cpu_seconds
from radnet_mm.formats import read_tubes
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.motion.shake import ShakenVideo, seed_of
from radnet_mm.video import locate_videos, open_video

# The middles of 8 x 6 cells of a 320 x 240 frame.
_POINTS = np.vstack([np.mgrid[20:320:40, 20:240:40].reshape(2, -1), np.ones(48)])


def measure(shared: Path) -> list[dict]:
    cv2.setNumThreads(1)
    folder, estimator = shared / 'data/jhmdb', EstimatorSettings()
    # HMDB's tag for no camera motion. Some of these cameras do move, which counts as error.
    names = [n for n in read_tubes(folder / 'JHMDB-GT.pkl').splits['test1'] if '_nm_' in n]
    errors, steps, ends, seconds = [], [], [], 0.0
    for name, file in locate_videos(folder / 'videos', names).items():
        video = ShakenVideo(open_video(file), 'strong', seed_of(name, 0))
        frames = list(video.frames())
        taken, path = cpu_seconds(lambda frames=frames: estimator.measure(frames), repeats=2)
        poses = video.shake.matrices(np.arange(len(frames)))
        wrong = path.steps(1).matrices - poses[1:] @ np.linalg.inv(poses[:-1])
        errors += np.linalg.norm(wrong @ _POINTS, axis=1).mean(axis=1).tolist()
        steps.append(path.steps(1))
        ends.append((frames[:2], frames[-2:]))
        seconds += taken
    _, gaps, cuts = map(np.concatenate, zip(*steps))
    # Clips with neighbouring names are often of one shot, so others are joined.
    order = np.random.RandomState(0).permutation(len(ends))
    found = [estimator.measure(ends[a][1] + ends[b][0]).steps().cuts[2] for a, b in pairwise(order)]
    detail = (
        f'mean over the picture on {len(errors):,} frames of {len(names)} still JHMDB test clips; '
        f'median {np.median(errors):.2f}; {gaps.sum()} gaps, {cuts.sum()} false cuts'
    )
    return [
        row('Error under strong shake', np.mean(errors), 'px', 0.3, at_most=True, detail=detail),
        row('Cuts found between those clips', 100 * np.mean(found), '%'),
        row('Speed at 320 x 240', (len(errors) + len(names)) / seconds, 'frames a second', 2500),
    ]
