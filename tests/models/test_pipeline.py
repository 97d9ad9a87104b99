"""Stages behind a finder, on videos of many windows."""

import weakref

import numpy as np
import pytest
from mmengine.registry import DefaultScope

from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import Actor
from radnet_mm.geometry.linking import LinkSettings
from radnet_mm.geometry.linking.windows import WINDOW_FRAMES, WindowLinker
from radnet_mm.models import Stage
from radnet_mm.registry import MODELS
from tests.apis.bright_box import SIZE, scene
from tests.tube_samples import BOX, outline

SHINE, FAINT = range(2)


@MODELS.register_module()
class ColourStage(Stage):
    """A white actor shines, and a yellow one is faint."""

    def __init__(self, num_classes):
        super().__init__()
        self.shares = np.eye(num_classes)

    def forward(self, frames, actor):
        tube = actor.tube
        x, y = ((tube.boxes[0, :2] + tube.boxes[0, 2:]) / 2).astype(int)
        blue = frames.read(range(tube.start, tube.end))[:, y, x, 2]
        return Actor(tube, actor.scores.max() * self.shares[(blue == 0).astype(int)].mean(0))


def model(**settings):
    defaults = dict(stages=dict(colour=dict(type='ColourStage')), linker=dict(trim=True))
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        return MODELS.build(dict(type='BrightBoxDetector', **defaults | settings))


def run(finder, frames, chunk=7):
    pipeline = finder.stream(*SIZE, fps=25)
    watched = pipeline.watch(frames)
    chunks = (
        np.stack([next(watched) for _ in frames[at : at + chunk]])
        for at in range(0, len(frames), chunk)
    )
    return [tube for tube in pipeline.run(chunks).tubes if tube.score > 0.3]


@pytest.mark.parametrize('seed', range(12))
def test_windows_leave_the_tubes_of_the_linker_whole(seed):
    rng = np.random.default_rng(seed)
    edges = np.cumsum(rng.integers(30, 2 * WINDOW_FRAMES, 7))
    frames = scene(edges[-1 - seed % 2], *edges[:6].reshape(3, 2))
    whole = [tube for tube in run(model(stages=None), frames) if tube.label == SHINE]
    joined = run(model(), frames, chunk=int(rng.integers(1, 200)))
    assert len(joined) == len(whole) == 3
    for ours, theirs in zip(joined, whole):
        # Trimming cannot see past a window's edge, so it may keep a few frames up to one.
        assert abs(ours.start - theirs.start) <= 13 and abs(ours.end - theirs.end) <= 13
        assert ours.label == SHINE and (ours.boxes == theirs.boxes[0]).all()


def test_a_tube_ends_where_the_stage_sees_another_action():
    frames = scene(6 * WINDOW_FRAMES, (0, 6 * WINDOW_FRAMES))
    frames[2 * WINDOW_FRAMES :, ..., 2] = 0
    assert outline(run(model(), frames)) == [(SHINE, 0, 129), (FAINT, 128, 384)]


def test_an_actor_hidden_at_the_edge_of_a_window_keeps_one_tube():
    linker = dict(type='ActorLinker', weak_score=0.1)
    finder = model(linker=linker, camera=dict(type='CameraEstimator'))
    (tube,) = run(finder, scene(240, (0, 54), (70, 240)))
    assert (tube.start, tube.end, tube.actor) == (0, 240, 0)


def test_trimming_keeps_an_actor_whose_classes_flicker_and_cuts_its_idle_time():
    scores = np.full((90, 1, 2), 0.001, np.float32)
    scores[20:45, 0, 0] = scores[45:70, 0, 1] = 0.8
    linker = WindowLinker(LinkSettings(trim=True), 0.5, 2, 1)
    linker.push(np.tile(np.float32(BOX), (90, 1, 1, 1)), scores, np.ones(90, int))
    ((actor,),) = [window.actors for window in linker.finish(90)]
    assert (actor.tube.start, actor.tube.end) == (20, 70)
    np.testing.assert_allclose(actor.scores, [0.4, 0.4], atol=0.01)


def test_a_long_video_holds_few_frames_and_gives_tubes_as_they_end():
    pipeline, held = model().stream(*SIZE), weakref.WeakValueDictionary()

    def frames():
        for number in range(3000):
            held[number] = frame = scene(1, (0, int(number % 500 < 200)))[0].copy()
            yield frame

    delays = []
    for number, frame in enumerate(pipeline.watch(frames())):
        delays += [number - tube.end for tube in pipeline.push(frame[None]) if tube.score > 0.3]
        assert len(held) < 2 * WINDOW_FRAMES
    assert len(delays) == 6 and max(delays) < 3 * WINDOW_FRAMES


def test_boxes_on_frames_too_large_to_hold_come_back_in_source_pixels():
    pipeline = model().stream(3200, 2400)
    for _ in pipeline.watch(scene(3, (0, 3), size=(3200, 2400))):
        pipeline.push(scene(1, (0, 1)))
    (tube,) = pipeline.finish().tubes
    assert tube.label == SHINE
    np.testing.assert_allclose(tube.boxes, [[800, 600, 1600, 1800]] * 3, atol=0.01)


def test_a_misspelt_setting_of_the_stages_is_named():
    with pytest.raises(InputError, match=r'model\.stages\.actor_io '):
        model(stages=dict(actor_io=0.3))
