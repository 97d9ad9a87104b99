"""Learned alignment alone: the paper's whole RADNet, on frames seven apart."""

_base_ = '../_base_/ablation_r18.py'

model = dict(frame_interval=7)
