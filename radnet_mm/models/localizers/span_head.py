"""A head that scores every span of a window by how it differs from its borders."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from radnet_mm.datasets.transforms.rows import ZoomedTargets
from radnet_mm.geometry.spans import span_probabilities
from radnet_mm.models.localizers.sequence_encoders import (
    BORDER_WIDTHS,
    border_directions,
    running_sums,
)
from radnet_mm.registry import MODELS

_MAX_LEVELS = 24
_COMPARISONS = 4 * len(BORDER_WIDTHS) + 2
_LENGTH_TERMS = 4
# Of two overlapping actions, the second is learnt too if it keeps this share of its steps.
_MIN_KEPT = 0.7


@MODELS.register_module()
class SpanHead(nn.Module):
    """Scores the P spans of a window of T steps, and refines their ends.

    A span is described by its cosines with the steps just inside and outside each end, by how its
    halves agree, by its length, and by the encoder's states at its ends and between them. It learns
    through `span_probabilities`, so its logit says how it fares against every other way to cut the
    window.

    Args:
        class_weight: Of a loss that teaches the encoder each step's class.
        class_groups: Classes beyond this number share outputs in that loss.
    """

    def __init__(
        self,
        in_channels: int,
        pair_channels: int = 16,
        class_weight: float = 0.2,
        class_groups: int = 32,
    ) -> None:
        super().__init__()
        self.class_weight, self.class_groups = class_weight, class_groups
        # Boundary i lies before step i. As a start and as an end: a shift, a logit, a description.
        self.boundaries = nn.Conv1d(in_channels, 2 * (2 + pair_channels), 2, padding=1)
        self.content = nn.Conv1d(in_channels, 1 + pair_channels, 1)
        self.comparisons = nn.Linear(_COMPARISONS, pair_channels)
        self.length = nn.Parameter(0.3 * torch.randn(_LENGTH_TERMS, pair_channels))
        self.length_at_level = nn.Parameter(torch.zeros(_MAX_LEVELS, _LENGTH_TERMS, pair_channels))
        self.score = nn.Linear(pair_channels, 1)
        self.classes = nn.Conv1d(in_channels, 1 + class_groups, 1)
        nn.init.constant_(self.score.bias, -4.0)

    def forward(self, states: Tensor, steps: Tensor, levels: Tensor) -> tuple[Tensor, Tensor]:
        """Return (B, P) logits, and (B, 2, T + 1) shifts of starts and ends, in steps.

        Args:
            states: (B, C, T) from the encoder.
            steps: (B, T, D) features, less their window's mean.
            levels: (B,) how often each window's time was halved.
        """
        first, last = span_ends(int(steps.shape[1]), steps.device)
        lengths = (last - first).float()
        logs = lengths.log() - 2.5
        terms = torch.stack([torch.ones_like(logs), logs, logs**2 / 2, lengths / 32], 1)
        boundaries = self.boundaries(states).float().unflatten(1, (2, -1))
        # With time first, picking a boundary for a span copies one long run of memory.
        as_start, as_end = boundaries[:, :, 1:].permute(1, 3, 0, 2).contiguous()
        sums = running_sums(self.content(states).transpose(1, 2)).transpose(0, 1).contiguous()
        inside = sums.index_select(0, last) - sums.index_select(0, first)
        ends = as_start.index_select(0, first) + as_end.index_select(0, last)
        hidden = torch.addcmul(ends[..., 1:], inside[..., 1:], 1 / lengths[:, None, None])
        hidden = hidden + self.comparisons(compare_spans(steps, first, last))
        by_length = self.length + self.length_at_level[levels]
        hidden = hidden + torch.einsum('pk,bkc->pbc', terms, by_length)
        logits = self.score(hidden.relu())[..., 0] + ends[..., 0] + 0.1 * inside[..., 0]
        return logits.t().float(), boundaries[:, :, 0]

    def loss(
        self, states: Tensor, steps: Tensor, targets: Sequence[ZoomedTargets]
    ) -> dict[str, Tensor]:
        """Each loss, summed over all steps."""
        levels = torch.tensor([each.level for each in targets], device=steps.device)
        logits, shifts = self(states, steps, levels)
        values = np.ascontiguousarray(logits.detach().cpu().numpy())
        slopes, wanted = np.zeros_like(values), np.full(shifts.shape, np.nan, np.float32)
        classes = np.zeros(steps.shape[:2], np.int64)
        count, surprise = steps.shape[1], 0.0
        for index, each in enumerate(targets):
            slopes[index], log_total = span_probabilities(values[index], count)
            surprise += log_total
            for start, end, action in _apart(each.spans, count, keep_brief=not each.level):
                pair = end * (end - 1) // 2 + start
                slopes[index, pair] -= 1
                surprise -= values[index, pair]
                classes[index, start:end] = 1 + each.labels[action] % self.class_groups
                wanted[index, [0, 1], [start, end]] = each.spans[action] - (start, end)
        slope, goals, labels = (
            torch.from_numpy(each).to(logits.device) for each in (slopes, wanted, classes)
        )
        # This has the gradient of the truth's negative log-likelihood, and `surprise` its value.
        linear = (logits * slope).sum()
        errors = (shifts - goals.nan_to_num().clamp(-0.5, 0.5)).abs() * goals.isfinite()
        class_loss = nn.functional.cross_entropy(self.classes(states), labels, reduction='sum')
        return {
            'loss_spans': linear - linear.detach() + float(surprise),
            'loss_shift': errors.sum(),
            'loss_class': self.class_weight * class_loss,
        }


def span_ends(steps: int, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
    """The (P,) first and last boundaries of all spans, in the order of `span_probabilities`."""
    last, first = (torch.from_numpy(each).to(device) for each in np.tril_indices(steps + 1, -1))
    return first, last


def traceable_probabilities(logits: Tensor, steps: int) -> Tensor:
    """As `span_probabilities` for (B, P) logits, in operations that ONNX has."""
    first, last = span_ends(steps, logits.device)
    totals = []
    # The second pass sees the window backwards.
    for order in (
        last * (last - 1) // 2 + first,
        (steps - first) * (steps - first - 1) // 2 + steps - last,
    ):
        before = torch.zeros_like(logits[:, :1])
        for ending in logits[:, order].split(list(range(1, steps + 1)), 1):
            ways = torch.cat([before + ending, before[:, -1:]], 1)
            before = torch.cat([before, ways.logsumexp(1, keepdim=True)], 1)
        totals.append(before)
    before, after = totals
    return (before[:, first] + logits + after[:, steps - last] - before[:, -1:]).exp()


@torch.no_grad()
def compare_spans(steps: Tensor, first: Tensor, last: Tensor) -> Tensor:
    """(P, B, 18) for (B, T, D) steps, about -1 to 1. No span's own mean is ever formed.

    They are the cosines of a span's mean with the borders of its start and of its end, the cosine
    of its halves, and its mean's length. None changes when the features are rotated.
    """
    with torch.autocast(steps.device.type, enabled=False):
        sums = running_sums(steps)
        size = int(sums.shape[1])
        dots = torch.einsum('bikd,bjd->ijbk', border_directions(sums), sums).flatten(0, 1)
        exact = sums.double()
        squares = (exact * exact).sum(2, keepdim=True)
        # Not a matrix product, which some ONNX Runtimes fuse into one that lacks float64.
        squares = squares + squares.transpose(1, 2) - 2 * torch.einsum('bid,bjd->bij', exact, exact)
        norms = squares.float().clamp(min=1e-6).sqrt().permute(1, 2, 0).flatten(0, 1)[..., None]

    def pick(table: Tensor, one: Tensor, other: Tensor) -> Tensor:
        return table.index_select(0, one * size + other)

    middle = (first + last) // 2
    whole, early, late = (
        pick(norms, *ends) for ends in ((first, last), (first, middle), (middle, last))
    )
    parts = [
        (pick(dots, first, last) - pick(dots, first, first)) / whole,
        (pick(dots, last, last) - pick(dots, last, first)) / whole,
        ((whole**2 - early**2 - late**2) / (2 * early * late)).clamp(-1, 1),
        (whole / (last - first)[:, None, None]).log1p(),
    ]
    return torch.cat(parts, 2).mul_(2).sub_(1)


def _apart(spans: np.ndarray, count: int, keep_brief: bool) -> list[tuple[int, int, int]]:
    """Start, end and index of (N, 2) spans on whole steps. Earlier ones win overlaps."""
    free = np.ones(count, bool)
    chosen = []
    for index, (start, end) in enumerate(spans.round().astype(int).clip(0, count).tolist()):
        if start == end and keep_brief:
            start = min(int(spans[index].mean()), count - 1)
            end = start + 1
        own = start + np.flatnonzero(free[start:end])
        if len(own) >= max(_MIN_KEPT * (end - start), 1) and own[-1] - own[0] < len(own):
            free[own] = False
            chosen.append((int(own[0]), int(own[-1]) + 1, index))
    return chosen
