"""Weighted global fusion."""

_base_ = '../radnet_r18_jhmdb_shake.py'

model = dict(neck=[_base_.model.neck[1], _base_.model.neck[2]])
