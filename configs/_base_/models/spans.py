"""The recommended proposal model, and its schedule. Chosen by cross-validation on 50 Salads."""

model = dict(
    type='SpanProposer',
    in_channels=768,
    pca_channels=64,
    window=96,
    encoder=dict(type='BorderConvEncoder', out_channels=32, dilations=(1, 2, 4), dropout=0.2),
    head=dict(type='SpanHead', pair_channels=16),
    test_cfg=dict(nms_threshold=1.0, soft_sigma=None),
)
train_cfg = dict(type='ResumableTrainLoop', max_iters=600, val_interval=300)
optim_wrapper = dict(
    type='AutocastOptimWrapper',
    precision='float32',
    optimizer=dict(type='AdamW', lr=0.01, weight_decay=0.05),
    clip_grad=dict(max_norm=1),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.04, by_epoch=False, end=40),
    dict(type='CosineAnnealingLR', by_epoch=False, end='@train_cfg.max_iters'),
]
auto_scale_lr = dict(enable=False, base_batch_size=4)
