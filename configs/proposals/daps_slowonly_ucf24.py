"""`DAPsHead` behind MMAction2's SlowOnly, trained from the videos with no stored features."""

_base_ = ['../_base_/datasets/streams.py', '../_base_/proposal_runtime.py']

# A row is 8 frames spread over 16, and a window is 10 seconds.
model = dict(
    type='DAPs',
    in_channels=512,
    window=16,
    window_stride=2,
    steps=16,
    visual_encoder=dict(
        type='ClipEncoder',
        recognizer=dict(
            type='Recognizer3D',
            backbone=dict(type='ResNet3dSlowOnly', depth=18, pretrained=None, pretrained2d=False),
            data_preprocessor=dict(
                type='ActionDataPreprocessor',
                mean=[123.675, 116.28, 103.53],
                std=[58.395, 57.12, 57.375],
                format_shape='NCTHW',
            ),
        ),
        weights=None,
    ),
    encoder=dict(type='LSTMEncoder'),
    head=dict(type='DAPsHead', num_anchors=32),
)
data = dict(
    ann_file='{{$RADNET_DATA:data}}/ucf24/pyannot.pkl',
    place=dict(video='{{$RADNET_DATA:data}}/ucf24/videos'),
    clips=dict(
        clip_len=8,
        frame_interval=2,
        stride=16,
        fps=25,
        transforms=[dict(type='mmaction.Resize', scale=(112, 112), keep_ratio=False)],
    ),
    train_split='train1',
    test_split='test1',
    fps=25,
)
metric = dict(max_average_proposals=20)
train_dataloader = dict(batch_size=4, num_workers=4)
train_cfg = dict(type='ResumableTrainLoop', max_iters=20_000, val_interval=5000)
optim_wrapper = dict(
    type='AutocastOptimWrapper',
    optimizer=dict(type='AdamW', lr=3e-4, weight_decay=0.05),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [dict(type='CosineAnnealingLR', by_epoch=False, end='@train_cfg.max_iters')]
auto_scale_lr = dict(enable=False, base_batch_size=4)
