"""Which true tubelet each anchor cuboid should predict."""

import torch
from torch import Tensor

from radnet_mm.registry import TASK_UTILS


def cuboid_overlaps(tubelets: Tensor, anchors: Tensor) -> Tensor:
    """Return the (B, N, A) mean IoU of (B, N, K, 4) tubelets with the cuboids."""
    x1, y1, x2, y2 = tubelets[..., None].unbind(-2)
    left, top, right, bottom = anchors.permute(3, 0, 2, 1).contiguous()[:, :, None]
    widths = (torch.minimum(x2, right) - torch.maximum(x1, left)).clamp(min=0)
    heights = (torch.minimum(y2, bottom) - torch.maximum(y1, top)).clamp(min=0)
    shared = widths * heights
    return (shared / ((x2 - x1) * (y2 - y1) + (right - left) * (bottom - top) - shared)).mean(-2)


@TASK_UTILS.register_module()
class TubeletAssigner:
    """Give each true tubelet its best cuboid, and every other cuboid its best tubelet if close.

    Where two tubelets have the same best cuboid, the one that overlaps it more gets it.

    Args:
        positive_iou: The overlap from which any cuboid is positive.
    """

    def __init__(self, positive_iou: float = 0.5) -> None:
        self.positive_iou = positive_iou

    def assign(self, anchors: Tensor, tubelets: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Match a whole batch at once.

        Args:
            anchors: (B or 1, A, K or 1, 4) x1, y1, x2, y2 in pixels.
            tubelets: (B, N, K, 4) in the same pixels, N at least 1.
            real: (B, N) False for padding.

        Returns:
            (B, A) index of each anchor's tubelet, and (B, A) whether the anchor is positive.
        """
        overlaps = cuboid_overlaps(tubelets, anchors) * real[..., None]
        best, best_anchor = overlaps.max(2, keepdim=True)
        # Lifted above every IoU, a tubelet's claim on its best cuboid beats all other overlaps.
        overlaps.scatter_(2, best_anchor, best + (best > 0))
        overlap, matched = overlaps.max(1)
        return matched, overlap >= self.positive_iou
