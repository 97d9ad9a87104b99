"""Actor numbers, ignored people and model-made labels, through `convert`."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest

from radnet_mm.commands import main
from radnet_mm.formats import read_annotations, read_tubes, write_tube_file
from radnet_mm.structures import IGNORED
from tests.tube_samples import BOX, FAR_BOX, assert_same_tubes, one_video, still

FACTS = dict(classes=['walk', 'sit'], width=320, height=240, fps=10.0)
THIRD_BOX = (120, 0, 190, 50)


def by(actor, *arguments, **options):
    return replace(still(*arguments, **options), actor=actor)


def convert(line):
    assert main(['convert', *line.split()]) == 0


def who(video):
    return sorted((tube.actor, tube.label, tube.start, tube.end) for tube in video.everyone)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tubes = by(7, 0, 8), by(7, 8, 15, label=1), by(0, 3, 9, FAR_BOX)
    ignored = [by(2, 5, 20, THIRD_BOX, IGNORED)]
    write_tube_file(one_video(*tubes, ignored=ignored, **FACTS), 'labels.json')
    results = one_video(
        by(1, 10, 20, label=1, score=0.9),
        by(1, 0, 10, score=0.5),
        by(1, 0, 10, label=1, score=0.3),
        by(2, 0, 20, FAR_BOX, score=0.25),
        by(2, 0, 20, FAR_BOX, label=1, score=0.22),
        by(3, 0, 20, THIRD_BOX, score=0.1),
        **FACTS,
    )
    write_tube_file(replace(results, threshold=0.4), 'results.json')


@pytest.mark.parametrize('out', ['mot --to mot', 'clip.xml', 'boxes.csv'])
def test_actors_and_ignored_people_read_back(out):
    convert(f'labels.json --out {out}')
    convert(f'{out.split()[0]} --out back.json')
    before, after = read_tubes('labels.json'), read_tubes('back.json')
    assert after.classes == before.classes
    (video,) = after.videos.values()
    assert who(video) == who(before.videos['clip']) and not video.model_labelled
    assert_same_tubes(video.everyone, before.videos['clip'].everyone)


def test_mot_has_its_usual_rows_and_keeps_scores():
    convert('results.json --out mot --to mot --min-score 0.4')
    rows = Path('mot/clip/gt/gt.txt').read_text().splitlines()
    assert (rows[0], len(rows)) == ('1,1,10.00,20.00,100.00,200.00,0.5,1,1', 20)
    convert('mot --out back.json')
    video = read_tubes('back.json').videos['clip']
    assert (video.num_frames, video.width, video.fps) == (20, 320, 10)
    assert [tube.score for tube in video.tubes] == pytest.approx([0.5, 0.9])


def test_mot_gives_tubes_without_an_actor_ids_of_their_own():
    write_tube_file(one_video(still(0, 1), by(1, 0, 1, FAR_BOX), still(0, 1, THIRD_BOX)), 'a.json')
    convert('a.json --out mot --to mot')
    rows = Path('mot/clip/gt/gt.txt').read_text().splitlines()
    assert [row.split(',')[1:3] for row in rows] == [
        ['1', '200.00'],
        ['2', '10.00'],
        ['3', '120.00'],
    ]


@pytest.mark.parametrize('name', ['../out', 'two\nlines'])
def test_mot_refuses_names_that_it_cannot_hold(name, capsys):
    labels = read_tubes('labels.json')
    write_tube_file(replace(labels, videos={name: labels.videos['clip']}), 'a.json')
    assert main(['convert', 'a.json', '--out', 'mot', '--to', 'mot']) == 1
    assert 'name' in capsys.readouterr().err and not list(Path().rglob('gt.txt'))


def test_a_format_that_cannot_mark_ignored_people_says_so(caplog):
    convert('labels.json --out GT.pkl')
    assert 'Ignored people were left out' in caplog.text


@pytest.mark.parametrize(('option', 'count'), [('', 2), ('--min-score 0.25', 4)])
def test_events_are_the_shown_tubes_in_order_of_time(option, count):
    convert(f'results.json --out events.csv --to events {option}')
    rows = list(csv.DictReader(Path('events.csv').read_text().splitlines()))
    assert len(rows) == count and rows[0]['label'] == 'walk'
    last = [rows[-1][key] for key in ('actor', 'label', 'start_time', 'duration', 'end_frame')]
    assert last == ['1', 'sit', '1.000', '1.000', '20']


def test_a_models_tubes_become_labels_that_say_so_even_after_cvat():
    convert('results.json --model-labelled --out taught.json')
    convert('results.json --model-labelled --out clip.xml')
    convert('clip.xml --out corrected.json')
    assert 'clip' in read_tubes('taught.json').splits['train1']
    for name in ('taught.json', 'corrected.json', 'results.json'):
        labels = read_annotations(name)
        video = labels.videos['clip']
        assert who(video) == [(1, 0, 0, 10), (1, 1, 10, 20), (2, IGNORED, 0, 20)]
        assert video.model_labelled and not labels.has_scores
        assert video.tubes[0].boxes[0].tolist() == list(BOX)
