"""Loaders for any set of long videos with segments. A data set's file fills in `data`."""

data = dict(
    ann_file=None,
    place=dict(),  # dict(features=FOLDER), or dict(video=FOLDER) with `clips`.
    videos=None,  # With a feature_encoder, a run extracts the features that it lacks from these.
    clips=dict(),
    source=None,
    train_split=None,
    test_split=None,
    seconds_per_row=None,
    fps=None,
    held_out=0.0,  # The share of training videos kept back for validation.
    skip_missing=False,
)

train_dataloader = dict(
    batch_size=128,
    num_workers=0,
    sampler=dict(type='InfiniteSampler', shuffle=True),
    dataset=dict(
        type='ProposalDataset',
        ann_file='@data.ann_file',
        data_prefix='@data.place',
        videos='@data.videos',
        clips='@data.clips',
        source='@data.source',
        seconds_per_row='@data.seconds_per_row',
        fps='@data.fps',
        skip_missing='@data.skip_missing',
        split='@data.train_split',
        held_out='@data.held_out',
        window='@model.window',
        pipeline=[dict(type='PackRows')],
    ),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(train_dataloader['dataset'], subset='held_out', test_mode=True),
)
test_dataloader = dict(
    val_dataloader,
    dataset=dict(val_dataloader['dataset'], split='@data.test_split', held_out=0.0, subset='train'),
)

val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
metric = dict(max_average_proposals=100, grid='activitynet')
val_evaluator = dict(
    type='ProposalMetric',
    max_average_proposals='@metric.max_average_proposals',
    grid='@metric.grid',
)
test_evaluator = dict(val_evaluator)
