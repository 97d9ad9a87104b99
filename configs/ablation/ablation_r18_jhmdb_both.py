"""Measured and learned alignment, without the actors' own motion."""

_base_ = '../_base_/ablation_r18.py'

model = dict(camera=dict(_delete_=True, type='CameraEstimator'), frame_interval=7)
