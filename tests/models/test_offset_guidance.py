import pytest
import torch

from radnet_mm.errors import InputError
from radnet_mm.models.batches import collate_clips
from tests.models.test_training import random_samples
from tests.models.tiny import tiny_radnet


def with_offsets(model, dx, dy):
    """Make every level point (dx, dy) input pixels away on the first frame."""
    model.neck[0].refine = False
    for conv, (rows, columns) in zip(model.neck[0].offset_convs, [(7, 9), (4, 5), (2, 3), (1, 1)]):
        conv.weight.data.zero_()
        conv.bias.data[:18] = torch.tensor([dy * rows / 56, dx * columns / 72]).repeat(9)
    return model


def test_moved_anchors_move_the_boxes_of_their_frame():
    clips = collate_clips(random_samples([1]))['inputs']
    still, moved = (
        with_offsets(tiny_radnet(move_anchors=move), 6, -4).eval()(clips)[1]
        for move in (False, True)
    )
    shift = torch.tensor([[6.0, -4, 6, -4], [0, 0, 0, 0]])
    torch.testing.assert_close(moved - still, shift.expand_as(still), atol=1e-3, rtol=0)


def test_the_options_need_an_alignment_neck():
    with pytest.raises(InputError, match='OffsetPyramidNeck first'):
        tiny_radnet(move_anchors=True, neck=[dict(type='TemporalMergeNeck')])
