"""Alignment without refinement."""

_base_ = '../radnet_r50_ucf24.py'

from radnet_mm.shipped import ablated  # noqa: E402

model = ablated(_base_.model, align=True)
