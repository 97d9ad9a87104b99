"""A compact network that trains on a CPU."""

model = dict(
    type='RADNet',
    camera=dict(type='CameraEstimator'),
    clip_len=2,
    frame_interval=7,
    input_size=(160, 160),
    backbone=dict(
        type='mmdet.ResNet',
        depth=18,
        out_indices=(2, 3),
        frozen_stages=2,
        norm_eval=True,
        conv_cfg=dict(type='radnet_mm.FastConv2d'),
        init_cfg=dict(type='Pretrained', checkpoint='hf://timm/resnet18.tv_in1k'),
    ),
    frame_neck=[dict(type='SSDExtrasNeck', num_stages=1, num_blocks=1, out_channels=128)],
    motion=dict(type='ActorMotion', stage=1),
    neck=[
        dict(type='OffsetPyramidNeck', refine=True),
        dict(type='TemporalMergeNeck', mode='concat'),
        dict(type='GlobalFusionNeck', mode='weighted', reduction=16),
    ],
    head=dict(
        type='TubeletSSDHead',
        num_classes=None,
        # For people who fill much of the frame, mostly upright.
        anchor_sizes=(0.28, 0.45, 0.65, 0.85, 1.05),
        anchor_generator=dict(
            type='mmdet.SSDAnchorGenerator', scale_major=False, ratios=[[2.5, 5], [2, 4], [2], [2]]
        ),
        loss_cls=dict(type='mmdet.CrossEntropyLoss', use_sigmoid=False),
        loss_bbox=dict(type='mmdet.SmoothL1Loss'),
    ),
    linker=dict(type='TubeLinker'),
    test_cfg=dict(precision='auto'),
)
