"""How `new_config` shapes a RADNet after the user's boxes."""

from dataclasses import replace

import numpy as np
import pytest

from radnet_mm.datasets import TubeDataset
from radnet_mm.engine.config import load_config, resolve_references, suiting
from radnet_mm.engine.config.finder import untrained_finder
from radnet_mm.engine.config.own_data import write_own_config
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.models.learnable import anchor_reach
from radnet_mm.structures import IGNORED, Tube, TubeSet, VideoTubes
from radnet_mm.video import write_video
from tests.apis.small import CHEAP
from tests.running import run_command


def walkers(width, height, heights, speed=0.0, frames=30):
    """A video with one upright person of each height, who moves `speed` widths a frame."""
    tubes = []
    for index, tall in enumerate(heights):
        lefts = (index + 0.2) * width / (len(heights) + 1) + np.arange(frames) * speed * tall / 2.5
        top = np.full(frames, (height - tall) * (0.3 + 0.07 * index))
        boxes = np.stack([lefts, top, lefts + tall / 2.5, top + tall], 1)
        tubes.append(Tube(0, 0, boxes.astype(np.float32)))
    return VideoTubes(frames, tubes, width, height, 25.0)


@pytest.mark.parametrize(
    ('video', 'size'),
    [
        (walkers(640, 360, [30, 34, 40, 60], speed=0.05), (640, 352)),
        (walkers(1080, 1920, [100, 100, 100, 100, 150, 150, 700]), (544, 960)),
        (walkers(320, 240, [10, 12, 14, 20]), (640, 480)),
    ],
)
def test_the_anchors_for_small_people_reach_them(video, size):
    assert suiting.suited_base([video]) == suiting.CROPS_BASE
    settings = suiting.crop_settings(load_config(suiting.CROPS_BASE).to_dict()['model'], [video])
    assert settings['model.input_size'] == size
    assert settings['data.crop_size'] ** 2 < np.prod(size) / 4
    cfg = resolve_references(load_config(suiting.CROPS_BASE, settings))
    assert anchor_reach(untrained_finder(cfg.to_dict(), 1, 'suited'), [video]) >= 0.7


@pytest.mark.parametrize(
    ('width', 'height', 'size'),
    [(320, 240, None), (1280, 720, (224, 128)), (720, 1280, (128, 224))],
)
def test_large_people_keep_a_small_input_in_the_videos_shape(width, height, size):
    videos = [walkers(width, height, [0.5 * height])]
    assert suiting.suited_base(videos) == suiting.WHOLE_FRAME_BASE
    assert suiting.whole_frame_settings((160, 160), videos).get('model.input_size') == size


@pytest.mark.parametrize(('speed', 'interval'), [(0, 7), (0.065, 4), (0.5, 2)])
def test_fast_people_get_a_short_interval(speed, interval):
    assert suiting.motion_interval([walkers(640, 360, [40], speed)], 25) == interval


def test_more_boxes_get_more_steps():
    video = walkers(64, 64, [40], frames=1000)
    steps = [suiting.training_steps([video] * count, False) for count in (1, 23, 92, 9000)]
    assert steps == [600, 2400, 4800, 24_000]


def test_a_models_tubes_of_small_people_train_a_radnet_that_detects(tmp_path, caplog):
    video = walkers(256, 160, [24, 26, 30], speed=0.02, frames=16)
    scored = [replace(tube, score=score) for tube, score in zip(video.tubes, (0.9, 0.2, 0.01))]
    frames = np.random.default_rng(0).integers(256, size=(1, 160, 256, 3), dtype=np.uint8)
    for name in 'ab':
        write_video(tmp_path / f'videos/{name}.mp4', frames.repeat(16, 0), 25)
    videos = dict.fromkeys('ab', replace(video, tubes=scored))
    write_tube_file(TubeSet(['walk'], videos, dict(train1=['a'], test1=['b'])), tmp_path / 't.json')
    write_own_config(tmp_path / 't.json', tmp_path / 'videos', tmp_path / 'own.py')
    assert 'model-labelled' in caplog.text

    dataset = TubeDataset(tmp_path / 't.json', dict(video=tmp_path / 'videos'), cache_gb=0)
    assert dataset.get_data_info(0)['gt_labels'].tolist() == [0, IGNORED]
    cheap = ['--cfg-options', *CHEAP, 'model.backbone.init_cfg=None']
    run_command('train', 'own.py', '--work-dir', 'run', *cheap, cwd=tmp_path)
    run_command('detect', 'videos/b.mp4', '--checkpoint', 'run/iter_2.pth', cwd=tmp_path)
    assert read_tubes(tmp_path / 'tubes.json').videos['b'].tubes
