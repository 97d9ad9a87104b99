"""RADNet on MMAction2's X3D, a light 3D backbone with one output level, from random weights."""

_base_ = '../compact/radnet_r18_jhmdb.py'

model = dict(
    clip_len=4,
    frame_interval=2,
    backbone=dict(
        _delete_=True,
        type='mmaction.X3D',
        gamma_w=1,
        gamma_b=2.25,
        gamma_d=2.2,
        spatial_strides=(2, 2, 2, 1),
    ),
    frame_neck=[dict(type='SSDExtrasNeck', num_stages=2, num_blocks=1, out_channels=128)],
)
