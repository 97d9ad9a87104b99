"""The paper's DAPs on the frame scores of 50 Salads, where a row is a second."""

_base_ = [
    '_base_/models/daps.py',
    '_base_/datasets/salads.py',
    '_base_/schedules/adagrad.py',
    '_base_/default_runtime.py',
]

model = dict(in_channels=18, pca_channels=None, window=64, window_stride=2)
optim_wrapper = dict(optimizer=dict(lr=0.02))
train_cfg = dict(max_iters=2000, val_interval=500)
auto_scale_lr = dict(base_batch_size=64)
default_hooks = dict(logger=dict(interval=100))
