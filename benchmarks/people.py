"""`detect --actions`: real time, crowds and, with `trackers`, the plain loop.

Times are the processor's, summed over its cores.
"""

import time
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks._timing import row
from radnet_mm.apis import RADNetInferencer
from radnet_mm.evaluation.functional.protocols import get_protocol
from radnet_mm.evaluation.functional.tube_matching import match_video
from radnet_mm.evaluation.functional.tube_scores import score_matches
from radnet_mm.formats import read_tubes
from radnet_mm.frozen import fetch
from radnet_mm.models.stages.phrases import as_words
from radnet_mm.process import keep_freed_memory
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video import locate_videos, open_video, write_video
from radnet_mm.video.in_memory import FramesInMemory

_ONE_VIDEO_IN = 27
_SECONDS = 8


def timed(work, *arguments, **settings):
    start = time.process_time()
    return work(*arguments, **settings), time.process_time() - start


def against_plain(inferencer: RADNetInferencer, truth: TubeSet, videos: dict) -> list[dict]:
    from reference.people import PlainLoop

    model = inferencer.model
    folders = fetch(model.detector.address, model.classifier.model.address)
    # It gets our input size. At its own, 800 x 1066, the detector has eight times the pixels.
    plain = PlainLoop(*folders, list(map(as_words, truth.classes)), size=(288, 384))
    protocol, figures = get_protocol('act'), []
    for detect in (inferencer.detect, plain):
        found = {name: timed(detect, video) for name, video in videos.items()}
        matches = {n: match_video(truth.videos[n], each[0], protocol) for n, each in found.items()}
        frame_map = score_matches(matches, truth.classes, protocol).metrics['frame_mAP@0.5']
        figures.append((sum(seconds for _, seconds in found.values()), frame_map))
    (ours, our_map), (theirs, their_map) = figures
    frames = sum(video.num_frames for video in videos.values())
    detail = (
        f'{frames / ours:.1f} against {frames / theirs:.1f} frames/s, and frame-mAP {our_map:.1f} '
        f'against {their_map:.1f}, on {len(videos)} videos'
    )
    return [row('JHMDB, against the plain loop', theirs / ours, 'x', 8, detail=detail)]


def real_time(inferencer: RADNetInferencer, videos: list) -> dict:
    """Three clips of one person each play back and forth, side by side."""
    clips = [[cv2.resize(frame, (424, 318)) for frame in each.frames()] for each in videos]
    rows = map(np.hstack, islice(zip(*(cycle(each + each[::-1]) for each in clips)), 30 * _SECONDS))
    with TemporaryDirectory() as folder:
        path = Path(folder, 'three.mp4')
        write_video(path, (np.pad(each, [(201, 201), (4, 4), (0, 0)]) for each in rows), 30)
        started = time.perf_counter()
        found, seconds = timed(inferencer.detect, path)
        waited = time.perf_counter() - started
    people = (
        sum({(t.actor, t.start): len(t.boxes) for t in found.tubes}.values()) / found.num_frames
    )
    detail = f'{people:.1f} people judged; {waited:.1f} s by the clock for {_SECONDS} s of video'
    return row('720p', seconds / _SECONDS, 'cores for real time', 2, at_most=True, detail=detail)


def crowd(inferencer: RADNetInferencer, video) -> dict:
    frames = FramesInMemory([cv2.resize(each, (1280, 720)) for each in video.read(range(15))], 30)
    seconds = []
    for count in (5, 50):
        corners = np.stack(np.divmod(np.arange(count), 5), 1) * [125, 140]
        boxes = np.hstack([corners, np.add(corners, [60, 130])]).astype(np.float32)
        tracks = [Tube(0, 0, box[None].repeat(15, 0), actor=n) for n, box in enumerate(boxes)]
        seconds.append(timed(inferencer.detect, frames, boxes=VideoTubes(15, tracks))[1])
    return row(
        '50 given people against 5', seconds[1] / seconds[0], 'x the time', 10.5, at_most=True
    )


def measure(shared: Path) -> list[dict]:
    keep_freed_memory()
    truth = read_tubes(shared / 'data/jhmdb/JHMDB-GT.pkl')
    paths = locate_videos(shared / 'data/jhmdb/videos', sorted(truth.splits['test1']))
    videos = {name: open_video(paths[name]) for name in sorted(paths)[::_ONE_VIDEO_IN]}
    inferencer = RADNetInferencer(actions=truth.classes, device='cpu', show_progress=False)
    inferencer.detect(first := next(iter(videos.values())))
    alone = [
        open_video(paths[min(name for name in paths if name.startswith(action))])
        for action in ('golf', 'pullup', 'shoot_bow')
    ]
    rows = [real_time(inferencer, alone), crowd(inferencer, first)]
    return rows + (against_plain(inferencer, truth, videos) if find_spec('trackers') else [])
