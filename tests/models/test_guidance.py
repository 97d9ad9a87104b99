"""The camera's motion in the finder: a detector of bright pixels shows what it is given."""

import numpy as np
import pytest
import torch

from radnet_mm.geometry.clip_cameras import clip_cameras
from radnet_mm.models import TubeDetector
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.models.guidance import align_maps, on_own_frames, on_reference_frame
from radnet_mm.motion.shake import Shake
from radnet_mm.structures import CameraPath
from tests.footage import texture
from tests.models.test_streaming import FEW, assert_same_tubes, chunked
from tests.models.tiny import DEVICES, tiny_radnet

SIZE = (320, 240)
ESTIMATOR = dict(type='radnet_mm.CameraEstimator')


class StillCuboidDetector(TubeDetector):
    """Its one cuboid is the first frame's white box. It scores by how well the last frame fits."""

    num_classes = 1

    def __init__(self):
        super().__init__(2, 6, SIZE, None, dict(precision='float32'), None, None)

    def loss(self, clips, truth):
        raise NotImplementedError

    def frame_features(self, frames):
        return (frames.amin(1, keepdim=True).float(),)

    def score_clips(self, features):
        first, last = (features[0][:, 0] > 215).unbind(1)
        low, high = [], []
        for hits in (first.any(1), first.any(2)):
            low.append(hits.byte().argmax(1))
            high.append(hits.shape[1] - hits.flip(1).byte().argmax(1))
        scores = (first & last).sum((1, 2)) / (first | last).sum((1, 2)).clamp(min=1)
        boxes = torch.stack(low + high, 1).float()
        return scores[:, None, None], boxes[:, None, None].repeat(1, 1, 2, 1)


def scene(seed=0, box=(130, 70, 190, 170)):
    image = texture(*SIZE, seed, grain=10) * 0.7
    image[box[1] : box[3], box[0] : box[2]] = 255
    return image.astype(np.uint8)


def shaken(count=24, seed=0, strength=0.7):
    """Frames of someone who stands still, and their (count, 4) boxes."""
    shake = Shake(strength, seed, *SIZE)
    boxes = shake.boxes(np.tile([130.0, 70, 190, 170], (count, 1)), np.arange(count))
    return [shake.frame(scene(seed), number) for number in range(count)], boxes


def detect(model, frames, chunk=5, camera=None):
    pipeline = model.stream(*frames[0].shape[1::-1], camera=camera)
    for some in chunked(frames, chunk):
        pipeline.push(np.stack(list(pipeline.watch(some))))
    return pipeline.finish()


def best_tube(frames, camera=ESTIMATOR, **facts):
    tubes = detect(StillCuboidDetector(camera=camera), frames, **facts).tubes
    return max(tubes, key=lambda tube: tube.score)


@pytest.mark.parametrize('seed', range(3))
def test_a_cuboid_stands_still_in_the_world(seed):
    frames, boxes = shaken(seed=seed)
    guided, plain = best_tube(frames), best_tube(frames, camera=None)
    assert (guided.start, guided.end) == (0, 24)
    assert np.abs(guided.boxes - boxes).mean() < 2 and guided.score > 0.85
    assert np.abs(plain.boxes - boxes[plain.start : plain.end]).mean() > 5 and plain.score < 0.7


def test_an_actor_whom_the_camera_follows_stands_still_in_the_picture():
    ground = (texture(800, 240, grain=10) * 0.7).astype(np.uint8)
    frames = [ground[:, 14 * number :][:, :320].copy() for number in range(24)]
    for frame in frames:
        frame[70:170, 130:190] = 255
    tube = best_tube(frames)
    assert (tube.start, tube.end) == (0, 24) and tube.score > 0.95
    assert np.abs(tube.boxes - [130, 70, 190, 170]).max() < 1


def test_a_cut_ends_the_tube_although_the_actor_stays_in_place():
    frames = [scene(seed=number // 20) for number in range(40)]
    found = detect(StillCuboidDetector(camera=ESTIMATOR), frames)
    assert [(tube.start, tube.end) for tube in found.tubes] == [(0, 20), (20, 40)]
    assert len(detect(StillCuboidDetector(), frames).tubes) == 1


def test_repeated_frames_repeat_their_boxes():
    frames, boxes = shaken(count=14)
    tube = best_tube([frame for frame in frames for _ in range(2)])
    assert np.abs(tube.boxes - boxes.repeat(2, 0)).mean() < 2


def test_a_blank_stretch_has_no_boxes_and_spoils_none():
    frames, boxes = shaken(count=50)
    frames[20:30] = [np.zeros_like(frames[0])] * 10
    tubes = detect(StillCuboidDetector(camera=ESTIMATOR), frames).tubes
    covered = {frame for tube in tubes for frame in range(tube.start, tube.end)}
    assert covered >= {*range(20), *range(30, 50)}
    for tube in tubes:
        frame = np.arange(tube.start, tube.end)
        assert np.abs(tube.boxes - boxes[frame])[(frame < 20) | (frame >= 30)].mean() < 2.5


def test_an_actor_who_fills_the_frame_keeps_one_tube():
    rng, frames = np.random.default_rng(0), [scene(box=(10, 0, 310, 240)) for _ in range(20)]
    frames = [frame - rng.integers(0, 9, frame.shape, np.uint8) * (frame > 9) for frame in frames]
    (tube,) = detect(StillCuboidDetector(camera=ESTIMATOR), frames).tubes
    assert len(tube.boxes) == 20 and np.abs(tube.boxes - [10, 0, 310, 240]).max() < 3


def test_a_known_path_stands_in_for_the_estimate():
    frames, boxes = shaken()
    poses = Shake(0.7, 0, *SIZE).matrices(np.arange(-1, 24))
    path = CameraPath(poses[1:] @ np.linalg.inv(poses[:-1]), size=SIZE)
    model = StillCuboidDetector(camera=ESTIMATOR)
    (known,), (still,) = (
        sorted(detect(model, frames, camera=each).tubes, key=lambda tube: tube.score)[-1:]
        for each in (path, CameraPath([np.eye(3)] * 24))
    )
    assert np.abs(known.boxes - boxes).mean() < 2
    assert still.score < 0.7 < known.score


@pytest.mark.parametrize('device', DEVICES)
@pytest.mark.parametrize('clip_len, frame_interval', [(2, 1), (2, 5), (3, 2)])
def test_streamed_results_equal_those_of_each_clip_alone(device, clip_len, frame_interval):
    settings = dict(clip_len=clip_len, frame_interval=frame_interval, input_size=(96, 72))
    model = tiny_radnet(camera=ESTIMATOR, test_cfg=FEW, **settings).to(device)
    shake = Shake(1.5, 0, 96, 72)
    frames = [shake.frame(texture(96, 72), number) for number in range(20)]
    alone, whole = detect(model, frames, chunk=1), detect(model, frames, chunk=20)
    assert_same_tubes(whole.tubes, alone.tubes)
    assert np.abs(whole.detections[:, None] - alone.detections).max(2).min(0).max() < 0.01
    model.camera = None
    with pytest.raises(AssertionError):
        assert_same_tubes(detect(model, frames).tubes, whole.tubes)


@pytest.mark.parametrize('frame_interval, replaces', [(3, False), (4, True)])
def test_frames_that_lie_close_in_a_clip_are_never_replaced(frame_interval, replaces):
    shake = Shake(2, 0, 96, 72)
    frames = [shake.frame(texture(96, 72), number) for number in range(20)]
    settings = dict(camera=ESTIMATOR, frame_interval=frame_interval, input_size=(96, 72))
    usual, without = (
        detect(tiny_radnet(test_cfg=dict(FEW, **more), **settings), frames).detections
        for more in ({}, dict(sharp_reach=0))
    )
    assert np.array_equal(usual, without) != replaces


def test_a_still_camera_changes_nothing():
    frames = [texture(72, 56)] * 18
    guided, plain = (
        detect(tiny_radnet(camera=camera, frame_interval=3), frames) for camera in (ESTIMATOR, None)
    )
    assert np.array_equal(guided.detections, plain.detections)


def test_maps_are_read_where_the_camera_moved_them():
    first = torch.randn(1, 4, 6, 8)
    level = torch.stack([first, first.roll((1, -2), (2, 3))], 2)
    camera = torch.eye(2, 3).repeat(1, 2, 1, 1)
    camera[0, 1, :, 2] = torch.tensor([-2 / 8, 1 / 6])
    (aligned,) = align_maps((level,), camera)
    assert torch.equal(aligned[:, :, 0], first)
    torch.testing.assert_close(aligned[:, :, 1, :5, 2:], first[:, :, :5, 2:], atol=1e-5, rtol=0)


def test_boxes_move_as_shake_moves_them_and_come_back():
    shake, frames = Shake(1, 3, *SIZE), np.array([0, 2, 4])
    poses = shake.matrices(np.arange(-1, 5))
    path = CameraPath(poses[1:] @ np.linalg.inv(poses[:-1]))
    camera = torch.from_numpy(clip_cameras(path, SIZE, range(1), frames).matrices)
    boxes = torch.from_numpy(shake.boxes(np.tile([140.0, 90, 200, 150], (3, 1)), frames))
    steady = on_reference_frame(boxes[None, None], camera, SIZE)
    torch.testing.assert_close(steady[0, 0], boxes[1].expand(3, 4), atol=0.01, rtol=0)
    torch.testing.assert_close(on_own_frames(steady, camera, SIZE)[0, 0], boxes, atol=0.01, rtol=0)


def test_the_loss_of_a_shifted_frame_is_that_of_a_still_one():
    model = tiny_radnet(input_size=(64, 64)).eval()
    # Maps that are alike in every column, so that only the boxes can differ.
    maps = model.frame_features(torch.rand(1, 3, 2, 64, 64) * 255)
    model.frame_features = lambda _: tuple(level[..., :1].expand_as(level) for level in maps)
    boxes = torch.tensor([[8.0, 10, 30, 50]] * 2)[None, None]
    camera = torch.eye(2, 3).repeat(1, 2, 1, 1)
    camera[0, 1, 0, 2] = 0.25
    moved = boxes + torch.tensor([[0.0] * 4, [16, 0, 16, 0]])
    label, clips = torch.zeros(1, 1, dtype=torch.long), torch.zeros(1, 3, 2, 64, 64)
    expected = model.loss(clips, TubeletBatch(boxes, label))
    torch.testing.assert_close(model.loss(clips, TubeletBatch(moved, label, camera)), expected)
    assert model.loss(clips, TubeletBatch(moved, label))['loss_bbox'] != expected['loss_bbox']
