"""A detector with a recogniser, through the real commands."""

import numpy as np
import pytest
import torch
from mmengine.registry import MODELS

from radnet_mm.apis import RADNetInferencer
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.engine.config import QuickConfig
from radnet_mm.formats import read_tubes
from radnet_mm.video import open_video
from tests.apis.small import CONFIG, assert_same_tubes, options
from tests.engine import small_radnet
from tests.running import run_command
from tests.tube_samples import outline

RECOGNIZER = dict(
    type='Recognizer2D',
    backbone=dict(type='MobileNetV2', widen_factor=0.1, pretrained=None),
    cls_head=dict(type='TSNHead', in_channels=1280, num_classes=3),
    data_preprocessor=dict(type='ActionDataPreprocessor', mean=[128] * 3, std=[64] * 3),
)
PIPELINE = [
    dict(type='DecordInit'),
    dict(type='SampleFrames', clip_len=1, num_clips=3, test_mode=True),
    dict(type='DecordDecode'),
    dict(type='Resize', scale=(32, 32), keep_ratio=False),
    dict(type='FormatShape', input_format='NCHW'),
    dict(type='PackActionInputs'),
]
EXACT = {'model.test_cfg.precision': 'float32'}
EVERY_ACTOR = 'model.recognizer.min_presence=0'


@pytest.fixture
def stock(tmp_path):
    """The config and the checkpoint of a stock recogniser."""
    paths = tmp_path / 'tsn.py', tmp_path / 'tsn.pth'
    paths[0].write_text(QuickConfig(dict(model=RECOGNIZER, test_pipeline=PIPELINE)).pretty_text)
    weights = MODELS.build(dict(RECOGNIZER, _scope_='mmaction')).state_dict()
    weights['cls_head.fc_cls.weight'].zero_()
    weights['cls_head.fc_cls.bias'].copy_(torch.tensor([30.0, 0, -30]))
    torch.save(dict(state_dict=weights), paths[1])
    return paths


def add(trained, stock, out, *more, status=0):
    files = ['--checkpoint', trained / 'iter_2.pth', '--recognizer', *stock, '--out', out]
    return run_command(
        'add_recognizer', CONFIG, *files, *more, *options(trained, EVERY_ACTOR), status=status
    )


def test_a_stock_recognisers_classes_are_matched_by_name(trained, stock, tmp_path):
    names, out = tmp_path / 'classes.txt', tmp_path / 'both.pth'
    names.write_text('run\nswim\nwalk\n')
    add(trained, stock, out, '--classes', names)
    stock[1].unlink()
    assert str(tmp_path) not in repr(load_model(out)[1])
    video = next((trained / 'videos').iterdir())
    both = RADNetInferencer(weights=out, device='cpu', cfg_options=EXACT)
    tubes = both.detect(video).tubes
    assert {both.classes[tube.label] for tube in tubes} == {'run'}
    middle = float(np.median([tube.score for tube in tubes]))
    strong = [tube for tube in tubes if tube.score >= middle]
    assert_same_tubes(both.detect(video, pred_score_thr=middle).tubes, strong)

    source = open_video(video)
    live = sorted(both.live(source.frames(), fps=source.fps), key=lambda tube: -tube.score)
    assert sorted(outline(live)) == sorted(outline(tubes))
    # Frame by frame, the sums round otherwise.
    assert [tube.score for tube in live] == pytest.approx([tube.score for tube in tubes], rel=0.02)
    with_rows = RADNetInferencer(out, None, 'cpu', frame_detections=True, cfg_options=EXACT).detect(
        video
    )
    assert len(with_rows.detections) == sum(len(tube.boxes) for tube in tubes)
    alone = RADNetInferencer(weights=out, device='cpu', cfg_options={'model.recognizer.weight': 0})
    before = RADNetInferencer(weights=trained / 'iter_2.pth', device='cpu')
    assert_same_tubes(alone.detect(video).tubes, before.detect(video).tubes)


def test_mistakes_are_named_and_nothing_is_written(trained, stock, tmp_path):
    names, out = tmp_path / 'classes.txt', tmp_path / 'both.pth'
    names.write_text('run\nswim\nfly\n')
    assert "detector's walk" in add(trained, stock, out, '--classes', names, status=1).replace(
        "'w", 'w'
    )
    torch.save({'other': torch.zeros(1)}, stock[1])
    assert 'lacks the weights' in add(trained, stock, out, status=1)
    assert not out.exists()


def test_training_and_adding_fit_the_same_classifier(trained, stock, tmp_path):
    assert 'init_weights' not in add(trained, stock, tmp_path / 'added.pth')
    stage = dict(model=RECOGNIZER, pipeline=PIPELINE, pretrained=str(stock[1]), min_presence=0)
    config = tmp_path / 'both.py'
    config.write_text(
        f"_base_ = __import__('radnet_mm').config_path({CONFIG!r})\n"
        f'model = dict(recognizer={stage})\n'
    )
    run_command('train', config, '--work-dir', tmp_path, *options(trained))
    added, whole = (load_model(tmp_path / name)[0] for name in ('added.pth', 'iter_2.pth'))
    assert added.stages.recognizer.fitted_to.any()
    torch.testing.assert_close(added.stages.state_dict(), whole.stages.state_dict())

    stock[1].unlink()
    checkpoint, tested, detected = (tmp_path / name for name in ('iter_2.pth', 'a.json', 'b.json'))
    run_command('test', config, checkpoint, '--out', tested, *options(trained))
    run_command(
        'detect', trained / 'videos', '--checkpoint', checkpoint, '--no-trim', '--out', detected
    )
    assert_same_tubes(*(read_tubes(path).videos['v3'].tubes for path in (tested, detected)))


def test_the_accurate_config_trains_and_tests(trained, tmp_path):
    sizes = 'depth=1', 'channels=64'
    settings = small_radnet.options(
        trained,
        'model.recognizer.pretrained=None',
        'model.recognizer.refiner.pretrained=None',
        'model.recognizer.refiner.steps=2',
        *(
            f'model.recognizer.{part}.backbone.{size}'
            for part in ('model', 'refiner')
            for size in sizes
        ),
    )
    command = ['experiment', 'radnet_accurate_jhmdb.py', '--work-dir', tmp_path, *settings]
    assert 'video_mAP@0.2' in run_command(*command)
    (found,) = tmp_path.rglob('tubes_none.json')
    assert all(each.tubes and each.detections is None for each in read_tubes(found).videos.values())
