"""The paper's network."""

model = dict(
    type='RADNet',
    camera=dict(),  # The paper has none. type='CameraEstimator' guides it.
    clip_len=2,
    frame_interval=1,
    input_size=(300, 300),
    backbone=dict(
        type='mmdet.ResNet',
        depth=50,
        out_indices=(1, 2, 3),
        frozen_stages=1,
        norm_eval=True,
        conv_cfg=dict(type='radnet_mm.FastConv2d'),
        init_cfg=dict(type='Pretrained', checkpoint='hf://timm/resnet50.tv_in1k'),
    ),
    frame_neck=[dict(type='SSDExtrasNeck')],
    neck=[
        dict(type='OffsetPyramidNeck', refine=True, next_merge='mean'),
        dict(type='TemporalMergeNeck', mode='mean'),
        dict(type='GlobalFusionNeck', mode='weighted'),
    ],
    head=dict(
        type='TubeletSSDHead',
        num_classes=None,
        # SSD300's sizes, 30 to 315 pixels, as shares of the input.
        anchor_sizes=(0.1, 0.2, 0.37, 0.54, 0.71, 0.88, 1.05),
        anchor_generator=dict(
            type='mmdet.SSDAnchorGenerator',
            scale_major=False,
            ratios=[[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        ),
        loss_cls=dict(type='mmdet.CrossEntropyLoss', use_sigmoid=False),
        loss_bbox=dict(type='mmdet.SmoothL1Loss'),
    ),
    linker=dict(type='TubeLinker'),
    test_cfg=dict(precision='auto'),
)
