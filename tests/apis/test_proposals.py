"""From features or videos to proposals, through the real commands."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mmaction
import numpy as np
import pytest
import torch
from mmengine.registry import MODELS, DefaultScope

from radnet_mm.apis.proposal_inferencer import ProposalInferencer
from radnet_mm.commands._runs import parse_options
from radnet_mm.datasets.proposal_dataset import ProposalDataset
from radnet_mm.engine.config import load_config
from radnet_mm.engine.features.extractor import FeatureExtractor
from radnet_mm.engine.features.folder import extract_features
from radnet_mm.errors import InputError
from radnet_mm.files import protected_outputs
from radnet_mm.formats.activitynet import read_results
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.video import find_videos, open_video, write_video
from radnet_mm.video.batch import Batch
from tests.engine.test_radnet_runs import free_port
from tests.footage import panning
from tests.proposal_samples import CONFIG, options, write_features
from tests.running import run_command


def recall_in(output):
    return {key: float(value) for key, value in re.findall(r'(AR@\d+|AUC): ([\d.]+)', output)}


def on_two_processes(*arguments, cwd):
    env = {'WORLD_SIZE': '2', 'MASTER_ADDR': '127.0.0.1', 'MASTER_PORT': free_port()}
    env['CUDA_VISIBLE_DEVICES'] = ''

    def start(rank):
        own = {**env, 'RANK': str(rank)}
        return run_command(
            *arguments[:2], '--launcher', 'pytorch', *arguments[2:], cwd=cwd, env=own
        )

    with ThreadPoolExecutor(2) as pool:
        first, _ = pool.map(start, range(2))
    return first


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    folder = write_features(tmp_path_factory.mktemp('daps'))
    settings = options(folder, 'train_cfg.max_iters=200', 'model.head.num_anchors=16')
    output = run_command('train', CONFIG, '--work-dir', folder, '--seed', 0, *settings)
    assert 'Best reachable recall' in output.partition('Iter(train)')[0]
    testing = ['test', CONFIG, '--checkpoint', folder / 'iter_200.pth', *settings]
    return folder, testing, recall_in(run_command(*testing, '--out', folder / 'tested.json'))


def test_daps_learns_and_score_agrees(run):
    folder, _, recall = run
    assert recall['AR@20'] > 40
    scored = recall_in(run_command('score', folder / 'truth.json', folder / 'tested.json'))
    assert scored == pytest.approx(recall, abs=0.01)


def test_two_processes_train_and_test_alike(run, tmp_path):
    folder, testing, recall = run
    assert recall_in(on_two_processes(*testing, cwd=tmp_path)) == recall
    on_two_processes('train', CONFIG, '--work-dir', tmp_path, *options(folder), cwd=tmp_path)
    assert torch.load(tmp_path / 'iter_2.pth')['state_dict']['head.anchors'].min() > 0
    on_two_processes('train', 'pairs_50salads.py', *options(folder), cwd=tmp_path)
    assert torch.load(tmp_path / 'work_dirs/pairs_50salads/iter_2.pth')['state_dict']['is_fitted']


def test_propose_needs_only_the_checkpoint_and_names_a_bad_file(run, tmp_path):
    folder = run[0]
    np.save(tmp_path / 'wide.npy', np.ones((20, 7)))
    inputs = [folder / 'features', tmp_path / 'wide.npy', '--checkpoint', folder / 'iter_200.pth']
    output = run_command('propose', *inputs, '--timeline', 'drawn', cwd=tmp_path, status=1)
    assert 'wide.npy has 7 channels' in output
    proposed = read_results(tmp_path / 'proposals.json').videos
    for name, tested in read_results(folder / 'tested.json').videos.items():
        np.testing.assert_allclose(proposed[name].times, tested.times)
    assert len(list((tmp_path / 'drawn').glob('*.png'))) == len(proposed) == 7
    options = {'model.test_cfg.nms_threshold': 0.01}
    fewer = ProposalInferencer(weights=folder / 'iter_200.pth', device='cpu', cfg_options=options)
    assert 0 < len(fewer(folder / 'features/v0.npy')) < len(proposed['v0'])
    with pytest.raises(InputError, match='cannot read videos'):
        ProposalInferencer(folder / 'iter_200.pth').extractor  # noqa: B018


@pytest.mark.parametrize(
    'config', ['pairs_50salads.py', 'daps_c3d_thumos14.py', 'daps_activitynet.py']
)
def test_each_config_trains_with_every_flag_and_tests(run, tmp_path, config):
    settings = options(run[0], 'data.train_split=training', 'data.test_split=validation')
    flags = ['--work-dir', tmp_path, '--amp', '--seed', 1, '--auto-scale-lr']
    run_command('train', config, *flags, *settings)
    dump, drawing = tmp_path / 'all.pkl', ['--show-dir', tmp_path, '--interval', 2]
    output = run_command(
        'test', config, tmp_path / 'iter_2.pth', '--dump', dump, *drawing, *settings
    )
    assert recall_in(output)['AUC'] > 0
    assert dump.exists()
    assert [path.name for path in tmp_path.glob('*.png')] == ['v5.png']


@pytest.fixture(scope='module')
def footage(tmp_path_factory):
    """Three videos in which the camera pans from second 1 to 2, and their annotations."""
    folder = tmp_path_factory.mktemp('footage')
    database = {}
    for number in range(3):
        frames = panning(26, seed=number)[np.arange(-25, 50 + number).clip(0, 25)]
        write_video(folder / f'videos/v{number}.mp4', frames, 25)
        subset = 'train1' if number else 'test1'
        database[f'v{number}'] = dict(
            subset=subset, annotations=[dict(segment=[1, 2], label='pan')]
        )
    (folder / 'truth.json').write_text(json.dumps({'database': database}))
    return folder


SMALL_ENCODER = [
    '--cfg-options',
    'feature_encoder.recognizer.backbone.base_channels=2',
    'feature_encoder.clips.transforms.0.scale=(32,32)',
]


def extract(footage, out, *flags, status=0):
    arguments = ['daps_r18_ucf24.py', footage / 'videos', '--out', out, '--checkpoint', 'none']
    return run_command('extract_features', *arguments, *flags, *SMALL_ENCODER, status=status)


def test_extraction_shards_and_resumes(footage, tmp_path):
    extract(footage, tmp_path, '--shard', '2/2')
    assert [path.name for path in tmp_path.glob('*.npy')] == ['v1.npy']
    assert '3 videos (1 were there already)' in extract(footage, tmp_path, '--workers', 2)
    assert np.load(tmp_path / 'v2.npy').shape == (20, 16)
    assert json.loads((tmp_path / 'features.json').read_text())['seconds_per_row'] == 0.16


def test_features_of_other_videos_or_encoders_are_refused_and_made_again(footage, tmp_path):
    shutil.copytree(footage / 'videos', 'videos')
    out = tmp_path / 'features'

    def reused(stride=4, shard=(1, 1)):
        changes = parse_options(SMALL_ENCODER[1:])
        extractor = FeatureExtractor.from_config(
            'daps_r18_ucf24.py', 'none', stride, None, 'cpu', changes
        )
        batch = Batch(find_videos(['videos']), shard)
        with protected_outputs('features'):
            extract_features(batch, extractor, out)
        assert not batch.faults
        return sorted(batch.reused)

    def dataset():
        return ProposalDataset(str(footage / 'truth.json'), dict(features=str(out)), window=4)

    assert reused() == []
    write_video('videos/v0.mp4', panning(75, seed=8) // 2, 25)
    with pytest.raises(InputError, match="features of 'v0' are"):
        dataset()
    assert reused() == ['v1', 'v2']
    reused(stride=8, shard=(1, 3))
    with pytest.raises(InputError, match="features of 'v1', 'v2' are"):
        dataset()
    assert reused(stride=8) == ['v0']
    assert len(dataset().videos[0].rows) == 10

    shutil.rmtree(out / '.radnet')  # As version 0.1 left it.
    with pytest.raises(InputError, match='made in another way'):
        reused()
    write_video('videos/v0.mp4', panning(75, seed=9), 25)
    assert reused(stride=8) == ['v1', 'v2']


def write_recognizer(folder, name):
    """A stock MMAction2 config made small, and random weights for it."""
    (stock,) = Path(mmaction.__file__).parent.glob(f'.mim/configs/recognition/*/{name}.py')
    cfg = load_config(stock)
    if name == SLOWONLY:
        cfg.model.backbone.update(depth=18, base_channels=2, pretrained=None)
        cfg.model.cls_head.update(in_channels=16)
    else:
        cfg.model.backbone.update(depth=18, pretrained=None)
        cfg.model.cls_head.update(in_channels=512)
    cfg.model.cls_head.num_classes = 2
    for step in cfg.test_dataloader.dataset.pipeline:
        step.update({key: value for key, value in SMALL_VIEWS.items() if key in step})
    cfg.dump(folder / 'recognizer.py')
    with DefaultScope.overwrite_default_scope('mmaction'):
        model = MODELS.build(cfg.model).eval()
    torch.save({'state_dict': model.state_dict()}, folder / 'recognizer.pth')
    return model


SMALL_VIEWS = dict(scale=(-1, 32), crop_size=32)
SLOWONLY = 'slowonly_r50_8xb16-4x16x1-256e_kinetics400-rgb'
TSM = 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb'


@pytest.mark.parametrize(('name', 'frames'), [(SLOWONLY, [0, 15, 31, 47]), (TSM, range(16, 32, 2))])
def test_a_stock_recogniser_gives_its_own_backbones_features(footage, tmp_path, name, frames):
    model = write_recognizer(tmp_path, name)
    video, weights = footage / 'videos/v0.mp4', tmp_path / 'recognizer.pth'
    flags = ['--checkpoint', weights, '--out', tmp_path / 'out', '--fps', 25]
    run_command('extract_features', tmp_path / 'recognizer.py', video, *flags)
    sample = dict(imgs=list(open_video(video).read(frames)), img_shape=(48, 64), modality='RGB')
    sample = mmaction.datasets.CenterCrop(32)(mmaction.datasets.Resize((-1, 32))(sample))
    clip = torch.from_numpy(np.stack(sample['imgs']))
    clip = clip.permute(0, 3, 1, 2) if name == TSM else clip.permute(3, 0, 1, 2)[None]
    with torch.no_grad():
        inputs = model.data_preprocessor(dict(inputs=[clip], data_samples=None))['inputs']
        maps = model.extract_feat(inputs, stage='backbone')[0]
    expected = maps.transpose(0, 1).flatten(1).mean(1).numpy()
    error = np.linalg.norm(np.load(tmp_path / 'out/v0.npy')[1] - expected)
    assert error < 0.02 * np.linalg.norm(expected)  # Some processors use bfloat16.


def test_videos_give_the_proposals_of_their_features_and_a_recogniser_labels_them(
    footage, tmp_path
):
    extract(footage, tmp_path / 'features')
    settings = options(tmp_path, f'data.ann_file={footage / "truth.json"}', 'model.in_channels=16')
    run_command('train', 'daps_r18_ucf24.py', '--work-dir', tmp_path, *settings)
    checkpoint = tmp_path / 'iter_2.pth'
    inferencer = ProposalInferencer(checkpoint)
    from_video = inferencer(footage / 'videos/v1.mp4')
    from_features = inferencer(tmp_path / 'features/v1.npy')
    assert from_video.duration == pytest.approx(76 / 25)
    np.testing.assert_allclose(from_video.times, from_features.times, atol=1e-4)

    write_recognizer(tmp_path, SLOWONLY)
    (tmp_path / 'classes.txt').write_text('pan\nstill\n')
    arguments = [footage / 'videos', '--checkpoint', checkpoint, '--top', 2, '--recognizer']
    run_command(
        'propose', *arguments, 'recognizer.py', 'recognizer.pth', 'classes.txt', cwd=tmp_path
    )
    labelled = read_results(tmp_path / 'proposals.json')
    assert set(labelled.classes) <= {'pan', 'still'}
    ratios = np.sort(labelled.videos['v1'].scores) / np.sort(from_video.scores[:2])
    assert ((ratios >= 0.5) & (ratios < 1)).all()
    files = [footage / 'truth.json', tmp_path / 'proposals.json']
    assert 'mAP@0.5:0.95' in run_command('score', *files, '--ignore-unknown-classes')


def test_the_head_trains_behind_a_backbone_by_config_alone(footage, tmp_path):
    config = 'daps_slowonly_ucf24.py'
    settings = [
        '--cfg-options',
        f'data.ann_file={footage / "truth.json"}',
        f'data.place.video={footage / "videos"}',
        'data.clips.transforms.0.scale=(32,32)',
        'model.visual_encoder.recognizer.backbone.base_channels=2',
        'model.in_channels=16',
        'train_dataloader.batch_size=1',
        'train_dataloader.num_workers=1',
        'train_cfg.max_iters=2',
        'default_hooks.checkpoint.interval=1',
    ]
    run_command('train', config, '--work-dir', tmp_path, *settings)
    key = 'visual_encoder.recognizer.backbone.conv1.conv.weight'
    first, second = (torch.load(tmp_path / f'iter_{n}.pth')['state_dict'][key] for n in (1, 2))
    assert (first - second).abs().max() > 1e-5
    run_command('test', config, tmp_path / 'iter_2.pth', '--out', tmp_path / 'r.json', *settings)
    found = ProposalInferencer(tmp_path / 'iter_2.pth')(footage / 'videos/v0.mp4')
    tested = read_results(tmp_path / 'r.json').videos['v0']
    np.testing.assert_allclose(found.times[:3], tested.times[:3], atol=1e-4)


def test_c3d_trains_for_two_steps(footage, tmp_path):
    (tmp_path / 'list.txt').write_text('v0.mp4 0\nv1.mp4 486\n')
    output = run_command(
        'train',
        'c3d_sports1m.py',
        '--cfg-options',
        f'train_dataloader.dataset.ann_file={tmp_path / "list.txt"}',
        f'train_dataloader.dataset.data_prefix.video={footage / "videos"}',
        'train_dataloader.dataset.pipeline.4.size=32',
        'model.backbone.out_dim=2048',
        'train_dataloader.batch_size=1',
        'train_dataloader.num_workers=0',
        'train_cfg.max_iters=2',
        'default_hooks.logger.interval=1',
        'default_hooks.checkpoint=None',
    )
    assert re.search(r'\[2/2\] +lr: 3.0000e-03 .* loss: \d', output)


def test_published_values_through_the_metric_on_two_processes(shared, tmp_path):
    folder, truth = shared / 'reference/proposals', shared / 'data/thumos14/test'
    expected = json.loads((folder / 'expected.json').read_text())
    for name in read_segments(truth).videos:
        np.save(tmp_path / f'{name}.npy', np.zeros((1, 1)))
    torch.save({'state_dict': {}}, tmp_path / 'none.pth')
    cfg = load_config('daps_c3d_thumos14.py')
    cfg.custom_imports = dict(imports=['tests.apis.replay'])
    cfg.model = dict(type='Replay', results=str(folder / 'results.json'), window=1)
    cfg.data.update(ann_file=str(truth), place=dict(features=str(tmp_path)), seconds_per_row=1)
    cfg.metric = dict(
        max_average_proposals=expected.pop('max_average_proposals'), grid='activitynet'
    )
    cfg.dump(tmp_path / 'replay.py')
    recall = recall_in(
        on_two_processes('test', 'replay.py', '--checkpoint', 'none.pth', cwd=tmp_path)
    )
    assert {key: recall[key] for key in expected} == pytest.approx(expected, abs=0.01)
