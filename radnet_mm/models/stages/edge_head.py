"""Finds the four edges of the actor in the middle of a feature map."""

import torch
from torch import Tensor, nn

_WIDTH = 48
_BATCH_SIZE = 32
_LEARNING_RATE = 3e-3
_DROPPED_CHANNELS = 0.2
_SHIFT_UNIT = 0.1
_MIN_SHARE = 0.05


class EdgeHead(nn.Module):
    """Each cell says how likely it is to hold an edge, and where; an edge is their mean."""

    mean: Tensor
    deviation: Tensor
    places: Tensor

    def __init__(self, channels: int, height: int, width: int) -> None:
        super().__init__()
        self.register_buffer('mean', torch.zeros(channels, 1, 1))
        self.register_buffer('deviation', torch.ones(channels, 1, 1))
        y, x = torch.meshgrid(
            *((torch.arange(n) + 0.5) / n for n in (height, width)), indexing='ij'
        )
        self.register_buffer('places', torch.stack([x, y, x, y]).flatten(1), persistent=False)
        self.project = nn.Conv2d(channels, _WIDTH, 1)
        self.position = nn.Parameter(torch.zeros(_WIDTH, height, width))
        self.layers = nn.Sequential(
            nn.GELU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=2, dilation=2),
            nn.GELU(),
            nn.Conv2d(_WIDTH, 8, 1),
        )

    def forward(self, maps: Tensor) -> Tensor:
        """Turn (B, C, H, W) maps into (B, 4) x1, y1, x2, y2, as shares of the map."""
        return self._edges((maps - self.mean) / self.deviation)

    def _edges(self, normalised: Tensor) -> Tensor:
        with torch.autocast(normalised.device.type, enabled=False):
            cells = self.project(normalised) + self.position
            votes, shifts = self.layers(cells).flatten(2).chunk(2, 1)
        return (votes.softmax(2) * (self.places + _SHIFT_UNIT * shifts)).sum(2)

    def fit(self, maps: Tensor, targets: Tensor, steps: int) -> None:
        """Train afresh, and the same way each time, on (N, C, H, W) maps and (N, 4) targets."""
        sample = maps[:: len(maps) // 500 + 1].float()
        self.mean.copy_(sample.mean((0, 2, 3))[:, None, None])
        self.deviation.copy_(sample.std((0, 2, 3)).clamp(min=1e-3)[:, None, None])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            fresh = EdgeHead(*maps.shape[1:])
            batches = torch.randint(len(maps), (steps, _BATCH_SIZE))
        rng = torch.Generator().manual_seed(0)
        dropped = min(_DROPPED_CHANNELS, maps.shape[1] / 1000)  # A narrow map has none to spare.
        self.load_state_dict(dict(fresh.named_parameters()), strict=False)
        self.requires_grad_(True)
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, _LEARNING_RATE, steps + 1, pct_start=0.1
        )
        sides = (targets[:, 2:] - targets[:, :2]).clamp(min=_MIN_SHARE).repeat(1, 2)
        for batch in batches:
            kept = torch.rand(len(batch), *self.mean.shape, generator=rng) > dropped
            scales = kept.to(maps.device) / (1 - dropped) / self.deviation
            edges = self._edges(maps[batch].float().sub_(self.mean).mul_(scales))
            errors = (edges - targets[batch]).abs() / sides[batch]
            errors.mean().backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        self.requires_grad_(False)
