"""Both streams of radnet_r50_ucf24.py. `join_streams` makes its checkpoint from theirs."""

_base_ = 'radnet_r50_ucf24_flow.py'

from radnet_mm.shipped import two_streams  # noqa: E402

data = dict(modality='rgb+flow')
model = two_streams(_base_.model, frozen_stages=1)
