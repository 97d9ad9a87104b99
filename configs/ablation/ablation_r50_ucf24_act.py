"""The ACT baseline."""

_base_ = '../radnet_r50_ucf24.py'

model = dict(neck=[_base_.model.neck[1]])
