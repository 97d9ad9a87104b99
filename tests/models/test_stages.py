from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import Actor, group_actors
from radnet_mm.models import BoxRefiner, TubeRecognizer
from radnet_mm.models.stages import Stages
from radnet_mm.registry import MODELS
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video.in_memory import FramesInMemory

PIPELINE = [
    dict(type='DecordInit'),
    dict(type='UniformSample', clip_len=4, test_mode=True),
    dict(type='DecordDecode'),
    dict(type='Resize', scale=(32, 32), keep_ratio=False),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
PREPROCESSOR = dict(type='ActionDataPreprocessor', format_shape='NCTHW')
PIXELS = dict(
    type='Recognizer3D', backbone=dict(type='radnet_mm.Pixels'), data_preprocessor=PREPROCESSOR
)
RED, BLUE, FADING = range(3)
LEFT, RIGHT = (10, 20, 40, 50), (110, 20, 140, 50)


@MODELS.register_module()
class Pixels(nn.Identity):
    """A backbone whose features are the colours."""


def still(label, box, score=None, start=0, length=12):
    return Tube(label, start, np.tile(np.array(box, np.float32), (length, 1)), score)


def film(*tubes, length=12):
    frames = np.zeros((length, 70, 160, 3), np.uint8)
    for tube in tubes:
        left, top, right, bottom = tube.boxes[0].astype(int)
        level = np.linspace(250, 0, len(tube.boxes))[:, None, None] if tube.label == FADING else 125
        frames[tube.start : tube.end, top:bottom, left:right, 2 * (tube.label == BLUE)] = level
    return FramesInMemory(frames), VideoTubes(length, list(tubes), 160, 70)


def fitted(**settings):
    stage = TubeRecognizer(3, PIXELS, PIPELINE, **settings)
    stage.fit([film(still(label, box)) for label in range(3) for box in (LEFT, RIGHT)])
    return stage


def test_tubes_of_one_person_become_one_actor():
    near = np.add(LEFT, 3)
    tubes = [
        still(1, near, 0.2),
        still(0, LEFT, 0.6),
        still(1, LEFT, 0.1, start=2, length=8),
        still(2, RIGHT, 0.3),
        still(0, LEFT, 0.05, start=100),
    ]
    first, second, later = group_actors(tubes, 3, 0.5)
    np.testing.assert_allclose(first.scores, [0.6, 0.2, 0])
    np.testing.assert_allclose(first.tube.boxes[[0, 5], 0], [10 + 3 * 2 / 8, 10 + 3 * 2 / 9])
    np.testing.assert_allclose(second.tube.boxes, tubes[3].boxes, atol=1e-4)
    assert later.tube.start == 100 and group_actors([], 3, 0.5) == []


@pytest.mark.parametrize('left, right', [(RED, BLUE), (BLUE, FADING), (FADING, RED)])
def test_each_actor_gets_the_class_of_its_own_crop(left, right):
    video, _ = film(still(left, LEFT), still(right, RIGHT))
    stage = fitted()
    for box, label, presence in ((LEFT, left, 0.8), (RIGHT, right, 0.5)):
        mistaken = Actor(still(0, box), presence * np.eye(3)[(label + 1) % 3])
        scores = stage(video, mistaken).scores
        assert (scores.argmax(), scores.sum()) == (label, pytest.approx(presence))


def test_a_faint_actor_keeps_its_scores():
    video, _ = film(still(RED, LEFT))
    stages = Stages.from_config(3, None, dict(model=PIXELS, pipeline=PIPELINE, min_presence=0.1))
    faint = Actor(still(BLUE, LEFT), np.array([0, 0.09, 0]))
    assert stages(video, faint) is faint


def test_a_long_tube_is_judged_in_parts():
    parts = [still(label, LEFT, start=12 * n) for n, label in enumerate((RED, BLUE, BLUE))]
    video, _ = film(*parts, length=36)
    shares = fitted(max_frames=12).probabilities(video, still(0, LEFT, length=36))
    np.testing.assert_allclose(shares, [1 / 3, 2 / 3, 0], atol=0.05)


@pytest.mark.parametrize('box', [(0, 0, 160, 70), (159, 69, 159, 69), (-30, -30, 5, 5)])
def test_any_box_on_one_frame_can_be_judged(box):
    shares = fitted().probabilities(film()[0], still(0, box, length=1))
    assert shares.sum() == pytest.approx(1)


def test_it_is_fitted_again_only_to_other_tubes():
    stage, videos = fitted(), [film(still(RED, LEFT)), film(still(BLUE, LEFT))]
    swapped = [(v, replace(t, tubes=[still(1 - t.tubes[0].label, LEFT)])) for v, t in videos]
    stage.fit(swapped)
    assert stage.probabilities(videos[0][0], still(0, LEFT)).argmax() == BLUE
    stage.classifier.weight.zero_()
    stage.fit(swapped)
    assert not stage.classifier.weight.any()


def test_each_stage_is_fitted_when_its_own_settings_or_data_change(monkeypatch):
    videos, fits = [film(still(RED, LEFT)), film(still(BLUE, RIGHT))], []
    for kind in (BoxRefiner, TubeRecognizer):
        monkeypatch.setattr(kind, 'fit_examples', lambda stage, _: fits.append(type(stage)))

    def refit(earlier, videos, **settings):
        stages = Stages.from_config(3, None, dict(model=PIXELS, pipeline=PIPELINE, **settings))
        stages.load_state_dict(earlier.state_dict() if earlier else {}, strict=False)
        fits.clear()
        stages.fit(videos)
        return stages

    refiner = dict(backbone=dict(type='Pixels'), crop_size=(12, 12))
    both = refit(refit(None, videos), videos, refiner=refiner)
    assert fits == [BoxRefiner]
    for settings, wanted in [
        (dict(refiner=dict(refiner, interval=2), weight=0.5), []),
        (dict(refiner=dict(refiner, steps=5)), [BoxRefiner]),
        (dict(refiner=refiner, penalty=1), [TubeRecognizer]),
    ]:
        refit(both, videos, **settings)
        assert fits == wanted
    refit(
        both,
        [(video, truth.relabelled(np.array([1, 0]))) for video, truth in videos],
        refiner=refiner,
    )
    assert fits == [TubeRecognizer]
    refit(both, videos[:1], refiner=refiner)
    assert fits == [BoxRefiner, TubeRecognizer]


def test_a_recognisers_own_head_is_read_in_the_detectors_order():
    head = dict(type='I3DHead', in_channels=3, num_classes=4)
    stage = TubeRecognizer(2, dict(PIXELS, cls_head=head), PIPELINE, labels=[3, 1])
    layer = stage.recognizer.recognizer.cls_head.fc_cls
    layer.weight.copy_(torch.tensor([[0.0, 0, 0], [0, 0, 1], [0, 0, 0], [1, 0, 0]]))
    for label in (RED, BLUE):
        video, truth = film(still(label, LEFT))
        assert stage.train().probabilities(video, truth.tubes[0])[label] > 0.99
    with pytest.raises(InputError, match='4 places'):
        TubeRecognizer(2, dict(PIXELS, cls_head=head), PIPELINE, labels=[4, 1])


@pytest.mark.parametrize('zoom', [1, 4])
def test_the_refiner_moves_poor_boxes_onto_their_actor(zoom):
    corners = np.random.default_rng(0).integers((5, 5), (120, 30), (12, 2))
    films = [film(still(RED, (x, y, x + 20 + x % 9, y + 30))) for x, y in corners]
    refiner = BoxRefiner(dict(type='Pixels'), crop_size=(12, 12), steps=300)
    refiner.fit(films)

    frames = film(still(RED, (0, 20, 30, 50)))[0].read(range(12)).repeat(zoom, 1).repeat(zoom, 2)
    poor = still(RED, np.multiply((4, 17, 25, 47), zoom), 0.5, start=2, length=10)
    better = refiner.refine(FramesInMemory(frames), poor)
    assert (better.start, better.score, better.boxes.min() >= 0) == (2, 0.5, True)
    assert np.abs(better.boxes / zoom - (0, 20, 30, 50)).max() < 1.5
