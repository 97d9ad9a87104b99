"""Image detectors, close-ups, given boxes, and X-CLIP with phrases."""

import numpy as np
import pytest
import torch
import transformers
from mmengine.registry import DefaultScope

from radnet_mm.errors import InputError
from radnet_mm.inference.people.looking import LookSettings
from radnet_mm.inference.stages.body_motion import BODY_MOTION_WIDTH, body_motion
from radnet_mm.inference.stages.naming import movement_of
from radnet_mm.models import (
    XCLIP,
    MMDetDetector,
    PersonFinder,
    TextClassifier,
    TransformersDetector,
)
from radnet_mm.models.stages.linear_probe import fit_best
from radnet_mm.models.stages.phrases import as_ongoing, as_words
from radnet_mm.registry import MODELS
from radnet_mm.structures import CameraPath, Tube, VideoTubes
from radnet_mm.video.in_memory import FramesInMemory
from tests.footage import panning, texture
from tests.models.test_stages import PIPELINE, PIXELS
from tests.models.tiny import needs_gpu
from tests.pretrained import BrightDetector, acted, save_processor

NAMES = dict(id2label={0: 'cat', 1: 'Person'}, label2id={'cat': 0, 'Person': 1})
NARROW = dict(d_model=32, encoder_ffn_dim=32, decoder_ffn_dim=32, num_queries=8)
NARROW |= dict(encoder_layers=1, decoder_layers=1, **NAMES)


def detr():
    config = transformers.DetrConfig(backbone='resnet14t', use_pretrained_backbone=False, **NARROW)
    return config, 'DetrImageProcessor'


def fusable_detr():
    config = transformers.DetrConfig(backbone='resnet26', use_pretrained_backbone=False, **NARROW)
    return config, 'DetrImageProcessor'


def rt_detr():
    widths = dict(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4])
    config = transformers.RTDetrConfig(
        backbone_config=transformers.RTDetrResNetConfig(**widths),
        encoder_in_channels=[8] * 3,
        decoder_in_channels=[32] * 3,
        encoder_hidden_dim=32,
        **NARROW,
    )
    return config, 'RTDetrImageProcessor'


def saved_detector(kind, folder):
    config, processor = kind()
    model = transformers.AutoModelForObjectDetection.from_config(config).eval()
    for name, tensor in model.state_dict().items():
        if 'running_' in name or '.bn' in name:
            tensor.uniform_(0.5, 1)
        elif 'class' in name and name.endswith('bias'):
            tensor.zero_()[1] = 1.5
        elif 'class' in name:
            tensor.mul_(0.1)  # So that people win with every release's random weights.
    model.save_pretrained(folder)
    save_processor(folder, processor)
    return model


@pytest.mark.parametrize('kind', [detr, fusable_detr, rt_detr])
def test_a_detector_agrees_with_its_library(kind, tmp_path):
    model, image = saved_detector(kind, tmp_path), texture(96, 64)
    stock = transformers.AutoImageProcessor.from_pretrained(tmp_path)
    with torch.no_grad():
        outputs = model(**stock(image, do_resize=False, return_tensors='pt'))
    (wanted,) = stock.post_process_object_detection(outputs, 0.02, [(64, 96)])
    boxes, scores = (wanted[key][wanted['labels'] == 1].numpy() for key in ('boxes', 'scores'))
    assert len(boxes)
    if kind is not rt_detr:  # DETR's loss weighs "no object" by a tenth.
        scores = 1 / (1 + 10 * (1 / scores - 1))

    (found,) = TransformersDetector(str(tmp_path), precision='float32')([image])
    np.testing.assert_allclose(found, np.column_stack([boxes, scores]), atol=0.02)
    (rounded,) = TransformersDetector(str(tmp_path), precision='bfloat16')([image])
    np.testing.assert_allclose(rounded[:, 4].mean(), scores.mean(), atol=0.05)
    with pytest.raises(InputError, match=r"no class 'dog'.*'cat', 'Person'"):
        TransformersDetector(str(tmp_path), 'dog')([image])


@needs_gpu
@pytest.mark.parametrize('kind', [detr, fusable_detr, rt_detr])
def test_a_gpu_finds_the_same_people_in_images_of_recurring_sizes(kind, tmp_path):
    saved_detector(kind, tmp_path)
    on_cpu, on_gpu = (TransformersDetector(str(tmp_path), precision='float32') for _ in range(2))
    on_gpu.cuda()
    for number in range(10):
        images = [np.roll(texture(96, 64 + 32 * (number % 2)), 9 * number, 1)]
        (wanted,), (found,) = on_cpu(images), on_gpu(images)
        np.testing.assert_allclose(np.sort(found, 0), np.sort(wanted, 0), atol=0.02)


@needs_gpu
def test_a_gpu_keeps_earlier_features_when_it_replays_xclip(xclip):
    clips = np.random.default_rng(0).integers(0, 255, (6, 1, 4, 32, 32, 3), np.uint8)
    on_cpu, on_gpu = XCLIP(str(xclip), 'float32'), XCLIP(str(xclip), 'float32').cuda()
    found = [on_gpu(each) for each in clips]
    wanted = [on_cpu(each) for each in clips]
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-3, check_device=False)


def test_an_mmdetection_model_gets_bgr_and_gives_its_people(tmp_path):
    model = dict(
        type='RetinaNet',
        neck=None,
        data_preprocessor=dict(type='DetDataPreprocessor', mean=[0] * 3, std=[255] * 3),
        backbone=dict(type='ResNet', depth=18, base_channels=4, out_indices=(3,)),
        bbox_head=dict(
            type='RetinaHead',
            num_classes=2,
            in_channels=32,
            stacked_convs=1,
            feat_channels=8,
            anchor_generator=dict(type='AnchorGenerator', scales=[1], ratios=[1.0], strides=[32]),
        ),
        test_cfg=dict(score_thr=0, nms=dict(type='nms', iou_threshold=0.5), max_per_img=20),
    )
    from mmdet.structures import DetDataSample
    from mmengine.config import ConfigDict

    with DefaultScope.overwrite_default_scope('mmdet'):
        stock = MODELS.build(ConfigDict(model, _scope_='mmdet')).eval()
    meta = dict(dataset_meta=dict(classes=['car', 'person']))
    torch.save(dict(state_dict=stock.state_dict(), meta=meta), tmp_path / 'det.pth')
    image = texture(96, 64)
    sample = DetDataSample(metainfo=dict(img_shape=(64, 96), scale_factor=(1, 1)))
    bgr = torch.from_numpy(image[..., ::-1].copy()).permute(2, 0, 1)
    with torch.no_grad():
        wanted = stock.test_step(dict(inputs=[bgr], data_samples=[sample]))[0].pred_instances
    wanted = wanted[wanted.labels == 1]
    (found,) = MMDetDetector(model, str(tmp_path / 'det.pth'))([image])
    assert len(found)
    np.testing.assert_allclose(found, torch.column_stack([wanted.bboxes, wanted.scores]), atol=1e-5)


@pytest.mark.parametrize('width, height', [(1280, 720), (720, 1280)])
def test_small_people_get_close_ups_and_everyone_counts_once(width, height):
    boxes = np.array(
        [[0, 0, 20, 50], [300, 200, 500, 700], [520, 400, 540, 450], [560, 410, 580, 460]]
    )
    frame = np.zeros((height, width, 3), np.uint8)
    for x1, y1, x2, y2 in boxes:
        frame[y1:y2, x1:x2] = 255
    detector = BrightDetector(least=40)
    found = LookSettings().people_in(frame, detector)
    np.testing.assert_allclose(found[found[:, 0].argsort(), :4], boxes, atol=3)
    assert (found[:, 4] > 0.9).all()
    (rows, columns), *close_ups = detector.shown
    assert columns / rows == pytest.approx(width / height, rel=0.03)
    assert len(close_ups) == 2
    assert (LookSettings(close_ups=0).people_in(frame, detector)[:, 4] > 0.9).sum() == 1


@pytest.mark.parametrize(
    'name, phrase',
    [
        ('ride_bike', 'riding bike'),
        ('RopeClimbing', 'rope climbing'),
        (' Sit  down', 'sitting down'),
        ('swing', 'swinging'),
        ('lie', 'lying'),
        ('see', 'seeing'),
        ('open', 'opening'),
        ('a fall', 'a fall'),
    ],
)
def test_names_become_phrases(name, phrase):
    assert as_ongoing(as_words(name)) == phrase


def test_xclip_agrees_with_its_library(xclip):
    clip, phrases = panning(4, 32, 32)[None], ['walking', 'riding a bike']
    ours = XCLIP(str(xclip), 'float32')
    logits = ours.compare(ours(clip), ours.encode_phrases(phrases))
    tokens = transformers.AutoTokenizer.from_pretrained(xclip)(
        phrases, padding=True, return_tensors='pt'
    )
    pixels = (torch.from_numpy(clip).permute(0, 1, 4, 2, 3) / 255 - 0.5) / 0.25
    stock = transformers.XCLIPModel.from_pretrained(xclip)
    wanted = stock(tokens.input_ids, pixels, tokens.attention_mask).logits_per_video
    torch.testing.assert_close(logits, wanted, atol=1e-4, rtol=0)
    assert not ours.state_dict()


def test_movement_is_the_actors_own():
    boxes = np.array([20.0, 20, 30, 40]) + np.arange(9)[:, None] * [2, -1, 2, -1]
    video = FramesInMemory(panning(9), 30)
    assert (movement_of(video, Tube(0, 0, boxes)) > 0.4).all()
    video.camera = CameraPath([[[1, 0, 2], [0, 1, -1]]] * 9)
    np.testing.assert_allclose(movement_of(video, Tube(0, 0, boxes)), [-0.3, 0, 0, -0.1], atol=1e-6)


def test_someone_who_moves_is_less_likely_to_be_idle(xclip):
    stage = TextClassifier(['wave'], dict(type='XCLIP', address=str(xclip)), movements=[0] * 4)
    video, box = FramesInMemory(panning(9), 30), np.array([20.0, 20, 30, 40])
    clip, steps = stage.encode(video), np.arange(9)[:, None]
    still, walking, sinking = (
        stage.logits(clip, movement_of(video, Tube(0, 0, box + steps * step)))
        for step in ([0, 0, 0, 0], [2, 0, 2, 0], [0, 1, 0, 0])
    )
    assert still[0] == walking[0] and max(walking[1], sinking[1]) < still[1] - 1


def test_even_a_lone_phrase_leaves_room_for_none(xclip):
    model, video = dict(type='XCLIP', address=str(xclip)), FramesInMemory(panning(9))
    (alone,) = TextClassifier(['wave'], model).probabilities(video)
    several = TextClassifier(['wave', 'sit'], model).probabilities(video)
    assert 0 < several[0] < alone < 1
    assert several.sum() < 1
    for classes, fault in [
        (['sit_down', 'Sit down'], 'are the same'),
        (['sit', ' _'], 'has no words'),
        ([], 'a list of 1 to'),
        (['sit ' * 40], 'more than the 77 tokens'),
    ]:
        with pytest.raises(InputError, match=fault):
            TextClassifier(classes, model).probabilities(video)


def test_any_recogniser_can_name_the_actions(xclip):
    recognizer = dict(type='TubeRecognizer', num_classes=2, model=PIXELS, pipeline=PIPELINE)
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        model = PersonFinder(
            dict(type='BrightDetector', address=str(xclip)), stages=dict(classifier=recognizer)
        )
    videos = []
    for label, action in enumerate(['walk', 'sit']):
        frames, (boxes,) = acted([action] * 12)
        videos.append((FramesInMemory(frames), VideoTubes(12, [Tube(label, 0, boxes)])))
    model.stages.fit(videos)
    pipeline = model.stream(160, 120, 30)
    tubes = pipeline.run(frame[None] for frame in pipeline.watch(frames)).tubes
    assert max(tubes, key=lambda tube: tube.score).label == 1


def test_a_search_keeps_close_ups_on_those_whom_the_whole_picture_hides():
    frame = np.zeros((720, 1280, 3), np.uint8)
    frame[200:700, 300:500] = frame[400:402, 1000:1010] = 255  # The second is too flat to find.
    before = np.float32([[1000, 400, 1010, 402, 0.9]])
    for searches, seen, count in (False, before, 1), (True, None, 1), (True, before, 2):
        found = LookSettings(searches=searches).people_in(frame, BrightDetector(), seen)
        assert len(found) == count


@pytest.mark.parametrize('least, sizes', [(0, [(288, 384)]), (150, [(288, 384), (416, 544)])])
def test_a_small_frame_is_seen_again_only_if_nobody_is_sure(least, sizes):
    frame, detector = np.zeros((240, 320, 3), np.uint8), BrightDetector(least=least)
    frame[50:150, 100:140] = 255
    (found,) = LookSettings(searches=True).people_in(frame, detector)
    np.testing.assert_allclose(found, [100, 50, 140, 150, 0.95], atol=1)
    assert detector.shown == sizes


def test_body_motion_sees_legs_that_move_and_not_a_camera_that_does():
    def motion(legs, pan):
        ground, person = texture(300, 120), texture(40, 80)[::-1]
        frames = np.stack([ground[:, pan * n : pan * n + 200] for n in range(12)])
        for n, frame in enumerate(frames):
            left = 80 - pan * n
            frame[20:100, left : left + 40] = person
            frame[60:100, left : left + 40] = np.roll(person[40:], legs * n, 1)
        boxes = np.float32([80, 20, 120, 100]) - pan * np.arange(12)[:, None] * [1, 0, 1, 0]
        return body_motion(FramesInMemory(frames, 30), Tube(0, 0, boxes))

    head, feet = 0, 6  # Their speeds across, in the middle column.
    walking = motion(legs=1, pan=0)
    assert walking.shape == (BODY_MOTION_WIDTH,) and walking[feet] > 1.5 > 5 * walking[head]
    assert np.abs(motion(legs=0, pan=3)).max() < 0.2
    lone = Tube(0, 0, np.float32([[5, 5, 5, 5]]))
    assert not body_motion(FramesInMemory(panning(1)), lone).any()


def test_features_that_only_tell_videos_apart_are_given_no_weight():
    rng, videos = np.random.default_rng(0), np.arange(20).repeat(5)
    labels = videos % 2
    scenes, gait = rng.normal(size=(20, 50))[videos], labels[:, None] + rng.normal(0, 0.3, (100, 1))
    layer = torch.nn.Linear(51, 2)
    fit_best(layer, [scenes, gait], [(1, 0.2), (0, 0.5)], labels, videos, 0.02)
    assert not layer.weight[:, :50].any() and layer.weight[1, 50] > 0
