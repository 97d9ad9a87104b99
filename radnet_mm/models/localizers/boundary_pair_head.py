"""A head that scores every pair of boundaries in a stream, and refines both."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from radnet_mm.registry import MODELS


@MODELS.register_module()
class BoundaryPairHead(nn.Module):
    """Proposes from every step of (B, C, T) features. Times are shares of the window.

    A pair is described by its two boundaries, the mean of the steps between and its length. Each
    is projected before they are added, so a pair costs `pair_channels` additions and no matrix
    product. Its score learns the share of tIoU thresholds from 0.5 to 1 that it passes, which is
    what average recall counts.

    Args:
        steps: T.
        num_proposals: The best pairs that each window proposes.
    """

    first: Tensor
    last: Tensor

    def __init__(
        self, in_channels: int, steps: int, pair_channels: int = 16, num_proposals: int = 64
    ) -> None:
        super().__init__()
        first, last = torch.triu_indices(steps + 1, steps + 1, offset=1)
        self.register_buffer('first', first, persistent=False)
        self.register_buffer('last', last, persistent=False)
        self.steps, self.num_proposals = steps, min(num_proposals, len(first))
        # Boundary i lies before step i. As a start and as an end it has a description and a shift.
        self.boundaries = nn.Sequential(
            nn.Conv1d(in_channels, in_channels, 2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv1d(in_channels, 2 * (pair_channels + 1), 1),
        )
        self.content = nn.Conv1d(in_channels, pair_channels, 1)
        self.length = nn.Sequential(
            nn.Linear(1, pair_channels), nn.ReLU(), nn.Linear(pair_channels, pair_channels)
        )
        self.score = nn.Linear(pair_channels, 1)
        nn.init.constant_(self.score.bias, -4.0)

    def candidates(self) -> np.ndarray:
        """(P, 2) starts and ends that the head proposes before refining them."""
        return self._spans().cpu().numpy()

    def _spans(self) -> Tensor:
        return torch.stack([self.first, self.last], dim=1) / self.steps

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return (B, P) logits of all pairs, and (2, T + 1, B) shifts of both ends, in steps."""
        # With time first, picking a boundary for a pair copies one long run of memory.
        boundaries = self.boundaries(states).float().unflatten(1, (2, -1)).permute(1, 3, 0, 2)
        as_start, as_end = boundaries[..., 1:].contiguous()
        content = nn.functional.pad(self.content(states).float().cumsum(2), (1, 0))
        sums = content.permute(2, 0, 1).contiguous()
        lengths = (self.last - self.first)[:, None].float()
        pairs = sums.index_select(0, self.last).sub_(sums.index_select(0, self.first))
        pairs = torch.addcmul(self.length(lengths.log())[:, None], pairs, 1 / lengths[:, None])
        pairs += as_start.index_select(0, self.first)
        pairs += as_end.index_select(0, self.last)
        return self.score(pairs.relu_())[..., 0].t().float(), boundaries[..., 0]

    def predict(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return (B, K, 2) starts and ends, and (B, K) scores."""
        logits, shifts = self(states)
        best, pairs = logits.topk(self.num_proposals, dim=1)
        places = torch.stack([self.first[pairs], self.last[pairs]])
        refined = places + shifts.transpose(1, 2).gather(2, places).clamp(-0.5, 0.5)
        return refined.permute(1, 2, 0) / self.steps, best.sigmoid()

    def loss(self, states: Tensor, targets: Sequence[np.ndarray]) -> dict[str, Tensor]:
        """`targets` holds the (N, 2) starts and ends of each stream's actions."""
        logits, shifts = self(states)
        padded = np.zeros((len(targets), max(1, *map(len, targets)), 2), np.float32)
        for stream, actions in zip(padded, targets):
            stream[: len(actions)] = actions
        truth = torch.from_numpy(padded).to(logits.device, non_blocking=True)
        starts, ends = truth[..., None].unbind(2)
        first, last = self._spans().unbind(1)
        shared = torch.minimum(ends, last) - torch.maximum(starts, first)
        overlap = (shared / (torch.maximum(ends, last) - torch.minimum(starts, first))).amax(1)
        passed = (2 * overlap - 1).clamp(min=0)
        score = nn.functional.binary_cross_entropy_with_logits(logits, passed, reduction='sum')

        exact = truth.permute(2, 1, 0) * self.steps
        nearest = exact.round()
        errors = (shifts.gather(1, nearest.long()) - (exact - nearest)).abs()
        return {
            'loss_score': score / len(targets),
            'loss_shift': (errors * (exact[1] > exact[0])).sum() / len(targets),
        }
