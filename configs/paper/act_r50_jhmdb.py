"""The paper's baseline on JHMDB: no alignment and no fusion."""

_base_ = 'radnet_r50_jhmdb.py'

model = dict(neck=[dict(type='TemporalMergeNeck', mode='mean')])
