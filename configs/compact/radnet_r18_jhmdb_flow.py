"""The optical-flow stream of radnet_r18_jhmdb.py: five flow images for each frame."""

_base_ = 'radnet_r18_jhmdb.py'

data = dict(modality='flow')
model = dict(
    data_preprocessor=dict(mean=[128.0] * 10, std=[25.0] * 10),
    backbone=dict(in_channels=10),
)
train_cfg = dict(max_iters=1200)
