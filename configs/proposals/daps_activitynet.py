"""DAPs on MMAction2's ActivityNet features. Each video has 100 rows, and so is one window."""

_base_ = [
    '../_base_/models/daps.py',
    '../_base_/datasets/streams.py',
    '../_base_/schedules/adagrad.py',
    '../_base_/proposal_runtime.py',
]

model = dict(
    in_channels=400,
    pca_channels=None,
    window=100,
    window_stride=100,
    steps=50,
    head=dict(num_anchors=128),
    test_cfg=dict(nms_threshold=0.95, soft_sigma=0.5),
)
data = dict(
    ann_file='{{$RADNET_DATA:data}}/activitynet/activity_net.v1-3.min.json',
    place=dict(features='{{$RADNET_DATA:data}}/activitynet/features'),
    source="ActivityNet is published at http://activity-net.org; MMAction2's "
    'tools/data/activitynet fetches its features.',
    train_split='training',
    test_split='validation',
    skip_missing=True,  # The features lack the videos that have since been taken down.
)
train_dataloader = dict(num_workers=8, dataset=dict(bin_edges=[0]))
