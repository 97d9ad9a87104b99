"""Loaders for a model that takes frames as they are, and no training steps."""

data = dict(
    ann_file=None,
    videos=None,
    train_split='train1',
    test_split='test1',
    videos_per_class=None,  # Fit to only so many training videos of each class.
    skip_missing=False,
    camera=None,  # A folder of the videos' camera paths, in place of the model's estimate.
    test_shake=None,  # A strength of synthetic camera shake.
)

test_pipeline = [dict(type='StreamVideo', shake='@data.test_shake')]
test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='TubeDataset',
        ann_file='@data.ann_file',
        data_prefix=dict(video='@data.videos', camera='@data.camera'),
        skip_missing='@data.skip_missing',
        split='@data.test_split',
        test_mode=True,
        pipeline='@test_pipeline',
    ),
)
test_cfg = dict(type='TestLoop')
test_evaluator = dict(type='TubeMetric', protocol='act')
