"""The compact RADNet, with synthetic camera shake on half of its training clips."""

_base_ = 'radnet_r18_jhmdb.py'

# Boxes on skipped frames are interpolated, which cannot follow a shaking camera.
model = dict(frame_interval=1)
train_pipeline = [
    dict(type='ShakeClip', strength=('none', 'strong'), prob=0.5),
    *_base_.train_pipeline,
]
train_cfg = dict(max_iters=1500)
