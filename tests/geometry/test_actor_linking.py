import tracemalloc

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from radnet_mm.errors import InputError
from radnet_mm.geometry.assignment import best_matching
from radnet_mm.geometry.linking import ActorLinkSettings, track_actors
from radnet_mm.geometry.linking.windows import ActorJoiner, WindowLinker
from radnet_mm.motion.shake import Shake
from radnet_mm.structures import CameraPath
from reference.actors import follow

BOX = np.array([100.0, 60, 130, 140])


def rows(boxes, frames=None, label=0, score=0.9):
    """Detections of (T, 4) boxes, on all frames or on `frames`."""
    frames = np.arange(len(boxes)) if frames is None else np.asarray(frames)
    return np.column_stack([frames, 0 * frames + label, 0 * frames + score, boxes[frames]])


def walking(count, speed=1.0, box=BOX):
    return box + np.arange(count)[:, None] * [speed, 0, speed, 0]


def shifting(steps):
    """The path of a camera whose picture moves right by each of (T,) pixels."""
    matrices = np.tile(np.eye(3), (len(steps), 1, 1))
    matrices[:, 0, 2] = steps
    return matrices


def shaken(boxes, seed=0):
    """(..., T, 4) boxes as a shaking camera sees them, and its matrices."""
    shake, frames = Shake('strong', seed, 640, 480), np.arange(boxes.shape[-2])
    poses = shake.matrices(frames)
    return shake.boxes(boxes, frames), poses @ np.linalg.inv(np.roll(poses, 1, axis=0))


def street(seed, step, count=70):
    """Noisy detections of people who cross, with misses, weak boxes and clutter; and a camera."""
    rng = np.random.default_rng(seed)
    firsts = BOX + np.tile(rng.uniform((50, 60), (380, 180), (6, 2)), 2)
    people, matrices = shaken(np.stack([walking(count, rng.normal(), box) for box in firsts]), seed)
    people = np.concatenate([people, BOX + np.tile(rng.uniform(0, 400, (1, count, 2)), 2)])
    found = np.concatenate([rows(boxes, range(0, count, step)) for boxes in people])
    found[:, 2] = rng.uniform(0, 1, len(found)) ** 0.3
    found[:, 3:] += rng.normal(0, 1.5, (len(found), 4))
    matrices[20] = np.nan
    found = found[rng.random(len(found)) > 0.15].astype(np.float32).astype(float)
    return found, CameraPath(matrices, cuts=[45])


def spans(tubes):
    return [(tube.start, tube.end) for tube in tubes]


def test_matching_is_optimal():
    rng = np.random.default_rng(0)
    for _ in range(300):
        gains = rng.normal(rng.uniform(-1, 1), 1, rng.integers(0, 9, 2)).round(1)
        columns = best_matching(gains)
        paired = np.flatnonzero(columns >= 0)
        best = gains.clip(min=0)[linear_sum_assignment(gains.clip(min=0), maximize=True)].sum()
        assert len(set(columns[paired])) == len(paired)
        assert gains[paired, columns[paired]].sum() == pytest.approx(best)


@pytest.mark.parametrize(('seed', 'step'), [(0, 1), (1, 1), (2, 4)])
def test_equals_the_plain_form(seed, step):
    found, camera = street(seed, step)
    expected = follow(found, 25, camera, ActorLinkSettings())
    tubes = track_actors(found, len(camera), 25, camera, smoothing_seconds=0)
    assert [tube.actor for tube in tubes] == list(expected) and len(tubes) >= 10
    for tube in tubes:
        frames, boxes = zip(*sorted(expected[tube.actor].items()))
        assert 0 <= frames[0] - tube.start < step and 0 < tube.end - frames[-1] <= step
        np.testing.assert_allclose(tube.boxes[np.subtract(frames, tube.start)], boxes, atol=1e-3)


def test_sparse_boxes_are_filled_in_as_the_camera_shook():
    truth, camera = shaken(walking(60, box=BOX + 150))
    (tube,) = track_actors(rows(truth, range(2, 60, 6)), 60, 30, camera)
    assert spans([tube]) == [(0, 60)]
    np.testing.assert_allclose(tube.boxes, truth, atol=2.5)


def test_a_detectors_jitter_is_smoothed_but_shake_is_not():
    truth, camera = shaken(walking(90, box=BOX + 150))
    found = rows(truth + np.random.default_rng(0).normal(0, 1.5, truth.shape))
    (tube,) = track_actors(found, 90, 30, camera)
    assert (tube.boxes - truth).std() < 0.8
    still = rows(walking(90) + found[:, 3:] - truth)
    (blind,) = track_actors(still, 90, 30)
    np.testing.assert_allclose(blind.boxes, still[:, 3:], atol=1e-4)


@pytest.mark.parametrize('step', [1, 8])
def test_a_camera_that_follows_its_actor(step):
    camera = shifting(-np.minimum(np.arange(120) / 3, 15) * np.where(np.arange(120) < 80, 1, 0.3))
    passer = BOX + (camera[:, 0, 2].cumsum()[:, None] + 300) * [1, 0, 1, 0]
    frames = np.arange(0, 120, step)
    found = np.concatenate([rows(walking(120, 0), frames), rows(passer, frames[frames < 56])])
    followed, passed = track_actors(found, 120, 30, camera)
    assert spans([followed]) == [(0, 120)]
    np.testing.assert_allclose(followed.boxes[frames], walking(len(frames), 0), atol=3)
    np.testing.assert_allclose(passed.boxes[:49], passer[:49], atol=0.01)


def test_people_keep_their_numbers_as_they_cross_unseen():
    left, right = walking(60, 3), walking(60, -3, BOX + np.array([180, 0, 180, 0]))
    seen = [*range(22), *range(38, 60)]
    one, other = track_actors(np.concatenate([rows(left, seen), rows(right, seen)]), 60, 30)
    np.testing.assert_allclose([one.boxes, other.boxes], [left, right], atol=1e-3)


@pytest.mark.parametrize(('fps', 'expected'), [(30, [(0, 60)]), (10, [(0, 20), (40, 60)])])
def test_an_actor_is_remembered_for_a_second(fps, expected):
    found = rows(walking(60), [*range(20), *range(40, 60)])
    assert spans(track_actors(found, 60, fps)) == expected


def test_boxes_further_apart_than_a_second():
    assert spans(track_actors(rows(walking(200, 0.1), range(0, 200, 50)), 200, 25)) == [(0, 200)]


def test_a_detector_whose_scores_are_all_low_is_followed():
    found = np.float32([[frame, 0, 0.3, 10, 10, 40, 90] for frame in range(20)])
    assert spans(track_actors(found, 20, 30)) == [(0, 20)]


def test_weak_boxes_continue_a_track_but_begin_none():
    boxes = walking(60)
    found = [rows(boxes, range(10)), rows(boxes, range(10, 60), score=0.2)]
    found += [rows(boxes + 300, score=0.3), rows(boxes + 600, [5])]
    assert spans(track_actors(np.concatenate(found), 60, 30)) == [(0, 60)]


@pytest.mark.parametrize('step', [1, 4])
def test_links_end_at_a_cut(step):
    camera = CameraPath(shifting(np.zeros(40)), cuts=[19])
    before, after = track_actors(rows(walking(40, 0), range(0, 40, step)), 40, 30, camera)
    assert spans([before, after]) == [(0, 19), (19, 40)] and before.actor != after.actor


def test_a_crowd():
    corners = np.stack(np.meshgrid(np.arange(20) * 24, np.arange(15) * 50), -1).reshape(-1, 2)
    camera = shifting(np.tile([0, 30, -25, 20, -25], 6))
    moves = (camera[:, 0, 2].cumsum() + np.arange(30))[:, None] * [1, 0, 1, 0]
    people = np.hstack([corners, corners + np.array([20, 45])])[:, None] + moves
    found = np.concatenate([rows(boxes, range(0, 30, 3)) for boxes in people])
    tubes = track_actors(found, 30, 30, camera)
    np.testing.assert_allclose([tube.boxes for tube in tubes], people, atol=1e-3)


def test_one_actor_has_a_tube_for_each_class():
    boxes = walking(40)
    found = [rows(boxes, range(30), 2, 0.8), rows(boxes, range(30, 40), 0, 0.8)]
    tubes = track_actors(np.concatenate([*found, rows(boxes + 1, None, 5, 0.1)]), 40, 30)
    assert [(tube.label, tube.actor, tube.start, tube.end) for tube in tubes] == [
        (label, 0, 0, 40) for label in (0, 2, 5)
    ]
    assert [tube.score for tube in tubes] == pytest.approx([0.2, 0.6, 0.1])
    trimmed = track_actors(np.concatenate(found), 40, 30, trim=True, trim_cost=0.5)
    assert [(t.label, t.actor, t.start, t.end) for t in trimmed] == [(2, 0, 0, 30), (0, 0, 30, 40)]
    assert len(track_actors(np.concatenate(found), 40, 30, min_score=0.5)) == 1
    assert not track_actors(np.concatenate(found), 50, 30, min_length=41)


def test_nothing_and_one_frame():
    assert track_actors([], 10, None) == track_actors(np.empty((0, 7)), 0, 25) == []
    assert spans(track_actors(rows(walking(1)), 1, 25)) == [(0, 1)]


@pytest.mark.parametrize(
    ('column', 'value', 'message'),
    [(0, 5, 'from 0 to 4'), (1, 0.5, 'class'), (2, 7, 'score'), (5, 30, 'x2'), (4, np.nan, 'x2')],
)
def test_a_faulty_detection_is_named(column, value, message):
    found = rows(walking(5))
    found[3, column] = value
    with pytest.raises(InputError, match=f'Detection 3 .*{message}'):
        track_actors(found, 5, 30)


def test_a_camera_of_the_wrong_length_or_shape():
    for camera, message in ((shifting(np.zeros(4)), '4 matrices'), (np.eye(3), r'\(T, 3, 3\)')):
        with pytest.raises(InputError, match=message):
            track_actors(rows(walking(5)), 5, 30, camera)


def tubelets(count, span, step=1):
    """What a finder offers for two shaken people, each twice, and the truth and the camera."""
    firsts = BOX + np.array([[100], [240]])
    truth, matrices = shaken(np.stack([walking(count, 0.3, box) for box in firsts]))
    boxes = np.stack([truth[:, start : start + span] for start in range(count - span + 1)])
    scores = np.random.default_rng(0).uniform(0, 0.05, (len(boxes), 4, 3))
    scores[: count // 2, :, 0] += 0.7
    scores[count // 2 :, :, 1] += 0.7
    scores[:, 2:] *= 0.7
    counts = np.where(np.arange(len(boxes)) % step, 0, 4)
    return (np.concatenate([boxes, boxes + 2], 1), scores, counts), truth, matrices


@pytest.mark.parametrize('trim', [False, True])
@pytest.mark.parametrize(('span', 'step'), [(1, 1), (1, 3), (6, 1), (2, 5)])
def test_streamed_equals_whole(span, step, trim):
    found, truth, matrices = tubelets(200, span, step)
    results = []
    for size in (1, 7, 200):
        camera, tubes = CameraPath(), []
        linker = ActorLinkSettings(trim=trim).start(3, span, 25, camera)
        for first in range(0, len(found[0]), size):
            for frame in range(len(camera), min(first + size + span - 1, 200)):
                camera.append(matrices[frame], cut=frame == 150)
            tubes += linker.push(*(each[first : first + size] for each in found))
        results.append(
            sorted(tubes + linker.finish(200), key=lambda t: (t.actor, t.label, t.start))
        )
    assert {tube.actor for tube in results[0]} == {0, 1, 2, 3}
    assert {tube.end for tube in results[0]} >= {150, 200}
    for tubes in zip(*results, strict=True):
        assert len({(t.label, t.start, t.score, t.actor, t.boxes.tobytes()) for t in tubes}) == 1
        errors = np.abs(truth[:, tubes[0].start : tubes[0].end] - tubes[0].boxes)
        assert errors.max(axis=(1, 2)).min() < 2.5


@pytest.mark.parametrize(('span', 'step'), [(1, 1), (1, 6), (6, 1)])
def test_actors_go_on_from_window_to_window(span, step):
    found, truth, matrices = tubelets(240, span, step)
    settings = ActorLinkSettings(min_score=0.2)
    linker = WindowLinker(settings, 0.5, 3, span, 25, CameraPath(matrices))
    windows, joiner = linker.push(*found) + linker.finish(240), ActorJoiner(settings)
    assert len(windows) == 4
    for window in windows:
        assert spans(actor.tube for actor in window.actors) == [window[:2]] * 2
    tubes = [tube for window in windows for tube in joiner.push(window)]
    assert sorted((tube.actor, tube.label) for tube in tubes) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert all(np.abs(truth - tube.boxes).max(axis=(1, 2)).min() < 2.5 for tube in tubes)


def test_memory_holds_only_the_boxes_of_those_in_view():
    linker = ActorLinkSettings().start(80, 6, 25)
    boxes = np.tile(BOX, (50, 2, 6, 1))
    scores, counts, sizes = np.full((50, 2, 80), 0.01), np.full(50, 2), []
    tracemalloc.start()
    for chunk in range(120):
        boxes[:, 1] = BOX + 1000 * (1 + chunk % 3)  # One stays, and others come and go.
        linker.push(boxes, scores, counts)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[19] < 2 * 16 * 50 * 100
