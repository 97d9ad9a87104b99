"""MMAction2's BMN as a head of `DAPs`, so that it gets the same windows and suppression."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from radnet_mm.registry import MODELS

_GROUPS = 4


@MODELS.register_module()
class BMNHead(nn.Module):
    """The network, labels and loss are MMAction2's, with its ActivityNet settings.

    Two changes only help it. Its Python loop over candidates is the same rule on tensors. And its
    3D convolution is applied before the sampling, which is linear too: the same function at a
    fraction of the arithmetic, so that its time buys more steps. `stock_forward` is as shipped.
    """

    def __init__(self, in_channels: int, steps: int, num_proposals: int = 256) -> None:
        super().__init__()
        self.steps, self.num_proposals = steps, num_proposals
        self.padding = -in_channels % _GROUPS
        self.bmn = MODELS.build(
            dict(
                _scope_='mmaction',
                type='BMN',
                temporal_dim=steps,
                boundary_ratio=0.5,
                num_samples=32,
                num_samples_per_bin=3,
                feat_dim=in_channels + self.padding,
                soft_nms_alpha=0.4,
                soft_nms_low_threshold=0.5,
                soft_nms_high_threshold=0.9,
                post_process_top_k=100,
            )
        )
        self.bmn.x_2d_p.to(memory_format=torch.channels_last)
        # From (samples, steps) to the map's cells.
        mask = (
            self.bmn.sample_mask.view(steps, self.bmn.num_samples, -1).permute(2, 1, 0).flatten(1)
        )
        self.register_buffer('sampling', mask.to_sparse(), persistent=False)

    def stock_forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.bmn._forward(nn.functional.pad(features, (0, 0, 0, self.padding)))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        bmn, conv = self.bmn, self.bmn.x_3d_p[0]
        base = bmn.x_1d_b(nn.functional.pad(features, (0, 0, 0, self.padding)))
        terms = torch.einsum('ocn,bct->ntbo', conv.weight[..., 0, 0], bmn.x_1d_p(base))
        cells = torch.sparse.mm(self.sampling, terms.flatten(2).flatten(0, 1))
        maps = cells.view(self.steps, self.steps, len(base), -1).permute(2, 0, 1, 3).contiguous()
        maps = (maps + conv.bias).relu_().permute(0, 3, 1, 2)
        return bmn.x_2d_p(maps), bmn.x_1d_s(base).squeeze(1), bmn.x_1d_e(base).squeeze(1)

    def loss(self, features: Tensor, targets: Sequence[np.ndarray]) -> dict[str, Tensor]:
        # BMN cannot label a window with no action.
        used = [place for place, actions in enumerate(targets) if len(actions)]
        labels = self.bmn.generate_labels([torch.from_numpy(targets[place]) for place in used])
        labels = [each.to(features.device) for each in labels]
        return {'loss': self.bmn.loss_cls(*self(features[used]), *labels, self.bmn.bm_mask)[0]}

    def predict(self, features: Tensor) -> tuple[Tensor, Tensor]:
        # A window's map takes 8 MB.
        maps, starts, ends = map(torch.cat, zip(*map(self, features.split(4))))
        first, last = torch.triu_indices(self.steps, self.steps, 1, device=features.device)
        scores = maps[:, :, last - first - 1, first].prod(1)
        scores *= _likely(starts, always=0)[:, first] * _likely(ends, always=-1)[:, last]
        best, pairs = scores.topk(min(self.num_proposals, scores.shape[1]))
        spans = torch.stack([first[pairs], last[pairs]], 2) / self.steps
        return spans * (best > 0)[..., None], best


def _likely(boundaries: Tensor, always: int) -> Tensor:
    """(B, T) probabilities, with 0 where there is neither a peak nor half the highest value."""
    inner = boundaries[:, 1:-1]
    is_peak = (inner > boundaries[:, :-2]) & (inner > boundaries[:, 2:])
    kept = nn.functional.pad(is_peak | (inner > boundaries.amax(1, keepdim=True) / 2), (1, 1))
    kept[:, always] = True
    return boundaries * kept
