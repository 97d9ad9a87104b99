"""The paper's baseline on UCF101-24: no alignment and no fusion."""

_base_ = '../radnet_r50_ucf24.py'

model = dict(neck=[dict(type='TemporalMergeNeck', mode='mean')])
