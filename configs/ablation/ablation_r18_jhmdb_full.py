"""The whole RADNet."""

_base_ = '../radnet_r18_jhmdb_shake.py'
