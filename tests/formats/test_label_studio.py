import json

import numpy as np
import pytest

from tests.footage import box_video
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
