"""Has release 0.1.0 write `stored/`. Today's code must never write those files.

git worktree add ../release 4f52c9b
PYTHONPATH=../release python tests/release/write_fixtures.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import av
import models  # The file beside this one; `tests` is the release's here.
import numpy as np
import safetensors.torch
import torch
from mmengine.registry import DefaultScope

import radnet_mm
from radnet_mm.apis import ProposalInferencer
from radnet_mm.commands._runs import parse_options
from radnet_mm.engine.config import load_config, resolve_references, set_classes
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.registry import MODELS
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from tests.running import run_command

STORED = Path(__file__).resolve().with_name('stored')
CLASSES = ['red', 'blue']
FRAMES, WIDTH, HEIGHT, FPS = 25, 80, 60, 25
BEST = 1
QUICK_LEARNING = [
    'optim_wrapper.optimizer.lr=0.01',
    'optim_wrapper.paramwise_cfg.custom_keys.backbone.lr_mult=0.5',
    'train_pipeline.1.max_zoom_out=1',
    'train_pipeline.1.min_ious=()',
]
KEPT = [
    *models.DETECTORS,
    *models.PROPOSERS,
    *('videos', 'annotations.json', 'segments.json', 'encoder.safetensors', 'features', 'flow'),
    *('tubes.json', 'report.json', 'proposals.json', 'my_actions.py', 'saved_by_a_run.py'),
    'recorded.json',
]

# At the top, so that the commands' processes compute in float32 too.
torch.cpu._is_avx512_bf16_supported = lambda: False


def run(*arguments):
    return run_command(*arguments, cwd=Path.cwd())


def write_footage():
    """Lossless RGB, so that every FFmpeg decodes the same pixels."""
    rng, videos, segments = np.random.default_rng(0), {}, {}
    Path('videos').mkdir()
    for number in range(4):
        ground = rng.integers(60, 120, (6, 8, 1), np.uint8).repeat(10, 0).repeat(10, 1).repeat(3, 2)
        path = np.arange(FRAMES)[:, None] * [1, 0, 1, 0]
        first = np.array([4, 8, 28, 44]) + 3 * number
        boxes = first + (path if number < 2 else path[::-1])
        with av.open(f'videos/clip{number}.mp4', 'w') as file:
            stream = file.add_stream('libx264rgb', FPS, {'qp': '0'})
            stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, 'rgb24'
            for x1, y1, x2, y2 in boxes:
                image = ground.copy()
                image[y1:y2, x1:x2] = (30, 60, 250) if number % 2 else (250, 60, 30)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(image, 'rgb24')))
            file.mux(stream.encode())
        tube = Tube(number % 2, 0, boxes.astype(np.float32))
        videos[f'clip{number}'] = VideoTubes(FRAMES, [tube], WIDTH, HEIGHT, FPS)
        spans = [[0.04 * number, 0.2 + 0.06 * number], [0.6, 0.96 - 0.04 * number]]
        segments[f'clip{number}'] = dict(
            subset='training' if number < 3 else 'validation',
            duration=FRAMES / FPS,
            annotations=[dict(segment=span, label=CLASSES[number % 2]) for span in spans],
        )
    splits = {'train1': ['clip0', 'clip1', 'clip2'], 'test1': ['clip3']}
    write_tube_file(TubeSet(CLASSES, videos, splits), 'annotations.json')
    Path('segments.json').write_text(json.dumps({'database': segments}))


def settings_of(recipe, *more):
    cfg = resolve_references(load_config(recipe.config, parse_options([*recipe.options, *more])))
    set_classes(cfg, CLASSES)
    return cfg


def write_disturbed(settings, path):
    """Random weights in which no part is the identity, as many are at first."""
    with DefaultScope.overwrite_default_scope('radnet_mm'), torch.no_grad():
        model = MODELS.build(settings)
        for name, value in model.state_dict().items():
            if value.is_floating_point():
                spread = 0.1 if value.ndim < 2 else 0.3 / value[0].numel() ** 0.5
                noise = spread * torch.randn_like(value)
                value += noise.abs() if name.endswith('running_var') else noise
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    safetensors.torch.save_file({k: v.contiguous() for k, v in model.state_dict().items()}, path)


def train(recipe, name, steps, *more):
    # A relative out_dir keeps the folder's own path out of the checkpoint.
    options = [f'train_cfg.max_iters={steps}', 'default_hooks.checkpoint.out_dir=work_dirs', *more]
    print(run('train', *recipe.arguments(*options), '--seed', 0)[-400:])
    shutil.copy(f'work_dirs/{Path(recipe.config).stem}/iter_{steps}.pth', name)


def write_detectors():
    run('extract_flow', 'videos', '--out', 'flow')
    streams = (models.COMPACT, 'compact.pth', models.STEPS), (models.FLOW, 'flow.pth', 300)
    for recipe, name, steps in streams:
        write_disturbed(settings_of(recipe).model, 'first.safetensors')
        train(recipe, name, steps, 'load_from=first.safetensors', *QUICK_LEARNING)
    for number in range(3):
        shutil.rmtree(f'flow/clip{number}')
    shutil.copy('work_dirs/radnet_r18_jhmdb/radnet_r18_jhmdb.py', 'saved_by_a_run.py')
    run('join_streams', 'compact.pth', 'flow.pth', '--fusion=geometric', '--out=two_stream.pth')
    run('publish', 'compact.pth', '--half', '--out', 'published.safetensors')
    for recipe, name in (models.FAST, 'fast.pth'), (models.ACCURATE, 'accurate.pth'):
        cfg = settings_of(recipe)
        stage = cfg.model.recognizer
        write_disturbed(stage.model.backbone, 'backbone.safetensors')
        stage.pretrained = 'backbone.safetensors'
        if 'refiner' in stage:
            write_disturbed(stage.refiner.backbone, 'refiner.safetensors')
            stage.refiner.pretrained = 'refiner.safetensors'
        cfg.dump('stage.py')
        run('add_recognizer', 'stage.py', '--checkpoint', 'compact.pth', '--out', name)


def write_proposers():
    """The encoder is read from a hub cache, as a path of its own would be stored in full."""
    cfg = settings_of(models.DAPS, 'feature_encoder.weights=hf://example/encoder')
    write_disturbed(cfg.feature_encoder.recognizer.backbone, 'encoder.safetensors')
    cached = Path('hub/models--example--encoder')
    (cached / 'snapshots/main').mkdir(parents=True)
    shutil.copy('encoder.safetensors', cached / 'snapshots/main/model.safetensors')
    cfg.dump('encoder.py')
    run('extract_features', 'encoder.py', 'videos', '--out', 'features')
    for name, recipe in models.PROPOSERS.items():
        train(recipe, name, 40)


def best_tubes(path):
    tubes = sorted(read_tubes(path).videos['clip3'].tubes, key=lambda tube: -tube.score)[:BEST]
    return [
        dict(label=t.label, start=t.start, score=t.score, boxes=t.boxes.astype(float).round(3))
        for t in tubes
    ]


def record():
    run('export_onnx', '--checkpoint', 'compact.pth', '--out', 'onnx')
    recorded = {'onnx': models.onnx_facts('onnx')}
    for name in models.DETECTORS:
        run('detect', models.VIDEO, '--checkpoint', name, '--no-trim', '--out', 'found.json')
        recorded[name] = best_tubes('found.json')
    stored_flow = models.TWO_STREAM.arguments('data.flow=flow')
    run('test', *stored_flow, '--checkpoint', 'two_stream.pth', '--out', 'found.json')
    recorded['flow'] = best_tubes('found.json')
    few = models.COMPACT.arguments('model.test_cfg.score_threshold=0.1')
    run('test', *few, '--checkpoint', 'compact.pth', '--out', 'tubes.json')
    for name in models.PROPOSERS:
        found = ProposalInferencer(name)('features/clip3.npy')
        recorded[name] = dict(times=found.times[:3], scores=found.scores[:3])
    run('score', 'annotations.json', 'tubes.json', '--out', 'report.json')
    run('test', *models.DAPS.arguments(), '--checkpoint', 'daps.pth', '--out', 'proposals.json')
    run('score', 'segments.json', 'proposals.json', '--out', 'proposal_report.json')
    recorded['proposals.json'] = json.loads(Path('proposal_report.json').read_text())['metrics']
    Path('recorded.json').write_text(json.dumps(recorded, default=np.ndarray.tolist) + '\n')


def write_everything():
    torch.manual_seed(0)
    write_footage()
    write_detectors()
    write_proposers()
    record()
    own = ['annotations.json', '--videos', 'videos', '--checkpoint', 'compact.pth']
    run('new_config', *own, '--out', 'my_actions.py')
    config = Path('my_actions.py')  # The one edit: its paths become relative.
    config.write_text(config.read_text().replace(f'{Path.cwd()}/', ''))


def main():
    release = Path(radnet_mm.__file__).resolve().parents[1]
    assert release not in STORED.parents, 'put the release first on PYTHONPATH'
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HF_HUB_CACHE=f'{folder}/hub', HF_HUB_OFFLINE='1')
        write_everything()
        shutil.rmtree(STORED, ignore_errors=True)
        STORED.mkdir()
        for path in map(Path, KEPT):
            if path.is_dir():
                shutil.copytree(path, STORED / path)
            else:
                shutil.copy(path, STORED)
    for path in filter(Path.is_file, STORED.rglob('*')):
        for place in (folder, str(release), torch.__path__[0]):
            assert place.encode() not in path.read_bytes(), f'{path} names {place}'


if __name__ == '__main__':
    main()
