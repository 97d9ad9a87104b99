"""Loaders and pipelines for any set of videos with tubes. A data set's file fills in `data`."""

data = dict(
    ann_file=None,
    videos=None,
    source=None,
    train_split='train1',
    test_split='test1',
    held_out=0.0,  # The share of training videos kept back for validation.
    skip_missing=False,
    modality='rgb',  # Or 'flow', or 'rgb+flow'.
    flow=None,  # A folder of stored flow; without one, flow is measured as it is needed.
    camera=None,  # A folder of the videos' camera paths, in place of the model's estimate.
    train_shake=dict(strength=('mild', 1.25), prob=0.0),  # As for ShakeClip.
    test_shake=None,  # A strength of synthetic camera shake, or a path to replay.
)

train_pipeline = [
    dict(type='DecodeClip', modality='@data.modality', shake='@data.train_shake'),
    dict(type='WarpClip', size='@model.input_size'),
    dict(type='ColorJitterClip'),
    dict(type='PackClip'),
]
test_pipeline = [
    dict(
        type='StreamVideo',
        modality='@data.modality',
        shake='@data.test_shake',
        transforms=[dict(type='mmaction.Resize', scale='@model.input_size', keep_ratio=False)],
    )
]

train_dataloader = dict(
    batch_size=8,
    num_workers=8,
    sampler=dict(type='InfiniteSampler', shuffle=True),
    collate_fn=dict(type='radnet_mm.collate_clips'),
    dataset=dict(
        type='TubeDataset',
        ann_file='@data.ann_file',
        data_prefix=dict(video='@data.videos', flow='@data.flow', camera='@data.camera'),
        source='@data.source',
        skip_missing='@data.skip_missing',
        split='@data.train_split',
        held_out='@data.held_out',
        clip_len='@model.clip_len',
        frame_interval='@model.frame_interval',
        pipeline='@train_pipeline',
    ),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        train_dataloader['dataset'], subset='held_out', test_mode=True, pipeline='@test_pipeline'
    ),
)
test_dataloader = dict(
    val_dataloader,
    dataset=dict(val_dataloader['dataset'], split='@data.test_split', held_out=0.0, subset='train'),
)

val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
val_evaluator = dict(type='TubeMetric', protocol='act')
test_evaluator = dict(type='TubeMetric', protocol='act')
