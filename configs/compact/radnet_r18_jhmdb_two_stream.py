"""Both streams of radnet_r18_jhmdb.py. `join_streams` makes its checkpoint from theirs."""

_base_ = 'radnet_r18_jhmdb_flow.py'

from radnet_mm.shipped import two_streams  # noqa: E402

data = dict(modality='rgb+flow')
model = dict(two_streams(_base_.model), fusion='geometric')
