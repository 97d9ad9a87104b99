import cv2
import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.motion.shake import Shake, corner_travel
from radnet_mm.registry import TASK_UTILS
from tests.footage import texture, white_box

COUNT = 16


def scene(seed=0, size=(320, 240)):
    """A picture with detail at several scales."""
    layers = [texture(320, 240, seed + 100 * grain, grain) for grain in (5, 12, 30)]
    return cv2.resize(np.mean(layers, axis=0).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


def filmed(strength='strong', size=(320, 240), seed=0):
    """Shaken frames, and the true matrices from the second on."""
    shake, picture = Shake(strength, seed, *size), scene(seed, size)
    poses = shake.matrices(np.arange(COUNT))
    frames = np.stack([shake.frame(picture, number) for number in range(COUNT)])
    return frames, poses[1:] @ np.linalg.inv(poses[:-1])


def measured(frames):
    return EstimatorSettings().measure(frames).steps(1)


def errors(matrices, truth, size=(320, 240)):
    """(T,) mean pixels at the frame's corners."""
    return np.array([corner_travel(wrong[:2], *size).mean() for wrong in matrices - truth])


def noisy(frames, level=3):
    noise = np.random.default_rng(0).normal(0, level, np.shape(frames))
    return (frames + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize('size', [(320, 240), (854, 480), (181, 321), (128, 96)])
def test_strong_shake_at_any_size(size):
    frames, truth = filmed(size=size)
    matrices, gaps, _ = measured(frames)
    assert not gaps.any()
    assert errors(matrices, truth, size).mean() < 0.3 * max(max(size) / 320, 1)


def test_registered_estimator_streams():
    frames, _ = filmed()
    tracker = TASK_UTILS.build(dict(type='CameraEstimator')).start(320, 240)
    path, whole = tracker.path, measured(frames)
    for number, frame in enumerate(frames):
        tracker.push(frame)
        assert len(path) == number + 1
    np.testing.assert_equal(tuple(path.steps(1)), tuple(whole))
    with pytest.raises(InputError, match='Frame 16 is 100 x 240'):
        tracker.push(frames[0, :, :100])


def with_actor(frames, width, height):
    """Paste in an actor who sways in the middle of the frames."""
    actor = scene(7)[:height, :width]
    for number, frame in enumerate(frames):
        left = (320 - width) // 2 + round(10 * np.sin(number / 2))
        frame[240 - height :, left : left + width] = actor
    return frames


def test_a_still_camera_gives_exact_identities():
    matrices, gaps, _ = measured(noisy(with_actor(np.stack([scene()] * 30), 120, 200)))
    assert (matrices == np.eye(3)).all() and not gaps.any()


def test_a_pan_too_slow_for_one_frame_adds_up():
    picture = scene()
    moves = [np.float32([[1, 0, number / 8], [0, 1, 0]]) for number in range(41)]
    frames = [cv2.warpAffine(picture, m, (320, 240), borderMode=cv2.BORDER_REFLECT) for m in moves]
    assert EstimatorSettings().measure(frames).between(0, 40)[0, 2] == pytest.approx(5, abs=0.7)


def test_an_actor_who_covers_more_than_the_background():
    frames, truth = filmed('medium')
    matrices, gaps, _ = measured(with_actor(frames, 190, 210))
    assert not gaps.any() and errors(matrices, truth).max() < 1


def test_an_actor_who_fills_the_frame_is_no_cut_and_no_wild_matrix():
    picture, grid = scene(), np.float32(np.mgrid[:240, :320][::-1])
    frames = [
        cv2.remap(picture, *grid + 9 * np.sin(grid[::-1] / 25 + number / 2), cv2.INTER_LINEAR)
        for number in range(COUNT)
    ]
    matrices, _, cuts = measured(frames)
    assert not cuts.any() and errors(matrices, np.eye(3)).max() < 15


def test_a_figure_on_a_blank_ground_is_not_the_camera():
    matrices, gaps, cuts = measured(white_box(10, 320, 240)[0])
    assert (matrices == np.eye(3)).all() and gaps.all() and not cuts.any()


@pytest.mark.parametrize('level', [0, 128])
def test_a_blank_picture_is_a_gap(level):
    matrices, gaps, cuts = measured(noisy(np.full((6, 240, 320, 3), level)))
    assert (matrices == np.eye(3)).all() and gaps.all() and not cuts.any()


@pytest.mark.parametrize(
    'covers',
    [
        {'bonnet': np.s_[165:, :], 'sky': np.s_[:40, :]},
        {'logo': np.s_[10:50, 230:310], 'caption': np.s_[205:230, 20:300]},
        {'bar': np.s_[:53, :], 'bar below': np.s_[187:, :]},
        {'bar': np.s_[:, :93], 'bar beside': np.s_[:, 227:]},
    ],
    ids=lambda covers: '+'.join(covers),
)
def test_what_is_fixed_to_the_picture_is_passed_over(covers):
    frames, truth = filmed('medium')
    for name, part in covers.items():
        fill = 0 if 'bar' in name else 200 if name == 'sky' else texture(320, 240, 5)[part]
        frames[(slice(None), *part)] = fill
    matrices, gaps, _ = measured(frames)
    assert not gaps.any() and errors(matrices, truth).mean() < 0.6


def test_repeated_frames_stand_still():
    frames, truth = filmed()
    matrices, gaps, _ = measured(frames.repeat(2, axis=0))
    assert (matrices[::2] == np.eye(3)).all() and not gaps.any()
    assert errors(matrices[1::2], truth).mean() < 0.3


def test_a_fade_through_black_loses_nothing_of_the_path():
    frames, truth = filmed('mild')
    gains = np.abs(np.arange(COUNT) - 8) / 8
    path = EstimatorSettings().measure((frames * gains[:, None, None, None]).astype(np.uint8))
    assert path.steps().gaps[8] and not path.steps().cuts.any()
    assert errors(path.between(0, COUNT - 1)[None], np.linalg.multi_dot(truth[::-1])) < 1


@pytest.mark.parametrize('black', [0, 3])
def test_a_cut_even_under_a_logo_or_after_black(black):
    shots = filmed(seed=1)[0][:5], np.zeros((black, 240, 320, 3), np.uint8), filmed(seed=2)[0][:5]
    frames = np.concatenate(shots)
    frames[:, 10:40, 250:310] = texture(60, 30) * (not black)
    matrices, _, cuts = EstimatorSettings().measure(frames).steps()
    assert np.flatnonzero(cuts).tolist() == [5 + black] and (matrices[cuts] == np.eye(3)).all()


@pytest.mark.parametrize('size', [(1, 1), (400, 6), (6, 400)])
def test_odd_shapes(size):
    assert not measured([scene(size=size)] * 3).cuts.any()
