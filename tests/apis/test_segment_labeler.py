import numpy as np
import pytest
import torch
from mmengine.config import Config

from radnet_mm.apis.segment_labeler import SegmentLabeler
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video.in_memory import FramesInMemory
from tests.models.test_clip_encoder import HEAD, pipeline, recognizer

RED, GREEN, BLUE = range(3)
FRAMES = np.eye(3, dtype=np.uint8)[np.repeat([RED, GREEN, BLUE], 10), None, None] * 200


class Slowing(FramesInMemory):
    """Red and green last a second each, and blue ten."""

    times = np.interp(np.arange(31), [0, 20, 30], [0, 2, 12])


@pytest.fixture(scope='module')
def labeler(tmp_path_factory):
    folder = tmp_path_factory.mktemp('labeler')
    model = dict(recognizer(), cls_head=dict(HEAD, num_classes=3))
    config = Config(dict(model=model, test_dataloader=dict(dataset=dict(pipeline=pipeline()))))
    config.dump(folder / 'colours.py')
    weights = {'cls_head.fc_cls.weight': torch.eye(3), 'cls_head.fc_cls.bias': torch.zeros(3)}
    torch.save(weights, folder / 'colours.pth')
    return SegmentLabeler(folder / 'colours.py', str(folder / 'colours.pth'), 'rgb', 'cpu')


def labels(labeler, video, times, *fps):
    proposals = VideoSegments(np.array(times, float), np.linspace(1, 0.5, len(times)))
    return labeler(video, proposals, *fps).labels.tolist()


def test_segments_are_cut_by_the_frames_times(labeler):
    video = Slowing(FRAMES)
    video.fps = 30 / 12
    times = [(0, 1), (1, 2), (2, 4), (1.5, 1.5), (20, 30)]
    assert labels(labeler, video, times) == [RED, GREEN, BLUE, GREEN, BLUE]


def test_a_rate_serves_only_a_video_without_one(labeler):
    video = FramesInMemory(FRAMES)
    assert labels(labeler, video, [(1, 2)], 10) == [GREEN] and video.fps is None
    video.fps = 5
    assert labels(labeler, video, [(1, 2)], 10) == [RED]
