"""The compact RADNet, with more of its training clips shaken."""

_base_ = 'radnet_r18_jhmdb.py'

train_pipeline = [
    dict(type='ShakeClip', strength=('none', 'strong'), prob=0.5),
    *_base_.train_pipeline,
]
