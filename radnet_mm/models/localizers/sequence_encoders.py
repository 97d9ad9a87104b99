"""Networks from the (B, C, T) steps of a stream to a state for each step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from radnet_mm.registry import MODELS

BORDER_WIDTHS = (1, 2, 4, 8)
_CHANGE_GAIN = 4


@MODELS.register_module()
class LSTMEncoder(nn.Module):
    """One LSTM layer, whose forget gates start wide open."""

    def __init__(self, in_channels: int, out_channels: int = 256, forget_bias: float = 5.0) -> None:
        super().__init__()
        self.out_channels = out_channels
        self.lstm = nn.LSTM(in_channels, out_channels, batch_first=True)
        *_, input_bias, recurrent_bias = self.lstm.parameters()
        nn.init.zeros_(input_bias)
        nn.init.zeros_(recurrent_bias)
        nn.init.constant_(input_bias[out_channels : 2 * out_channels], forget_bias)

    def forward(self, steps: Tensor) -> Tensor:
        # Without bfloat16 instructions, PyTorch 2.1's LSTM fails under a CPU's autocast.
        with torch.autocast('cpu', enabled=False):
            return self.lstm(steps.transpose(1, 2).float())[0].transpose(1, 2)

    @torch.no_grad()
    def over_windows(self, steps: Tensor, windows: Tensor) -> Tensor:
        """As `forward` on (S, C) steps gathered by (B, T) `windows`, projecting each step once."""
        input_weight, recurrent_weight, input_bias, recurrent_bias = self.lstm.parameters()
        projected = nn.functional.linear(steps, input_weight, input_bias + recurrent_bias)
        states = projected.new_empty(windows.shape[1], len(windows), self.out_channels)
        cell = torch.zeros_like(states[0])
        recurrent = recurrent_weight.t().contiguous()
        for time, rows in enumerate(windows.t().contiguous()):
            gates = projected.index_select(0, rows)
            if time:
                gates.addmm_(states[time - 1], recurrent)
            # tanh(x) = 2 sigmoid(2x) - 1, so one pass over whole rows serves all four gates.
            admit, keep, candidate, emit = gates.chunk(4, dim=1)
            candidate.mul_(2)
            gates.sigmoid_()
            cell.mul_(keep).addcmul_(admit, candidate, value=2).sub_(admit)
            torch.mul(emit, cell.tanh(), out=states[time])
        return states.permute(1, 2, 0)


@MODELS.register_module()
class DilatedConvEncoder(nn.Module):
    """Residual temporal convolutions, so that each step sees both before and after itself.

    Args:
        dilations: One for each block.
        change_lags: It is also told how much steps this far apart differ, which marks boundaries.
        input_dropout: The share of a stream's channels hidden in training.
        dropout: The share of each block's output dropped in training.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int = 64,
        dilations: Sequence[int] = (1, 2, 4, 8),
        change_lags: Sequence[int] = (1, 2, 4, 8),
        input_dropout: float = 0.0,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.out_channels = out_channels
        self.hide_channels = nn.Dropout1d(input_dropout)
        self.stem = nn.Conv1d(in_channels, out_channels, 1)
        self.change_lags = change_lags
        self.changes = nn.Conv1d(len(change_lags), out_channels, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.GroupNorm(1, out_channels),
                nn.Conv1d(out_channels, out_channels, 3, padding=dilation, dilation=dilation),
                nn.ReLU(inplace=True),
                nn.Conv1d(out_channels, out_channels, 1),
                nn.Dropout(dropout),
            )
            for dilation in dilations
        )

    def forward(self, steps: Tensor) -> Tensor:
        # Steps have unit length, which leaves their entries far smaller than the weights expect.
        states = self.stem(self.hide_channels(steps) * steps.shape[1] ** 0.5)
        changes = torch.stack([_change(steps, lag) for lag in self.change_lags], 1)
        states = states + self.changes(_CHANGE_GAIN * changes)
        for block in self.blocks:
            states = states + block(states)
        return states


@MODELS.register_module()
class BorderConvEncoder(nn.Module):
    """Residual temporal convolutions over the steps, and over how alike their two sides are.

    It normalises nothing, so steps should be about 1 long.

    Args:
        dilations: One for each block.
        dropout: The share of each block's hidden values dropped in training.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int = 32,
        dilations: Sequence[int] = (1, 2, 4),
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        self.out_channels = out_channels
        self.stem = nn.Conv1d(in_channels, out_channels, 1)
        self.borders = nn.Conv1d(2 * len(BORDER_WIDTHS) + 1, out_channels, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(out_channels, out_channels, 3, padding=dilation, dilation=dilation),
                nn.ReLU(inplace=True),
                nn.Dropout(dropout),
                nn.Conv1d(out_channels, out_channels, 1),
            )
            for dilation in dilations
        )

    def forward(self, steps: Tensor) -> Tensor:
        centred = (steps - steps.mean(2, keepdim=True)).transpose(1, 2)
        after, before = border_directions(running_sums(centred)).chunk(2, 2)
        alike = 2 * (after * before).sum(3).transpose(1, 2) - 1
        hints = torch.cat([alike[..., 1:], alike[..., :-1], steps.norm(dim=1, keepdim=True) - 1], 1)
        states = self.stem(steps * int(steps.shape[1]) ** 0.5) + self.borders(2 * hints)
        for block in self.blocks:
            states = states + block(states)
        return states


def running_sums(steps: Tensor) -> Tensor:
    """(B, T + 1, C): the sum of (B, T, C) steps before each boundary."""
    return nn.functional.pad(steps.float().cumsum(1), (0, 0, 1, 0))


def border_directions(sums: Tensor) -> Tensor:
    """(B, T + 1, 8, C) unit means of the 1, 2, 4 and 8 steps after each boundary, and before."""
    size = int(sums.shape[1])
    widths = torch.tensor([*BORDER_WIDTHS, *(-each for each in BORDER_WIDTHS)], device=sums.device)
    far = (torch.arange(size, device=sums.device)[:, None] + widths).clamp(0, size - 1)
    borders = (sums[:, far] - sums[:, :, None]) * widths.sign()[:, None]
    return nn.functional.normalize(borders, dim=-1, eps=1e-3)


def _change(steps: Tensor, lag: int) -> Tensor:
    """(B, T) cosine distances of unit steps `lag` apart, placed midway; 0 near the ends."""
    lag = min(lag, steps.shape[2])
    distances = 1 - (steps[..., lag:] * steps[..., : steps.shape[2] - lag]).sum(1)
    return nn.functional.pad(distances, (lag // 2, lag - lag // 2))
