import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.formats import write_tube_file
from radnet_mm.structures import TubeSet, VideoTubes
from tests.footage import box_video
from tests.formats.label_samples import (
    convert,
    cvat,
    cvat_box,
    cvat_task,
    cvat_track,
    refusal,
    write,
)
from tests.tube_samples import assert_same_videos, one_video, outline, still


def test_a_stepped_track_is_interpolated_and_ends_where_it_goes_outside():
    meta = cvat_task(source='a.b.mp4', size=8, start_frame=10, stop_frame=45, frame_filter='step=5')
    boxes = [(10, 10, 0), (15, 20, 0), (20, 20, 1), (30, 50, 0), (35, 50, 1)]
    labels = convert(write('a.xml', cvat(cvat_track(*(cvat_box(*b) for b in boxes)), meta=meta)))
    video = labels.videos['a.b']
    assert outline(video.tubes) == [(0, 10, 16), (0, 30, 31)]
    assert video.tubes[0].boxes[:, 0].tolist() == [10, 12, 14, 16, 18, 20]
    assert (video.num_frames, video.width, video.height) == (46, 320, 240)


@pytest.mark.parametrize('has_ids', [True, False])
def test_a_project_numbers_frames_on_through_each_subset(has_ids):
    subsets = {'first': 'Train', 'second': 'Train', 'third': 'Test'}
    tasks = ''.join(
        cvat_task(id=number, name=name, size=100, stop_frame=99, subset=subset)
        for number, (name, subset) in enumerate(subsets.items())
    )
    tracks = [
        cvat_track(cvat_box(frame), subset=subset, **({'task_id': task} if has_ids else {}))
        for frame, task, subset in [(103, 1, 'Train'), (7, 2, 'Test')]
    ]
    labels = convert(
        write('p.xml', cvat(*tracks, meta=f'<project><tasks>{tasks}</tasks></project>'))
    )
    found = {name: outline(video.tubes) for name, video in labels.videos.items()}
    assert found == {'first': [], 'second': [(0, 3, 4)], 'third': [(0, 7, 8)]}
    assert labels.splits == {'train1': ['first', 'second'], 'test1': ['third']}


def test_a_track_splits_where_its_action_changes():
    actions = ['run', 'run', 'jump', '__undefined__', 'run']
    track = cvat_track(
        *(cvat_box(n, Action=each) for n, each in enumerate(actions)), label='person'
    )
    declared = '<attribute><name>Action</name><values>none\njump\nrun\nsit</values></attribute>'
    label = f'<label><name>person</name><attributes>{declared}</attributes></label>'
    labels = convert(write('a.xml', cvat(track, meta=cvat_task(name='clip', labels=label))))
    assert labels.classes == ['jump', 'run', 'sit']
    assert outline(labels.videos['clip'].tubes) == [(1, 0, 2), (1, 4, 5), (0, 2, 3)]


def test_other_attributes_hold_the_action_only_when_asked(caplog, capsys):
    boxes = [cvat_box(0, walk='true', talk='false'), cvat_box(1, walk='true', talk='true')]
    path = write('a.xml', cvat(cvat_track(*boxes, label='person')))
    assert convert(path).classes == ['person']
    assert '--action-attribute' in caplog.text
    labels = convert(path, '--action-attribute', 'walk', 'talk')
    assert labels.classes == ['walk', 'talk']
    assert outline(labels.videos['clip'].tubes) == [(0, 0, 2), (1, 1, 2)]
    assert "no box has the attribute 'wlak'" in refusal(capsys, path, '--action-attribute', 'wlak')


def test_a_turned_rectangle_becomes_the_box_around_it():
    labels = convert(write('a.xml', cvat(cvat_track(cvat_box(0, rotation=90)))))
    np.testing.assert_allclose(labels.videos['clip'].tubes[0].boxes, [[5, 25, 45, 55]], atol=1e-4)


def test_a_zip_reads_as_its_xml():
    text = cvat(cvat_track(cvat_box(3), cvat_box(4)))
    with zipfile.ZipFile('export.zip', 'w', zipfile.ZIP_DEFLATED) as archive:
        archive.writestr('annotations.xml', text)
    assert_same_videos(convert('export.zip'), convert(write('a.xml', text)))


def test_a_job_is_named_by_its_file_or_by_an_option(tmp_path, capsys):
    text = cvat(cvat_track(cvat_box(3)), meta=cvat_task('job', size=10))
    box_video(tmp_path, 'day 1/Walk')
    assert list(convert(write('job.xml', text), '--videos', 'videos').videos) == ['day 1/Walk']
    box_video(tmp_path, 'day 1/Run')
    assert 'give --name' in refusal(capsys, 'job.xml', '--videos', 'videos')
    assert list(convert(write('run.xml', text), '--videos', 'videos').videos) == ['day 1/Run']
    labels = convert('job.xml', '--videos', 'videos', '--name', 'walk.mp4')
    assert labels.videos['day 1/Walk'].fps == 25


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        (cvat('<image id="0"/>'), 'CVAT for video'),
        (cvat(cvat_track(cvat_box(1).replace('xtl="10"', ''))), 'track 0: frame 1: xtl is missing'),
        (cvat()[:-9], 'not whole XML'),
        ('<labels><object/></labels>', 'not a CVAT export'),
    ],
)
def test_a_fault_is_named(capsys, text, message):
    assert message in refusal(capsys, write('a.xml', text))


def test_detections_go_to_cvat_and_come_back_as_labels():
    tubes = [still(2, 9, (1.25, 2, 30, 40), score=0.9), still(15, 20, label=1, score=0.6)]
    names = ['R&D/<été>', 'plain']
    video = VideoTubes(20, [*tubes, still(0, 5, score=0.1)], 320, 240)
    write_tube_file(TubeSet(['run', 'a"b', 'sit'], dict.fromkeys(names, video)), 'found.json')
    options = '--out cvat --to cvat --min-score 0.5 --keyframe-step 4'
    assert main(['convert', 'found.json', *options.split()]) == 0
    boxes = ElementTree.parse('cvat/plain.xml').find('track')
    keys = [(box.get('frame'), box.get('outside')) for box in boxes if box.get('keyframe') == '1']
    assert keys == [('2', '0'), ('6', '0'), ('8', '0'), ('9', '1')]
    labelled = replace(video, tubes=[replace(tube, score=None) for tube in tubes])
    expected = TubeSet(['run', 'a"b', 'sit'], dict.fromkeys(names, labelled))
    assert_same_videos(convert(*Path('cvat').rglob('*.xml')), expected)


@pytest.mark.parametrize('name', ['../up', 'a/../../up', '..\\up'])
def test_a_video_name_cannot_lead_out_of_the_folder(capsys, name):
    write_tube_file(TubeSet(['run'], {name: one_video().videos['clip']}), 'found.json')
    assert 'lead out' in refusal(capsys, 'found.json', '--to', 'cvat', '--out', 'cvat')


def test_a_real_job_export(shared):
    path = shared / 'data/labels/cvat_job_export.xml'
    labels = convert(path, '--name', 'street')
    video = labels.videos['street']
    assert (video.num_frames, video.width, video.height) == (221, 1280, 720)
    assert labels.classes == ['person', 'car']
    found = [
        (labels.classes[tube.label], tube.start + offset, *(f'{side:.2f}' for side in box))
        for tube in video.tubes
        for offset, box in enumerate(tube.boxes)
    ]
    assert sorted(found) == sorted(
        (track.get('label'), int(box.get('frame')), *map(box.get, ('xtl', 'ytl', 'xbr', 'ybr')))
        for track in ElementTree.parse(path).iterfind('track')
        for box in track.iterfind('box[@outside="0"]')
    )


@pytest.mark.parametrize('in_one_file', [True, False])
def test_tasks_whose_videos_share_a_file_name_stay_apart(in_one_file):
    tasks = [
        cvat_task(id=number, name=name, source='video.webm', size=size)
        for number, (name, size) in enumerate([('kitchen', 20), ('garden', 10)])
    ]
    if in_one_file:
        meta = f'<project><tasks>{"".join(tasks)}</tasks></project>'
        paths = [write('p.xml', cvat(cvat_track(cvat_box(23), task_id=1), meta=meta))]
    else:
        paths = [
            write('1.xml', cvat(meta=tasks[0])),
            write('2.xml', cvat(cvat_track(cvat_box(3)), meta=tasks[1])),
        ]
    first, second = convert(*paths).videos.values()
    assert (first.num_frames, first.tubes, outline(second.tubes)) == (20, [], [(0, 3, 4)])


@pytest.mark.parametrize('second_start', [7, 10])
def test_a_track_runs_on_through_jobs(second_start):
    for number, frames in enumerate([range(10), range(second_start, 20)]):
        meta = cvat_task('job', source='clip.mp4', start_frame=frames[0], stop_frame=frames[-1])
        far = cvat_track(*(cvat_box(n, 100 + 90 * number) for n in frames), id=1)
        near = cvat_track(*(cvat_box(n, n) for n in frames), id=number * 2)
        write(f'{number}.xml', cvat(near, far, meta=meta))
    tubes = convert('0.xml', '1.xml').videos['clip'].tubes
    assert outline(tubes) == [(0, 0, 20), (0, 0, 10), (0, second_start, 20)]
    assert tubes[0].boxes[:, 0].tolist() == list(range(20))
    assert len({tube.actor for tube in tubes}) == 3


def test_shapes_drawn_frame_by_frame_are_followed():
    shapes = [
        cvat_track(cvat_box(n, x + n), cvat_box(n + 1, outside=1), id=x + n)
        for n in range(3, 9)
        for x in (0, 100)
    ]
    tubes = convert(write('a.xml', cvat(*shapes))).videos['clip'].tubes
    assert [(t.start, t.end, t.boxes[-1, 0]) for t in tubes] == [(3, 9, 8), (3, 9, 108)]


def test_only_actions_are_classes(caplog):
    parts = (
        '<label><name>body</name><type>skeleton</type></label>'
        '<label><name>hand</name><parent>body</parent></label><label><name>run</name></label>'
    )
    meta = cvat_task(name='clip', labels=parts)
    assert convert(write('a.xml', cvat(cvat_track(cvat_box(1)), meta=meta))).classes == ['run']
    old = '<attributes><attribute>~select=action:wave,sit</attribute></attributes>'
    meta = cvat_task(name='clip', labels=f'{parts}<label><name>person</name>{old}</label>')
    tracks = cvat_track(cvat_box(1)), cvat_track(cvat_box(2, action='sit'), label='person')
    labels = convert(write('a.xml', cvat(*tracks, meta=meta)))
    assert (labels.classes, outline(labels.videos['clip'].tubes)) == (['wave', 'sit'], [(1, 2, 3)])
    assert "lack the action attribute were left out (a.xml: 'run')" in caplog.text
    assert convert('a.xml', '--action-attribute', 'label').classes == ['run', 'person']


def test_a_bad_box_or_track_costs_only_itself(caplog):
    boxes = [cvat_box(0), cvat_box(1), cvat_box(2).replace('"10"', '"x"')]
    tracks = cvat_track(*boxes, id=4), cvat_track(cvat_box(-1), id=5)
    (tube,) = convert(write('a.xml', cvat(*tracks))).videos['clip'].tubes
    assert (tube.actor, tube.end) == (4, 2)
    assert "a.xml: track 4: frame 2: xtl is 'x'" in caplog.text
    assert 'a.xml: track 5: frame -1' in caplog.text


def test_tracks_keep_their_actors_and_end_where_the_length_is_unknown():
    rows = [f'{frame},7,0,0,9,9' for frame in (1, 2, 5, 6)] + ['1,3,50,0,9,9', '2,3,50,0,9,9']
    path = write('v.txt', '\n'.join(rows))
    assert main(['convert', str(path), '--out', 'v.xml', '--size', '99', '99']) == 0
    tracks = ElementTree.parse('v.xml').findall('track')
    ends = [(t.get('id'), t[-1].get('frame'), t[-1].get('outside')) for t in tracks]
    assert ends == [('3', '2', '1'), ('7', '2', '1'), ('8', '6', '1')]
    assert [tube.actor for tube in convert('v.xml').videos['v'].tubes] == [3, 7, 7]
    assert main(['convert', str(path), '--out', 'v.json', '--size', '99', '99']) == 0
    assert main(['convert', 'v.json', '--out', 'again.xml']) == 0
    assert ElementTree.parse('again.xml').findall('track')[-1][-1].get('outside') == '1'
