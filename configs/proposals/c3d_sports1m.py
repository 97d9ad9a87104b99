"""Trains the C3D encoder itself on Sports-1M, with its paper's schedule.

`extract_features --checkpoint` takes the result. Each line of the list is a video and its class.
"""

_base_ = ['../_base_/models/c3d_encoder.py', '../_base_/default_runtime.py']

model = dict(
    _scope_='mmaction',
    type='Recognizer3D',
    backbone=_base_.feature_encoder.recognizer.backbone,
    cls_head=dict(type='I3DHead', num_classes=487, in_channels=4096, spatial_type=None),
    data_preprocessor=_base_.feature_encoder.recognizer.data_preprocessor,
)
train_dataloader = dict(
    batch_size=30,
    num_workers=8,
    sampler=dict(type='InfiniteSampler', shuffle=True),
    dataset=dict(
        _scope_='mmaction',
        type='VideoDataset',
        ann_file='{{$RADNET_DATA:data}}/sports1m/train.txt',
        data_prefix=dict(video='{{$RADNET_DATA:data}}/sports1m/videos'),
        pipeline=[
            dict(type='DecordInit'),
            dict(type='SampleFrames', clip_len=16, frame_interval=1, num_clips=1),
            dict(type='DecordDecode'),
            dict(type='Resize', scale=(-1, 128)),
            dict(type='RandomCrop', size=112),
            dict(type='Flip', flip_ratio=0.5),
            dict(type='FormatShape', input_format='NCTHW'),
            dict(type='PackActionInputs'),
        ],
    ),
)
train_cfg = dict(type='ResumableTrainLoop', max_iters=1_900_000)
optim_wrapper = dict(
    type='AutocastOptimWrapper',
    optimizer=dict(type='SGD', lr=0.003, momentum=0.9, weight_decay=5e-4),
    clip_grad=dict(max_norm=40),
)
param_scheduler = [dict(type='StepLR', step_size=150_000, gamma=0.5, by_epoch=False)]
auto_scale_lr = dict(enable=False, base_batch_size=30)
default_hooks = dict(checkpoint=dict(interval=10_000))
