"""The compact RADNet for small people, as on JAAD's car camera. It trains on crops."""

_base_ = [
    '../_base_/models/radnet_r18_pyramid.py',
    '../_base_/datasets/clips.py',
    '../_base_/schedules/adamw_cosine.py',
    '../_base_/default_runtime.py',
]

model = dict(head=dict(num_classes=2), linker=dict(type='ActorLinker', trim=True, min_length=15))
data = dict(
    ann_file='{{$RADNET_DATA:data}}/jaad/jaad.json',
    videos='{{$RADNET_DATA:data}}/jaad/videos',
    source='JAAD is published at https://data.nvision2.eecs.yorku.ca/JAAD_dataset. Make a tube '
    'file of its walking and standing people, with the others ignored.',
    crop_size=128,
)
train_pipeline = [
    dict(type='DecodeClip', modality='@data.modality', shake='@data.train_shake'),
    dict(type='CropClip', size='@data.crop_size', input_size='@model.input_size'),
    dict(type='ColorJitterClip'),
    dict(type='PackClip'),
]
train_dataloader = dict(
    batch_size=16, num_workers=0, dataset=dict(background_share=0.25, rare_class_share=0.25)
)
train_cfg = dict(max_iters=1800)
# A whole frame costs as much as many crops.
default_hooks = dict(threshold=dict(type='ThresholdHook', max_frames=480))
