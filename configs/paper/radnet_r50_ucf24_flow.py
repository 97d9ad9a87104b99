"""The optical-flow stream of radnet_r50_ucf24.py: five flow images for each frame."""

_base_ = '../radnet_r50_ucf24.py'

data = dict(modality='flow')
model = dict(
    data_preprocessor=dict(mean=[128.0] * 10, std=[25.0] * 10),
    # Filters made for colours must relearn, so nothing is frozen.
    backbone=dict(in_channels=10, frozen_stages=-1),
)
