"""A softmax classifier for frozen features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MAX_ITERATIONS = 200


def fit_linear(
    layer: nn.Linear,
    blocks: Sequence[np.ndarray],
    weights: Sequence[float],
    labels: np.ndarray,
    penalty: float,
) -> None:
    """Set `layer` to the logistic regression from the blocks, side by side, to the labels.

    scikit-learn's gives another shape for two classes, and no row for a class without examples.

    Args:
        blocks: Each (N, C). A block is centred, and scaled to a mean length of its weight.
        labels: (N,).
        penalty: On half the squared weights, against the summed cross-entropy.
    """
    parts = [torch.from_numpy(block).float() for block in blocks]
    scales = [
        (weight / part.var(0, correction=0).sum().sqrt().clamp(min=1e-6)).expand(part.shape[1])
        for part, weight in zip(parts, weights, strict=True)
    ]
    features, scale = torch.cat(parts, 1), torch.cat(scales)
    centre = features.mean(0)
    features, targets = (features - centre) * scale, torch.from_numpy(labels)
    slopes = torch.zeros(layer.weight.shape, requires_grad=True)
    bias = torch.zeros(layer.out_features, requires_grad=True)
    solver = torch.optim.LBFGS(
        [slopes, bias], max_iter=_MAX_ITERATIONS, history_size=10, line_search_fn='strong_wolfe'
    )

    def cost() -> Tensor:
        solver.zero_grad()
        error = F.cross_entropy(F.linear(features, slopes, bias), targets, reduction='sum')
        total = error + penalty / 2 * slopes.square().sum()
        total.backward()
        return total

    solver.step(cost)
    with torch.no_grad():
        layer.weight.copy_(slopes * scale)
        layer.bias.copy_(bias - (slopes * scale) @ centre)
