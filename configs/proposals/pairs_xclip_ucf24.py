"""Recommended for your own videos, and what `new_config` inherits. Here it is set for UCF101-24."""

_base_ = [
    '../_base_/models/spans.py',
    '../_base_/models/xclip_encoder.py',
    '../_base_/datasets/streams.py',
    '../_base_/proposal_runtime.py',
]

# For `propose --actions`. It learns the names of the labelled segments.
model = dict(
    classifier=dict(
        type='FittedClassifier',
        classes=None,
        model=dict(
            type='XCLIP',
            address='hf://microsoft/xclip-base-patch32@a2e27a78a2b5d802e894b8a1ef14f3a8ce490963',
        ),
        max_examples=1000,
    )
)
data = dict(
    ann_file='{{$RADNET_DATA:data}}/ucf24/pyannot.pkl',
    videos='{{$RADNET_DATA:data}}/ucf24/videos',
    place=dict(features=None),
    source='UCF101 is published at https://www.crcv.ucf.edu/data/UCF101.php.',
    train_split='train1',
    test_split='test1',
    fps=25,
)
train_dataloader = dict(
    batch_size=4, dataset=dict(bin_edges=[0], pipeline=[dict(type='PackZoomedRows')])
)
train_cfg = dict(max_iters=4000, val_interval=1000)
