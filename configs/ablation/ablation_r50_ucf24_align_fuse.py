"""Alignment without refinement, and weighted fusion."""

_base_ = '../radnet_r50_ucf24.py'

model = dict(
    neck=[dict(_base_.model.neck[0], refine=False), _base_.model.neck[1], _base_.model.neck[2]]
)
