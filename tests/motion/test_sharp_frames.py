import cv2
import numpy as np
import pytest

from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.motion.shake import Shake
from radnet_mm.motion.sharp_frames import SharpFrames
from radnet_mm.structures import CameraPath
from tests.footage import panning, texture

SIZE = (320, 240)


def replaced(frames, path, chunk=4):
    sharp = SharpFrames(path, SIZE, reach=2)
    given = [sharp.push(frames[at : at + chunk]) for at in range(0, len(frames), chunk)]
    assert len(sharp._frames) <= 5
    return np.stack([frame for some in (*given, sharp.finish()) for frame in some])


def test_frames_come_nearer_to_those_of_a_quick_shutter_at_any_size_and_chunk():
    shake, scene = Shake('strong', 0, *SIZE), texture(*SIZE, grain=5)
    frames = [shake.frame(scene, number) for number in range(40)]
    path = EstimatorSettings().measure(frames)
    unblurred = [cv2.warpAffine(scene, m[:2], SIZE) for m in shake.matrices(np.arange(40))]
    small, wanted = (
        np.stack([cv2.resize(frame, (160, 160)) for frame in each]) for each in (frames, unblurred)
    )
    before, after = (
        np.abs(each.astype(int) - wanted)[:, 50:-50, 50:-50].mean()
        for each in (small, replaced(small, path))
    )
    assert after < 0.65 * before
    assert np.array_equal(replaced(small, path, chunk=1), replaced(small, path, chunk=40))


@pytest.mark.parametrize('steps', [[0] * 12, [12, 17, 8, 14] * 3, [0, 0, 0, 30, np.nan, 0] * 2])
def test_a_still_camera_a_pan_and_a_gap_bring_no_other_frame(steps):
    path = CameraPath([[[1, 0, step], [0, 1, 0]] for step in steps])
    frames = panning(12, *SIZE)
    kept = [np.array_equal(*pair) for pair in zip(replaced(frames, path), frames, strict=True)]
    # Only the frame before a jolt has a sharper neighbour on its own side of the gap.
    assert [n for n in range(12) if not kept[n]] == ([2, 3, 8, 9] if 30 in steps else [])
