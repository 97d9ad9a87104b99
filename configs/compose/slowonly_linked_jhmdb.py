"""MMAction2's per-frame action detector, linked by TubeLinker and scored by TubeMetric."""

_base_ = [
    '../_base_/datasets/jhmdb.py',
    '../_base_/schedules/adamw_cosine.py',
    '../_base_/default_runtime.py',
]

data = dict(persons='{{$RADNET_DATA:data}}/jhmdb/persons.json', input_size=(256, 192))

model = dict(
    type='radnet_mm.LinkedFastRCNN',
    _scope_='mmdet',
    camera=dict(type='radnet_mm.CameraEstimator'),
    clip_len=4,
    frame_interval=4,
    linker=dict(type='radnet_mm.TubeLinker', top_k=10),
    backbone=dict(
        type='mmaction.ResNet3dSlowOnly',
        depth=18,
        spatial_strides=(1, 2, 2, 1),
        frozen_stages=1,
        norm_eval=True,
        pretrained='hf://timm/resnet18.tv_in1k',
    ),
    roi_head=dict(
        type='AVARoIHead',
        bbox_roi_extractor=dict(type='SingleRoIExtractor3D', output_size=8),
        bbox_head=dict(
            type='BBoxHeadAVA',
            in_channels=512,
            num_classes=21,
            background_class=False,
            multilabel=False,
            dropout_ratio=0.5,
            topk=None,
        ),
    ),
    data_preprocessor=dict(
        type='mmaction.ActionDataPreprocessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        format_shape='NCTHW',
    ),
    train_cfg=dict(
        rcnn=dict(
            assigner=dict(type='MaxIoUAssignerAVA', pos_iou_thr=0.9, neg_iou_thr=0.9),
            sampler=dict(type='RandomSampler', num=32, pos_fraction=1, add_gt_as_proposals=False),
            pos_weight=1.0,
        )
    ),
    test_cfg=dict(rcnn=None),
)

train_pipeline = [
    dict(type='DecodeClip'),
    dict(type='WarpClip', size='@data.input_size', max_zoom_out=1.2, min_ious=(0.5, 0.7)),
    dict(type='PackClip'),
]
test_pipeline = [
    dict(
        type='StreamVideo',
        transforms=[dict(type='mmaction.Resize', scale='@data.input_size', keep_ratio=False)],
    ),
    dict(type='LoadPersonBoxes', file='@data.persons'),
]
train_dataloader = dict(batch_size=16, num_workers=2, collate_fn=dict(type='pseudo_collate'))
