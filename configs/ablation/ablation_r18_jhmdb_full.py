"""The whole RADNet."""

_base_ = '../compact/radnet_r18_jhmdb_shake.py'
