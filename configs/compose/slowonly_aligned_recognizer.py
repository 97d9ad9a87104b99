"""A stock MMAction2 recogniser with RADNet's two necks. Run it with `mim train mmaction`."""

_base_ = 'mmaction::_base_/default_runtime.py'
custom_imports = dict(imports=['radnet_mm.registry'])

# Each line of train.txt and val.txt is a video's path under videos/, and its class from 0.
data_root = '{{$RADNET_DATA:data}}/recognition'
clip_len = 4

model = dict(
    type='Recognizer3D',
    backbone=dict(
        type='ResNet3dSlowOnly',
        depth=18,
        out_indices=(2, 3),
        pretrained='hf://timm/resnet18.tv_in1k',
    ),
    neck=dict(
        type='radnet_mm.RecognizerNeck',
        necks=[
            dict(type='radnet_mm.OffsetPyramidNeck', in_channels=[256, 512], clip_len=clip_len),
            dict(type='radnet_mm.GlobalFusionNeck', in_channels=[256, 512]),
        ],
    ),
    cls_head=dict(type='I3DHead', in_channels=512, num_classes=21, average_clips='prob'),
    data_preprocessor=dict(
        type='ActionDataPreprocessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        format_shape='NCTHW',
    ),
)

train_pipeline = [
    dict(type='DecordInit'),
    dict(type='SampleFrames', clip_len=clip_len, frame_interval=4),
    dict(type='DecordDecode'),
    dict(type='RandomResizedCrop', area_range=(0.5, 1.0)),
    dict(type='Resize', scale=(160, 160), keep_ratio=False),
    dict(type='Flip'),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    dict(type='DecordInit'),
    dict(type='SampleFrames', clip_len=clip_len, frame_interval=4, test_mode=True),
    dict(type='DecordDecode'),
    dict(type='Resize', scale=(-1, 160)),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]

dataset = dict(type='VideoDataset', data_root=data_root, data_prefix=dict(video='videos'))
train_dataloader = dict(
    batch_size=8,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    dataset=dict(dataset, ann_file='train.txt', pipeline=train_pipeline),
)
val_dataloader = test_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(dataset, ann_file='val.txt', pipeline=test_pipeline, test_mode=True),
)
val_evaluator = test_evaluator = dict(type='AccMetric')

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=20, val_interval=5)
val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=2e-4, weight_decay=0.05))
param_scheduler = [dict(type='CosineAnnealingLR', convert_to_iter_based=True)]
auto_scale_lr = dict(enable=False, base_batch_size=8)
default_hooks = dict(checkpoint=dict(max_keep_ckpts=2, save_best=None))
