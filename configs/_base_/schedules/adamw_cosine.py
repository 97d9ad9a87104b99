"""A short schedule for batches of 16."""

train_cfg = dict(type='ResumableTrainLoop', max_iters=2400, val_interval=600)
optim_wrapper = dict(
    type='AutocastOptimWrapper',
    precision='auto',
    optimizer=dict(type='AdamW', lr=1e-3, weight_decay=0.05),
    paramwise_cfg=dict(
        custom_keys={
            'backbone': dict(lr_mult=0.1),
            # At the full rate, offsets soon span several cells at random.
            'offset_convs': dict(lr_mult=0.03),
            'deform_convs': dict(lr_mult=0.1),
        },
        norm_decay_mult=0,
        bias_decay_mult=0,
    ),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.01, by_epoch=False, end=100),
    dict(type='CosineAnnealingLR', eta_min_ratio=0.01, by_epoch=False, end='@train_cfg.max_iters'),
]
auto_scale_lr = dict(enable=False, base_batch_size=16)
