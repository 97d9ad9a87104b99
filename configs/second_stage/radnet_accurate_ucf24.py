"""Recommended for accuracy: the compact RADNet, then a close look at each actor."""

_base_ = ['../compact/radnet_r18_ucf24.py', '../_base_/models/accurate_stage.py']

model = dict(recognizer=_base_.pop('accurate_stage'))
