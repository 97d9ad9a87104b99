"""What the compact ablation's rows start from: the paper's form, on consecutive frames."""

_base_ = '../compact/radnet_r18_jhmdb.py'

model = dict(camera=None, motion=None, frame_interval=1)
optim_wrapper = dict(
    paramwise_cfg=dict(custom_keys=dict(_delete_=True, backbone=dict(lr_mult=0.1)))
)
train_cfg = dict(max_iters=1500)
