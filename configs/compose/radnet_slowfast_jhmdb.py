"""RADNet on MMAction2's SlowFast, whose two pathways make one level, from random weights."""

_base_ = '../compact/radnet_r18_jhmdb.py'

model = dict(
    clip_len=8,
    frame_interval=1,
    backbone=dict(
        _delete_=True,
        type='mmaction.ResNet3dSlowFast',
        resample_rate=4,
        speed_ratio=4,
        channel_ratio=8,
        slow_pathway=dict(
            type='resnet3d',
            depth=50,
            pretrained=None,
            lateral=True,
            conv1_kernel=(1, 7, 7),
            conv1_stride_t=1,
            pool1_stride_t=1,
            inflate=(0, 0, 1, 1),
            spatial_strides=(1, 2, 2, 1),
        ),
        fast_pathway=dict(
            type='resnet3d',
            depth=50,
            pretrained=None,
            lateral=False,
            base_channels=8,
            conv1_kernel=(5, 7, 7),
            conv1_stride_t=1,
            pool1_stride_t=1,
            spatial_strides=(1, 2, 2, 1),
        ),
    ),
    frame_neck=[dict(type='SSDExtrasNeck', num_stages=2, num_blocks=1, out_channels=128)],
)
