"""From a spreadsheet and videos to named clips, by the commands in docs/proposals.md."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from radnet_mm.engine.config import load_config
from radnet_mm.formats.activitynet import read_results
from radnet_mm.geometry.segments import segment_iou
from radnet_mm.jobs.clips import best_distinct
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import open_video, write_video
from tests.running import run_command

COLOURS = {'red': (220, 30, 30), '<blue> sky': (30, 30, 220)}
SMALL_ENCODER = """
feature_encoder['weights'] = None
feature_encoder['recognizer'] = dict(
    backbone=dict(channels=64, depth=1, image_size=16, patch_size=8)
)
feature_encoder['clips']['transforms'] = [
    dict(type='mmaction.Resize', scale=(16, 16), keep_ratio=False)
]
model = dict(in_channels=64, window=32)
train_cfg['max_iters'] = 120
"""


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
def project(tmp_path_factory):
    """The folder, and a function that runs a command in it."""
    folder = tmp_path_factory.mktemp('own')

    def run(line, status=0):
        return run_command(*line.split(), cwd=folder, status=status)

    write_footage(folder)
    run('convert labels.csv --videos videos --out segments.json')
    run('new_config segments.json --videos videos --out mine.py')
    with (folder / 'mine.py').open('a') as config:
        config.write(SMALL_ENCODER)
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
    propose = f'propose videos --checkpoint {CHECKPOINT} --clips clips'
    run(propose)
    clips = sorted((folder / 'clips/day 5').glob('*.mp4'))
    assert len(clips) == 2
    means = sorted(np.mean(list(open_video(each).frames()), (0, 1, 2)).tolist() for each in clips)
    np.testing.assert_allclose(means, sorted(COLOURS.values()), atol=30)
    run(f'{propose} --top 1')
    assert sorted((folder / 'clips/day 5').glob('*.mp4')) == clips[:1]
    assert 'inside the input' in run(propose.replace('clips clips', 'clips videos/cut'), status=1)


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
