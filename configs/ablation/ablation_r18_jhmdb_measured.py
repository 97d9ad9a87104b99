"""Measured alignment alone: the guided RADNet without its learned offsets."""

_base_ = '../_base_/ablation_r18.py'

from radnet_mm.shipped import ablated  # noqa: E402

model = dict(
    ablated(_base_.model, fusion='weighted'),
    camera=dict(_delete_=True, type='CameraEstimator'),
    frame_interval=7,
)
