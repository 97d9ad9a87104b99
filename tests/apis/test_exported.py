"""An exported folder gives the tubes of its model, without PyTorch, and is only data."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest
import transformers
from mmengine.registry import DefaultScope

from radnet_mm.apis import RADNetInferencer
from radnet_mm.commands import main
from radnet_mm.engine.checkpoint import Description
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.models import Stage
from radnet_mm.models.stages import Stages
from radnet_mm.registry import MODELS
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import open_video, write_video
from tests.apis.test_two_stages import PIPELINE as TSN_PIPELINE
from tests.apis.test_two_stages import RECOGNIZER as TSN
from tests.footage import panning
from tests.models.test_people import detr
from tests.models.test_stages import PIPELINE, PIXELS
from tests.models.test_streaming import FEW, assert_same_tubes
from tests.models.tiny import tiny_radnet
from tests.pretrained import acted, save_processor

onnx = pytest.importorskip('onnx')
pytest.importorskip('onnxruntime')

from radnet_mm.apis.export.bundle import bundle_of  # noqa: E402
from radnet_mm.apis.export.quantizing import quantized  # noqa: E402
from radnet_mm.apis.onnx_export import export_onnx  # noqa: E402
from radnet_mm.inference.exported.graph import Graph  # noqa: E402

ROOT = Path(__file__).parents[2]
CLASSES = ['walk', 'location', 'wave']
CAMERA = dict(type='CameraEstimator')
SMALL = dict(type='mmdet.ResNet', depth=18, base_channels=4, out_indices=(1,))
REFINER = dict(type='BoxRefiner', backbone=SMALL, crop_size=(24, 32))
#: The camera pans far enough to follow someone, and the frames are halved before resizing.
FRAMES = panning(24, 192, 128, step=(7, 1))


def described(model, **stream):
    size = getattr(model, 'input_size', None)
    resize = [dict(type='mmaction.Resize', scale=size, keep_ratio=False)] if size else []
    pipeline = [dict(type='StreamVideo', transforms=resize, min_size=size, **stream)]
    classes = getattr(model, 'classes', CLASSES)
    return Description({}, pipeline, dict(classes=classes, fps=25, threshold=0.2))


def both_ways(model, monkeypatch, stream=None, **options):
    """An inferencer of the model in PyTorch, and one of its export."""
    description = described(model.eval(), **(stream or {}))
    export_onnx(model, description, Path('onnx'))
    monkeypatch.setattr(
        'radnet_mm.apis.tube_models.described_model', lambda *_: (model, description)
    )
    return [RADNetInferencer(weights=each, **options) for each in ('model.pth', 'onnx')]


@pytest.fixture(scope='module')
def exported(tmp_path_factory):
    """A folder with `onnx`, a guided detector with a stage, and a video."""
    folder = tmp_path_factory.mktemp('exported')
    stages = dict(min_presence=0.4, refiner=REFINER)
    model = tiny_radnet(frame_interval=4, camera=CAMERA, stages=stages, test_cfg=FEW).eval()
    export_onnx(model, described(model), folder / 'onnx')
    write_video(folder / 'pan.mp4', FRAMES, 25)
    return folder


@pytest.fixture
def folder(exported):
    """A copy that a test may damage."""
    return shutil.copytree(exported / 'onnx', Path('onnx'))


def test_a_guided_detector_finds_the_same_tubes_and_frame_detections(monkeypatch):
    motion = dict(type='ActorMotion', stage=0, match_channels=8, width=8)
    model = tiny_radnet(frame_interval=4, camera=CAMERA, motion=motion, test_cfg=FEW)
    ours, theirs = both_ways(model, monkeypatch, frame_detections=True)
    wanted, found = (each.detect(FRAMES, fps=25) for each in (ours, theirs))
    assert_same_tubes(found.tubes, wanted.tubes)
    assert len(found.detections) == len(wanted.detections)
    assert np.abs(found.detections[:, None] - wanted.detections).max(2).min(0).max() < 0.01
    assert (theirs.classes, theirs.threshold) == (CLASSES, 0.2)
    assert_same_tubes(*(list(each.live(iter(FRAMES), fps=25)) for each in (theirs, ours)))


def test_flow_reaches_an_exported_model(monkeypatch):
    backbone = dict(SMALL, in_channels=4, num_stages=3, strides=(1, 2, 2), dilations=(1, 1, 1))
    model = tiny_radnet(
        backbone=dict(backbone, out_indices=(1, 2)),
        data_preprocessor=dict(mean=[128] * 4, std=[32] * 4),
        neck=[],
        test_cfg=FEW,
    )
    pair = both_ways(model, monkeypatch, dict(modality='flow', flow_len=2))
    assert_same_tubes(*(each.detect(FRAMES[:6, :48, :64], fps=25).tubes for each in pair))
    video = open_video(write_video(Path('v.mp4'), FRAMES[:6], 25) or 'v.mp4')
    video.camera = tiny_radnet(camera=CAMERA).camera.measure(FRAMES[:6])
    with pytest.raises(InputError, match="takes no camera's path"):
        pair[1].detect(video)


@pytest.mark.parametrize(
    'recognizer',
    [
        dict(model=PIXELS, pipeline=PIPELINE, refiner=REFINER),
        dict(model=TSN, pipeline=TSN_PIPELINE, labels=[2, 0, 1]),
    ],
    ids=['fitted', 'stock head'],
)
def test_stages_export_with_their_detector(recognizer, monkeypatch):
    few = dict(FEW, max_to_link=3)
    model = tiny_radnet(neck=[], camera=CAMERA, recognizer=recognizer, test_cfg=few)
    ours, theirs = both_ways(model, monkeypatch)
    found = theirs.detect(FRAMES, fps=25).tubes
    assert_same_tubes(found, ours.detect(FRAMES, fps=25).tubes)
    alone = RADNetInferencer('onnx', cfg_options={'model.stages.enabled': False})
    assert alone.detect(FRAMES, fps=25).tubes[0].score != pytest.approx(found[0].score, abs=1e-3)


def person_finder(detector=None, **stages):
    settings = dict(type='PersonFinder', detector=detector, camera=CAMERA, stages=stages)
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        return MODELS.build(dict(settings, linker=dict(strong_score=0.1), margin=(0.1, 0)))


def tiny_detector(kind):
    config, processor = kind()
    network = transformers.AutoModelForObjectDetection.from_config(config)
    for name, tensor in network.state_dict().items():
        if 'class' in name and name.endswith('bias'):
            tensor.zero_()[1] = 3
    network.save_pretrained('detector')
    save_processor(Path('detector'), processor)
    return dict(type='TransformersDetector', address='detector', precision='float32')


def test_a_person_detector_exports(monkeypatch):
    pair = both_ways(person_finder(tiny_detector(detr)), monkeypatch)
    wanted, found = (each.detect(FRAMES[:8], fps=25).tubes for each in pair)
    assert_same_tubes(found, wanted)


@pytest.mark.parametrize(
    'kind, settings', [('TextClassifier', {}), ('FittedClassifier', dict(channels=(16, 16)))]
)
def test_a_classifier_exports_and_takes_boxes(kind, settings, xclip, monkeypatch):
    network = dict(type='XCLIP', address=str(xclip), precision='float32')
    model = person_finder(classifier=dict(type=kind, classes=CLASSES, model=network, **settings))
    frames, boxes = acted(['walk'] * 20, ['wave'] * 20)
    people = VideoTubes(20, [Tube(0, 0, each, actor=n) for n, each in enumerate(boxes)], 160, 120)
    pair = both_ways(model, monkeypatch, cfg_options={'model.linker.min_score': 0})
    wanted, found = (each.detect(frames, None, 0, 25, people).tubes for each in pair)
    assert_same_tubes(found, wanted)


def test_what_cannot_be_exported_is_named():
    model = tiny_radnet(neck=[]).eval()
    flipping = described(model)
    flipping.test_pipeline[0]['transforms'].append(dict(type='mmaction.Flip'))
    bundle = bundle_of(model, flipping, 1e-4)
    assert bundle.manifest is None and 'more than resize' in bundle.obstacle
    cropping = [*PIPELINE[:4], dict(type='CenterCrop', crop_size=16), *PIPELINE[4:]]
    model.stages = Stages.from_config(3, None, dict(model=PIXELS, pipeline=cropping))
    with pytest.raises(InputError, match='may only sample frames'):
        bundle_of(model, described(model), 1e-4)
    model.stages['recognizer'] = Stage()
    with pytest.raises(InputError, match=r"the stage 'recognizer'.*enabled=False"):
        bundle_of(model, described(model), 1e-4)


def names_in(requirements):
    return {re.split('[^\\w-]', line)[0].lower().replace('_', '-') for line in requirements}


def test_detect_needs_only_the_small_install(exported):
    """As if the others were not installed: importing one fails."""
    small = re.findall(r'^\w\S*', (ROOT / 'requirements-small.txt').read_text(), re.MULTILINE)
    listed = (ROOT / 'pyproject.toml').read_text().split('dependencies = [')[1].split('\n]')[0]
    whole = re.findall(r'^ +"(.+?)"', listed, re.MULTILINE)
    assert names_in(set(small) - set(whole)) == {'onnxruntime', 'opencv-python-headless'}
    lacking = names_in(whole) - names_in(small) - {'setuptools'} | {'onnx', 'mmcv'}
    absent = [name for name, of in packages_distributions().items() if names_in(of) & lacking]
    assert {'torch', 'mmengine', 'transformers'} <= set(absent)
    video, model = exported / 'pan.mp4', exported / 'onnx'
    code = f"""
import sys
sys.modules.update(dict.fromkeys({absent}))
from radnet_mm import RADNetInferencer
from radnet_mm.commands import main
own = ['--checkpoint', r'{model}', '--cfg-options', 'model.linker.min_length=3', '--out']
assert not main(['detect', r'{video}', *own, 'a.json', '--csv=a.csv', '--events=e', '--render=a'])
assert not main(['detect', '--camera', r'{video}', *own, 'b.json', '--render=b'])
assert RADNetInferencer(r'{model}')(r'{video}', out_dir='c')['predictions'][0]['tubes']
assert not main(['score', 'a.json', 'c/tubes.json'])
assert main(['detect', r'{video}', '--out=d.json']) == 1
"""
    done = subprocess.run([sys.executable, '-c', code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert 'which the small install lacks' in done.stderr and 'Traceback' not in done.stderr
    assert read_tubes('a.json').videos['pan'].tubes and read_tubes('b.json').videos['camera'].tubes
    for drawn in ('a/pan.mp4', 'c/vis/pan.mp4'):
        assert open_video(drawn).num_frames == len(FRAMES)
    assert all(Path(name).stat().st_size for name in ('a.csv', 'e', 'b/camera.mp4'))


def edit(folder, change):
    manifest = json.loads((folder / 'model.json').read_bytes())
    change(manifest)
    (folder / 'model.json').write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    'change, message',
    [
        (lambda m: m.update(version=2, classes=1), 'needs a newer'),
        (lambda m: m.update(classes='walk'), r'Expected `array`.*classes'),
        (lambda m: m.update(classes=['walk']), '1 names for 3 classes'),
        (lambda m: m.update(fps=-1), 'out of range'),
        (lambda m: m['model'].update(type='os.system'), 'missing or unknown'),
        (lambda m: m['model'].update(frame_interval=10**9), 'a clip spans'),
        (lambda m: m['model'].pop('linker'), "'linker' is missing"),
        (lambda m: m['model']['linker'].update(max_gap='x'), 'max_gap'),
        (lambda m: m['model']['stages']['refiner'].update(interval=0), 'interval'),
        (lambda m: m['graphs'].update(clip_head='0'), r'clip_head\.onnx is damaged'),
        (
            lambda m: m['model']['stages'].update({'../x': m['model']['stages']['refiner']}),
            'leads out',
        ),
    ],
)
def test_a_wrong_manifest_gets_one_message(folder, change, message):
    edit(folder, change)
    with pytest.raises(InputError, match=message):
        RADNetInferencer(folder).detect(FRAMES[:5], fps=25)


def test_nothing_outside_the_folder_is_read(folder):
    path = folder / 'frame_features.onnx'
    path.symlink_to(path.replace('outside.onnx').resolve())
    with pytest.raises(InputError, match='leads out of'):
        RADNetInferencer(folder)
    path.unlink()
    with pytest.raises(InputError, match='is missing'):
        RADNetInferencer(folder)
    # From bytes, ONNX Runtime would look for these weights in the current folder.
    onnx.save(onnx.load('outside.onnx'), 'split.onnx', save_as_external_data=True, location='w.bin')
    digest = hashlib.sha256(Path(shutil.copy('split.onnx', path)).read_bytes()).hexdigest()
    edit(folder, lambda manifest: manifest['graphs'].update(frame_features=digest))
    with pytest.raises(InputError, match='weights in other files'):
        RADNetInferencer(folder)


@pytest.mark.parametrize(
    'arguments, message',
    [
        (['--cfg-options', 'model.input_size=(9,9)'], 'cannot set model.input_size'),
        (['--cfg-options', 'model.linker.trim'], 'write KEY=VALUE'),
        (['--device', 'cuda'], 'runs on the CPU'),
        (['--actions', 'walk'], 'is an exported model'),
        (['--checkpoint', '.'], 'without model.json'),
    ],
)
def test_detect_refuses_what_an_export_cannot_do(exported, arguments, message, capsys):
    given = ['detect', f'{exported}/pan.mp4', f'--checkpoint={exported}/onnx', *arguments]
    assert main(given) == 1
    assert message in capsys.readouterr().err


def test_a_changed_export_is_not_taken_for_the_old_one(exported, folder, capsys):
    for threshold, reused in (0.2, 0), (0.2, 1), (0.3, 0):
        edit(folder, lambda manifest, value=threshold: manifest.update(threshold=value))
        assert main(['detect', f'{exported}/pan.mp4', '--checkpoint=onnx']) == 0
        assert f'({reused} were there already)' in capsys.readouterr().out


def test_int8_is_measured_on_other_videos_than_it_was_calibrated_on(trained, capsys):
    export = ['export_onnx', f'--checkpoint={trained}/iter_2.pth', '--int8', f'{trained}/videos']
    assert main([*export, '--out=onnx', f'--annotations={trained}/tubes.json']) == 0
    said = capsys.readouterr().out
    assert '3 to calibrate int8, and 4 to measure it against the annotations' in said
    cost = json.loads(Path('onnx/model.json').read_bytes())['int8']
    assert f'{cost["int8"]["frame_mAP@0.5"]:.2f}' in said
    weights = onnx.load('onnx/frame_features.onnx').graph.initializer
    in_int8 = sum(np.prod(each.dims) for each in weights if each.data_type == onnx.TensorProto.INT8)
    assert in_int8 > 0.9 * sum(np.prod(each.dims) for each in weights)
    assert main(['detect', f'{trained}/videos/v0.mp4', '--checkpoint=onnx']) == 0


def test_int8_stays_near_float32_and_needs_no_labels(tmp_path):
    from radnet_mm.apis.export.int8 import in_int8

    model = tiny_radnet(frame_interval=4, camera=CAMERA, test_cfg=FEW).eval()
    bundle, videos = bundle_of(model, described(model), 1e-4), {}
    for seed in range(2):
        videos[str(seed)] = tmp_path / f'{seed}.mp4'
        write_video(videos[str(seed)], panning(20, 96, 64, seed=seed), 25)
    small, cost = in_int8(bundle, videos)
    assert not cost.labelled and cost.float32['frame_mAP@0.5'] == 100
    assert cost.int8['frame_mAP@0.5'] < 100
    kinds = {node.op_type for node in onnx.load_from_string(small.graphs['clip_head']).graph.node}
    assert 'MatMulInteger' in kinds and 'MatMul' not in kinds

    def outputs(graphs):
        levels = Graph(graphs['frame_features'], '')(panning(2, 72, 56, seed=1))
        return Graph(graphs['clip_head'], '')(*(level[None] for level in levels))

    for ours, exact in zip(outputs(small.graphs), outputs(bundle.graphs)):
        assert 0 < np.linalg.norm(ours - exact) < 0.05 * np.linalg.norm(exact)


def test_a_transformers_products_become_int8(xclip):
    network = dict(type='XCLIP', address=str(xclip))
    model = person_finder(classifier=dict(type='TextClassifier', classes=CLASSES, model=network))
    (graph,) = bundle_of(model.eval(), described(model), 1e-4).graphs.values()
    small, clip = quantized(graph, []), panning(4, 32, 32)[None]
    assert 'MatMulInteger' in {node.op_type for node in onnx.load_from_string(small).graph.node}
    np.testing.assert_allclose(Graph(small, '')(clip)[1], Graph(graph, '')(clip)[1], atol=0.05)
