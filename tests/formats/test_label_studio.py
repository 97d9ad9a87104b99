import json

import numpy as np
import pytest

from tests.footage import box_video, encode, white_box
from tests.formats.label_samples import convert, keyframe, label_studio, refusal, region, write
from tests.tube_samples import outline

SIZE = ('--size', 200, 100)


def read(*results, options=SIZE, **task):
    return convert(write('export.json', label_studio(*results, **task)), *options)


def test_keyframes_are_interpolated_up_to_a_disabled_one():
    video = read(region(keyframe(1, 10), keyframe(5, 50, enabled=False))).videos['clip']
    assert (outline(video.tubes), video.num_frames) == ([(0, 0, 5)], 240)
    assert video.tubes[0].boxes[2].tolist() == [60, 10, 100, 60]


def test_an_enabled_last_keyframe_holds_to_the_end():
    keys = keyframe(3, 10, enabled=False), keyframe(200, 50)
    tubes = read(region(*keys)).videos['clip'].tubes
    assert outline(tubes) == [(0, 2, 3), (0, 199, 240)]
    assert tubes[1].boxes[-1].tolist() == [100, 10, 140, 60]


@pytest.mark.parametrize('count', [240, None])
def test_frames_at_the_projects_rate_are_remapped_by_time(tmp_path, count):
    box_video(tmp_path, 'sport/my clip', count=250)
    seconds_4_to_8 = keyframe(97, 10), keyframe(192, 50, enabled=False)
    labels = read(
        region(*seconds_4_to_8, framesCount=count),
        video='/data/upload/1/0a1b2c3d-my_clip.mp4',
        options=('--videos', 'videos'),
    )
    video = labels.videos['sport/my clip']
    assert (outline(video.tubes), video.num_frames, video.width) == ([(0, 100, 200)], 250, 64)


@pytest.mark.parametrize(('fps', 'span'), [(30, (150, 300)), (6, (30, 60)), (24, (120, 240))])
def test_a_given_rate_remaps_too(fps, span):
    keys = keyframe(121, 10), keyframe(122, 10), keyframe(240, 50, enabled=False)
    video = read(region(*keys), options=(*SIZE, '--fps', fps)).videos['clip']
    assert (outline(video.tubes), video.num_frames) == ([(0, *span)], 10 * fps)


def test_labels_may_be_several_or_in_a_result_of_their_own():
    apart = dict(id='r1', type='labels', value=dict(labels=['walk', 'talk']))
    labels = read(region(keyframe(1, 10, enabled=False), labels=[]), apart)
    assert labels.classes == ['walk', 'talk']
    assert outline(labels.videos['clip'].tubes) == [(0, 0, 1), (1, 0, 1)]


def test_a_turned_rectangle_turns_about_its_corner():
    (tube,) = read(region(keyframe(1, 50, False, rotation=90))).videos['clip'].tubes
    np.testing.assert_allclose(tube.boxes, [[50, 10, 100, 50]], atol=1e-4)


def test_a_skipped_task_is_left_out_and_an_empty_one_is_kept(caplog):
    tasks = [
        dict(data=dict(url='skipped.mp4'), annotations=[dict(was_cancelled=True)]),
        dict(data=dict(url='/data/local-files/?d=x/a%20b.mov'), annotations=[dict(result=[])]),
    ]
    assert list(read(region(keyframe(1, 10)), more_tasks=tasks).videos) == ['clip', 'a b']
    assert "'skipped'" in caplog.text


@pytest.mark.parametrize(
    ('text', 'options', 'message'),
    [
        (label_studio(region(keyframe(1, 10))), (), '--size WIDTH HEIGHT'),
        (label_studio(region(keyframe(1, 10), labels=[])), SIZE, "region 'r1': it has no label"),
        (label_studio(region(keyframe(900, 10))), SIZE, 'past the end'),
        (label_studio(), SIZE, 'videorectangle'),
        (json.dumps([dict(video='a.mp4', box=[])]), SIZE, 'JSON-MIN'),
    ],
)
def test_a_fault_is_named(capsys, text, options, message):
    assert message in refusal(capsys, write('export.json', text), *options)


def test_longer_sound_or_uneven_frames_move_no_label(tmp_path):
    keys = keyframe(25, 10), keyframe(72, 50, enabled=False)
    box_video(tmp_path, 'clip', count=100)
    video = read(region(*keys), options=('--videos', 'videos')).videos['clip']
    assert (outline(video.tubes), video.num_frames) == ([(0, 25, 75)], 100)
    ticks = [*range(50), *range(50, 250, 5)]
    encode(tmp_path / 'videos/clip.mp4', white_box(len(ticks))[0], ticks=ticks)
    (tube,) = read(region(*keys), options=('--videos', 'videos')).videos['clip'].tubes
    assert (tube.start, tube.end) == (25, 55)
    # Frame 50 shows at 2 s, and the last at 2.8 s.
    assert tube.boxes[25, 0] == pytest.approx(0.64 * (10 + 40 / 1.8), abs=0.01)


@pytest.mark.parametrize(
    ('action', 'span'),
    [
        (dict(id='r1', type='choices', value=dict(choices=['wave'])), (0, 60)),
        (dict(id='r1', type='taxonomy', value=dict(taxonomy=[['arms', 'wave']])), (0, 60)),
        (dict(id='c', type='choices', value=dict(choices=['wave'])), (0, 60)),
        (
            dict(
                id='t',
                type='timelinelabels',
                value=dict(ranges=[dict(start=11, end=30)], timelinelabels=['wave']),
            ),
            (10, 30),
        ),
    ],
)
def test_another_control_may_give_a_persons_action(action, span):
    labels = read(region(keyframe(1, 10), keyframe(60, 10, False), labels=['Person']), action)
    assert (labels.classes, outline(labels.videos['clip'].tubes)) == (['wave'], [(0, *span)])


def test_a_control_beside_action_labels_is_read_only_when_asked(caplog):
    choice = dict(id='r1', type='choices', from_name='pace', value=dict(choices=['fast']))
    results = region(keyframe(1, 10)), choice
    assert read(*results).classes == ['run']
    assert "choices 'pace'" in caplog.text
    assert read(*results, options=(*SIZE, '--action-attribute', 'pace')).classes == ['fast']


def test_a_bad_region_or_task_costs_only_itself(caplog):
    backwards = keyframe(1, 30, False) | dict(width=-20)
    results = region(backwards), region() | dict(id='r2'), region(dict(frame=1)) | dict(id='r3')
    (tube,) = read(*results, more_tasks=[dict(id=42)]).videos['clip'].tubes
    assert (tube.actor, tube.boxes.tolist()) == (0, [[20, 10, 60, 60]])
    for place in ("task 41: region 'r2'", "task 41: region 'r3'", 'task 42'):
        assert f'Skipped export.json: {place}' in caplog.text


def test_uploads_of_one_file_name_are_two_videos():
    other = json.loads(label_studio(region(keyframe(9, 10)), video='/upload/ffffffff-clip.mp4'))
    labels = read(region(keyframe(1, 10)), more_tasks=other)
    assert [video.tubes[0].start for video in labels.videos.values()] == [0, 8]
