"""MOT, AVA, MultiSports, YOWO and the ranks: the formats made of rows."""

import re

import av
import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.formats.ranks import read_ranks
from tests.footage import box_video, encode, white_box, write_frames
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
        'id,name\n12,stand\n17,carry\n',
        'My classes\nNote;Class name;Class ID\nx;stand;12\n;carry;17\n',
        'stand;12\ncarry;17\n',
        '12 stand\n17 carry\n',
        '{\n"stand": 12,\n"carry": 17\n}',
        '{"12": "stand", "17": "carry"}',
        '[{"id": 12, "name": "stand"}, {"id": 17, "name": "carry"}]',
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
        ('gt.txt', MOT.replace(',20,', ',x,'), "line 1: y1 is 'x'"),
        ('gt.txt', '1,1.5,10,20,30,40', 'line 1: the track must be a whole number'),
        ('gt.txt', 'no labels here\n' * 99, "line 51: frame is 'no'"),
        ('gt.txt', '1;1;1,234;20;30;40;1;1;1', '1,234 on line 1 is ambiguous'),
        ('gt.txt', '1;1;1.234;20,5;30;40;1;1;1', 'ambiguous'),
        ('gt.txt', 'frame,track,x,y,w\n1,1,5,5,5', "the header names no column 'height'"),
        ('a.csv', AVA.encode('cp1252'), 'save it as UTF-8'),
        ('a.csv', AVA.replace('090', ''), 'times are in seconds'),
        ('a.csv', 'a,1,0,0,1,1,0,0', '--format ava or --format multisports'),
        ('a.csv', 'Video,Bild,x1,y1,x2,y2,action\na,1,0,0,1,1,1', '--format ava or'),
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


SIZE = ('--size', 100, 100)
BOX = [100, 50, 140, 120]


@pytest.mark.parametrize(
    'text',
    [
        'frame,track,x1,y1,x2,y2\n1,7,100,50,140,120',
        'Track ID;Frame;xmin;xmax;ymin;ymax\n7;1;100;140;50;120',
        '# frame id bb_left bb_top bb_width bb_height conf x y z\n1 7 100 50 40 70 1 2.5 3 0',
        ',frame,Objekt,x (px),y (px),w,h,id\n0,1,3,100,50,40,70,7',
        'frame,Spur,cx,cy,w,h\n1,7,120,85,40,70',
        'video,frame,track,x1,y1,x2,y2,action\nv.mp4,1,7,100,50,140,120,run',
    ],
)
def test_a_header_says_where_and_what_the_box_is(text):
    (tube,) = convert(write('v.csv', text)).videos['v'].tubes
    assert (tube.start, tube.actor, tube.boxes.tolist()) == (0, 7, [BOX])


def test_a_header_may_swap_action_and_person_and_name_classes_and_splits(caplog):
    text = 'video_id,timestamp,x1,y1,x2,y2,person_id,action_id\nv,2,0,0,1,1,3,12\n'
    labels = convert(write('a.csv', text), *SIZE, '--fps', 10)
    (tube,) = labels.videos['v'].tubes
    assert (labels.classes, tube.actor, tube.start) == (['class 12'], 3, 20)
    text = 'clip,frame,x,y,w,h,label,subset,who\na,1,1,1,9,9,sit,Train,x\nb,1,1,1,9,9,run,val,y'
    labels = convert(write('a.csv', text))
    assert (labels.classes, labels.splits) == (['sit', 'run'], {'train1': ['a'], 'val1': ['b']})
    assert 'Columns were not read: who (a.csv)' in caplog.text


@pytest.mark.parametrize('names', ['name\nwalk\nrun', 'Class names:\nwalk\nrun', '["walk", "run"]'])
def test_a_list_of_classes_may_have_a_header(names):
    labels = convert(write('v.txt', MOT), '--classes', write('names.txt', names))
    assert labels.classes == ['walk', 'run']


def test_a_class_0_in_one_input_numbers_the_names_of_all():
    inputs = write('a.csv', 'a,1,0,0,1,1,0,0\na,3,0,0,1,1,0,0'), write('b.csv', 'b,1,0,0,1,1,1,0')
    names = write('names.txt', 'wave\nsit')
    labels = convert(*inputs, '--format', 'ava', *SIZE, '--fps', 30, '--classes', names)
    assert labels.classes == ['wave', 'sit']
    assert outline(labels.videos['a'].tubes) == [(0, 30, 31), (0, 90, 91)]
    assert outline(labels.videos['b'].tubes) == [(1, 30, 31)]


def test_a_bad_row_is_skipped_and_located_and_the_summary_comes_last(caplog):
    text = MOT + '3,1,10,x,30,40,1,1,1\n3,1,10\n3,1,10,20,-30,40,1,1,1\n4,9,1,1,9,9,0,1,1\n'
    video = convert(write('v.txt', text)).videos['v']
    assert [(tube.actor, tube.start, tube.end) for tube in video.tubes] == [(1, 0, 2), (2, 1, 2)]
    *skipped, summary = caplog.messages
    assert [line.split(': ')[:2] for line in skipped] == [
        ['Skipped v.txt', f'line {line}'] for line in (4, 5, 6)
    ]
    for words in ('skipped (v.txt: line 4;', 'of 0 are ignored people (v.txt: line 7)', 'dealt'):
        assert words in summary


@pytest.mark.parametrize(
    'rows',
    [
        ['1,-1,10,40,24,40,1,1,1', '2,-1,11,40,24,40,1,1,1'],
        ['1,1,10,40,24,40,1,3.25,6.5,0', '2,1,11,40,24,40,1,4,6.5,0'],
        ['0,0,10,40,24,40,1,1,1', '1,0,11,40,24,40,1,1,1'],
        ['1,1,.1,.4,.24,.4', '2,1,.11,.4,.24,.4'],
    ],
    ids=['no ids', 'world', 'from 0', 'fractions'],
)
def test_dialects_of_mot(rows):
    (tube,) = convert(write('v.txt', '\n'.join(rows)), *SIZE).videos['v'].tubes
    assert tube.start == 0
    np.testing.assert_allclose(tube.boxes, [[10, 40, 34, 80], [11, 40, 35, 80]])


def test_scores_are_kept():
    rows = '1,1,0,0,9,9,0.75,-1,-1,-1\n2,1,0,0,9,9,0.25,-1,-1,-1\n1,2,50,0,9,9,0,-1,-1,-1'
    video = convert(write('v.txt', rows)).videos['v']
    assert [(tube.actor, tube.score) for tube in video.tubes] == [(1, 0.5), (2, 0)]
    assert video.detections[:, 2].tolist() == [0.75, 0.25, 0]
    video = convert(write('a.csv', 'v,0902,0,0,1,1,5,0.75'), *AVA_OPTIONS).videos['v']
    assert video.detections.tolist() == [[20, 0, 0.75, 0, 0, 100, 100]]


def test_an_id_on_two_boxes_at_once_is_two_actors():
    rows = 'v,901,0,0,.2,1,1,7\nv,902,.7,0,.9,1,1,7\nv,902,0,0,.2,1,1,7'
    tubes = convert(write('a.csv', rows), *AVA_OPTIONS).videos['v'].tubes
    assert [(t.start, t.end, t.boxes[-1, 0]) for t in tubes] == [(10, 21, 0), (20, 21, 70)]


def test_seconds_go_through_the_videos_timestamps(tmp_path):
    ticks = [*range(50), *range(50, 125, 5)]
    encode(write('videos/v.mp4', ''), white_box(len(ticks))[0], ticks=ticks)
    rows = [f'v,{second},{second / 8},0,1,1,1,0' for second in (1, 2, 3)]
    options = '--format', 'ava', '--videos', 'videos', '--fps', 10
    video = convert(write('a.csv', '\n'.join(rows)), *options).videos['v']
    assert outline(video.tubes) == [(0, 25, 56)]
    assert video.seconds(55) == pytest.approx(3)


def test_a_bare_stream_has_the_rate_that_its_codec_states():
    with av.open(str(write('videos/v.h264', '')), 'w') as container:
        stream = container.add_stream('libx264', rate=50, width=64, height=48)
        for image in white_box(60)[0]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format='rgb24')))
        container.mux(stream.encode(None))
    video = convert(write('a.csv', 'v,1,0,0,1,1,1,0'), '--format', 'ava', '--videos', 'videos')
    assert (video.videos['v'].fps, video.videos['v'].tubes[0].start) == (50, 50)


@pytest.mark.parametrize(
    ('file', 'row', 'name'),
    [
        ('labels/wave/clip/{:05}.txt', '0 10 40 34 80', 'wave/clip'),
        ('labels/wave/clip/img_{:05}.txt', '1 10 40 34 80', 'wave/clip'),
        ('labels/wave_clip_{:05}.txt', '1 10 40 34 80', 'wave_clip'),
    ],
)
def test_layouts_of_yowo(file, row, name):
    for number in (1, 2, 3):
        write(file.format(number), row)
    assert outline(convert('labels').videos[name].tubes) == [(0, 0, 3)]


@pytest.mark.parametrize('file', ['labels/wave/clip/{:05}.txt', 'labels/wave_clip_{:05}.txt'])
def test_a_label_file_belongs_to_the_image_of_its_number(tmp_path, caplog, file):
    folder = write_frames(tmp_path / 'frames/wave/clip', white_box(5)[0])
    for number, image in enumerate(sorted(folder.iterdir()), start=11):
        image = image.rename(folder / f'img_{number:05}.png')
        write(folder / f'flow_x_{number:05}.png', image.read_bytes())
    for number in (10, 12, 13):
        write(file.format(number), '1 10 4 34 40')
    labels = convert('labels', '--videos', 'frames')
    video = labels.videos['wave/clip']
    assert (labels.classes, video.num_frames, outline(video.tubes)) == (['wave'], 5, [(0, 1, 3)])
    assert 'frame 10: there is no image' in caplog.text
    mot = convert(write('clip.txt', '12,1,10,4,9,9'), '--videos', 'frames')
    assert outline(mot.videos['wave/clip'].tubes) == [(0, 1, 2)]
