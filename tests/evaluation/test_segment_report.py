"""Temporal results as their evaluators and their users name things."""

import json
from pathlib import Path

import pytest

from radnet_mm.commands import main
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.segment_report import score_segment_files
from radnet_mm.formats import write_tube_file
from tests.tube_samples import one_video, still


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content))


def video(subset='validation', label='golf swing', *more):
    return dict(subset=subset, annotations=[dict(segment=[2, 8], label=label), *more])


def found(name='a', label='golf swing', *more):
    return {'results': {name: [dict(segment=[2, 8], label=label, score=0.5), *more]}}


def mean_ap(annotations, results, **options):
    (model,) = score_segment_files(annotations, results, **options).models.values()
    return model['metrics']['mAP@0.5']


@pytest.mark.parametrize(
    ('truth', 'results', 'options'),
    [
        ({'a': video('Test'), 'b': video('Validation')}, found(), {}),
        ({'a': video('Training'), 'b': video()}, found(), {'split': 'training'}),
        ({'v_a': video()}, found(), {}),
        ({'a': video()}, found('v_a.mp4'), {'videos_in_results': True}),
        ({'a': video()}, found('a', 'GolfSwing'), {}),
        ({'a': video(), 'v_a': video('training')}, found('a', 'Golf_Swing'), {}),
    ],
)
def test_names_match_whatever_their_case_spacing_or_prefix(truth, results, options):
    write({'truth.json': {'database': truth}, 'found.json': results})
    assert mean_ap('truth.json', 'found.json', **options) == 100


@pytest.mark.parametrize(
    ('truth', 'message'),
    [
        ({'a': video('val', 'golfswing'), 'b': video('val', 'GolfSwing')}, 'lack these classes'),
        ({'a': video('fit'), 'b': video('eval')}, 'one of fit, eval, all'),
    ],
)
def test_what_is_unclear_is_not_guessed(truth, message):
    write({'truth.json': truth, 'found.json': found()})
    with pytest.raises(InputError, match=message):
        mean_ap('truth.json', 'found.json')


@pytest.mark.parametrize(
    ('classes', 'numbers', 'more'),
    [
        (['Run', 'Wave'], (1, 2), {}),
        (['Run', 'Wave'], (0, 1), {}),
        (['Run', 'Wave'], (2, 1), {'test/detclasslist.txt': '1 Wave\n2 Run\n'}),
        (['Diving', 'Shotput'], (26, 79), {}),
        (['Diving', 'Shotput'], (1, 2), {}),
    ],
)
def test_thumos_result_text_is_scored(classes, numbers, more):
    write({f'test/{name}_test.txt': f'v{n} 2.0 8.0\n' for n, name in enumerate(classes)} | more)
    write({'found.txt': ''.join(f'v{n}.mp4 2 8 {label} 0.9\n' for n, label in enumerate(numbers))})
    assert main(['score', 'test', 'found.txt', '--out', 'report.json']) == 0
    assert json.loads(Path('report.json').read_text())['metrics']['mAP@0.5'] == 100


@pytest.mark.parametrize('truth', ['test', 'truth.json'])
@pytest.mark.parametrize(('start', 'expected'), [(29.9, 100), (30, 50)])
def test_a_miss_that_touches_an_ambiguous_segment_is_ignored(truth, start, expected):
    # The hit lies on one too, and still counts.
    unclear = [dict(segment=times, label='Ambiguous') for times in ([20, 30], [7, 9])]
    write(
        {
            'test/Wave_test.txt': 'a 2 8',
            'test/Ambiguous_test.txt': 'a 20 30\na 7 9',
            'truth.json': {'a': video('test', 'Wave', *unclear)},
            'found.json': found('a', 'Wave', dict(segment=[start, 40], label='Wave', score=0.9)),
        }
    )
    assert mean_ap(truth, 'found.json') == expected


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('test tubes.json', 'Tubes need annotations with boxes'),
        ('truth.json tubes.json', 'Tubes need annotations with boxes'),
        ('found.txt test', 'give the annotations first'),
        ('spans.csv tubes.json', 'named CLASS_test.txt'),
        ('test found.txt --threshold 0.5', '--threshold does not apply'),
        ('tubes.json tubes.json2 --fps 30', '--fps does not apply'),
    ],
)
def test_advice_leads_somewhere(capsys, arguments, message):
    write({'test/Wave_test.txt': 'a 2 8', 'found.txt': 'a 2 8 1 0.9', 'truth.json': {'a': video()}})
    write({'spans.csv': 'a,2,8\n'})
    for name in ('tubes.json', 'tubes.json2'):
        write_tube_file(one_video(still(0, 5, score=1)), name)
    assert main(['score', *arguments.split()]) == 1
    error = capsys.readouterr().err
    assert message in error
    assert 'convert' not in error
