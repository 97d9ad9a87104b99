import copy

import pytest
import safetensors.torch
import torch
import transformers

from radnet_mm.errors import InputError
from radnet_mm.models import DINOv2Backbone, XCLIPBackbone, inference_copy
from radnet_mm.models.backbones.loading import load_all
from tests.models.tiny import assert_near

THEIR_SIZES = dict(
    hidden_size=128, num_attention_heads=2, num_hidden_layers=2, image_size=32, patch_size=8
)
SIZES = dict(channels=128, image_size=32, patch_size=8)


def with_bias(*layers):
    return [f'{layer}.{kind}' for layer in layers for kind in ('weight', 'bias')]


def attention(name):
    return with_bias(*(f'{name}.{part}' for part in ('query', 'key', 'value', 'out')))


def in_two_blocks(*names):
    return [f'blocks.{number}.{name}' for number in range(2) for name in names]


BLOCK = [*with_bias('norm1', 'norm2'), *attention('attention'), *with_bias('fc1', 'fc2')]
# The state dicts of version 0.1, in order.
OLD_NAMES = {
    XCLIPBackbone: [
        *('token', 'positions', 'patches.weight', *with_bias('first_norm', 'last_norm')),
        *in_two_blocks(*BLOCK, *with_bias('message_fc', 'message_ln'), *attention('message_attn')),
    ],
    DINOv2Backbone: [
        *('token', 'positions', *with_bias('patches')),
        *in_two_blocks('scale1', 'scale2', *BLOCK),
        *with_bias('last_norm'),
    ],
}


def published(model, folder):
    """Random weights in a file as Hugging Face hosts them."""
    for parameter in model.eval().requires_grad_(False).parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return str(folder / 'model.safetensors')


@pytest.fixture(scope='module')
def xclip(tmp_path_factory):
    vision = dict(THEIR_SIZES, intermediate_size=512, num_frames=3)
    text = dict(num_hidden_layers=1, vocab_size=8, hidden_size=8, intermediate_size=8)
    config = transformers.XCLIPConfig(
        text_config=text, vision_config=dict(vision, mit_num_hidden_layers=0), prompt_layers=0
    )
    theirs, clips = transformers.XCLIPModel(config), torch.randn(2, 3, 3, 32, 32)
    file = published(theirs, tmp_path_factory.mktemp('xclip'))
    tokens = theirs.vision_model(pixel_values=clips.transpose(1, 2).flatten(0, 1)).pooler_output
    expected = tokens.view(2, 3, -1, 1, 1).transpose(1, 2)
    return lambda depth=2: XCLIPBackbone(3, depth=depth, **SIZES), file, clips, expected


@pytest.fixture(scope='module')
def dinov2(tmp_path_factory):
    theirs = transformers.Dinov2Model(transformers.Dinov2Config(**THEIR_SIZES))
    file, images = published(theirs, tmp_path_factory.mktemp('dinov2')), torch.randn(2, 3, 40, 24)
    expected = theirs(images).last_hidden_state[:, 1:].transpose(1, 2).unflatten(2, (5, 3))
    return lambda depth=2: DINOv2Backbone(depth=depth, **SIZES), file, images, expected


@pytest.fixture(params=['xclip', 'dinov2'])
def case(request):
    build, file, inputs, expected = request.getfixturevalue(request.param)
    loaded = build().requires_grad_(False)
    load_all(loaded, file)
    return build, file, loaded, inputs, expected


def test_it_equals_the_library_and_stores_the_published_names(case):
    _, file, loaded, inputs, expected = case
    assert_near(loaded(inputs), expected, 1e-4)
    stored = safetensors.torch.load_file(file)
    assert all(torch.equal(stored[name], each) for name, each in loaded.state_dict().items())


@pytest.mark.parametrize('old', [False, True])
def test_a_parents_state_dict_loads_under_new_and_old_names(case, old):
    build, _, loaded, inputs, expected = case
    state = copy.deepcopy(torch.nn.Sequential(loaded)).state_dict()
    if old:
        names = [f'0.{name}' for name in OLD_NAMES[type(loaded)]]
        state = dict(zip(names, state.values(), strict=True))
    names, fresh = list(state), torch.nn.Sequential(build())
    fresh.load_state_dict(state)
    assert_near(fresh(inputs), expected, 1e-4)
    assert list(state) == names
    with pytest.raises(RuntimeError, match='Unexpected'):
        torch.nn.Sequential(build(depth=1)).load_state_dict(state)


def test_it_may_stop_earlier_than_the_file_but_lack_nothing_else(case, tmp_path):
    build, file, loaded, *_ = case
    load_all(build(depth=1), file)
    with pytest.raises(InputError, match='lacks the weights'):
        load_all(build(depth=3), file)
    registers = {f'{loaded.file_prefix}embeddings.register_tokens': torch.zeros(1)}
    torch.save(loaded.state_dict() | registers, tmp_path / 'registers.pth')
    with pytest.raises(InputError, match='register_tokens'):
        load_all(loaded, str(tmp_path / 'registers.pth'))


def test_an_inference_copy_converts_its_weights_once_or_shares_them(case):
    _, _, loaded, inputs, expected = case

    def layers(model):
        return [part for part in model.modules() if isinstance(part, torch.nn.Linear)]

    fast = inference_copy(loaded, torch.bfloat16)
    assert {layer.weight.dtype for layer in layers(fast)} == {torch.bfloat16}
    with torch.autocast('cpu', torch.bfloat16):
        assert (fast(inputs) - expected).norm() < 0.05 * expected.norm()
    assert_near(loaded(inputs), expected, 1e-4)
    for shared, own in zip(layers(inference_copy(loaded)), layers(loaded), strict=True):
        assert shared.weight.data_ptr() == own.weight.data_ptr()


def test_without_a_file_its_weights_are_seeded_and_tell_inputs_apart(case):
    build, _, _, inputs, _ = case
    outputs = []
    for _ in range(2):
        torch.manual_seed(0)
        outputs.append(build()(inputs))
    assert torch.equal(*outputs) and (outputs[0][0] - outputs[0][1]).abs().mean() > 1e-3


def test_xclip_refuses_clips_of_more_frames(xclip):
    build, _, clips, _ = xclip
    with pytest.raises(InputError, match='pipeline gives'):
        build()(torch.cat([clips, clips], 2))
