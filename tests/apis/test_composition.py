"""Each config under configs/compose trains and tests, and every flag does its job."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from mmdet.registry import MODELS as MMDET_MODELS
from mmengine import ConfigDict

from radnet_mm.apis import RADNetInferencer
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.shipped import config_path, shipped_configs
from radnet_mm.structures import TubeSet
from radnet_mm.video import open_video
from tests.apis.small import CONFIG, options
from tests.models.tiny import build_model
from tests.running import run_command

RECOGNIZER = 'slowonly_aligned_recognizer.py'
NARROW_3D = ['model.backbone.base_channels=8', 'model.backbone.pretrained=None']
LINKED = [*NARROW_3D, 'data.input_size=(96,64)', 'model.roi_head.bbox_head.in_channels=64']
SMALL = {
    'radnet_slowonly_jhmdb.py': [*NARROW_3D, 'model.input_size=(96,96)'],
    'radnet_tsm_jhmdb.py': [
        'model.backbone.pretrained=None',
        'model.backbone.pretrained2d=False',
        'model.input_size=(48,48)',
        'model.clip_len=2',
    ],
    'radnet_fpn_focal_jhmdb.py': [
        'model.backbone.base_channels=8',
        'model.backbone.init_cfg=None',
        'model.frame_neck.0.neck.in_channels=[16,32,64]',
        'model.frame_neck.0.neck.out_channels=16',
        'model.input_size=(96,64)',
        'model.linker.min_score=0',
    ],
    'slowonly_linked_jhmdb.py': LINKED,
}
OTHER_BACKBONES = {
    'radnet_x3d_jhmdb.py': {'backbone.gamma_d': 0.5},
    'radnet_slowfast_jhmdb.py': {
        **{f'backbone.{name}_pathway.depth': 18 for name in ('slow', 'fast')},
        'backbone.slow_pathway.base_channels': 16,
        'backbone.fast_pathway.base_channels': 2,
    },
}


@pytest.mark.parametrize('config', OTHER_BACKBONES)
def test_a_3d_backbone_learns_and_detects(config):
    model = build_model(config, 2, input_size=(64, 64), **OTHER_BACKBONES[config])
    model.init_weights()
    clips = torch.randint(256, (2, 3, model.clip_len, 64, 64), dtype=torch.uint8)
    boxes = torch.tensor([16.0, 8, 40, 56]).expand(2, 1, model.clip_len, 4)
    sum(model.loss(clips, TubeletBatch(boxes, torch.tensor([[0], [1]]))).values()).backward()
    assert all(each.grad is not None for each in model.backbone.parameters())
    frames = clips.permute(0, 2, 3, 4, 1).flatten(0, 1).numpy()
    assert model.eval().detect([frames], 64, 64).tubes


def test_every_composition_is_covered():
    folder = shipped_configs() / 'compose'
    assert {path.name for path in folder.glob('*.py')} == {*SMALL, *OTHER_BACKBONES, RECOGNIZER}


@pytest.mark.parametrize('config', SMALL)
def test_a_composition_trains_and_tests_with_every_flag(trained, tmp_path, config):
    persons = [f'data.persons={trained / "tubes.json"}'] if 'linked' in config else []
    settings = options(trained, 'test_dataloader.dataset.indices=2', *persons, *SMALL[config])
    flags = ['--work-dir', tmp_path, '--seed', 7, '--amp', '--auto-scale-lr']
    output = run_command('train', config, *flags, *settings)
    assert all(sign in output for sign in ('seed 7;', 'in bfloat16', 'current batch size is 2'))

    flags = ['--out', 'found.json', '--dump', 'found.pkl', '--show-dir', 'drawn']
    output = run_command('test', config, 'iter_2.pth', *flags, *settings, cwd=tmp_path)
    assert 'video_mAP@0.5: ' in output
    assert read_tubes(tmp_path / 'found.json').videos['v1'].tubes
    assert len(pickle.loads((tmp_path / 'found.pkl').read_bytes())) == 2
    assert open_video(tmp_path / 'drawn/v1.mp4').num_frames == 11


@pytest.fixture(scope='module')
def linked_checkpoint(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp('linked')
    run_command(
        'train', 'slowonly_linked_jhmdb.py', '--work-dir', folder, *options(trained, *LINKED)
    )
    return folder / 'iter_2.pth'


@pytest.fixture(scope='module')
def linked(linked_checkpoint):
    return load_model(linked_checkpoint)


def test_person_boxes_of_another_size_become_the_tubes(linked, trained, tmp_path):
    """The checkpoint is that of a stock FastRCNN, built without this package's class."""
    _, description = linked
    ours = ('camera', 'clip_len', 'frame_interval', 'linker')
    stock = {key: value for key, value in description.model.items() if key not in ours}
    stock = MMDET_MODELS.build(ConfigDict(stock, type='FastRCNN'))
    torch.save(stock.state_dict(), tmp_path / 'stock.pth')
    truth = read_tubes(trained / 'tubes.json')
    doubled = {'v0': truth.videos['v0'].resized(128, 96)}
    write_tube_file(TubeSet(truth.classes, doubled), tmp_path / 'persons.json')

    def run_test(count, status):
        more = [
            'data.persons=persons.json',
            'model.linker.min_score=0',
            f'test_dataloader.dataset.indices={count}',
        ]
        arguments = ['slowonly_linked_jhmdb.py', 'stock.pth', '--out', 'found.json']
        settings = options(trained, *LINKED, *more)
        return run_command('test', *arguments, *settings, cwd=tmp_path, status=status)

    run_test(1, status=0)
    found = read_tubes(tmp_path / 'found.json').videos['v0']
    assert sorted(tube.label for tube in found.tubes) == [0, 1]
    assert sum(tube.score for tube in found.tubes) == pytest.approx(1)
    np.testing.assert_allclose(found.tubes[0].boxes, truth.videos['v0'].tubes[0].boxes, atol=1e-3)
    assert "no person boxes for 'v1'" in run_test(2, status=1)


def test_detect_classifies_given_people_in_video_of_any_rate(linked_checkpoint, trained, tmp_path):
    truth = read_tubes(trained / 'tubes.json').videos['v0']
    video = trained / 'videos/v0.mp4'
    command = ['detect', video, '--checkpoint', linked_checkpoint, '--no-trim', '--min-score', 0]
    assert '--boxes' in run_command(*command, status=1)
    run_command(*command, '--boxes', trained / 'tubes.json', cwd=tmp_path)
    found = read_tubes(tmp_path / 'tubes.json').videos['v0']
    np.testing.assert_allclose(found.tubes[0].boxes, truth.tubes[0].boxes, atol=1e-3)

    inferencer = RADNetInferencer(weights=linked_checkpoint, device='cpu', trim=False)
    slow = inferencer.detect(video, pred_score_thr=0, fps=found.fps / 2, boxes=truth)
    np.testing.assert_allclose(slow.tubes[0].boxes, truth.tubes[0].boxes, atol=1e-3)


@pytest.mark.parametrize('count', [1, 3, 20])
def test_each_frame_is_the_keyframe_of_its_clip(linked, count, monkeypatch):
    (model, _), clips = linked, []

    def classify(clip, boxes, shape):
        clips.append(clip.ravel().tolist())
        return np.zeros((1, model.num_classes), np.float32)

    monkeypatch.setattr(model, 'classify', classify)
    persons = np.float32([[frame, 0, 0, 5, 5] for frame in range(count)])
    frames = np.arange(count).reshape(-1, 1, 1, 1)
    model.stream(8, 8, persons=persons).run(np.split(frames, range(2, count, 2)))
    assert clips == np.clip(np.arange(count)[:, None] + [-8, -4, 0, 4], 0, count - 1).tolist()


def test_mim_trains_a_stock_recogniser_with_our_necks(trained, tmp_path):
    pytest.importorskip('mim')
    root = tmp_path / 'recognition'
    root.mkdir()
    (root / 'videos').symlink_to(trained / 'videos')
    for name in ('train.txt', 'val.txt'):
        (root / name).write_text('v0.mp4 0\nv1.mp4 1\n')
    settings = [
        '--cfg-options',
        *NARROW_3D,
        *(f'model.neck.necks.{place}.in_channels=[32,64]' for place in (0, 1)),
        'model.cls_head.in_channels=64',
        'train_cfg.max_epochs=2',
        *(f'{stage}_dataloader.num_workers=0' for stage in ('train', 'val', 'test')),
    ]
    env = {'RADNET_DATA': str(tmp_path), 'PYTHONPATH': str(shipped_configs().parent)}

    def mim(action, *flags):
        command = ['mim', action, 'mmaction', config_path(RECOGNIZER), '--work-dir', '.', *flags]
        done = subprocess.run(
            [sys.executable, '-m', *command, *settings],
            cwd=tmp_path,
            env=os.environ | env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    mim('train')
    weights = torch.load(tmp_path / 'epoch_2.pth', weights_only=False)['state_dict']
    assert weights['neck.necks.0.offset_convs.1.weight'].any(), 'the offsets start at zero'
    assert 'acc/top1' in mim('test', '--checkpoint', 'epoch_2.pth')


def test_show_dir_draws_truth_and_detections(trained, tmp_path):
    def draw(folder, min_score, status=0):
        more = ['test_dataloader.dataset.indices=3']
        more.append(f'default_hooks.visualization.min_score={min_score}')
        flags = ['--show-dir', folder, '--interval', 2, *options(trained, *more)]
        return run_command('test', CONFIG, trained / 'iter_2.pth', *flags, status=status)

    draw(tmp_path / 'truth', 1)
    draw(tmp_path / 'both', 0)
    assert sorted(path.name for path in tmp_path.glob('both/v*')) == ['v0.mp4', 'v2.mp4']
    source, truth, both = (
        open_video(folder / 'v0.mp4').read([5])[0].astype(int)
        for folder in (trained / 'videos', tmp_path / 'truth', tmp_path / 'both')
    )
    assert (truth - source).max() > 200
    assert np.ptp(truth, axis=2).max() < 30 < np.ptp(both, axis=2).max(), 'only results have colour'
    assert 'among the videos' in draw(trained / 'videos', 0, status=1)


def test_tensorboard_gets_losses_scores_and_pictures(trained, tmp_path):
    events = pytest.importorskip('tensorboard.backend.event_processing.event_accumulator')
    more = [
        'visualizer.vis_backends.0.type=TensorboardVisBackend',
        'default_hooks.visualization.enable=True',
        'default_hooks.logger.interval=1',
        'data.held_out=0.3',
    ]
    run_command('train', CONFIG, '--work-dir', tmp_path, *options(trained, *more))
    (log,) = tmp_path.rglob('events.out.*')
    tags = events.EventAccumulator(str(log)).Reload().Tags()
    assert {'loss', 'lr', 'frame_mAP@0.5'} <= set(tags['scalars'])
    assert len(tags['images']) == 2
