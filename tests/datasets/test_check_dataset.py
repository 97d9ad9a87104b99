import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from radnet_mm.apis.dataset_check import check_dataset
from radnet_mm.commands import main
from radnet_mm.datasets.faults import find_faults
from radnet_mm.formats import write_tube_file
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video.in_memory import FramesInMemory
from tests.footage import box_video, encode, white_box, write_frames


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(annotations, *options):
        write_tube_file(annotations, 'tubes.json')
        arguments = ['tubes.json', '--videos', 'videos', '--config', 'radnet_demo.py', *options]
        return main(['check_dataset', *arguments]), capsys.readouterr().out

    return run


def still(box, label=0, start=0, count=4):
    return Tube(label, start, np.tile(np.float32(box), (count, 1)))


def test_sound_data_set_is_counted_and_drawn(tmp_path, check):
    fitting, tiny = still([24, 16, 38, 30]), still([5, 5, 7, 7])
    videos = {
        'a': replace(
            box_video(tmp_path, 'a', 4), tubes=[fitting, still([40, 32, 54, 46], label=1)]
        ),
        'b': VideoTubes(box_video(tmp_path, 'b', 4).num_frames, [fitting, tiny]),
    }
    status, report = check(TubeSet(['run', 'sit'], videos, {'train1': ['a'], 'test1': ['b']}))
    assert status == 0
    assert re.search(r'run +3 +1 +2\nsit +1 +1 +0\n', report)
    assert 'reach 75.0% of the boxes' in report
    assert report.endswith('Faults: 0. Notes: 0.\n')
    sheet = cv2.imread('work_dirs/tubes_preview.jpg')
    assert sheet.shape == (240, 640, 3)
    assert sheet[120, 190].min() > 200 > sheet[120, 200].max()


def test_every_fault_is_listed_at_once(tmp_path, check):
    box = [10, 10, 30, 30]
    tubes = {
        'swapped': [still([30, 10, 10, 30])],
        'outside': [still([70, 10, 90, 30])],
        'overlong': [still(box, count=9)],
        'twice': [still(box), still(box)],
        'shares': [still([0.1, 0.1, 0.5, 0.5])],
        'overhang': [still([50, 10, 90, 30])],
        'both': [still(box), still(box, label=1)],
        'empty': [],
    }
    videos = {n: replace(box_video(tmp_path, n, 4), tubes=given) for n, given in tubes.items()}
    videos['turned'] = replace(box_video(tmp_path, 'turned', 4), width=48, height=64)
    videos['cut'] = replace(box_video(tmp_path, 'cut', 4), num_frames=9, tubes=[still(box, 0, 5)])
    videos['lost'] = videos['damaged'] = VideoTubes(4, [still(box)])
    (write_frames(tmp_path / 'videos/damaged', white_box(4)[0]) / '00003.png').write_text('no')
    annotations = TubeSet(
        ['run', 'Run '], videos, {'train1': ['twice'], 'test1': ['twice', 'both']}
    )

    status, report = check(annotations)
    assert status == 1
    for expected in [
        r'Fault: .*swapped corners.*\n  swapped, run .*\(30, 10, 10, 30\) on frame 0, and 3 more',
        r'Fault: .*wholly outside.*\n  outside',
        r'Fault: Tubes past.*\n  overlong, run on frames 0 to 8 of 4',
        r'Fault: .*twice.*\n  twice',
        r'Fault: .*in pixels.*\n  shares',
        r'Fault: .*turned or cropped.*\n  turned: 64 x 48, labelled at 48 x 64',
        r'Fault: .*end before.*\n  cut: 4 frames',
        r'Fault: Missing.*\n  lost',
        r'Fault: .*cannot be read.*\n  videos/damaged/00003.png',
        r'Fault: .*both a training split.*\n  test1: twice',
        r'Fault: .*never trained.*\n  train1: Run',
        r'Note: .*beyond the frame.*\n  overhang',
        r'Note: .*use_sigmoid=True.*\n  both',
        r'Note: .*no tubes.*\n  empty',
        r"Note: .*nearly the same.*\n  'run', 'Run '",
        r'Faults: 11\. Notes: 4\.',
    ]:
        assert re.search(expected, report), expected
    assert 'Faults: 10.' in check(annotations, '--quick')[1]


@pytest.mark.parametrize(
    ('boxes', 'count', 'is_fault'),
    [
        ([[2, 2, 16, 16], [17, 9, 31, 23]], 1, True),
        ([[34, 26, 48, 40], [49, 33, 63, 47]], 1, True),
        ([[2, 2, 16, 16], [28, 17, 42, 31]], 5, True),
        ([[2, 2, 16, 16], [28, 17, 42, 31]], 1, False),
        ([[22, 16, 36, 30], [28, 17, 42, 31]], 5, False),
    ],
)
def test_labels_from_a_smaller_copy_keep_to_a_corner(boxes, count, is_fault):
    video = FramesInMemory(white_box(4)[0])
    labels = {f'v{n}': VideoTubes(4, list(map(still, boxes))) for n in range(count)}
    findings = find_faults(TubeSet(['run'], labels), dict.fromkeys(labels, video), {})
    assert any('one corner' in each.kind and each.is_fault for each in findings) == is_fault


def test_by_default_small_people_are_no_fault_but_a_box_for_each_frame_is(tmp_path):
    (tmp_path / 'videos').mkdir()
    encode(tmp_path / 'videos/a.mp4', np.zeros((20, 240, 320, 3), np.uint8))
    boxes = np.tile(np.float32([158, 116, 161, 124]), (20, 1))

    def report(tubes, config=None):
        labels = TubeSet(['walk'], dict(a=VideoTubes(20, tubes, 320, 240)))
        write_tube_file(labels, tmp_path / 'small.json')
        return check_dataset(tmp_path / 'small.json', tmp_path / 'videos', config, decode=False)

    assert report([Tube(0, 0, boxes)]).num_faults == 0
    assert 'no anchor reaches' in report([Tube(0, 0, boxes)], 'radnet_r18_jhmdb.py').text()
    assert 'Tubes of one frame' in report([Tube(0, n, boxes[:1]) for n in range(20)]).text()
