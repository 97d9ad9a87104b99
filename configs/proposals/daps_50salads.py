"""The paper's DAPs on the frame scores of 50 Salads, where a row is a second."""

_base_ = [
    '../_base_/models/daps.py',
    '../_base_/datasets/salads.py',
    '../_base_/schedules/adagrad.py',
    '../_base_/proposal_runtime.py',
]

# Chosen on held-out videos. The PCA keeps every channel, and only centres them.
model = dict(
    in_channels=18,
    pca_channels=18,
    window=48,
    window_stride=1,
    steps=24,
    head=dict(num_anchors=24, alpha=100.0),
    test_cfg=dict(nms_threshold=0.85, soft_sigma=0.4),
)
optim_wrapper = dict(optimizer=dict(lr=0.03))
train_cfg = dict(max_iters=4000, val_interval=1000)
auto_scale_lr = dict(base_batch_size=32)
