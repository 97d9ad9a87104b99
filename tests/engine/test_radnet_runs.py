"""RADNet through the train and test commands, on one process and on two."""

import os
import pickle
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from radnet_mm import config_path
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.structures import TubeSet
from tests.engine.small_radnet import CONFIG, options, write_data
from tests.running import run_command

TOOLS = Path(__file__).parents[2] / 'tools'


def free_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return str(probe.getsockname()[1])


def scores_in(output):
    scores = dict(re.findall(r' ((?:frame|video)_mAP@[\d.:]+): ([\d.]+)', output))
    assert 'frame_mAP@0.5' in scores, output
    return scores


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    """A folder with data, and a checkpoint that was trained, resumed and tested."""
    folder = write_data(tmp_path_factory.mktemp('radnet'))
    run_command('train', CONFIG, '--work-dir', folder, '--seed', 0, *options(folder))
    longer = options(folder, 'train_cfg.max_iters=40')
    assert 'iter: 2' in run_command('train', CONFIG, '--work-dir', folder, '--resume', *longer)
    outputs = ['--out', folder / 'found.json', '--dump', folder / 'found.pkl']
    output = run_command('test', CONFIG, folder / 'iter_40.pth', *outputs, *options(folder))
    (folder / 'printed').write_text(output)
    return folder


def test_the_results_score_as_the_test_did(run):
    printed = scores_in((run / 'printed').read_text())
    assert float(printed['frame_mAP@0.5']) > 0
    scored = run_command('score', run / 'tubes.json', run / 'found.json')
    assert f'frame_mAP@0.5: {float(printed["frame_mAP@0.5"]):.2f}' in scored
    dumped = pickle.loads((run / 'found.pkl').read_bytes())
    assert [sample['video_name'] for sample in dumped] == [f'v{number}' for number in range(7)]


def test_the_checkpoint_describes_itself(run):
    model, description = load_model(run / 'iter_40.pth')
    assert (model.num_classes, description.classes, description.fps) == (2, ['walk', 'run'], 25)
    assert description.test_pipeline[0]['transforms'][0]['scale'] == (96, 96)


def test_annotations_may_list_the_classes_in_another_order(run, tmp_path):
    tubes = read_tubes(run / 'tubes.json')
    videos = {name: video.relabelled([1, 0]) for name, video in tubes.videos.items()}
    write_tube_file(TubeSet(tubes.classes[::-1], videos, tubes.splits), tmp_path / 'tubes.json')
    changed = options(run, f'data.ann_file={tmp_path / "tubes.json"}')
    output = run_command('test', CONFIG, run / 'iter_40.pth', *changed)
    assert scores_in(output) == scores_in((run / 'printed').read_text())


def test_two_processes_find_the_same_tubes(run, tmp_path):
    command = [TOOLS / 'dist_test.sh', CONFIG, run / 'iter_40.pth', '2', '--out', 'two.json']
    env = {**os.environ, 'PORT': free_port(), 'PYTHON': sys.executable}
    done = subprocess.run(
        [*command, *options(run)], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert scores_in(done.stdout) == scores_in((run / 'printed').read_text())
    one, two = read_tubes(run / 'found.json'), read_tubes(tmp_path / 'two.json')
    assert list(one.videos) == list(two.videos)
    for name, video in one.videos.items():
        assert len(video.tubes) == len(two.videos[name].tubes)
        for ours, theirs in zip(video.tubes, two.videos[name].tubes):
            assert (ours.label, ours.start) == (theirs.label, theirs.start)
            assert ours.boxes == pytest.approx(theirs.boxes, abs=0.05)


@pytest.mark.skipif(torch.cuda.is_available(), reason='would need two GPUs')
@pytest.mark.parametrize('launcher', ['pytorch', 'slurm'])
def test_two_processes_train_and_choose_the_best_on_held_out_videos(run, tmp_path, launcher):
    rank, count = {'pytorch': ('RANK', 'WORLD_SIZE'), 'slurm': ('SLURM_PROCID', 'SLURM_NTASKS')}[
        launcher
    ]
    env = {count: '2', 'MASTER_ADDR': '127.0.0.1', 'MASTER_PORT': free_port()}
    flags = ['--launcher', launcher, '--work-dir', tmp_path, '--auto-scale-lr']
    settings = options(
        run,
        'data.held_out=0.3',
        'default_hooks.checkpoint.save_best=frame_mAP@0.5',
        'default_hooks.checkpoint.rule=greater',
    )

    def start(number):
        own = {**env, rank: str(number)}
        return run_command('train', CONFIG, *flags, *settings, cwd=tmp_path, env=own)

    with ThreadPoolExecutor(2) as pool:
        first, _ = pool.map(start, range(2))
    assert 'the current batch size is 4' in first
    assert 'Protocol act, 2 videos' in first
    assert load_model(tmp_path / 'best_frame_mAP@0.5_iter_2.pth')[0].num_classes == 2


@pytest.mark.parametrize('classes', [['a'], ['a', 'b', 'c']])
def test_any_number_of_classes_trains_with_no_edit(tmp_path, classes):
    write_data(tmp_path, classes)
    run_command('train', CONFIG, '--work-dir', tmp_path, *options(tmp_path))
    assert load_model(tmp_path / 'iter_2.pth')[0].num_classes == len(classes)


def test_mixed_precision_trains(run, tmp_path):
    output = run_command('train', CONFIG, '--work-dir', tmp_path, '--amp', *options(run))
    assert 'Training in bfloat16' in output
    assert (tmp_path / 'iter_2.pth').exists()


def test_a_missing_and_a_cut_video_are_both_named_before_training(tmp_path):
    write_data(tmp_path)
    (tmp_path / 'videos/v1.mp4').unlink()
    cut = tmp_path / 'videos/v4.mp4'
    cut.write_bytes(cut.read_bytes()[:500])
    output = run_command('train', CONFIG, '--work-dir', tmp_path, *options(tmp_path), status=1)
    message = output.partition('radnet-mm train: error:')[2]
    assert 'v1' in message
    assert 'v4' in message
    assert 'Iter(train)' not in output


def test_a_test_overwrites_no_annotations(run):
    arguments = [CONFIG, run / 'iter_40.pth', '--out', run / 'tubes.json', *options(run)]
    assert 'choose another name' in run_command('test', *arguments, status=1)


def test_averaged_weights_are_validated_and_tested(run, tmp_path):
    hook = "custom_hooks = [dict(type='EMAHook', momentum=0.1)]"
    (tmp_path / 'ema.py').write_text(f'_base_ = {str(config_path(CONFIG))!r}\n{hook}\n')
    settings = options(run, 'data.held_out=0.3', f'load_from={run / "iter_40.pth"}')
    trained = run_command('train', 'ema.py', '--work-dir', '.', *settings, cwd=tmp_path)
    held_out = ['test_dataloader.dataset.held_out=0.3', 'test_dataloader.dataset.subset=held_out']
    tested = run_command('test', 'ema.py', 'iter_2.pth', *settings, *held_out, cwd=tmp_path)
    assert scores_in(tested) == scores_in(trained)
