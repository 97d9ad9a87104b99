"""All of radnet_r18_jhmdb.py: measured and learned alignment, and the actors' own motion."""

_base_ = '../compact/radnet_r18_jhmdb.py'

train_cfg = dict(max_iters=1500)
