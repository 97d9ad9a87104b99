"""Global fusion by averaging."""

_base_ = '../_base_/ablation_r18.py'

from radnet_mm.shipped import ablated  # noqa: E402

model = ablated(_base_.model, fusion='avg')
