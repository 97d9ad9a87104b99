"""The actor linker on hand-held video and, if `trackers` is installed, against BoT-SORT."""

import configparser
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from benchmarks._timing import row
from benchmarks._tubes import cpu_seconds
from radnet_mm.formats import read_tubes
from radnet_mm.formats.camera_paths import read_camera_path
from radnet_mm.geometry.interpolation import interpolate_boxes
from radnet_mm.geometry.linking import track_actors
from radnet_mm.geometry.overlaps import PackedTubes, tube_iou
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.structures import CameraPath, Tube
from radnet_mm.video import open_video

_MOVING = ('05', '10', '11', '13')
_TARGETS = {1: 67, 6: 62}  # HOTA, with boxes on every nth frame.


class Half(NamedTuple):
    """Half a sequence, with its frames counted from 0."""

    detections: np.ndarray  # (N, 7) frame, class, score, x1, y1, x2, y2
    num_frames: int
    fps: float
    camera: np.ndarray  # (T, 3, 3)
    truth: np.ndarray  # (M, 6) frame, person, x1, y1, x2, y2

    def every(self, step: int) -> 'Half':
        return self._replace(detections=self.detections[self.detections[:, 0] % step == 0])


def read_half(folder: Path, second: bool) -> Half:
    info = configparser.ConfigParser()
    info.read(folder / 'seqinfo.ini')
    length = info.getint('Sequence', 'seqLength')
    start, stop = (length // 2, length) if second else (0, length // 2)

    def rows_of(name: str) -> np.ndarray:
        rows = np.loadtxt(folder / name, delimiter=',')
        rows[:, 0] -= start + 1
        rows[:, 4:6] += rows[:, 2:4]
        return rows[(rows[:, 0] >= 0) & (rows[:, 0] < stop - start)]

    found, truth = rows_of('det.txt'), rows_of('gt/gt.txt')
    found[:, 1] = 0
    return Half(
        found[:, [0, 1, 6, 2, 3, 4, 5]],
        stop - start,
        info.getfloat('Sequence', 'frameRate'),
        read_camera_path(folder / 'camera.txt').steps(start, stop).matrices,
        truth[(truth[:, 6] == 1) & (truth[:, 7] == 1), :6],
    )


def hota(halves: list[Half], results: list[list[Tube]]) -> float:
    """Over all sequences together, in percent."""
    from trackers.eval import box_iou, compute_hota_metrics
    from trackers.eval.hota import aggregate_hota_metrics

    scores = []
    for half, tubes in zip(halves, results):
        found = np.array(
            [[t.start + n, t.actor, *box] for t in tubes for n, box in enumerate(t.boxes)]
        )
        true, ours = (
            [rows[rows[:, 0] == frame] for frame in range(half.num_frames)]
            for rows in (half.truth, found)
        )
        overlaps = [box_iou(a[:, 2:], b[:, 2:]) for a, b in zip(true, ours)]
        people = ([rows[:, 1].astype(int) for rows in each] for each in (true, ours))
        scores.append(compute_hota_metrics(*people, overlaps))
    return 100 * aggregate_hota_metrics(scores)['HOTA']


def bot_sort(half: Half, step: int) -> tuple[float, list[Tube]]:
    """The seconds in its updates, and its tracks with their gaps interpolated."""
    from supervision import Detections
    from trackers import BoTSORTTracker

    frames, camera = range(0, half.num_frames, step), CameraPath(half.camera)
    inputs = []
    for frame in frames:
        rows = half.detections[half.detections[:, 0] == frame]
        motion = camera.between(max(frame - step, 0), frame)[:2]
        inputs.append((Detections(rows[:, 3:], confidence=rows[:, 2]), motion))

    def follow() -> list:
        tracker = BoTSORTTracker(frame_rate=half.fps / step)
        # It is handed the known motion in place of a picture to estimate it from.
        tracker.cmc = SimpleNamespace(estimate=lambda motion, boxes: motion)
        return [tracker.update(*each) for each in inputs]

    seconds, outputs = cpu_seconds(follow, repeats=2)
    tracks = defaultdict(dict)
    for frame, output in zip(frames, outputs):
        for actor, box in zip(output.tracker_id, output.xyxy):
            tracks[actor][frame] = box
    tubes = []
    for actor, boxes in tracks.items():
        spanned = np.arange(min(boxes), max(boxes) + 1)
        filled = interpolate_boxes(list(boxes), np.array(list(boxes.values())), spanned)
        tubes += [Tube(0, min(boxes), filled, actor=actor)] if actor >= 0 else []
    return seconds, tubes


def compare(halves: list[Half], step: int) -> list[dict]:
    halves = [half.every(step) for half in halves]
    ours, found = cpu_seconds(lambda: [track_actors(*half[:4]) for half in halves], repeats=5)
    seconds, peer = zip(*(bot_sort(half, step) for half in halves))
    blind = [track_actors(*half[:3]) for half in halves]
    steps = sum(len(range(0, half.num_frames, step)) for half in halves)
    work = f'MOT17, boxes on one frame in {step}'
    quality = f'BoT-SORT {hota(halves, peer):.1f}; without the camera {hota(halves, blind):.1f}'
    speed = f'{steps / ours:,.0f} steps a second, BoT-SORT {steps / sum(seconds):,.0f}'
    return [
        row(work, hota(halves, found), 'HOTA', _TARGETS[step], detail=quality),
        row(f'{work}: speed', sum(seconds) / ours, 'x BoT-SORT', 20, detail=speed),
    ]


def _one_actor(file: Path, truth: Tube) -> dict:
    """How well the true boxes of every eighth frame give back the rest."""
    video, seen = open_video(file), np.arange(0, len(truth.boxes), 8)
    camera = EstimatorSettings().measure(video.frames())
    detections = np.column_stack([truth.start + seen, 0 * seen, 0 * seen + 0.9, truth.boxes[seen]])
    overlaps = []
    for path in (camera, None):
        tubes = track_actors(detections, len(camera), video.fps, path)
        packed = PackedTubes.from_tubes([truth, *tubes])
        overlaps.append(max(tube_iou(packed, 0, packed, n + 1, 1.0, 1) for n in range(len(tubes))))
    return row(file.stem, overlaps[0], 'tube IoU', detail=f'without the camera {overlaps[1]:.2f}')


def measure(shared: Path) -> list[dict]:
    videos = read_tubes(shared / 'data/tracks/annotations.json').videos
    rows = [
        _one_actor(shared / f'data/tracks/videos/{name}.mp4', videos[name].tubes[0])
        for name in ('otb_BlurBody', 'davis_parkour')
    ]
    if not find_spec('trackers'):
        return rows
    halves = [read_half(shared / f'data/mot17/MOT17-{name}', second=True) for name in _MOVING]
    return rows + [each for step in _TARGETS for each in compare(halves, step)]
