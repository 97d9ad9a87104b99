"""The optimiser of the DAPs paper."""

train_cfg = dict(type='ResumableTrainLoop', max_iters=100_000, val_interval=5000)
optim_wrapper = dict(
    type='AutocastOptimWrapper',
    precision='float32',
    optimizer=dict(type='Adagrad', lr=1e-4),
    clip_grad=dict(max_norm=10),
)
auto_scale_lr = dict(enable=False, base_batch_size=128)
