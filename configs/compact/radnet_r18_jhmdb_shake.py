"""The same as radnet_r18_jhmdb.py, which is made for a shaking camera too."""

_base_ = 'radnet_r18_jhmdb.py'
