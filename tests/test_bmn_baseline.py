import torch

from benchmarks._bmn_head import BMNHead
from tests.models.tiny import assert_near


@torch.no_grad()
def test_the_benchmarks_bmn_is_mmaction2s():
    head, features = BMNHead(18, steps=8), torch.randn(2, 18, 8)
    for ours, theirs in zip(head(features), head.stock_forward(features), strict=True):
        assert_near(ours - ours.mean(), theirs - theirs.mean(), 1e-3)
