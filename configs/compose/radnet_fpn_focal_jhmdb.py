"""RADNet on RetinaNet's parts from MMDetection: ResNet, FPN, anchors and focal loss."""

_base_ = '../compact/radnet_r18_jhmdb.py'

model = dict(
    backbone=dict(out_indices=(1, 2, 3)),
    frame_neck=[
        dict(
            type='PerFrameNeck',
            neck=dict(type='mmdet.FPN', in_channels=[128, 256, 512], out_channels=128, num_outs=4),
        )
    ],
    head=dict(
        _delete_=True,
        type='TubeletSSDHead',
        num_classes=_base_.model.head.num_classes,
        anchor_generator=dict(
            type='mmdet.AnchorGenerator',
            octave_base_scale=3,
            scales_per_octave=2,
            ratios=[1.0, 2.0, 3.5],
            center_offset=0.5,
        ),
        loss_cls=dict(type='mmdet.FocalLoss', use_sigmoid=True, gamma=2.0, alpha=0.25),
        negative_ratio=None,  # Focal loss weighs all negatives itself.
    ),
)
