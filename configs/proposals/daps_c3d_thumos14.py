"""The paper's DAPs on THUMOS14, which trains on the validation videos."""

_base_ = [
    '../_base_/models/daps.py',
    '../_base_/models/c3d_encoder.py',
    '../_base_/datasets/streams.py',
    '../_base_/schedules/adagrad.py',
    '../_base_/proposal_runtime.py',
]

data = dict(
    ann_file='{{$RADNET_DATA:data}}/thumos14',
    place=dict(features='{{$RADNET_DATA:data}}/thumos14/features'),
    videos='{{$RADNET_DATA:data}}/thumos14/videos',
    source='THUMOS14 is published at https://www.crcv.ucf.edu/THUMOS14.',
    train_split='val',
    test_split='test',
)
metric = dict(max_average_proposals=1000, grid='thumos')
train_dataloader = dict(num_workers=4)
