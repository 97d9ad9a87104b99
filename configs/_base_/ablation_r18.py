"""What the compact ablation's rows start from: the paper's form, on consecutive frames."""

_base_ = '../compact/radnet_r18_jhmdb.py'

model = dict(camera=None, frame_interval=1)
train_cfg = dict(max_iters=1500)
