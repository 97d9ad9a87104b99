"""DAPs' windows with a stronger head, which scores every pair of boundaries."""

_base_ = [
    '../_base_/datasets/salads.py',
    '../_base_/proposal_runtime.py',
]

model = dict(
    type='DAPs',
    in_channels=18,
    window=64,
    window_stride=8,
    steps=64,
    encoder=dict(
        type='DilatedConvEncoder', out_channels=64, dilations=(1, 2, 4, 8, 1, 2), input_dropout=0.3
    ),
    head=dict(type='BoundaryPairHead', pair_channels=32, num_proposals=256),
    test_cfg=dict(nms_threshold=0.85, soft_sigma=0.4),
)
train_cfg = dict(type='ResumableTrainLoop', max_iters=1200, val_interval=400)
optim_wrapper = dict(
    type='AutocastOptimWrapper',
    precision='float32',
    optimizer=dict(type='AdamW', lr=3e-3, weight_decay=0.05),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [dict(type='CosineAnnealingLR', by_epoch=False, end='@train_cfg.max_iters')]
auto_scale_lr = dict(enable=False, base_batch_size=32)
