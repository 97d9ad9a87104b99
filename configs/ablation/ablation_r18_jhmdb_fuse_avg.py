"""Global fusion by averaging."""

_base_ = '../compact/radnet_r18_jhmdb_shake.py'

from radnet_mm.shipped import ablated  # noqa: E402

model = ablated(_base_.model, fusion='avg')
