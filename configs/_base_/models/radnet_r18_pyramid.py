"""The compact network for small people: a feature pyramid, and one head for all its levels."""

_base_ = 'radnet_r18.py'

model = dict(
    frame_interval=2,
    input_size=(640, 352),
    backbone=dict(out_indices=(1, 2, 3)),
    frame_neck=[
        dict(
            type='PerFrameNeck',
            neck=dict(
                type='mmdet.FPN',
                out_channels=64,
                num_outs=3,
                add_extra_convs='on_output',
                conv_cfg=dict(type='radnet_mm.FastConv2d'),
                norm_cfg=dict(type='BN'),
                act_cfg=dict(type='ReLU'),
            ),
        )
    ],
    motion=None,
    # No global fusion: the mean of a training crop is not that of a whole frame.
    neck=[
        dict(type='OffsetPyramidNeck', refine=True),
        dict(type='TemporalMergeNeck', mode='concat'),
    ],
    head=dict(
        shared=True,
        anchor_sizes=None,
        # Scales count cells of each level, and a ratio is height over width.
        anchor_generator=dict(
            _delete_=True,
            type='mmdet.AnchorGenerator',
            scales=(2.0, 2.5, 3.2),
            ratios=(2.1, 3.0),
            center_offset=0.5,
        ),
    ),
)
