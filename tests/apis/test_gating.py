"""Proposals as a gate for the tube detector."""

import numpy as np

from radnet_mm.apis.gating import detect_within, frame_spans
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import open_video, write_video
from radnet_mm.video.in_memory import FramesInMemory
from tests.footage import white_box, white_extent


def test_parts_are_widened_merged_and_clipped():
    times = np.array([[5, 6], [0, 1], [1.5, 2], [1.6, 1.7], [9.5, 20], [30, 40]])
    assert frame_spans(times, 0.5, FramesInMemory(np.zeros((100, 1, 1, 3), np.uint8), 10)) == [
        [0, 25],
        [45, 65],
        [90, 100],
    ]


def test_only_proposed_frames_are_seen_and_tubes_keep_the_videos_numbers(tmp_path):
    frames, boxes = white_box(30)
    write_video(tmp_path / 'v.mp4', frames, 10)

    def follow_the_box(part):
        found = np.float32([white_extent(frame) for frame in part.frames()])
        first = np.float32([[0, 0, 1, *found[0]]])
        return VideoTubes(part.num_frames, [Tube(0, 0, found, len(found))], detections=first)

    times = np.array([[0.5, 1], [2, 2.75]])
    found = detect_within(follow_the_box, open_video(tmp_path / 'v.mp4'), times, margin=0)
    assert [(tube.start, tube.end) for tube in found.tubes] == [(20, 28), (5, 10)]
    assert (found.num_frames, found.detections[:, 0].tolist()) == (30, [5, 20])
    for tube in found.tubes:
        np.testing.assert_allclose(tube.boxes, boxes[tube.start : tube.end], atol=0.5)
