"""The head of DAPs: K segments and their confidences, from a stream's last state."""

from collections.abc import Sequence

import numpy as np
import scipy
import torch
from torch import Tensor, nn

from radnet_mm.errors import InputError, one_of
from radnet_mm.geometry.segments import segment_iou
from radnet_mm.registry import MODELS

# (centre, duration) @ _TO_SPAN = (start, end)
_TO_SPAN = np.array([[1, 1], [-0.5, 0.5]], np.float32)
_TO_CENTRED = np.linalg.inv(_TO_SPAN)


@MODELS.register_module()
class DAPsHead(nn.Module):
    """Reads the last step of any (B, C, T) features. Times are shares of the window.

    Args:
        num_anchors: K, the segments for each window.
        anchors: K centres and durations; by default k-means finds them before training.
        assignment: 'bipartite' gives each action one anchor, as the paper does. 'overlap' gives it
            all with a tIoU above `positive_iou` and balances the two classes, as the authors' code.
        alpha: The weight of the regression loss.
        regress: If false, the anchors themselves are proposed.
    """

    anchors: Tensor

    def __init__(
        self,
        in_channels: int,
        num_anchors: int = 64,
        anchors: Sequence[Sequence[float]] | None = None,
        assignment: str = 'bipartite',
        positive_iou: float = 0.5,
        alpha: float = 1.0,
        regress: bool = True,
    ) -> None:
        super().__init__()
        self.assignment = one_of(('bipartite', 'overlap'), assignment, 'head.assignment')
        self.positive_iou, self.alpha, self.regress = positive_iou, alpha, regress
        self._given_anchors = anchors is not None
        values = np.zeros((num_anchors, 2)) if anchors is None else np.array(anchors)
        if values.ndim != 2 or values.shape[1] != 2 or not len(values):
            raise InputError('head.anchors must be pairs of centre and duration, as window shares')
        self.register_buffer('anchors', torch.tensor(values, dtype=torch.float32))
        # Offsets from the anchors are a linear layer whose bias starts at the anchors.
        self.offsets = nn.Linear(in_channels, 2 * len(values))
        self.confidences = nn.Linear(in_channels, len(values))
        nn.init.zeros_(self.offsets.weight)
        nn.init.zeros_(self.offsets.bias)
        nn.init.constant_(self.confidences.bias, -np.log(len(values)))

    def fit(self, targets: np.ndarray) -> None:
        """Set the anchors to the k-means centres of (N, 2) starts and ends."""
        from sklearn.cluster import KMeans

        if self._given_anchors:
            return
        points, weights = np.unique(targets @ _TO_CENTRED, axis=0, return_counts=True)
        means = KMeans(min(len(self.anchors), len(points)), n_init=1, random_state=0)
        centres = means.fit(points, sample_weight=weights).cluster_centers_
        self.anchors.copy_(torch.from_numpy(np.resize(centres, tuple(self.anchors.shape))))

    def candidates(self) -> np.ndarray:
        """(K, 2) starts and ends that the head proposes before any regression."""
        return self.anchors.cpu().numpy() @ _TO_SPAN

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return (B, K, 2) centres and durations, and (B, K) logits."""
        last = states[..., -1]
        offsets = self.offsets(last).float().unflatten(1, (-1, 2))
        return self.anchors + offsets, self.confidences(last).float()

    def predict(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return (B, K, 2) starts and ends, and (B, K) scores."""
        segments, logits = self(states)
        centres, durations = (
            segments if self.regress else self.anchors.expand_as(segments)
        ).unbind(2)
        return torch.stack([centres - durations / 2, centres + durations / 2], 2), logits.sigmoid()

    def loss(self, states: Tensor, targets: Sequence[np.ndarray]) -> dict[str, Tensor]:
        """`targets` holds the (N, 2) starts and ends of each stream's actions."""
        segments, logits = self(states)
        goals, positive = (
            torch.from_numpy(each).to(logits.device) for each in self.assign(targets)
        )
        match = ((segments - goals).square().sum(2) * positive).sum() / 2
        weights = None
        if self.assignment == 'overlap':
            share = positive.mean()
            weights = 0.5 / torch.where(positive > 0, share, 1 - share)
        confidence = nn.functional.binary_cross_entropy_with_logits(
            logits, positive, weights, reduction='sum'
        )
        return {
            'loss_match': self.alpha * match / len(targets),
            'loss_confidence': confidence / len(targets),
        }

    def assign(self, targets: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the outputs' (B, K, 2) goal centres and durations, and (B, K) 1 where set."""
        anchors = self.anchors.cpu().numpy()
        goals = np.zeros((len(targets), *anchors.shape), np.float32)
        positive = np.zeros(goals.shape[:2], np.float32)
        for stream, actions in enumerate(targets):
            if not len(actions):
                continue
            centred = actions @ _TO_CENTRED
            if self.assignment == 'bipartite':
                outputs, chosen = scipy.optimize.linear_sum_assignment(
                    np.square(anchors[:, None] - centred).sum(2)
                )
            else:
                overlaps = segment_iou((anchors @ _TO_SPAN)[:, None], actions)
                outputs = np.flatnonzero(overlaps.max(axis=1) > self.positive_iou)
                chosen = overlaps[outputs].argmax(axis=1)
            goals[stream, outputs] = centred[chosen]
            positive[stream, outputs] = 1
        return goals, positive
