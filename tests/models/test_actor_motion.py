"""Matching cells between the frames of a clip."""

import pytest
import torch

from radnet_mm.models.actor_motion import match_cells
from radnet_mm.models.guidance import align_maps
from reference.radnet import PlainRADNet
from tests.footage import panning
from tests.models.tiny import assert_near, tiny_radnet

MOTION = dict(type='ActorMotion', stage=0, width=8)


@pytest.mark.parametrize('settings', [dict(), dict(clip_len=4), dict(input_size=(40, 100))])
@pytest.mark.parametrize('stage', [0, 1])
def test_it_equals_the_plain_form(settings, stage):
    model = tiny_radnet(motion=dict(MOTION, stage=stage), **settings).eval()
    clips = torch.rand(2, model.clip_len, *model.input_size[::-1], 3) * 255
    maps = model.clip_maps(model.frame_features(clips.permute(0, 4, 1, 2, 3)))
    assert_near(model.head(model.neck(maps))[0], PlainRADNet(model)(clips)[0], 1e-4)


def test_the_weights_of_a_model_without_it_give_that_models_results():
    without, model = tiny_radnet().eval(), tiny_radnet(1, motion=MOTION).eval()
    model.load_state_dict(without.state_dict(), strict=False)
    clips = torch.rand(2, 3, 2, 56, 72) * 255
    torch.testing.assert_close(model(clips), without(clips))


def test_only_what_the_camera_does_not_explain_is_motion():
    model = tiny_radnet(motion=MOTION, input_size=(128, 128)).eval()
    frames = torch.from_numpy(panning(2, 128, 128, step=(8, 0))).permute(3, 0, 1, 2)[None]
    descriptors = model.frame_features(frames)[-1]
    camera = torch.eye(2, 3).repeat(1, 2, 1, 1)
    camera[0, 1, 0, 2] = 8 / 128
    for each, cells in ((descriptors, 2), (align_maps((descriptors,), camera)[0], 0)):
        shifts = model.motion.cues(each)[0, 8:-8, 8:-8, 0, :2].flatten(0, 1).median(0).values
        assert shifts.tolist() == pytest.approx([cells, 0], abs=0.2)


def test_a_shift_is_found_in_cells():
    first = torch.randn(1, 12, 12, 32)
    found = match_cells(first, first.roll((-1, 2), (1, 2)), 3)[0, 3:-3, 3:-3]
    torch.testing.assert_close(
        found[..., :3], torch.tensor([2.0, -1, 0]).expand(6, 6, 3), atol=0.01, rtol=0
    )
