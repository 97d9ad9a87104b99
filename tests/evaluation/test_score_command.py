import argparse
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from radnet_mm.commands import main
from radnet_mm.commands.score import add_arguments, run
from radnet_mm.evaluation.functional.tube_report import score_tube_files
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.formats.act import write_act
from radnet_mm.structures import TubeSet, VideoTubes
from tests.tube_samples import FAR_BOX, still

TRUE, RIGHT, WRONG = (
    VideoTubes(20, [tube], 320, 240)
    for tube in (still(0, 20), still(0, 20, score=0.9), still(0, 20, FAR_BOX, score=0.5))
)


@pytest.fixture(autouse=True)
def files(tmp_path, seeded_and_exact_in_an_empty_folder):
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


def test_precision_and_recall_are_reported_at_the_threshold_and_at_the_best(tmp_path, capsys):
    assert score('truth.json steady.json')['metrics']['tube_F1@0.5'] == 50
    write_tube_file(replace(read_tubes('steady.json'), threshold=0.95), 'strict.json')
    report = score('truth.json strict.json --html page.html')
    assert (report['threshold'], report['metrics']['tube_recall@0.5']) == (0.95, 0)
    assert (report['best_threshold'], report['metrics']['best_tube_precision@0.5']) == (0.9, 100)
    assert '66.67' in capsys.readouterr().out
    assert '66.67' in (tmp_path / 'page.html').read_text()
    assert score('truth.json strict.json --threshold 0')['metrics']['tube_precision@0.5'] == 50


def test_names_need_not_agree_in_case_or_file_type():
    write_tube_file(TubeSet(['Run'], {f'{name}.mp4': RIGHT for name in 'abc'}), 'named.json')
    report = score_tube_files('truth.json', 'named.json', split='Test1', videos_in_results=True)
    assert '3 videos, split test1' in str(report)
    assert report.models['named'].scores.metrics['frame_mAP@0.5'] == 100


def test_files_are_written_though_the_reader_of_the_output_has_left(tmp_path, monkeypatch):
    def closed_pipe(*_):
        raise BrokenPipeError

    monkeypatch.setattr('radnet_mm.commands.score.print', closed_pipe, raising=False)
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    with pytest.raises(BrokenPipeError):
        run(parser.parse_args(['truth.json', 'steady.json', '--out', 'r.json', '--html', 'r.html']))
    assert {'r.json', 'r.html'} <= {path.name for path in tmp_path.iterdir()}
