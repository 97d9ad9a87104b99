import json
import subprocess
import sys
from dataclasses import replace

import pytest

from radnet_mm.commands import main
from radnet_mm.formats import write_tube_file
from radnet_mm.formats.act import write_act
from radnet_mm.structures import TubeSet, VideoTubes
from tests.tube_samples import FAR_BOX, still

TRUE, RIGHT, WRONG = (
    VideoTubes(20, [tube], 320, 240)
    for tube in (still(0, 20), still(0, 20, score=0.9), still(0, 20, FAR_BOX, score=0.5))
)


@pytest.fixture(autouse=True)
def files(tmp_path, in_an_empty_folder):
    """Four test videos and a training one; `steady` fails on c and d, the two that shake."""
    splits = {'train1': ['t'], 'test1': list('abcd')}
    truth = TubeSet(['run', 'ski'], dict.fromkeys('abcdt', TRUE), splits)
    write_tube_file(truth, 'truth.json')
    write_act(truth, 'truth.pkl')
    write_tube_file(TubeSet(['run'], dict.fromkeys('abcd', RIGHT)), 'robust.json')
    write_tube_file(TubeSet(['run'], dict(a=RIGHT, b=RIGHT, c=WRONG, d=WRONG)), 'steady.json')
    write_tube_file(TubeSet(['run'], dict(a=RIGHT, t=RIGHT)), 'partial.json')
    (tmp_path / 'ranks.csv').write_text('video,rank,frames\nd,4,20\nc,3,20\na,0.5,20\nb,1,20\n')


def score(arguments):
    assert main(['score', *arguments.split(), '--out', 'report.json']) == 0
    with open('report.json') as file:  # noqa: PTH123
        return json.load(file)


def test_the_report_says_what_was_scored_and_how(capsys):
    report = score('truth.json steady.json --annotated-frames-only')
    assert report['metrics']['frame_mAP@0.5'] == report['metrics']['video_mAP@0.5:0.95'] == 50
    assert report['per_class']['run']['missed'] == 50
    assert report['classes_without_truth'] == ['ski']
    assert (report['protocol'], report['split']) == ('act', 'test1')
    assert report['annotated_frames_only']
    printed = capsys.readouterr().out
    assert 'annotated frames only' in printed
    assert 'frame_mAP@0.5: 50.00' in printed


def test_the_hash_follows_the_truth_and_not_its_format():
    hashes = [
        score(arguments)['annotations_sha256']
        for arguments in ('truth.json robust.json', 'truth.pkl steady.json')
    ]
    assert (
        hashes[0] == hashes[1] != score('truth.json robust.json --split all')['annotations_sha256']
    )


@pytest.mark.parametrize(
    ('options', 'videos', 'missing', 'value'),
    [
        ('', 4, 3, 25),
        ('--split train1', 1, 0, 100),
        ('--split all', 5, 3, 40),
        ('--videos-in-results', 2, 0, 100),
        ('--videos-in-results --split test1', 1, 0, 100),
    ],
)
def test_which_videos_are_scored(options, videos, missing, value):
    report = score(f'truth.json partial.json {options}')
    assert (report['num_videos'], report['num_missing_videos']) == (videos, missing)
    assert report['metrics']['video_mAP@0.5'] == pytest.approx(value)


def test_several_models_are_compared_by_camera_motion(tmp_path, capsys):
    report = score('truth.json robust.json steady.json --ranks ranks.csv --bins 2 --plot p.svg')
    found = {
        name: [(each['low'], each['high'], each['metrics']['frame_mAP@0.5']) for each in bins]
        for name, model in report['models'].items()
        if (bins := model['camera_motion'])
    }
    assert found == {'robust': [(0.5, 3, 100), (3, 4, 100)], 'steady': [(0.5, 3, 100), (3, 4, 0)]}
    assert 'mAP by camera motion' in capsys.readouterr().out
    assert 'steady' in (tmp_path / 'p.svg').read_text()


def test_bins_between_given_edges_may_be_empty():
    report = score('truth.json steady.json --ranks ranks.csv --bin-edges 1 2 9 --plot p.png')
    assert [each['videos'] for each in report['camera_motion']] == [1, 1, 2, 0]
    assert report['camera_motion'][-1]['metrics'] == {}


def test_files_of_one_name_are_told_apart_by_their_folders():
    for folder in ('runs/act', 'runs/radnet'):
        write_tube_file(TubeSet(['run'], dict(a=RIGHT)), f'{folder}/out.json')
    report = score('truth.json runs/act/out.json runs/radnet/out.json')
    assert list(report['models']) == ['act', 'radnet']


def test_boxes_given_as_sizes_are_pointed_out():
    video = replace(RIGHT, tubes=[still(0, 20, (200, 100, 50, 80), score=1)])
    write_tube_file(TubeSet(['run'], dict.fromkeys('abcd', video)), 'sizes.json')
    assert 'corners, not sizes' in score('truth.json sizes.json')['notes'][0]


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('truth.json lost.json', 'lost.json: No such file'),
        ('robust.json truth.json', 'give the annotations first'),
        ('truth.json robust.json --split test2', 'one of train1, test1, all'),
        ('truth.json robust.json --split train1 --videos-in-results', 'no tubes in the 0 videos'),
        ('truth.json robust.json --out robust.json', 'already an input'),
        ('truth.json robust.json partial.json --videos-in-results', 'different videos'),
        ('truth.json robust.json --plot p.png', 'need --ranks'),
        ('truth.json robust.json --ranks ranks.csv --plot p.doc', 'p.doc'),
        ('truth.json robust.json --ranks ranks.csv --bin-edges 2 1', 'ascending'),
        ('truth.json robust.json --ranks ranks.csv --split all', "have no rank: 't'"),
    ],
)
def test_a_mistake_gets_one_message(capsys, arguments, message):
    assert main(['score', *arguments.split()]) == 1
    assert message in capsys.readouterr().err


def test_scoring_loads_neither_pytorch_nor_mm():
    arguments = ['score', 'truth.json', 'robust.json', '--ranks', 'ranks.csv', '--html', 'r.html']
    program = (
        f'import sys; from radnet_mm.commands import main; assert main({arguments}) == 0; '
        'assert not {"torch", "mmengine"} & set(sys.modules)'
    )
    subprocess.run([sys.executable, '-c', program], check=True)
