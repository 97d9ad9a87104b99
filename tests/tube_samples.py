"""Small literal and seeded tubes."""

import numpy as np

from radnet_mm.structures import Tube, TubeSet, VideoTubes

BOX = (10, 20, 110, 220)
FAR_BOX = (200, 20, 300, 220)


def still(start, end, box=BOX, label=0, score=None):
    return Tube(label, start, np.tile(np.array(box, np.float32), (end - start, 1)), score)


def one_video(*tubes, detections=None, num_frames=20, classes=('run',), **fields):
    rows = None if detections is None else np.array(detections, np.float32).reshape(-1, 7)
    video = VideoTubes(num_frames, list(tubes), detections=rows, **fields)
    return TubeSet(list(classes), {'clip': video})


def grid_boxes(rng, *shape):
    """Boxes on so coarse a grid that overlaps often tie or land exactly on a threshold."""
    corners = rng.integers(0, 3, (*shape, 2))
    return np.concatenate([corners, corners + rng.integers(1, 5, (*shape, 2))], -1).astype('f4')


def coarse_scores(rng, *shape):
    """Scores that often tie, and add up without rounding."""
    return (rng.integers(0, 9, shape) / 8).astype(np.float32)


def random_pair(seed, num_videos=3):
    """Annotations and results with ties, one-frame videos, and a class with no truth."""
    rng = np.random.default_rng(seed)
    classes = ['run', 'jump', 'wave']
    truth, found = {}, {}

    def tube(num_frames, labels, score):
        start = int(rng.integers(num_frames))
        end = int(rng.integers(start, num_frames)) + 1
        return still(start, end, grid_boxes(rng), int(rng.integers(labels)), score)

    for index in rng.permutation(num_videos):
        length = int(rng.choice([1, 4, 12, 60]))
        true = [tube(length, 2, None) for _ in range(rng.integers(index == 0, 6))]
        tubes = [tube(length, 3, float(score)) for score in coarse_scores(rng, rng.integers(8))]
        for each in true * 2:
            boxes = each.boxes + np.float32(rng.random(each.boxes.shape) < 0.1)
            start = max(each.start + int(rng.integers(-1, 2)), 0)
            tubes.append(Tube(each.label, start, boxes, float(coarse_scores(rng, 1)[0])))
        detections = None
        if seed % 2 and rng.random() < 0.8:
            frames, labels = rng.integers(0, (length, 3), (40, 2)).T
            columns = [frames, labels, coarse_scores(rng, 40), grid_boxes(rng, 40)]
            detections = np.column_stack(columns).astype(np.float32)
        truth[f'v{index}'] = VideoTubes(length, true, 320, 240)
        found[f'v{index}'] = VideoTubes(length, tubes, 320, 240, 25.0, detections)
    return TubeSet(classes, truth, {'test1': sorted(truth)}), TubeSet(classes, found)


def outline(tubes):
    return [(tube.label, tube.start, tube.end) for tube in tubes]


def assert_same_tubes(actual, expected, box_tolerance=0.0, score_tolerance=0.0):
    """The same tubes in any order."""
    assert sorted(outline(actual)) == sorted(outline(expected))
    left = {}
    for key, tube in zip(outline(actual), actual):
        left.setdefault(key, []).append(tube)
    for key, tube in zip(outline(expected), expected):
        twins = [
            other
            for other in left[key]
            if np.abs(other.boxes - tube.boxes).max() <= box_tolerance
            and (other.score is None) == (tube.score is None)
            and abs((other.score or 0) - (tube.score or 0)) <= score_tolerance
        ]
        assert twins, f'nothing like {tube} among {left[key]}'
        left[key].remove(twins[0])


def assert_same_videos(actual, expected, box_tolerance=0.0):
    assert actual.classes == expected.classes
    assert set(actual.videos) == set(expected.videos)
    for name, video in expected.videos.items():
        other = actual.videos[name]
        for field in ('num_frames', 'width', 'height'):
            assert getattr(other, field) == getattr(video, field)
        assert_same_tubes(other.tubes, video.tubes, box_tolerance)
