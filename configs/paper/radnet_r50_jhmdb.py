"""The paper's RADNet and recipe on JHMDB, RGB stream."""

_base_ = [
    '../_base_/models/radnet_r50.py',
    '../_base_/datasets/jhmdb.py',
    '../_base_/schedules/sgd_130k.py',
    '../_base_/default_runtime.py',
]

model = dict(head=dict(num_classes=21), linker=dict(top_k=10))
default_hooks = dict(checkpoint=dict(interval=5000))
