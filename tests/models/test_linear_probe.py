import numpy as np
import pytest
import torch
from torch import nn

from radnet_mm.models.stages.linear_probe import fit_linear


@pytest.mark.parametrize('seen', [(0, 1, 2, 3), (0, 2, 3), (1, 3), (2,)])
def test_the_probe_minimises_the_penalised_cross_entropy(seen):
    rng = np.random.default_rng(0)
    labels = rng.choice(seen, size=80)
    blocks = [rng.normal(size=(80, n)) * scale + labels[:, None] for n, scale in ((5, 3), (2, 1))]
    layer = nn.Linear(7, 4)
    fit_linear(layer, blocks, (1, 0.5), labels, penalty=0.5)

    shares = layer(torch.from_numpy(np.hstack(blocks)).float()).softmax(1).detach().numpy()
    errors = shares - np.eye(4)[labels]
    scale = np.repeat([w / np.sqrt(x.var(0).sum()) for x, w in zip(blocks, (1, 0.5))], (5, 2))
    gradient = errors.T @ np.hstack(blocks) * scale + 0.5 * layer.weight.detach().numpy() / scale
    assert np.abs(gradient).max() < 0.01 and np.abs(errors.sum(0)).max() < 0.01
    assert np.delete(shares, seen, axis=1).sum() < 1e-6
