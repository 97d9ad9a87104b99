import numpy as np

from radnet_mm.inference.stages.actor_view import actor_view, boxes_in_world
from radnet_mm.models.stages.shaken_examples import some_shaken, with_camera
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.structures import CameraPath, Tube
from radnet_mm.video.in_memory import FramesInMemory
from radnet_mm.video.steady import sharper_frames
from tests.footage import panning, texture

BOXES = np.tile(np.float32([130, 80, 190, 160]), (30, 1))


def shifting(steps):
    video = FramesInMemory([np.zeros((240, 320, 3), np.uint8)] * len(steps))
    video.camera = CameraPath([[[1, 0, step], [0, 1, 0]] for step in steps])
    return video


def test_the_crop_and_the_boxes_of_someone_who_stands_hold_still_under_shake():
    steady = FramesInMemory([texture(320, 240, grain=16)] * 30), Tube(0, 0, BOXES)
    (shaken,) = some_shaken([steady], 1)
    changes = []
    for example in (shaken, with_camera(shaken, EstimatorSettings())):
        crops = actor_view(*example, context=1.3).read(range(0, 30, 4))
        changes.append((crops.std(0).mean(), np.ptp(boxes_in_world(*example), axis=0).max()))
    assert changes[0][0] > 25 and changes[0][1] > 20
    assert changes[1][0] < 5 and changes[1][1] < 2


def test_a_followed_actor_stays_large_and_is_seen_to_travel():
    video = FramesInMemory(panning(30, 320, 240, step=(-8, 0)))
    example = with_camera((video, Tube(0, 0, BOXES)), EstimatorSettings())
    assert abs(actor_view(*example, context=1.3).width - 104) <= 2
    assert abs(np.ptp(boxes_in_world(*example)[:, 0]) - 8 * 29) < 3


def test_the_frames_at_which_the_camera_turns_are_chosen():
    video = shifting([0, 9, 9, -9, -9, -9, 9, 9, 9, 9])
    assert sharper_frames(video, np.array([1, 6]), 0, 10).tolist() == [2, 5]
    assert sharper_frames(shifting([0] + [9] * 9), np.array([1, 6]), 0, 10).tolist() == [1, 6]


def test_a_fraction_is_shaken_and_always_alike():
    examples = [(FramesInMemory(panning(30, 320, 240)), Tube(0, 0, BOXES))] * 8
    first, again = some_shaken(examples, 0.25), some_shaken(examples, 0.25)
    assert [video is examples[0][0] for video, _ in first] == [True, True, True, False] * 2
    assert all(np.array_equal(a.boxes, b.boxes) for (_, a), (_, b) in zip(first, again))
    assert not np.array_equal(first[3][1].boxes, first[7][1].boxes)
