import hashlib

import numpy as np
import pytest
import torch
from torch import nn

from radnet_mm.errors import InputError
from radnet_mm.models.backbones import ClipEncoder
from radnet_mm.registry import MODELS
from radnet_mm.video.in_memory import FramesInMemory


@MODELS.register_module()
class Colours(nn.Identity):
    """A backbone whose features are its input."""


def recognizer(backbone='radnet_mm.Colours', dimensions=3, **settings):
    layout = 'NCTHW' if dimensions == 3 else 'NCHW'
    return dict(
        type=f'Recognizer{dimensions}D',
        backbone=dict(type=backbone, **settings),
        data_preprocessor=dict(type='ActionDataPreprocessor', format_shape=layout),
    )


def pipeline(*steps, dimensions=3):
    return [
        dict(type='DecordInit'),
        dict(type='SampleFrames', clip_len=4, test_mode=True),
        dict(type='DecordDecode'),
        *steps,
        dict(type='FormatShape', input_format='NCTHW' if dimensions == 3 else 'NCHW'),
        dict(type='PackActionInputs'),
    ]


HEAD = dict(type='I3DHead', in_channels=3, num_classes=4)
RESNET = recognizer('mmdet.ResNet', 2, depth=18, base_channels=2, out_indices=(2, 3))
XCLIP = recognizer('radnet_mm.XCLIPBackbone', num_frames=4, image_size=32, channels=64, depth=1)


@pytest.mark.parametrize('dimensions', [2, 3])
def test_several_crops_keep_time_apart(dimensions):
    frames = np.zeros((4, 8, 20, 3), np.uint8)
    frames[..., 0] = np.array([150, 100, 50, 0])[:, None, None]
    steps = pipeline(dict(type='ThreeCrop', crop_size=8), dimensions=dimensions)
    encoder = ClipEncoder(recognizer(dimensions=dimensions), pipeline=steps)
    found = encoder.features(FramesInMemory(frames))
    np.testing.assert_allclose(found, [[75, 0, 0], [-75, 0, 0]], atol=1e-3)


@pytest.mark.parametrize(('settings', 'dimensions', 'width'), [(RESNET, 2, 24), (XCLIP, 3, 64)])
def test_a_batch_of_clips_gives_the_features_of_each_as_a_video(settings, dimensions, width):
    encoder = ClipEncoder(settings, pipeline=pipeline(dimensions=dimensions)).train()
    clips = np.random.default_rng(0).integers(256, size=(2, 4, 32, 32, 3), dtype=np.uint8)
    expected = [encoder.features(FramesInMemory(clip))[0] for clip in clips]
    np.testing.assert_allclose(encoder(torch.from_numpy(clips)), expected, rtol=1e-3, atol=1e-3)
    assert encoder.feature_width == width and not encoder.recognizer.training


def test_xclip_states_its_width_without_running():
    encoder = ClipEncoder(XCLIP, pipeline=pipeline())
    encoder.recognizer.backbone.forward = None
    assert encoder.feature_width == 64


def test_the_hash_is_of_the_parameters_under_either_stored_name():
    first, second = ClipEncoder(RESNET), ClipEncoder(RESNET)
    content = b''.join(each.detach().numpy().tobytes() for each in first.parameters())
    assert first.weights_hash() == hashlib.sha256(content).hexdigest() != second.weights_hash()
    nn.Sequential(second).load_state_dict(first.recognizer.state_dict(prefix='0.model.'))
    assert second.weights_hash() == first.weights_hash()


def test_a_recogniser_with_its_head_refuses_a_larger_models_weights(tmp_path):
    file = tmp_path / 'deeper.pth'
    encoder = ClipEncoder(dict(recognizer(), cls_head=HEAD), str(file), pipeline())
    torch.save({**encoder.recognizer.state_dict(), 'backbone.layer5.weight': torch.zeros(1)}, file)
    with pytest.raises(InputError, match='does not fit'):
        encoder.init_weights()
