"""A tubelet's K boxes as steps from one anchor."""

from collections.abc import Sequence

import torch
from torch import Tensor

from radnet_mm.registry import TASK_UTILS

# A box may be 62.5 times its anchor's side at most, which keeps untrained outputs finite.
_MAX_LOG_SCALE = 4.135
_MIN_SIDE = 1e-3


@TASK_UTILS.register_module()
class TubeletCoder:
    """SSD's box coding on each frame, with no copy from the host.

    Args:
        stds: The deviations of a centre's shift and of a side's logarithm.
    """

    def __init__(self, stds: Sequence[float] = (0.1, 0.2)) -> None:
        self.centre_std, self.size_std = stds

    def encode(self, anchors: Tensor, tubelets: Tensor) -> Tensor:
        """Code (B, A, K, 4) tubelets against (B or 1, A, K or 1, 4) anchors, both as corners."""
        anchor_centres, anchor_sizes = _centres_and_sizes(anchors)
        centres, sizes = _centres_and_sizes(tubelets)
        shifts = (centres - anchor_centres) / (anchor_sizes * self.centre_std)
        scales = (sizes.clamp(min=_MIN_SIDE) / anchor_sizes).log() / self.size_std
        return torch.cat([shifts, scales], -1)

    def decode(self, anchors: Tensor, deltas: Tensor) -> Tensor:
        """Turn (B, A, K, 4) deltas from such anchors into x1, y1, x2, y2."""
        # Coordinates first: arithmetic on rows of two numbers is several times slower.
        shifts, scales = deltas.transpose(1, 3).contiguous().split(2, 1)
        anchor_centres, anchor_sizes = (
            part.transpose(1, 3).contiguous() for part in _centres_and_sizes(anchors)
        )
        centres = torch.addcmul(anchor_centres, shifts, anchor_sizes * self.centre_std)
        scales = (scales * self.size_std).clamp(-_MAX_LOG_SCALE, _MAX_LOG_SCALE)
        halves = scales.exp() * (anchor_sizes / 2)
        return torch.cat([centres - halves, centres + halves], 1).transpose(1, 3)


def _centres_and_sizes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    low, high = boxes.split(2, -1)
    return (low + high) / 2, high - low
