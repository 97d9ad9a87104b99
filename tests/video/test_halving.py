"""Decoding at the size that a network needs."""

import numpy as np
import pytest

import radnet_mm
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.registry import DATASETS
from radnet_mm.structures import CameraPath
from radnet_mm.video import open_video
from radnet_mm.video.halving import halved, smallest_half
from radnet_mm.video.in_memory import FramesInMemory
from radnet_mm.video.sampling import at_rate
from tests.footage import box_video, encode, panning, texture, white_extent, write_annotations


@pytest.mark.parametrize(
    ('size', 'min_size', 'expected'),
    [
        ((1280, 720), (160, 160), (320, 180)),
        ((3840, 2160), (160, 160), (480, 270)),
        ((1080, 1920), (300, 300), (540, 960)),
        ((853, 481), (64, 64), (427, 241)),
        ((320, 240), (64, 64), (320, 240)),  # The camera needs them.
        ((1280, 720), None, (1280, 720)),
    ],
)
def test_frames_are_halved_while_they_cover_the_input(size, min_size, expected):
    assert smallest_half(size, min_size) == expected
    assert halved(np.zeros((*size[::-1], 3), np.uint8), min_size).shape[1::-1] == expected


@pytest.mark.parametrize('turn', [0, 90])
def test_the_decoder_gives_the_means_of_the_whole_frames(turn):
    encode('large.mp4', [texture(1280, 720, seed, grain=24) for seed in range(4)], turn=turn)
    video = open_video('large.mp4')
    whole = FramesInMemory(list(video.frames()), video.fps)
    for file, plain in ((video, whole), (at_rate(video, 50), at_rate(whole, 50))):
        small = file.reduced((160, 160))
        frames = np.stack(list(small.frames()))
        assert (
            frames.shape[1:3] == (file.height // 4, file.width // 4) == (small.height, small.width)
        )
        np.testing.assert_array_equal(small.read([2, 0]), frames[[2, 0]])
        means = plain.reduced((160, 160)).read(range(len(frames)))
        assert np.abs(frames - means.astype(int)).mean() < 2
    assert next(video.frames()).shape[:2] == (video.height, video.width)


def test_a_path_is_in_the_pixels_of_its_video():
    frames = panning(3, 640, 480, step=(8, 4))
    tracker = EstimatorSettings().start(640, 480)
    for frame in frames:
        tracker.push(halved(frame, (160, 160)))
    whole = EstimatorSettings().measure(frames).between(0, 2)
    np.testing.assert_allclose(tracker.path.between(0, 2), whole, atol=0.3)
    video = FramesInMemory(frames)
    video.camera = CameraPath(tracker.path.steps().matrices)
    shift = video.reduced((160, 160)).camera.between(0, 2)[:2, 2]
    np.testing.assert_allclose(shift, whole[:2, 2] / 2, atol=0.2)


def test_training_and_testing_see_the_same_pixels(tmp_path):
    write_annotations(tmp_path, {'one': box_video(tmp_path, 'one', 10, 1280, 720)})
    plain = dict(type='WarpClip', size=160, flip_ratio=0, max_zoom_out=1, min_ious=())
    options = {
        'data': dict(ann_file='tubes.json', videos='videos', held_out=0.0, test_split='train1'),
        'train_pipeline': [dict(type='DecodeClip'), plain, dict(type='PackClip')],
    }
    cfg = radnet_mm.load_config('radnet_r18_jhmdb.py', options)
    train, test = (
        DATASETS.build({**cfg[f'{part}_dataloader'].dataset, '_scope_': 'radnet_mm'})
        for part in ('train', 'test')
    )
    assert train.get_data_info(0)['video'].width == 320
    (tested,) = test[0]['inputs'].chunks(99)
    trained = train[0]['inputs'].permute(1, 2, 3, 0).numpy()
    np.testing.assert_array_equal(trained, tested[[0, 7]])
    boxes = train[0]['data_samples'].gt_instances.tubelets[0]
    np.testing.assert_allclose(boxes, list(map(white_extent, trained)), atol=1)
    ((video, truth),) = train.annotated_videos()
    assert video.width == truth.width == 1280
