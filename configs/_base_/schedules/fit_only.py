"""Fits the stages to whole videos, and saves a checkpoint."""

train_cfg = dict(type='FitLoop')
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0))  # MMEngine wants one. It takes no step.
train_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='TubeDataset',
        ann_file='@data.ann_file',
        data_prefix=dict(video='@data.videos', camera='@data.camera'),
        skip_missing='@data.skip_missing',
        split='@data.train_split',
        videos_per_class='@data.videos_per_class',
        test_mode=True,
        pipeline='@test_pipeline',
    ),
)
