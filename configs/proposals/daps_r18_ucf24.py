"""A compact DAPs over ResNet-18 features, for the time spans of UCF101-24's tubes."""

_base_ = [
    '../_base_/models/daps.py',
    '../_base_/models/r18_encoder.py',
    '../_base_/datasets/streams.py',
    '../_base_/schedules/adagrad.py',
    '../_base_/proposal_runtime.py',
]

# A window is 10 seconds.
model = dict(in_channels=512, pca_channels=128, window=64, window_stride=4)
data = dict(
    ann_file='{{$RADNET_DATA:data}}/ucf24/pyannot.pkl',
    place=dict(features='{{$RADNET_DATA:data}}/ucf24/features'),
    videos='{{$RADNET_DATA:data}}/ucf24/videos',
    source='UCF101 is published at https://www.crcv.ucf.edu/data/UCF101.php.',
    train_split='train1',
    test_split='test1',
    fps=25,
)
metric = dict(max_average_proposals=20)
optim_wrapper = dict(optimizer=dict(lr=0.02))
train_dataloader = dict(batch_size=64)
train_cfg = dict(max_iters=2000, val_interval=500)
auto_scale_lr = dict(base_batch_size=64)
