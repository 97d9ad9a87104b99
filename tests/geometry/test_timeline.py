"""Overlapping clips, and cutting an actor's tube where the action changes."""

import numpy as np
import pytest

from radnet_mm.geometry.actors import Actor, with_prominence
from radnet_mm.geometry.linking import ActorLinkSettings
from radnet_mm.geometry.linking.timeline import ActionTimeline
from radnet_mm.geometry.linking.windows import Window
from radnet_mm.structures import Tube

NONE, HIDDEN = 3, -1


def follow(actions, trim=True, sure=0.9):
    """The tubes, and the clips judged, of one actor who does `actions[frame]`."""
    actions, clips = np.array(actions), []
    timeline = ActionTimeline(ActorLinkSettings(trim=trim, min_score=0.3), 64, 2.0)
    whole = Tube(0, 0, np.arange(len(actions), dtype='f4')[:, None] + [0, 0, 9, 9], actor=7)

    def judge(clip):
        assert window.start - 64 <= clip.tube.start < clip.tube.end <= window.end
        clips.append((clip.tube.start, clip.tube.end))
        shown = actions[clip.tube.start : clip.tube.end]
        return sure * np.bincount(shown[shown >= 0], minlength=4)[:3] / (shown >= 0).sum()

    tubes = []
    for start in range(0, len(actions), 64):
        end = min(start + 64, len(actions))
        frames = np.arange(len(actions))
        pieces = whole.parts((frames >= start) & (frames < end) & (actions != HIDDEN))
        actors = [Actor(piece, np.ones(1)) for piece in pieces]
        window = Window(start, end, end if end < len(actions) else None, actors)
        tubes += timeline.push(window, judge)
    assert not timeline.under_way()
    for tube in tubes:
        np.testing.assert_allclose(tube.boxes, whole.boxes[tube.start : tube.end])
    return tubes, clips


@pytest.mark.parametrize('seed', range(20))
def test_each_action_is_one_tube_wherever_it_begins(seed):
    lengths = np.random.default_rng(seed).integers(90, 300, 5)
    tubes, clips = follow(np.repeat([0, 1, NONE, 2, 0], lengths))
    assert [(tube.label, tube.actor) for tube in tubes] == [(0, 7), (1, 7), (2, 7), (0, 7)]
    edges = np.cumsum([0, *lengths])
    spans = [(edges[n], edges[n + 1]) for n in (0, 1, 3, 4)]
    np.testing.assert_allclose([(tube.start, tube.end) for tube in tubes], spans, atol=14)
    assert all(later[0] < earlier[1] for earlier, later in zip(clips, clips[1:]))  # noqa: RUF007
    assert len(clips) <= edges[-1] / 32 + 1


def test_a_brief_doubt_cuts_nothing_and_nor_does_a_linker_that_does_not_trim():
    (tube,), _ = follow(np.repeat([0, 1, 0], [150, 30, 150]))
    assert (tube.start, tube.end) == (0, 330)
    tubes, _ = follow(np.repeat([0, 1], 150), trim=False)
    assert [(tube.label, tube.start, tube.end) for tube in tubes] == [(0, 0, 300), (1, 0, 300)]


@pytest.mark.parametrize('before', [0, 30, 60])
def test_a_short_track_is_one_clip_even_across_windows(before):
    (tube,), clips = follow(np.repeat([HIDDEN, 1, HIDDEN], [before, 40, 100]))
    assert clips == [(tube.start, tube.end)] == [(before, before + 40)]
    assert tube.score == pytest.approx(0.9)


@pytest.mark.parametrize('gap, count', [(20, 1), (40, 2), (200, 2)])
def test_a_short_absence_is_bridged(gap, count):
    assert len(follow(np.repeat([0, HIDDEN, 0], [110, gap, 110]))[0]) == count


def test_prominence_compares_sizes_on_the_same_frames():
    def actor(start, height, presence=1.0):
        return Actor(Tube(0, start, np.tile([0.0, 0, 5, height], (4, 1))), np.array([presence]))

    actors = [actor(0, 100), actor(0, 25), actor(4, 25), actor(4, 100, 0.1)]
    assert [each.prominence for each in with_prominence(actors)] == [1, 0.25, 1, 1]


@pytest.mark.parametrize('length', [2, 9, 27, 64])
def test_no_clip_begins_before_the_frame_that_was_said_to_be_needed(length):
    rng, timeline = np.random.default_rng(length), ActionTimeline(ActorLinkSettings(), length, 2)
    needed, spared = 0, []

    def judge(clip):
        assert clip.tube.start >= needed
        return np.array([0.5, 0.2])

    for start in range(0, 64 * 300, 64):
        first, last = np.sort(rng.choice([0, 64, *rng.integers(1, 64, 3)], 2, replace=False))
        piece = Tube(0, start + first, np.ones((last - first, 4), np.float32), actor=1)
        actors = [Actor(piece, np.ones(1))] * int(last > first)
        timeline.push(Window(start, start + 64, start + 64, actors), judge)
        needed = timeline.first_needed(start + 64)
        spared.append(needed - (start + 64 - length))
    assert min(spared) >= 0 < max(spared)
