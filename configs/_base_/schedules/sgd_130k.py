"""The paper's recipe. It gives no step positions; these are 2/3 and 8/9 of the way."""

train_cfg = dict(type='ResumableTrainLoop', max_iters=130_000, val_interval=10_000)
optim_wrapper = dict(
    type='AutocastOptimWrapper',
    precision='auto',
    optimizer=dict(type='SGD', lr=1e-3, momentum=0.9, weight_decay=1e-4),
    clip_grad=dict(max_norm=35),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=500),
    dict(type='MultiStepLR', milestones=[86_667, 115_556], gamma=0.1, by_epoch=False),
]
auto_scale_lr = dict(enable=False, base_batch_size=8)
