"""Training clips as a few tensors, which cross processes and devices far faster than many."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from radnet_mm.registry import FUNCTIONS


class TubeletBatch(NamedTuple):
    """The true tubelets of B clips, padded to N each."""

    tubelets: Tensor  # (B, N, K, 4) x1, y1, x2, y2 in input pixels
    labels: Tensor  # (B, N), -1 for ignored people, and for padding, which has no area
    camera: Tensor | None = None  # (B, K, 2, 3) as in `models.guidance`


@FUNCTIONS.register_module()
def collate_clips(samples: Sequence[dict]) -> dict:
    """Join `PackClip`'s samples: `inputs` (B, C, K, H, W) and a `TubeletBatch`."""
    clips = torch.stack([sample['inputs'].permute(1, 2, 3, 0) for sample in samples])
    instances = [sample['data_samples'].gt_instances for sample in samples]
    # Few different shapes mean few captured GPU graphs.
    room = 4
    while room < max(len(clip.labels) for clip in instances):
        room *= 4
    tubelets = torch.zeros(len(samples), room, clips.shape[1], 4)
    labels = torch.full((len(samples), room), -1)
    for index, clip in enumerate(instances):
        tubelets[index, : len(clip.labels)] = clip.tubelets
        labels[index, : len(clip.labels)] = clip.labels
    cameras = [sample['data_samples'].get('camera') for sample in samples]
    truth = TubeletBatch(tubelets, labels, None if cameras[0] is None else torch.stack(cameras))
    return dict(inputs=clips.permute(0, 4, 1, 2, 3), data_samples=truth)
