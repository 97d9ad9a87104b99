_base_ = __import__('radnet_mm').config_path('radnet_r18_jhmdb.py')

data = dict(
    ann_file='annotations.json',
    videos='videos',
    train_split='train1',
    test_split='test1',
    held_out=0.0,  # Above 0, this share of the training videos validates instead.
    source=None,
)

# The annotations give the classes. Tubes shorter than min_length frames are dropped.
model = dict(
    input_size=(64, 48),
    backbone=dict(_delete_=True, type='mmdet.ResNet', depth=18, out_indices=(0, 1), frozen_stages=0, norm_eval=True, conv_cfg=dict(type='radnet_mm.FastConv2d'), base_channels=4, num_stages=2, strides=(2, 2), dilations=(1, 1)),
    frame_neck=[dict(type='SSDExtrasNeck', num_stages=1, num_blocks=1, out_channels=4, inner_channels=2)],
    neck=[dict(type='OffsetPyramidNeck', refine=True), dict(type='TemporalMergeNeck', mode='concat'), dict(type='GlobalFusionNeck', mode='weighted', reduction=2)],
    head=dict(_delete_=True, type='TubeletSSDHead', num_classes=None, anchor_sizes=(0.28, 0.45, 0.65, 0.85, 1.05), anchor_generator=dict(type='mmdet.SSDAnchorGenerator', scale_major=False, ratios=[[], [], [], []]), loss_cls=dict(type='mmdet.CrossEntropyLoss', use_sigmoid=False), loss_bbox=dict(type='mmdet.SmoothL1Loss')),
    test_cfg=dict(_delete_=True, precision='float32'),
    linker=dict(trim=True, min_length=12),
)
load_from = 'compact.pth'

# Clips with no action, as far as the videos have them, teach the model to stay silent.
train_dataloader = dict(dataset=dict(background_share=0.25))
train_cfg = dict(max_iters=2400)

# The share of clips that are mirrored. Set 0 for classes such as 'turn left'.
_base_.train_pipeline[1].flip_ratio = 0.5
