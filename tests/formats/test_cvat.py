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
        (cvat(cvat_track(cvat_box(1).replace('xtl="10"', ''))), 'track 0: xtl is missing'),
        (cvat(cvat_track(cvat_box(1), cvat_box(1))), 'two boxes on frame 1'),
        (cvat()[:-9], 'not whole XML'),
        ('<annotation><object/></annotation>', 'not a CVAT export'),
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
    assert found == [
        (track.get('label'), int(box.get('frame')), *map(box.get, ('xtl', 'ytl', 'xbr', 'ybr')))
        for track in ElementTree.parse(path).iterfind('track')
        for box in track.iterfind('box[@outside="0"]')
    ]
