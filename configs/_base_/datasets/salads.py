_base_ = 'streams.py'

data = dict(
    ann_file='{{$RADNET_DATA:data}}/50salads/annotations.json',
    place=dict(features='{{$RADNET_DATA:data}}/50salads/features'),
    source='50 Salads is by Stein and McKenna; frame scores for it are published at '
    'https://github.com/colincsl/TemporalConvolutionalNetworks.',
    train_split='training',
    test_split='validation',
    held_out=0.2,
)
# Actions fill these videos, so there is no background to balance.
train_dataloader = dict(batch_size=32, dataset=dict(bin_edges=[0]))
