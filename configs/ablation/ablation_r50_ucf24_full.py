"""The whole RADNet."""

_base_ = '../radnet_r50_ucf24.py'
