"""From a spreadsheet and videos to named clips, by the commands in docs/proposals.md."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from radnet_mm.apis import segment_labeler
from radnet_mm.apis.segment_labeler import ActionLabeler
from radnet_mm.commands import main
from radnet_mm.engine.config import load_config
from radnet_mm.engine.config.people import people_config
from radnet_mm.formats.activitynet import read_results
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.geometry.segments import segment_iou
from radnet_mm.jobs.clips import best_distinct
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import find_videos, open_video, write_video
from radnet_mm.video.part import VideoPart
from tests.release import manual
from tests.release.project import STORED
from tests.running import run_command

ROOT = Path(__file__).parents[2]
COLOURS = {'red': (220, 30, 30), '<blue> sky': (30, 30, 220)}
SMALL_ENCODER = """
feature_encoder['weights'] = None
feature_encoder['recognizer'] = dict(
    backbone=dict(channels=64, depth=1, image_size=16, patch_size=8)
)
feature_encoder['clips']['transforms'] = [
    dict(type='mmaction.Resize', scale=(16, 16), keep_ratio=False)
]
model = dict(in_channels=64, window=32, classifier=dict(channels=(16, 16)))
train_cfg['max_iters'] = 120
"""


def make_small(config, xclip):
    with config.open('a') as file:
        file.write(f"{SMALL_ENCODER}model['classifier']['model'] = dict(address={str(xclip)!r})")


def write_footage(folder):
    """Grey videos of 8 s, in which each colour shows once. The last two are for testing."""
    rng, rows = np.random.default_rng(0), ['Video;Start;End;Label;Split']
    for number in range(6):
        frames = rng.integers(100, 140, (200, 32, 32, 3), np.uint8)
        for first, label in zip((10, 110), rng.permutation(list(COLOURS))):
            start = first + rng.integers(30)
            end = start + rng.integers(35, 55)
            frames[start:end] = COLOURS[label]
            split = 'train' if number < 4 else 'test'
            rows.append(
                f'day {number}.mp4;{start / 25};{end / 25};{label};{split}'.replace(
                    '.', ','
                ).replace(',mp4', '.mp4')
            )
        write_video(folder / f'videos/day {number}.mp4', frames, 25)
    (folder / 'labels.csv').write_text('\n'.join(rows))


@pytest.fixture(scope='module')
def project(tmp_path_factory, xclip):
    """The folder, and a function that runs a command in it."""
    folder = tmp_path_factory.mktemp('own')

    def run(line, status=0):
        return run_command(*line.split(), cwd=folder, status=status)

    write_footage(folder)
    run('convert labels.csv --videos videos --out segments.json')
    run('new_config segments.json --videos videos --out mine.py')
    make_small(folder / 'mine.py', xclip)
    assert 'Extracting the features of 4 videos' in run('train mine.py --seed 0')
    tested = run(f'test mine.py --checkpoint {CHECKPOINT} --out results.json')
    assert 'Extracting the features of 2 videos' in tested
    return folder, run


CHECKPOINT = 'work_dirs/mine/iter_120.pth'


def truth_of(folder, name):
    return json.loads((folder / 'segments.json').read_text())['database'][name]['annotations']


def test_the_check_finds_nothing_in_good_labels_and_names_each_fault(project, tmp_path):
    folder, run = project
    assert 'Faults: 0. Notes: 0.' in run('check_dataset segments.json --videos videos')
    assert (folder / 'work_dirs/segments_preview.jpg').exists()
    labels = json.loads((folder / 'segments.json').read_text())
    videos = labels['database']
    videos['lost'] = videos['day 0']
    videos['day 1']['annotations'] += [dict(segment=[7, 12]), dict(segment=[1, 1.01])]
    (tmp_path / 'bad.json').write_text(json.dumps(labels))
    output = run(f'check_dataset {tmp_path / "bad.json"} --videos videos', status=1)
    for words in ('Missing videos (1)\n  lost', 'from 7 to 12 s of 8', 'Note: Segments too brief'):
        assert words in output


def test_it_learns_and_the_report_shows_it(project):
    folder, run = project
    assert load_config(folder / 'mine.py').feature_encoder.clips.stride == 4
    for name, found in read_results(folder / 'results.json').videos.items():
        actions = np.array([each['segment'] for each in truth_of(folder, name)])
        assert segment_iou(actions[:, None], found.times[:2]).max(1).min() > 0.7
    run('score segments.json results.json --html report.html')
    page = (folder / 'report.html').read_text()
    assert page.count('class="timeline"') == 2
    assert '&lt;blue&gt; sky' in page and '<blue>' not in page and '<script' not in page


def test_clips_hold_the_actions_and_replace_only_earlier_clips(project):
    folder, run = project
    propose = f'propose videos --checkpoint {CHECKPOINT} --clips clips --actions'
    run(propose)
    clips = sorted((folder / 'clips/day 5').glob('*.mp4'))
    assert len(clips) == 2
    for words, colour in zip(('red', 'blue_sky'), COLOURS.values()):
        (clip,) = (each for each in clips if f'_{words}_' in each.name)
        np.testing.assert_allclose(
            np.mean([*open_video(clip).frames()], (0, 1, 2)), colour, atol=30
        )
    scores = run('score segments.json proposals.json --videos-in-results --html named.html')
    assert 'mAP@0.5: 100.00' in scores and 'AP by class' in (folder / 'named.html').read_text()
    run(f'{propose} --top 1')
    assert len(list((folder / 'clips/day 5').glob('*.mp4'))) == 1
    assert 'inside the input' in run(propose.replace('clips clips', 'clips videos/cut'), status=1)


def test_phrases_name_segments_as_they_name_people(project, xclip, monkeypatch, capsys):
    folder, _ = project
    tiny = {'model.stages.classifier.model.address': str(xclip)}
    monkeypatch.setattr(segment_labeler, 'people_config', partial(people_config, options=tiny))
    video = folder / 'videos/day 5.mp4'
    command = ['propose', str(video), '--top', '1', '--checkpoint']
    assert main([*command, str(folder / CHECKPOINT), '--actions', 'wave', 'sit down']) == 0
    named = read_results('proposals.json')
    (times,), (score,) = named.videos['day 5'].times, named.videos['day 5'].scores
    classifier = ActionLabeler.from_phrases(['wave', 'sit down']).classifier
    wanted = classifier.probabilities(VideoPart.between(open_video(video), *times))
    assert named.classes == [['wave', 'sit down'][wanted.argmax()]]
    plain = read_results(folder / 'results.json').videos['day 5'].scores[0]
    assert score == pytest.approx(plain * wanted.max(), rel=0.02)
    assert main([*command, str(STORED / 'daps.pth'), '--actions']) == 1
    assert 'no fitted classifier' in capsys.readouterr().err


def test_a_clip_is_neither_a_repeat_nor_weak():
    times = np.array([[0, 10], [1, 4], [9, 20], [30, 40], [0, 50]])
    best = best_distinct(VideoSegments(times, np.array([0.9, 0.8, 0.5, 0.1, 0.4])))
    assert best.times.tolist() == [[0, 10], [9, 20]]


def test_only_changed_videos_or_encoders_are_extracted_again(project, tmp_path):
    folder, _ = project
    shutil.copytree(folder / 'videos', 'videos')

    def train(*options):
        settings = ['train_cfg.max_iters=1', 'data.videos=videos', *options]
        return run_command('train', folder / 'mine.py', '--cfg-options', *settings, cwd=tmp_path)

    train()
    shutil.copy('videos/day 5.mp4', 'videos/day 0.mp4')
    assert 'features of 1 videos' in train()
    (first,) = Path('work_dirs/features').iterdir()
    coarser = 'feature_encoder.clips.stride=8'
    assert 'features of 4 videos' in train(coarser)
    named = train(coarser, f'data.place.features={first}')
    assert 'another encoder' in named and 'Extracting' not in named
    assert len(np.load(first / 'day 1.npy')) == 50


def test_a_checkpoint_is_tested_and_fine_tuned_on_its_own_encoder(project):
    folder, run = project
    other = '--cfg-options feature_encoder.clips.stride=8'
    assert 'Extracting' not in run(
        f'test mine.py --checkpoint {CHECKPOINT} --out same.json {other}'
    )
    assert (folder / 'same.json').read_text() == (folder / 'results.json').read_text()
    run(f'new_config segments.json --videos videos --checkpoint {CHECKPOINT} --out more.py')
    assert 'Extracting' not in run('train more.py --cfg-options train_cfg.max_iters=1')


def test_an_experiment_extracts_first_and_then_stays_done(project, tmp_path):
    command = ['experiment', project[0] / 'mine.py', '--cfg-options', 'train_cfg.max_iters=2']
    first, again = (run_command(*command, cwd=tmp_path) for _ in range(2))
    assert 'Extracting' in first and 'AUC' in first
    assert again.splitlines()[-1] == first.splitlines()[-1]
    assert not list(tmp_path.rglob('earlier_runs'))


def test_untrimmed_ucf_videos_become_named_clips_by_the_docs_own_commands(shared, xclip, tmp_path):
    truth, rows = read_segments(shared / 'data/ucf24/pyannot.pkl', 25), ['video,start,end,label']
    Path('videos').mkdir()
    for name, path in find_videos([shared / 'data/ucf24/videos']).items():
        video, slower = truth.videos[name], 25 / open_video(path).fps
        if np.diff(video.times).max() < video.duration - 0.5:
            shutil.copy(path, 'videos')
            rows += [f'{path.name},{a * slower},{b * slower},{c}' for a, b, c in truth.named(name)]
    Path('labels.csv').write_text('\n'.join(rows))
    shutil.copy('videos/v_Diving_g01_c01.avi', 'match.mp4')
    shown = [
        each['text'] for each in manual.blocks(ROOT)['commands'] if each['page'] == 'proposals.md'
    ]
    for line in shown[: 1 + next(n for n, each in enumerate(shown) if '--clips' in each)]:
        line = line.replace('$checkpoint', 'work_dirs/my_segments/iter_120.pth')
        words = [word for word in line.split()[1:] if word != 'radnet_mm']
        run_command(*words, *['--seed', 0] * (words[0] == 'train'), cwd=tmp_path)
        if words[0] == 'new_config':
            make_small(Path('my_segments.py'), xclip)
    start, end = read_results('named.json').videos['match'].times[0]
    clip = Path(f'clips/match/01_Diving_{start:.1f}-{end:.1f}s.mp4')
    assert open_video(clip).times[-1] == pytest.approx(end - start, abs=0.05)
    assert 'Recall by class' in Path('report.html').read_text()
