"""A compact RADNet on JHMDB that trains on a CPU."""

_base_ = [
    '../_base_/models/radnet_r18.py',
    '../_base_/datasets/jhmdb.py',
    '../_base_/schedules/adamw_cosine.py',
    '../_base_/default_runtime.py',
]

model = dict(head=dict(num_classes=21), linker=dict(top_k=10))
data = dict(held_out=0.1, train_shake=dict(prob=0.5))
train_pipeline = [
    dict(type='DecodeClip', modality='@data.modality', shake='@data.train_shake'),
    dict(type='WarpClip', size='@model.input_size', max_zoom_out=1.5, min_ious=(0, 0.3, 0.5, 0.7)),
    dict(type='ColorJitterClip'),
    dict(type='PackClip'),
]
train_dataloader = dict(batch_size=16, num_workers=0)
