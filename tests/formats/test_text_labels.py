"""MOT, AVA, MultiSports, YOWO and the ranks: the formats made of rows."""

import re

import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.formats.ranks import read_ranks
from tests.footage import box_video, white_box, write_frames
from tests.formats.label_samples import AVA, MOT, YOWO, convert, refusal, write
from tests.tube_samples import assert_same_videos, outline

AVA_OPTIONS = ('--size', 100, 100, '--fps', 10, '--time-offset', 900)

RESAVED = {
    'crlf': lambda text: text.replace('\n', '\r\n'),
    'cr': lambda text: text.replace('\n', '\r'),
    'bom': lambda text: '\ufeff' + text,
    'semicolons': lambda text: text.replace(',', ';'),
    'decimal commas': lambda text: text.replace(',', ';').replace('.', ','),
    'tabs': lambda text: text.replace(',', '\t'),
    'spaces': lambda text: text.replace(',', '  '),
    'padding': lambda text: text.replace(',', ' , '),
    'quotes': lambda text: re.sub(r'[^,\n]+', r'"\g<0>"', text),
    'blank rows': lambda text: '\n' + text.replace('\n', '\n \n,,,,\n'),
    'empty column': lambda text: text.replace('\n', ',\n'),
    'title': lambda text: 'Labels for match 2\n' + text,
}


@pytest.mark.parametrize('resave', RESAVED.values(), ids=RESAVED)
def test_rows_read_the_same_however_they_were_saved(resave):
    samples = [
        ('gt.txt', MOT, 'Frame,ID,X,Y,W,H,Keep,Class,Visibility\n', ()),
        ('ava.csv', AVA, 'Video,Second,X1,Y1,X2,Y2,Action,Person\n', AVA_OPTIONS),
    ]
    for name, text, header, options in samples:
        expected = convert(write(name, text), *options)
        for saved in (text, header + text):
            assert_same_videos(convert(write(name, resave(saved)), *options), expected)
    ranks = write('ranks.csv', resave("Rank,Video\n0.25,été\n1.5,'=b\n"))
    assert read_ranks(ranks) == {'été': 0.25, '=b': 1.5}
    expected = convert(write('labels/run/a/1.txt', YOWO).parents[2])
    write('labels/run/a/1.txt', resave(YOWO.replace(' ', ',')))
    assert_same_videos(convert('labels'), expected)


def test_a_mot_row():
    labels = convert(write('walk_gt.txt', '1,1,10,20,30,40,1,1,1'))
    (tube,) = labels.videos['walk'].tubes
    assert (tube.start, tube.label, tube.boxes.tolist()) == (0, 0, [[10, 20, 40, 60]])


def test_a_mot_sequence_with_its_side_files(tmp_path):
    rows = [f'{frame},4,-5,20,30,40,1,2,1' for frame in (8, 1, 3, 2, 7)]
    write('videos/s1/gt/gt.txt', '\n'.join([*rows, '1,5,0,0,9,9,0,9,1', '9,6,0,0,9,9,1,-1,-1']))
    write('videos/s1/gt/labels.txt', 'walk\r\ncourse à pied\r\n')
    write(
        'videos/s1/seqinfo.ini',
        '[Sequence]\nname=s1\nframeRate=30\nseqLength=12\nimWidth=640\nimHeight=480',
    )
    write_frames(tmp_path / 'videos/s1/img1', white_box(12)[0])
    labels = convert('videos', '--videos', 'videos')
    video = labels.videos['s1/img1']
    assert labels.classes == ['walk', 'course à pied']
    assert outline(video.tubes) == [(1, 0, 3), (1, 6, 8), (0, 8, 9)]
    assert (video.num_frames, video.width, video.height, video.fps) == (12, 640, 480, 30)
    assert video.tubes[0].boxes[0].tolist() == [-5, 20, 25, 60]


def test_real_mot_truth(shared):
    path = shared / 'data/labels/mot16-11_gt.txt'
    video = convert(path).videos['mot16-11']
    rows = np.loadtxt(path, delimiter=',')
    expected = [(f - 1, x, y, x + w, y + h) for f, _, x, y, w, h, keep, *_ in rows if keep]
    found = [(tube.start + n, *box) for tube in video.tubes for n, box in enumerate(tube.boxes)]
    assert sorted(found) == sorted(expected)
    assert (len(found), len(video.tubes), video.num_frames) == (9174, 69, 900)


@pytest.mark.parametrize(
    'names',
    [
        'item {\n  name: "stand"\n  id: 12\n}\nitem {\n  name: "carry"\n  id: 17\n}\n',
        '17: carry\n12: stand\n',
    ],
)
def test_ava_joins_consecutive_seconds_for_each_action(names):
    labels = convert(write('a.csv', AVA + AVA), *AVA_OPTIONS, '--classes', write('n.txt', names))
    tubes = labels.videos['café'].tubes
    assert labels.classes == ['stand', 'carry']
    assert outline(tubes) == [(0, 20, 31), (0, 50, 51), (1, 20, 21)]
    np.testing.assert_allclose(tubes[0].boxes[5], [20, 20, 60, 80])


def test_ava_times_past_a_cut_video_name_the_offset(tmp_path, capsys):
    box_video(tmp_path, 'café')
    assert '--time-offset 900' in refusal(capsys, write('a.csv', AVA), '--videos', 'videos')


@pytest.mark.parametrize('first', [0, 1])
def test_multisports_counts_frames(tmp_path, first):
    box_video(tmp_path, 'football/v_1')
    rows = [f'football/v_1.mp4,{first + n},0,0.25,0.5,1,{n // 2},0' for n in range(3)]
    labels = convert(write('m.csv', '\n'.join(rows)), '--videos', 'videos')
    video = labels.videos['football/v_1']
    assert (outline(video.tubes), video.num_frames) == ([(0, 0, 2), (1, 2, 3)], 10)
    assert video.tubes[0].boxes[0].tolist() == [0, 12, 32, 48]


def test_yowo_follows_close_actors_whatever_the_row_order():
    for frame in (1, 2, 3, 7, 8):
        rows = [f'2 {x + frame} 20 {x + frame + 40} 90' for x in (10, 22)]
        write(f'ucf/labels/Fencing/v_1/{frame:05}.txt', '\n'.join(rows[:: (-1) ** frame]))
    write('ucf/labels/Biking/v_2/00004.txt', '1 5 5 50 50\n')
    write('ucf/labels/Biking/v_2/00005.txt', '')
    labels = convert('ucf')
    assert labels.classes == ['Biking', 'Fencing']
    assert outline(labels.videos['Biking/v_2'].tubes) == [(0, 3, 4)]
    found = [(tube.start, tube.boxes[:, 0].tolist()) for tube in labels.videos['Fencing/v_1'].tubes]
    assert sorted(found) == [(0, [11, 12, 13]), (0, [23, 24, 25]), (6, [17, 18]), (6, [29, 30])]


@pytest.mark.parametrize('given', ['labels', 'labels/run/a/00001.txt'])
def test_yolo_rows_are_refused(capsys, given):
    write('labels/run/a/00001.txt', '0 0.5 0.5 0.2 0.2\n')
    assert "00001.txt: line 1: this looks like YOLO's" in refusal(capsys, given)


@pytest.mark.parametrize(
    ('name', 'text', 'message'),
    [
        ('gt.txt', MOT + '3,1,10,x,30,40,1,1,1', "line 4: y is 'x'"),
        ('gt.txt', MOT + '3,1,10', 'line 4: expected frame, track'),
        ('gt.txt', '0' + MOT[1:], 'line 1: the frame must be a whole number from 1'),
        ('gt.txt', 'no labels here\n' * 99, 'line 51: expected frame, track'),
        ('gt.txt', MOT + MOT, 'track 1: one actor has two boxes'),
        ('gt.txt', '1;1;1,234;20;30;40;1;1;1', '1,234 on line 1 is ambiguous'),
        ('gt.txt', '1;1;1.234;20,5;30;40;1;1;1', 'ambiguous'),
        ('gt.txt', 'track,frame,x,y,w,h,a,b,c\n' + MOT, 'in the order frame, track'),
        ('a.csv', AVA.encode('cp1252'), 'save it as UTF-8'),
        ('a.csv', AVA.replace('090', ''), '--format ava or --format multisports'),
        ('a.csv', AVA.replace('0.8', '80'), 'from 0 to 1'),
        ('a.csv', AVA, 'give --fps'),
    ],
)
def test_a_fault_is_named_with_its_line(capsys, name, text, message):
    assert message in refusal(capsys, write(name, text), '--size', 100, 100)


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('a,1\n', 'no header'),
        ('video,rank\na,high\n', "line 2: the rank 'high'"),
        ('video,rank\na,1\na,2\n', 'another rank'),
    ],
)
def test_faulty_ranks_are_named(text, message):
    with pytest.raises(InputError, match=message):
        read_ranks(write('ranks.csv', text))
