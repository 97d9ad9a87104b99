"""The threshold in checkpoints, with a detector whose scores are its only weights."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config

from radnet_mm.engine import VideoRunner
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.engine.hooks.threshold import threshold_for
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.registry import MODELS, TRANSFORMS
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.video import write_video
from tests.apis.bright_box import CLASSES, SIZE, BrightBoxDetector, scene
from tests.tube_samples import still

BRIGHT = (16, 12, 32, 36)
ACTIONS = [(100, 140), (400, 440), (700, 740)]
SEEN = []


@MODELS.register_module()
class FadingDetector(BrightBoxDetector):
    """Each step lowers the score of the false class by the learning rate."""

    def __init__(self):
        super().__init__()
        del self.scores
        self.scores = torch.nn.Parameter(torch.tensor([0.8, 0.45]))

    def loss(self, clips, truth):
        return {'loss': self.scores[1]}


@TRANSFORMS.register_module()
def NoteVideo():
    def note(results):
        if results['video_name'] == 'broken':
            raise MemoryError
        SEEN.append((results['video_name'], results['video'].num_frames))
        random.random(), np.random.random(), torch.rand(1)
        return results

    return note


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp('threshold')
    videos = {}
    for name in ('a', 'b', 'c', 'd', 'val', 'test', 'broken', 'long'):
        count, spans = (800, ACTIONS) if name == 'long' else (20, [(0, 20)])
        write_video(folder / f'{name}.mp4', scene(count, *spans), 25)
        videos[name] = VideoTubes(count, [still(*span, BRIGHT) for span in spans], *SIZE)
    splits = {'train1': list('abcd'), **{name: [name] for name in list(videos)[4:]}}
    write_tube_file(TubeSet(CLASSES, videos, splits), folder / 'tubes.json')
    return folder


def config(folder, steps=20, val='test', train=(), **settings):
    SEEN.clear()
    data = dict(
        type='TubeDataset', ann_file=str(folder / 'tubes.json'), data_prefix=dict(video=str(folder))
    )
    tested = dict(data, test_mode=True, pipeline=[dict(type='NoteVideo'), dict(type='StreamVideo')])
    clips = [dict(type='DecodeClip'), dict(type='PackClip')]
    defaults = dict(
        default_scope='radnet_mm',
        work_dir='run',
        model=dict(type='FadingDetector'),
        train_dataloader=dict(
            batch_size=48,
            sampler=dict(type='InfiniteSampler'),
            collate_fn=dict(type='radnet_mm.collate_clips'),
            dataset=dict(data, pipeline=clips, **dict(train)),
        ),
        train_cfg=dict(type='ResumableTrainLoop', max_iters=steps, val_begin=steps + 1),
        optim_wrapper=dict(optimizer=dict(type='SGD', lr=0.0125)),
        default_hooks=dict(checkpoint=dict(type='CheckpointHook', by_epoch=False, interval=20)),
        log_processor=dict(by_epoch=False),
        randomness=dict(seed=0),
    )
    for stage, split in (('val', val), ('test', 'test')):
        loader = dict(sampler=dict(type='DefaultSampler'), dataset=dict(tested, split=split))
        defaults |= {f'{stage}_dataloader': loader, f'{stage}_cfg': {}}
        defaults[f'{stage}_evaluator'] = dict(type='TubeMetric', outfile=f'{stage}.json')
    return Config(defaults | settings)


def trained(cfg):
    VideoRunner.from_cfg(cfg).train()
    return load_model(Path(cfg.work_dir, f'iter_{cfg.train_cfg.max_iters}.pth'))[1].metainfo


def test_the_threshold_goes_from_training_to_the_results(folder):
    # The geometric mean of the true tubes' 0.8 and the false ones' 0.2.
    assert trained(config(folder))['threshold'] == 0.4
    assert sorted(SEEN) == [(name, 20) for name in 'abcd']
    unused = dict.fromkeys(['train_dataloader', 'train_cfg', 'optim_wrapper'])
    metrics = VideoRunner.from_cfg(config(folder, load_from='run/iter_20.pth', **unused)).test()
    assert read_tubes('test.json').threshold == 0.4
    assert metrics['tube_F1@0.5'] == 100

    assert trained(config(folder, 2, load_from='run/iter_20.pth', work_dir='short'))['threshold']
    assert not SEEN


def test_averaged_weights_are_fitted_and_training_is_not_disturbed(folder):
    average = dict(type='EMAHook', momentum=1e-6)
    states = []
    for name, frames in (('plain', 0), ('fitted', 3000)):
        cfg = config(folder, custom_hooks=[average], work_dir=name)
        cfg.default_hooks.threshold = dict(type='ThresholdHook', max_frames=frames)
        metainfo = trained(cfg)
        weights = torch.load(f'{name}/iter_20.pth')['ema_state_dict']['module.scores'].tolist()
        states.append((weights, random.random(), np.random.random(), torch.rand(1)))
    assert states[0] == states[1]
    assert metainfo['threshold'] == pytest.approx((0.8 * (0.45 - 0.0125)) ** 0.5, abs=1e-3)


@pytest.mark.parametrize(
    ('settings', 'count', 'allowed'),
    [
        (dict(train=dict(held_out=0.25)), 1, 'abcd'),
        (dict(val='val'), 1, ['val']),
        (dict(val='test'), 4, 'abcd'),
    ],
)
def test_unseen_videos_are_preferred_but_never_test_videos(folder, settings, count, allowed):
    assert threshold_for(FadingDetector(), config(folder, **settings)) == 0.6
    assert len(SEEN) == count
    assert all(name in allowed for name, _ in SEEN)


def test_a_long_video_gives_windows_around_its_actions_within_the_budget(folder):
    model = FadingDetector()
    assert threshold_for(model, config(folder, train=dict(split='long')), 250) == pytest.approx(
        0.6, abs=0.05
    )
    assert SEEN == [('long', 120)] * 2
    assert model.training
    assert not model.linker.trim


def test_a_failed_fit_does_not_cost_the_checkpoint(folder):
    assert 'threshold' not in trained(config(folder, train=dict(split='broken')))
