"""A tiny RADNet that learns the videos of `make demo` from scratch, on a CPU."""

_base_ = ['../_base_/datasets/clips.py', '../_base_/default_runtime.py']

data = dict(
    ann_file='{{$RADNET_DATA:data}}/demo/annotations.json',
    videos='{{$RADNET_DATA:data}}/demo/videos',
    source='`make demo` generates these videos, under work_dirs/demo/data.',
)

model = dict(
    type='RADNet',
    camera=dict(type='CameraEstimator'),
    clip_len=2,
    frame_interval=3,
    input_size=(128, 96),
    backbone=dict(
        type='mmdet.ResNet',
        depth=18,
        base_channels=16,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(1, 2),
        norm_eval=False,
        conv_cfg=dict(type='radnet_mm.FastConv2d'),
    ),
    neck=[
        dict(type='OffsetPyramidNeck', refine=True),
        dict(type='TemporalMergeNeck', mode='concat'),
        dict(type='GlobalFusionNeck', mode='weighted', reduction=16),
    ],
    head=dict(
        type='TubeletSSDHead',
        num_classes=5,
        anchor_sizes=(0.16, 0.24, 0.32),
        anchor_generator=dict(type='mmdet.SSDAnchorGenerator', scale_major=False, ratios=[[], []]),
        loss_cls=dict(type='mmdet.CrossEntropyLoss', use_sigmoid=False),
    ),
    linker=dict(type='TubeLinker'),
    test_cfg=dict(precision='auto'),
)

train_pipeline = [
    dict(type='DecodeClip'),
    # A mirror would turn 'left' into 'right'.
    dict(type='WarpClip', size='@model.input_size', flip_ratio=0, max_zoom_out=1.2, min_ious=()),
    dict(type='ColorJitterClip', hue=180),
    dict(type='PackClip'),
]
train_dataloader = dict(batch_size=8, num_workers=0)

train_cfg = dict(type='ResumableTrainLoop', max_iters=600, val_interval=600)
optim_wrapper = dict(
    type='AutocastOptimWrapper',
    precision='auto',
    optimizer=dict(type='AdamW', lr=4e-3, weight_decay=0.05),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.01, by_epoch=False, end=100),
    dict(type='CosineAnnealingLR', eta_min_ratio=0.01, by_epoch=False, end='@train_cfg.max_iters'),
]
auto_scale_lr = dict(enable=False, base_batch_size=8)
default_hooks = dict(logger=dict(interval=50))
