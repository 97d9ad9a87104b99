import pytest
import torch

from radnet_mm.errors import InputError
from radnet_mm.models import GlobalFusionNeck, OffsetPyramidNeck, SSDExtrasNeck, TemporalMergeNeck
from reference import radnet as plain
from tests.models.tiny import assert_near, disturb

CHANNELS = [8, 12, 4, 4]


def pyramid(clip_len=3):
    sizes = [(11, 8), (6, 4), (3, 2), (1, 1)]
    return tuple(torch.randn(2, c, clip_len, *size) for c, size in zip(CHANNELS, sizes))


def assert_equals_plain(neck, maps, after=lambda level: level):
    expected = plain.NECKS[type(neck)](neck, [level.transpose(1, 2) for level in maps])
    for actual, level in zip(neck(maps), expected, strict=True):
        assert_near(actual, after(level).transpose(1, 2), 1e-5)


def test_a_new_offset_neck_changes_nothing():
    maps = pyramid()
    for aligned, level in zip(OffsetPyramidNeck(CHANNELS, 3)(maps), maps):
        assert torch.equal(aligned, level)


@pytest.mark.parametrize('refine', [True, False])
@pytest.mark.parametrize('unit', ['cell', 'image'])
def test_alignment_equals_plain(refine, unit):
    neck = disturb(OffsetPyramidNeck(CHANNELS, 3, refine, unit))
    assert_equals_plain(neck, pyramid())
    neck.next_merge = 'mean'
    assert_equals_plain(neck, pyramid(), lambda level: level.mean(1, keepdim=True))


@pytest.mark.parametrize(
    'options, shifts',
    [
        (dict(refine=False), [0, 0, 0, 4]),
        (dict(), [4, 4, 4, 4]),
        (dict(offset_unit='image'), [4, 2, 1, 0.5]),
    ],
)
def test_the_coarsest_offset_reaches_finer_levels(options, shifts):
    neck = OffsetPyramidNeck(CHANNELS, 3, **options)
    neck.offset_convs[-1].bias.data[1::2] = 4
    for offsets, shift in zip(neck.offsets(pyramid(), neck.refine), shifts):
        assert offsets[:, :, 0::2].abs().max() == 0
        assert offsets[:, :, 1::2].sub(shift).abs().max() < 1e-6


@pytest.mark.parametrize('mode', ['mean', 'concat'])
def test_merging_equals_plain(mode):
    assert_equals_plain(TemporalMergeNeck(mode), pyramid())


@pytest.mark.parametrize('mode', ['concat', 'avg', 'sum', 'weighted'])
@pytest.mark.parametrize('clip_len', [1, 2])
def test_fusion_equals_plain(mode, clip_len):
    neck = disturb(GlobalFusionNeck(CHANNELS, mode, reduction=1))
    assert_equals_plain(neck, tuple(level + 1 for level in pyramid(clip_len)))


def test_extras_halve_and_then_pool():
    maps = SSDExtrasNeck(CHANNELS[:1], inner_channels=4)(pyramid()[:1])
    assert [level.shape[1:] for level in maps] == [
        (8, 3, 11, 8), (16, 3, 6, 4), (16, 3, 3, 2), (16, 3, 1, 1)
    ]  # fmt: skip
    assert_near(maps[3], maps[2].mean((3, 4), keepdim=True), 1e-6)
    narrow = SSDExtrasNeck(CHANNELS[:1], inner_channels=4, out_channels=5)(pyramid()[:1])
    assert [level.shape[1] for level in narrow] == [5] * 4


def test_an_unknown_mode_names_the_choices():
    with pytest.raises(InputError, match='concat, avg, sum, weighted'):
        GlobalFusionNeck(CHANNELS, 'mean')
