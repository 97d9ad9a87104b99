"""The graph of a proposal model."""

import numpy as np
import torch
from torch import Tensor

from radnet_mm.apis.export.tracing import (
    CHECKED_BATCH_SIZES,
    TRACED_BATCH_SIZE,
    Traced,
    largest_difference,
    trace,
)
from radnet_mm.inference.exported.graph import Graph
from radnet_mm.models.localizers import DAPs
from radnet_mm.models.portable_copy import portable_copy


def trace_proposer(model: DAPs) -> Traced:
    plain, rng = portable_copy(model), np.random.default_rng(0)

    def windows(count: int) -> Tensor:
        return torch.from_numpy(rng.random((count, model.window, model.in_channels), np.float32))

    graph = trace(plain, plain, {'rows': windows(TRACED_BATCH_SIZE)}, ['segments', 'scores'])
    run = Graph(graph, 'proposals.onnx')

    def difference(batch_size: int) -> float:
        rows = windows(batch_size)
        segments, scores = run(rows.numpy())
        wanted_segments, wanted_scores = model(rows, mode='tensor')
        # A head that ranks its proposals may order ties otherwise, or keep another at the cut.
        gaps = np.abs(segments[:, :, None] - wanted_segments.numpy()[:, None]).max(3)
        tied = np.isclose(scores[:, :, None], scores[:, None], rtol=1e-4, atol=0)
        moved = np.where(tied, gaps, np.inf).min(2)[~tied[:, :, -1]].max(initial=0)
        return np.maximum(moved, largest_difference([scores], [wanted_scores]))

    settings = {key: getattr(model, key) for key in ('window', 'window_stride')}
    return Traced({'proposals': graph}, settings, np.max([*map(difference, CHECKED_BATCH_SIZES)]))
