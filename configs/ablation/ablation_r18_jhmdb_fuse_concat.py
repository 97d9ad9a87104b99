"""Global fusion by concatenation."""

_base_ = '../radnet_r18_jhmdb_shake.py'

model = dict(neck=[_base_.model.neck[1], dict(_base_.model.neck[2], mode='concat')])
