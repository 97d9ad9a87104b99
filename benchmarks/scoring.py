"""Linking and scoring 200,000 frame detections, against MMAction2's `link_tubes` and `frameAP`."""

import contextlib
import io
import pickle
import tempfile
from pathlib import Path

import numpy as np

import radnet_mm.registry  # noqa: F401
from benchmarks._timing import row
from benchmarks._tubes import cpu_seconds, random_boxes, ucf24_test_split
from radnet_mm.evaluation.functional.tube_results import evaluate_tubes
from radnet_mm.formats.act import write_act
from radnet_mm.geometry.linking import LinkSettings
from radnet_mm.geometry.overlaps import PackedTubes
from radnet_mm.structures import TubeSet, VideoTubes

_DETECTIONS = 200_000
# The values written into MMAction2's linker.
_SETTINGS = LinkSettings(0.6, top_k=10, min_overlap=0.5, max_gap=1, min_score=0.005)


def measure(shared: Path) -> list[dict]:
    from mmaction.evaluation.functional.multisports_utils import frameAP, link_tubes

    truth = ucf24_test_split(shared)
    detections = _detections(truth)

    def ours() -> float:
        videos = {}
        for name, rows in detections.items():
            num_frames = truth.videos[name].num_frames
            tubes = _SETTINGS.link_detections(rows, len(truth.classes), num_frames)
            videos[name] = VideoTubes(num_frames, tubes, detections=rows)
        evaluation = evaluate_tubes(truth, TubeSet(truth.classes, videos), protocol='multisports')
        return evaluation.scores.metrics['frame_mAP@0.5']

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, 'truth.pkl')
        write_act(TubeSet(truth.classes, truth.videos, {'test1': list(detections)}), path)
        annotations = pickle.loads(path.read_bytes())
    table = np.concatenate(
        [np.insert(rows, 0, index, axis=1) for index, rows in enumerate(detections.values())]
    )
    table[:, 1] += 1

    def theirs() -> float:
        with contextlib.redirect_stdout(io.StringIO()):
            link_tubes(annotations, table)
        return frameAP(annotations, table, 0.5, print_info=False)

    our_seconds, our_map = cpu_seconds(ours, repeats=3)
    their_seconds, their_map = cpu_seconds(theirs)
    if abs(our_map - their_map) > 0.01:
        raise RuntimeError(f'Frame-mAP is {our_map} here and {their_map} in MMAction2')
    return [
        row(
            f'Linking and scoring {len(table):,} frame detections',
            their_seconds / our_seconds,
            'x MMAction2',
            10,
            detail=f'{our_seconds:.2f} s, with video-mAP too, against {their_seconds:.0f} s',
        )
    ]


def _detections(truth: TubeSet) -> dict[str, np.ndarray]:
    """A noisy copy of most true boxes, and clutter to make up the number."""
    rng = np.random.default_rng(0)
    found = {}
    for name, video in truth.videos.items():
        true = PackedTubes.from_tubes(video.tubes).split_into_frames()
        scores = rng.uniform(0.3, 1, len(true.boxes))
        boxes = true.boxes + rng.normal(0, 4, true.boxes.shape)
        rows = np.column_stack([true.starts, true.labels, scores, boxes])
        found[name] = rows[rng.random(len(rows)) < 0.97]
    spare = _DETECTIONS - sum(map(len, found.values()))
    lengths = np.array([video.num_frames for video in truth.videos.values()])
    for name, length, count in zip(found, lengths, rng.multinomial(spare, lengths / lengths.sum())):
        frames, labels = rng.integers(0, (length, len(truth.classes)), (count, 2)).T
        clutter = np.column_stack([frames, labels, rng.random(count), random_boxes(rng, count)])
        found[name] = np.concatenate([found[name], clutter]).astype(np.float32)
    return found
