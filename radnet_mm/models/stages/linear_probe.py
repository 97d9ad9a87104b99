"""A softmax classifier for frozen features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

_LOGIT_WITHOUT_EXAMPLES = -30.0
_FOLDS = 5


@torch.no_grad()
def fit_linear(
    layer: nn.Linear,
    blocks: Sequence[np.ndarray],
    weights: Sequence[float],
    labels: np.ndarray,
    penalty: float,
) -> None:
    """Set `layer` to the logistic regression from the blocks, side by side, to the labels.

    Args:
        blocks: Each (N, C). A block is centred, and scaled to a mean length of its weight.
        labels: (N,).
        penalty: On half the squared weights, against the summed cross-entropy.
    """
    from sklearn.linear_model import LogisticRegression

    lengths = np.sqrt([block.var(0).sum() for block in blocks]).clip(min=1e-6)
    scale = np.repeat(weights / lengths, [block.shape[1] for block in blocks])
    features, classes = np.hstack(blocks), np.unique(labels)
    centre = features.mean(0)
    slopes = np.zeros(layer.weight.shape)
    bias = np.full(layer.out_features, _LOGIT_WITHOUT_EXAMPLES)
    bias[classes] = 0
    if len(classes) > 1:
        # For two classes it fits the difference of their rows, whose penalty is twice theirs.
        rows = np.array([[-0.5], [0.5]]) if len(classes) == 2 else np.eye(len(classes))
        strength = penalty * np.square(rows[:, 0]).sum()
        model = LogisticRegression(tol=1e-5, max_iter=1000)
        if hasattr(model, 'alpha'):  # scikit-learn 1.10 replaced C.
            model.alpha = strength
        else:
            model.C = 1 / strength if penalty else np.inf
        model.fit(((features - centre) * scale).astype(np.float32), labels)
        slopes[classes], bias[classes] = rows @ model.coef_ * scale, rows @ model.intercept_
    layer.weight.copy_(torch.from_numpy(slopes))
    layer.bias.copy_(torch.from_numpy(bias - slopes @ centre))


@torch.no_grad()
def fit_best(
    layer: nn.Linear,
    blocks: Sequence[np.ndarray],
    choices: Sequence[Sequence[float]],
    labels: np.ndarray,
    groups: np.ndarray,
    penalty: float,
) -> None:
    """`fit_linear` with the choice of weights that best predicts (N,) groups that it has not seen.

    With under two groups for each fold, chance would decide, so it takes the first.
    """
    names, numbers = np.unique(groups, return_inverse=True)
    features, losses = torch.from_numpy(np.hstack(blocks)).to(layer.weight), np.zeros(len(choices))
    for fold in range(_FOLDS if len(choices) > 1 and len(names) >= 2 * _FOLDS else 0):
        seen = numbers % _FOLDS != fold
        held = ~seen & np.isin(labels, labels[seen])
        for index, weights in enumerate(choices if held.any() else ()):
            fit_linear(layer, [block[seen] for block in blocks], weights, labels[seen], penalty)
            chances = layer(features[held]).float().log_softmax(1).cpu().numpy()
            losses[index] -= chances[np.arange(held.sum()), labels[held]].sum()
    fit_linear(layer, blocks, choices[int(losses.argmin())], labels, penalty)
