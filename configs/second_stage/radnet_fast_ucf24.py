"""Recommended for speed: the compact RADNet, then a glance at each actor. ImageNet only."""

_base_ = ['../compact/radnet_r18_ucf24.py', '../_base_/models/fast_stage.py']

model = dict(recognizer=_base_.pop('fast_stage'))
