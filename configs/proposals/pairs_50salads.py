"""The recommended model on the frame scores of 50 Salads. It scores every pair of boundaries."""

_base_ = [
    '../_base_/models/spans.py',
    '../_base_/datasets/salads.py',
    '../_base_/proposal_runtime.py',
]

model = dict(in_channels=18)
data = dict(held_out=0.0)
train_dataloader = dict(batch_size=4, dataset=dict(pipeline=[dict(type='PackZoomedRows')]))
