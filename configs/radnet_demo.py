"""A tiny RADNet that learns the videos of `make demo` from scratch, on a CPU."""

_base_ = [
    '_base_/models/radnet_r18.py',
    '_base_/datasets/clips.py',
    '_base_/schedules/adamw_cosine.py',
    '_base_/default_runtime.py',
]

data = dict(
    ann_file='{{$RADNET_DATA:data}}/demo/annotations.json',
    videos='{{$RADNET_DATA:data}}/demo/videos',
    source='`make demo` generates these videos, under work_dirs/demo/data.',
)

model = dict(
    frame_interval=3,
    input_size=(128, 96),
    backbone=dict(
        base_channels=16,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(1, 2),
        frozen_stages=-1,
        norm_eval=False,
        init_cfg=None,
    ),
    frame_neck=[],
    head=dict(anchor_sizes=(0.16, 0.24, 0.32), anchor_generator=dict(ratios=[[], []])),
)

train_pipeline = [
    dict(type='DecodeClip'),
    # A mirror would turn 'left' into 'right'.
    dict(type='WarpClip', size='@model.input_size', flip_ratio=0, max_zoom_out=1.2, min_ious=()),
    dict(type='ColorJitterClip', hue=180),
    dict(type='PackClip'),
]
train_dataloader = dict(batch_size=8, num_workers=0)
train_cfg = dict(max_iters=600)
optim_wrapper = dict(
    optimizer=dict(lr=4e-3), paramwise_cfg=dict(custom_keys={'backbone': dict(lr_mult=1)})
)
default_hooks = dict(logger=dict(interval=50))
