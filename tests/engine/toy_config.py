_base_ = '../../configs/_base_/default_runtime.py'
custom_imports = dict(imports=['tests.engine.toy'])

model = dict(type='ToyModel', num_classes=None, size=(2, 8))
train_dataloader = dict(
    batch_size=2,
    num_workers=0,
    sampler=dict(type='InfiniteSampler'),
    dataset=dict(type='ToyDataset', pipeline=[]),
)
val_dataloader = test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(type='ToyDataset', pipeline=[dict(type='mmaction.Resize', scale='@model.size')]),
)
val_evaluator = test_evaluator = dict(type='ToyMetric')
train_cfg = dict(type='ResumableTrainLoop', max_iters=6, val_interval=3)
val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')

optim_wrapper = dict(
    type='AutocastOptimWrapper',
    precision='float32',
    optimizer=dict(type='AdamW', lr=0.1, weight_decay=0.01),
    paramwise_cfg=dict(bias_decay_mult=0.0),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.5, by_epoch=False, end=2),
    dict(type='MultiStepLR', milestones=[4], by_epoch=False),
    dict(type='CosineAnnealingLR', by_epoch=False, begin=2, end='@train_cfg.max_iters'),
]
auto_scale_lr = dict(enable=False, base_batch_size=8)
default_hooks = dict(logger=dict(interval=2), checkpoint=dict(interval=3))
