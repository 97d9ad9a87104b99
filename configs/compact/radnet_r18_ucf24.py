"""The compact RADNet for UCF101-24, whose actors are smaller and whose videos are untrimmed."""

_base_ = [
    '../_base_/models/radnet_r18.py',
    '../_base_/datasets/ucf24.py',
    '../_base_/schedules/adamw_cosine.py',
    '../_base_/default_runtime.py',
]

model = dict(
    input_size=(224, 224),
    frame_interval=4,
    backbone=dict(out_indices=(1, 2, 3)),
    # These overlap 95% of the training boxes by 0.5; JHMDB's anchors, 78%.
    head=dict(
        num_classes=24,
        anchor_sizes=(0.11, 0.22, 0.38, 0.58, 0.8, 1.05),
        anchor_generator=dict(ratios=[[3], [2, 4], [2, 4], [2], [2]]),
    ),
    linker=dict(top_k=10, trim=True),
)
data = dict(train_shake=dict(prob=0.5))
train_pipeline = [
    dict(step, max_zoom_out=1.5, min_ious=(0, 0.3, 0.5, 0.7)) if step.type == 'WarpClip' else step
    for step in _base_.train_pipeline
]
train_dataloader = dict(batch_size=16, dataset=dict(background_share=0.1))
train_cfg = dict(max_iters=30_000, val_interval=5000)
