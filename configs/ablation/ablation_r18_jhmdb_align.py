"""Alignment without refinement."""

_base_ = '../radnet_r18_jhmdb_shake.py'

model = dict(neck=[dict(_base_.model.neck[0], refine=False), _base_.model.neck[1]])
