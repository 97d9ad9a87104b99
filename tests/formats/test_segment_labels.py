"""Temporal labels through `convert`."""

import json

import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.formats.segment_readers import read_segments, read_with_ambiguous
from radnet_mm.video import write_video
from tests.formats.label_samples import MOT, label_studio, refusal, write

EXPECTED = {'a': [(1.5, 62.0, 'high jump'), (70.0, 71.25, 'run')], 'b': [(0.0, 2.0, 'run')]}


def convert(*arguments):
    assert main(['convert', *map(str, arguments), '--out', 'out.json']) == 0
    return read_segments('out.json')


def named(labels):
    return {name: labels.named(name) for name in labels.videos}


@pytest.fixture
def videos():
    """Each lasts 4 s, at 10 frames a second."""
    for name in ('sport/my clip', 'idle', 'unseen'):
        write_video(f'videos/{name}.mp4', np.zeros((40, 16, 16, 3), np.uint8), 10)
    return '--videos', 'videos'


@pytest.mark.parametrize(
    'text',
    [
        'video,start,end,label\na,1.5,62,high jump\na,70,71.25,run\nb,0,2,run',
        'a.mp4,1.5,62,high jump\nb.mp4,0,2,run\na.mp4,70,71.25,run\nb.mp4,0,2,run',
        '\ufeffMy labels\r\n\r\nAction;End (s);File;Start (s);Notes\r\nhigh jump;62;a;1,5;ok\r\n'
        ';;;;\r\nrun;71,25;a;70\r\nrun;2;b;0',
        'Video\tFrom\tTo\tLabel\na\t0:01.5\t1:02\thigh jump\na\t00:01:10\t0:01:11,25\trun\n'
        'b\t0\t2 s\trun',
        'video,start_ms,duration_ms,label\na,1500,60500,high jump\na,70000,1250,run\nb,0,2000,run',
        'recording,start,end,behaviour\na,1.5,62,high\xa0jump\na,70,71.25,run\nb,0,2,run\n'
        'Total,71.5,135.25,',
    ],
)
def test_a_spreadsheet_reads_the_same_however_it_is_saved(text):
    assert named(convert(write('labels.csv', text))) == EXPECTED


def test_videos_give_names_durations_and_frame_times(videos, caplog):
    text = 'video,Start frame,End frame,label,split\nMy Clip.MP4,10,19,run,train\nidle,,,,test'
    labels = convert(write('labels.csv', text), *videos)
    assert named(labels) == {'sport/my clip': [(1, 2, 'run')], 'idle': []}
    assert labels.videos['idle'].duration == 4
    assert labels.splits == {'train1': ['sport/my clip'], 'test1': ['idle']}
    assert "have no labels, and were left out ('unseen')" in caplog.text


def test_bad_rows_are_skipped_by_line(videos, caplog):
    good = 'idle,0,1,run\nidle,1,2,run\nidle,2,3,run\nidle,3,9,run\n'
    labels = convert(write('a.csv', f'{good}idle,2,1,run\nidle,soon,2,run\nidle,5,6,run'), *videos)
    assert len(labels.videos['idle']) == 4
    for words in ('line 5: a segment from 2 to 1', "line 6: start is 'soon'", 'line 7: it starts'):
        assert words in caplog.text


@pytest.mark.parametrize(
    ('text', 'flags', 'words'),
    [
        ('video;start;end\na;1,000;2,000', [], 'ambiguous'),
        ('video,start_frame,end_frame\na,1,2', [], "line 2: the frame rate of 'a' is unknown"),
        ('start,end,label\n1,2,run', [], "no column 'video'"),
        ('a,1,2,run,train\na,3,4,run,test', [], "line 2: 'a' is in 'train' and 'test'"),
        ('a,1,2,run', ['--to', 'cvat'], '--to does not apply'),
        ('a,1,2,run', ['--drop-classes', 'walk'], "no class 'walk'"),
        ('a,1,2,run', ['boxes.txt'], 'segments and boxes separately'),
    ],
)
def test_what_cannot_be_understood_is_refused(capsys, text, flags, words):
    write('boxes.txt', MOT)
    assert words in refusal(capsys, write('labels.csv', text), *flags)


def test_recordings_are_dealt_whole_and_classes_can_be_dropped():
    rows = [f'm{n}_clip{k},1,2,{name}' for n in range(10) for k in (1, 2) for name in ('a', 'b')]
    labels = convert(write('labels.csv', '\n'.join(rows)), '--drop-classes', 'b')
    train, test = ({name[:2] for name in labels.splits[key]} for key in ('train1', 'test1'))
    assert test and len(train) + len(test) == 10
    assert labels.classes == ['a']


@pytest.mark.parametrize(('flags', 'times'), [([], (1, 3)), (['--fps', 20], (0.5, 1.5))])
def test_label_studios_timelines_count_frames_from_one(videos, flags, times):
    value = dict(ranges=[dict(start=11, end=30)], timelinelabels=['run'])
    track = dict(type='labels', original_length=4, value=dict(start=3.25, end=4, labels=['sit']))
    idle = dict(data=dict(video='idle.mp4'), annotations=[dict(result=[])])
    export = label_studio(
        dict(type='timelinelabels', value=value),
        track,
        video='/data/upload/1/0a1b2c3d-my_clip.mp4',
        more_tasks=[idle],
    )
    labels = convert(write('export.json', export), *videos, *flags)
    assert named(labels) == {'sport/my clip': [(*times, 'run'), (3.25, 4, 'sit')], 'idle': []}


def test_published_formats_merge_and_keep_their_splits_and_ambiguous_parts():
    write('thumos/Diving_test.txt', 'a 1 2\n')
    write('thumos/Ambiguous_test.txt', 'a 5 6\n')
    entry = dict(subset='training', duration=9, annotations=[dict(segment=[3, 4], label='run')])
    labels = convert('thumos', write('net.json', json.dumps({'database': {'b': entry}})))
    assert named(labels) == {'a': [(1, 2, 'Diving')], 'b': [(3, 4, 'run')]}
    assert (labels.splits, labels.videos['b'].duration) == ({'test1': ['a'], 'train1': ['b']}, 9)
    assert read_with_ambiguous('out.json')[1]['a'].tolist() == [[5, 6]]
