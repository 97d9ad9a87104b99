"""The ACT baseline, on frames two apart."""

_base_ = '../_base_/ablation_r18.py'

from radnet_mm.shipped import ablated  # noqa: E402

model = dict(ablated(_base_.model), frame_interval=2)
