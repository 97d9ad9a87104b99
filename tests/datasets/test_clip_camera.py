"""What training is told of the camera, and flow without the camera's part."""

import numpy as np
import pytest
import torch
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

import radnet_mm
from radnet_mm.inference.frame_stream import FrameStream
from radnet_mm.inference.modality import Modality
from radnet_mm.models.guidance import on_reference_frame
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.motion.measuring import path_over
from radnet_mm.motion.shake import ShakenVideo
from radnet_mm.shipped import whole_configs
from radnet_mm.structures import CameraPath
from radnet_mm.video.flow import ZERO_LEVEL, with_flow
from radnet_mm.video.in_memory import FramesInMemory
from tests.footage import panning, texture

ESTIMATOR = dict(type='CameraEstimator')
STILL = FramesInMemory([texture(320, 240, grain=10)] * 12, 25)


def clip(video, boxes, *steps, **decoding):
    steps = [dict(type='DecodeClip', camera=ESTIMATOR, **decoding), *steps, dict(type='PackClip')]
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        pipeline = Compose(steps)
    boxes = np.broadcast_to(np.float32(boxes), (1, 2, 4)).copy()
    given = dict(video=video, frame_inds=np.array([1, 7]), modality='RGB')
    return pipeline(dict(given, gt_bboxes=boxes, gt_labels=np.zeros(1, int)))


@pytest.mark.parametrize(
    'step',
    [
        dict(type='WarpClip', size=(96, 128), max_zoom_out=2, min_ious=()),
        dict(type='mmaction.Flip', flip_ratio=1),
        dict(type='mmaction.Resize', scale=(100, 100), keep_ratio=False),
    ],
)
def test_someone_who_stands_still_does_so_after_any_augmentation(step):
    np.random.seed(0)
    for _ in range(6):
        sample = clip(STILL, [120, 90, 180, 150], step, shake=dict(strength=0.6, prob=1))
        truth, size = sample['data_samples'], sample['inputs'].shape[:1:-1]
        tubelets = truth.gt_instances.tubelets[None]
        first, last = on_reference_frame(tubelets, truth.camera[None], size)[0, 0]
        assert (first - last).abs().max() < 0.01 * max(size)
        assert (tubelets[0, 0, 0] - tubelets[0, 0, 1]).abs().max() > (first - last).abs().max()


def test_a_followed_actor_is_left_as_it_is_and_a_passed_one_is_aligned():
    video = FramesInMemory(panning(12, 320, 240, step=(-10, 0)), 25)
    followed = clip(video, [120, 90, 180, 150])['data_samples'].camera
    passed = clip(video, [[120, 90, 180, 150], [60, 90, 120, 150]])['data_samples'].camera
    assert torch.equal(followed[1], torch.eye(2, 3))
    assert passed[1, 0, 2].item() == pytest.approx(-60 / 320, abs=0.003)


def test_training_measures_what_testing_does():
    video, estimator = FramesInMemory(panning(8, 320, 240, step=(3, 1))), EstimatorSettings()
    for source, pixels in ((video, 1e-9), (ShakenVideo(video, 'strong', 0), 1)):
        trained, tested = (
            path_over(source, np.arange(8), estimator),
            estimator.measure(source.frames()),
        )
        assert np.abs((trained.between(0, 7) - tested.between(0, 7)) @ [160, 120, 1]).max() < pixels


def test_a_videos_own_path_is_not_measured_again():
    video = FramesInMemory(list(STILL.frames()))
    video.camera = CameraPath([[[1, 0, 0], [0, 1, 2]]] * 12, size=(320, 240))
    assert clip(video, [0, 0, 9, 9])['data_samples'].camera[1, 1, 2].item() == pytest.approx(0.05)


def test_flow_is_the_actors_own_in_training_and_in_testing():
    frames = panning(14, 320, 240, step=(12, 0))
    for number, frame in enumerate(frames):  # It goes with the ground, and 3 pixels down.
        frame[60 + 3 * number :][:80, 40 + 12 * number :][:, :60] = texture(60, 80, seed=1)
    video = FramesInMemory(frames)
    stream = FrameStream(video, lambda results: results, Modality('flow'))
    (tested,) = stream.chunks(14, camera=EstimatorSettings().measure(frames))
    pixels = (tested[1, :, :, :2].astype(int) - ZERO_LEVEL) / 16
    assert np.abs(np.median(pixels[160:], (0, 1))).max() < 0.3
    assert np.abs(np.median(pixels[80:130, 65:100], (0, 1)) - [0, 3]).max() < 0.5
    assert np.median(next(stream.chunks(1))[..., 0]) == 255
    trained = clip(video, [0, 0, 9, 9], modality='flow')['inputs'].permute(1, 2, 3, 0)
    assert np.abs(trained.numpy().astype(int) - tested[[1, 7]]).mean() < 0.1


def test_stored_flow_serves_only_where_the_camera_is_still():
    frames, stored = panning(3, 64, 48), [np.full((48, 64, 3), 7, np.uint8)] * 3
    path = CameraPath([np.eye(2, 3), np.eye(2, 3), [[1, 0, 2], [0, 1, 1]]])
    flows = [flow for _, flow in with_flow(frames, stored=stored, camera=path)]
    assert [round(np.median(flow)) for flow in flows] == [7, ZERO_LEVEL, ZERO_LEVEL]


def test_all_detectors_but_the_papers_are_guided_and_one_setting_guides_those():
    from mmengine.config import Config

    for name, file in whole_configs().items():
        if file.parent.name in ('compact', 'second_stage', 'demo', 'paper', 'configs'):
            is_papers = file.parent.name in ('paper', 'configs')
            assert bool(Config.fromfile(file).model.get('camera')) != is_papers, name
    options = {'model.camera.type': 'CameraEstimator'}
    cfg = radnet_mm.load_config('radnet_r50_jhmdb.py', options)
    assert cfg.train_dataloader.dataset.pipeline[0].camera == ESTIMATOR
