"""Measured and learned alignment, as in radnet_r18_jhmdb.py."""

_base_ = '../_base_/ablation_r18.py'

model = dict(camera=dict(_delete_=True, type='CameraEstimator'), frame_interval=7)
