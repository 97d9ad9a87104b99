"""Both streams of radnet_r18_jhmdb.py. `join_streams` makes its checkpoint from theirs."""

_base_ = 'radnet_r18_jhmdb_flow.py'

data = dict(modality='rgb+flow')
model = dict(
    _delete_=True,
    type='TwoStreamRADNet',
    clip_len=_base_.model.clip_len,
    frame_interval=_base_.model.frame_interval,
    input_size=_base_.model.input_size,
    rgb=dict(
        _base_.model,
        data_preprocessor=None,
        backbone=dict(_base_.model.backbone, in_channels=3),
    ),
    flow=dict(_base_.model),
    flow_weight=0.5,
    fusion='geometric',
    linker=_base_.model.linker,
    test_cfg=_base_.model.test_cfg,
)
