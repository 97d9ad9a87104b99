"""Fits the stages to whole videos, and saves a checkpoint."""

_base_ = '../datasets/whole_videos.py'

train_cfg = dict(type='FitLoop')
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0))  # MMEngine wants one. It takes no step.
train_dataloader = _base_.test_dataloader.deepcopy()
train_dataloader.dataset.update(
    split='@data.train_split', videos_per_class='@data.videos_per_class'
)
