import copy

import numpy as np
import pytest
import torch

from radnet_mm.errors import InputError
from radnet_mm.models import inference_copy
from radnet_mm.ops.fused_conv import FusedConv
from reference import linking
from reference.radnet import PlainRADNet, clips_of
from tests.footage import panning
from tests.models.tiny import DEVICES, assert_near, tiny_radnet

WIDTH, HEIGHT = 200, 90
FEW = dict(max_per_class=30, max_per_clip=12, max_to_link=20)


def footage(count):
    return np.stack(panning(count, 72, 56))


def chunked(frames, size):
    return [frames[first : first + size] for first in range(0, len(frames), size)]


@torch.no_grad()
def detect_plainly(model, frames):
    """Every clip alone, then NMS and linking in NumPy."""
    plain = PlainRADNet(model).eval()
    clips = clips_of(torch.from_numpy(frames), model.clip_len, model.frame_interval)
    sampled = np.arange(0, model.span, model.frame_interval)
    found, to_link = [], []
    for clip in clips:
        scores, boxes = (x[0].numpy() for x in plain.predict(clip[None], WIDTH, HEIGHT))
        dense = np.apply_along_axis(lambda v: np.interp(range(model.span), sampled, v), 1, boxes)
        kept = []
        for label, column in enumerate(scores.T):
            best = np.argsort(-column, kind='stable')[: FEW['max_per_class']]
            best = best[column[best] > 0.01]
            kept += [(row, label) for row in best[linking.nms(boxes[best], column[best], 0.45)]]
        rows, labels = np.array(sorted(kept, key=lambda at: -scores[at])[: FEW['max_per_clip']]).T
        found.append((dense[rows], scores[rows, labels], labels, len(rows)))
        rows = linking.nms(boxes, scores.max(1), 0.7, FEW['max_to_link'])
        to_link.append((dense[rows], scores[rows], len(rows)))
    return (
        linking.link(*map(np.array, zip(*to_link)), len(frames), model.linker),
        linking.frame_detections(*map(np.array, zip(*found)), len(frames)),
    )


def assert_same_tubes(actual, expected):
    assert len(actual) == len(expected) > 0
    for tube in expected:
        assert any(
            (other.label, other.start, other.end) == (tube.label, tube.start, tube.end)
            and abs(other.score - tube.score) < 1e-4
            and np.abs(other.boxes - tube.boxes).max() < 0.01
            for other in actual
        )


@pytest.mark.parametrize('device', DEVICES)
@pytest.mark.parametrize(
    'settings, count, chunk',
    [
        (dict(), 20, 7),
        (dict(clip_len=1), 17, 4),
        (dict(clip_len=6, depth=50), 19, 2),
        (dict(clip_len=3, frame_interval=3, merge='concat'), 21, 5),
        (dict(clip_len=3, frame_interval=2), 4, 3),
        (dict(), 1, 1),
        (dict(clip_len=3, frame_interval=2, motion=dict(type='ActorMotion', stage=0)), 18, 5),
        (dict(head=dict(loss_cls=dict(use_sigmoid=True))), 16, 16),
    ],
)
def test_streamed_results_equal_the_plain_models(device, settings, count, chunk):
    model, frames = tiny_radnet(test_cfg=FEW, **settings), footage(count)
    tubes, detections = detect_plainly(model, frames)
    video = model.to(device).detect(chunked(frames, chunk), WIDTH, HEIGHT, 25.0)
    assert (video.num_frames, video.width, video.height, video.fps) == (count, WIDTH, HEIGHT, 25)
    assert_same_tubes(video.tubes, tubes)
    assert len(video.detections) == len(detections)
    assert np.abs(video.detections[:, None] - detections).max(2).min(0).max() < 0.01


def test_each_frame_passes_through_the_backbone_once():
    model, seen = tiny_radnet(clip_len=4), []
    model.backbone.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    stream = model.stream(WIDTH, HEIGHT)
    for frames in chunked(footage(23), 5):
        stream.push(frames)
        assert len(stream._finder._recent[0]) == 3
    stream.finish()
    assert seen == [5, 5, 5, 5, 3]


def test_two_streams_of_one_model_do_not_disturb_each_other():
    model, frames = tiny_radnet(), footage(18)
    first, second = model.stream(WIDTH, HEIGHT), model.stream(50, 50)
    for chunk in chunked(frames, 6):
        first.push(chunk)
        second.push(255 - chunk)
    assert_same_tubes(first.finish().tubes, model.detect(chunked(frames, 6), WIDTH, HEIGHT).tubes)


@pytest.mark.parametrize('colour', [(0, 0, 0), (128, 128, 128), (0, 0, 255)])
def test_blank_frames_hold_no_actors(colour):
    frames = footage(40)
    frames[20:] = colour
    found = tiny_radnet().detect(chunked(frames, 7), WIDTH, HEIGHT)
    assert set(found.detections[:, 0]) == set(range(20))
    assert not tiny_radnet().detect([frames[20:]], WIDTH, HEIGHT).tubes


def test_a_benchmark_config_takes_the_actor_linker():
    linker = tiny_radnet(linker=dict(type='ActorLinker', top_k=10, min_hits=3)).linker
    assert (linker.strong_score, linker.min_hits) == (0.3, 3)


def test_no_frames_give_no_tubes():
    video = tiny_radnet().detect([], WIDTH, HEIGHT)
    assert (video.num_frames, video.tubes, len(video.detections)) == (0, [], 0)


def test_results_follow_changed_weights():
    model, other, frames = tiny_radnet(), tiny_radnet(seed=1), [footage(3)]
    expected = other.detect(frames, WIDTH, HEIGHT).tubes
    model.detect(frames, WIDTH, HEIGHT)
    model = copy.deepcopy(model)  # The inference copy's packed weights could not be copied.
    model.detect(frames, WIDTH, HEIGHT)
    model.load_state_dict(other.state_dict())
    assert_same_tubes(model.detect(frames, WIDTH, HEIGHT).tubes, expected)


def test_frames_of_another_size_are_refused():
    with pytest.raises(InputError, match=r'64 x 48 pixels.*\(72, 56\)'):
        tiny_radnet().detect([np.stack(panning(2, 64, 48))], WIDTH, HEIGHT)


@pytest.mark.parametrize('device', DEVICES)
@pytest.mark.parametrize('dtype, tolerance', [(torch.float32, 1e-5), (torch.bfloat16, 3e-2)])
@torch.no_grad()
def test_the_inference_copy_is_fused_and_leaves_the_original(device, dtype, tolerance):
    model = tiny_radnet(depth=50).to(device).eval()
    clips = torch.randint(256, (3, 3, 2, 56, 72), dtype=torch.uint8, device=device)
    expected = model(clips)
    fast = inference_copy(model, dtype)
    assert not any(isinstance(part, torch.nn.BatchNorm2d) for part in fast.modules())
    assert fast.neck[0].next_merge == 'mean' and model.neck[0].next_merge is None
    assert not any(isinstance(part, FusedConv) for part in model.modules())
    with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
        for actual, wanted in zip(fast(clips), expected):
            assert_near(actual, wanted, tolerance)
    assert torch.equal(model(clips)[0], expected[0])


@torch.no_grad()
def test_a_fused_block_leaves_an_input_that_others_may_read():
    blocks = tiny_radnet().backbone.layer1.eval()
    x = torch.randn(2, 8, 5, 5).contiguous(memory_format=torch.channels_last)
    before = x.clone()
    assert_near(inference_copy(blocks)(x), blocks(before), 1e-5)
    assert torch.equal(x, before)
