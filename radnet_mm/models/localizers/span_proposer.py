"""Proposals of any length: `SpanHead` over sliding windows, at ever coarser time."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.dist import is_main_process
from mmengine.logging import print_log
from torch import Tensor, nn

from radnet_mm.datasets.transforms.rows import ZoomedTargets
from radnet_mm.datasets.video_rows import VideoRows
from radnet_mm.errors import InputError
from radnet_mm.formats.features import Features
from radnet_mm.geometry.segments import window_starts
from radnet_mm.geometry.spans import cover_spans, level_shares, span_probabilities
from radnet_mm.models.localizers.daps import DAPs, read_rows
from radnet_mm.models.localizers.fitting import describe_spans, steady_components
from radnet_mm.models.localizers.span_head import span_ends, traceable_probabilities
from radnet_mm.registry import MODELS
from radnet_mm.structures.segments import VideoSegments

_ROWS_AT_ONCE = 4096
_SPANS_AT_ONCE = 1 << 15
_MIN_PROBABILITY = 3e-4
_LIKELIEST = 256
_MIN_GAIN = 0.01
# Ends are refined in quarters of a step, so that those which are right already stay so.
_SHIFT_GRID = 4


@MODELS.register_module()
class SpanProposer(DAPs):
    """Gives every span a probability, and ranks spans by the recall that each is expected to add.

    Level 0 proposes spans of up to half a window. Each further level halves time and proposes
    those up to twice as long, with the same network. The training actions set the number of levels.

    Args:
        in_channels, head, window, encoder, test_cfg: As in `DAPs`. By default there is no NMS.
        window_stride: By default, and at most, a third of the window.
        steps: By default, one for each row of the window.
        pca_channels: Wider rows are reduced to this.
        noise, offset, mix: Training adds noise to each step, a constant to each window, and up to
            this share of another window. Noise is relative to the change from one row to the next.
        classifier: Config of a `FittedClassifier`, which learns the labelled segments' names from
            the videos before training. Only `ActionLabeler` runs it.
    """

    num_levels: Tensor
    changes: Tensor
    spread: Tensor

    def __init__(
        self,
        in_channels: int,
        head: dict,
        encoder: dict,
        window: int = 96,
        window_stride: int | None = None,
        steps: int | None = None,
        pca_channels: int | None = 64,
        noise: float = 0.5,
        offset: float = 0.3,
        mix: float = 0.5,
        classifier: dict | None = None,
        test_cfg: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        width, steps = min(pca_channels or in_channels, in_channels), steps or window
        super().__init__(
            in_channels,
            head,
            window,
            min(window_stride or window, max(window // 3, 1)),
            steps,
            encoder,
            width,
            test_cfg={'nms_threshold': 1.0, **(test_cfg or {})},
            init_cfg=init_cfg,
        )
        if not 4 <= steps <= 256:
            raise InputError('SpanProposer: steps, which default to window, are from 4 to 256')
        self.noise, self.offset, self.mix = noise, offset, mix
        self.classifier = MODELS.build(classifier) if classifier else None
        self.register_buffer('num_levels', torch.full((1,), 3, dtype=torch.int32))
        self.register_buffer('changes', torch.zeros(width))
        self.register_buffer('spread', torch.ones(1))

    def prepare_training(self, datasets: Sequence[Any]) -> None:
        """Fit the PCA, unless loaded weights brought it, the levels, and any classifier."""
        super().prepare_training(datasets)
        if self.classifier is not None:
            self.classifier.fit([each for dataset in datasets for each in dataset.footage()])

    def _fit_to(self, videos: Sequence[Any]) -> None:
        lengths = np.concatenate([np.diff(video.actions)[:, 0] for video in videos])
        if not len(lengths):
            raise InputError('The training videos have no actions; check their times')
        self.num_levels.fill_(len(level_shares(lengths, self.window)))
        if is_main_process() and not self.is_fitted:
            fitted = steady_components(videos, len(self.changes), self.window)
            buffers = self.pca_mean, self.pca_axes, self.changes, self.spread
            for buffer, values in zip(buffers, fitted, strict=True):
                buffer.copy_(torch.as_tensor(values))
            self.is_fitted.fill_(1)
        longest = self.window * 2 ** (int(self.num_levels) - 2)
        is_coarse, text = describe_spans(videos, self.window // self.steps, longest)
        print_log(text, 'current', logging.WARNING if is_coarse else logging.INFO)

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = 'tensor') -> Any:
        """In mode 'tensor', (B, window, C) rows give level 0's likeliest spans, as `DAPs`."""
        if mode == 'predict':
            return super().forward(inputs, data_samples, mode)
        steps = self._project(inputs.unflatten(1, (self.steps, -1)).mean(2))
        if mode == 'tensor':
            return self._likeliest(steps)
        if not isinstance(data_samples[0], ZoomedTargets):
            raise InputError("SpanProposer trains on the pipeline [dict(type='PackZoomedRows')]")
        targets = [each.in_steps_of(self.window // self.steps) for each in data_samples]
        steps = self._augment(steps) if self.training else steps
        losses: dict[str, Any] = defaultdict(float)
        # A short video is seen with no padding, as in testing.
        for length in {each.length for each in targets}:
            group = [index for index, each in enumerate(targets) if each.length == length]
            own = self.head.loss(*self._encode(steps[group, :length]), [targets[n] for n in group])
            for name, total in own.items():
                losses[name] += total / sum(each.length for each in targets)
        return dict(losses)

    def _likeliest(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        logits, shifts = self.head(*self._encode(steps), torch.zeros_like(steps[:, 0, 0]).long())
        first, last = span_ends(self.steps, steps.device)
        best, spans = traceable_probabilities(logits, self.steps).topk(min(len(first), _LIKELIEST))
        ends = torch.stack([first[spans], last[spans]], 1)
        return (ends + shifts.gather(2, ends).clamp(-0.5, 0.5)).transpose(1, 2) / self.steps, best

    def _project(self, rows: Tensor) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):
            return (rows - self.pca_mean) @ self.pca_axes

    def _augment(self, steps: Tensor) -> Tensor:
        other = (steps - steps.mean(1, keepdim=True)).roll(1, 0)
        steps = steps + self.mix * torch.rand_like(steps[:, :1, :1]) * other
        steps = steps + self.noise * self.changes * torch.randn_like(steps)
        size = steps.square().mean((0, 1)).sqrt()
        return steps + self.offset * size * torch.randn_like(steps[:, :1])

    def _encode(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, C, T) states of (B, T, D) steps, and those steps about their window's mean."""
        states = self.encoder(steps.transpose(1, 2))
        return states, (steps - steps.mean(1, keepdim=True)) / self.spread

    def suppress(self, times: np.ndarray, scores: np.ndarray, duration: float) -> VideoSegments:
        """Rank (N, 2) times in seconds, whose `scores` are probabilities."""
        times = times.clip(0, duration)
        valid = times[:, 0] < times[:, 1]
        kept, gains = cover_spans(times[valid], scores[valid], _MIN_GAIN)
        times, gains = times[valid][kept], gains.clip(max=1)
        if self.settings.nms_threshold < 1 or self.settings.soft_sigma:
            return super().suppress(times, gains, duration)
        return VideoSegments(times, gains, duration=duration)

    @torch.no_grad()
    def scan(self, rows: Features | VideoRows | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (N, 2) spans in rows that may be actions, and their (N,) probabilities."""
        self._check_rows(rows)
        assert not isinstance(rows, VideoRows)
        blocks = (
            read_rows(rows, start, min(start + _ROWS_AT_ONCE, len(rows)))
            for start in range(0, len(rows), _ROWS_AT_ONCE)
        )
        device = self.is_fitted.device
        projected = torch.cat([self._project(torch.from_numpy(each).to(device)) for each in blocks])
        found = []
        for level in range(int(self.num_levels)):
            size = self.window // self.steps * 2**level
            shortest = self.steps // 2 // 2 + 1 if level else 1
            steps = nn.functional.avg_pool1d(projected.t(), min(size, len(rows)), ceil_mode=True)
            if steps.shape[1] >= shortest:
                spans, probabilities = self._scan_level(steps.t(), level, shortest)
                found.append((spans * size, probabilities))
        spans, probabilities = map(np.concatenate, zip(*found))
        return spans, probabilities

    def _scan_level(
        self, steps: Tensor, level: int, shortest: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Average the windows that hold a span, each by the room that it leaves on both sides."""
        total, longest = len(steps), self.steps // 2
        size = min(self.steps, total)
        first, last = (each.numpy() for each in span_ends(size))
        is_own = (last - first >= shortest) & (last - first <= longest)
        first, last = first[is_own], last[is_own]
        sums, weights = np.zeros((2, total, longest + 1), np.float32)
        shifts = np.zeros((3, total + 1), np.float32)
        starts = window_starts(total, size, max(self.window_stride * self.steps // self.window, 1))
        count = max(2 * _SPANS_AT_ONCE // size**2, 1)
        for some in np.split(starts, range(count, len(starts), count)):
            windows = steps[torch.from_numpy(some[:, None] + np.arange(size))]
            levels = torch.full((len(some),), level, device=steps.device)
            outputs = self.head(*self._encode(windows), levels)
            for start, logits, shift in zip(some, *(out.cpu().numpy().copy() for out in outputs)):
                # At a window's edge an action may go on, unless the video ends there too.
                places = np.arange(size + 1)
                room = np.minimum(
                    places if start else size, size - places if start + size < total else size
                ).clip(max=size / 4) + np.zeros(size + 1)
                weight = np.minimum(room[first], room[last])
                own = start + first, last - first
                sums[own] += weight * span_probabilities(logits, size)[0][is_own]
                weights[own] += weight
                shifts[:, start + places] += room * np.vstack([shift, np.ones(size + 1)])
        first, lengths = np.nonzero(sums > _MIN_PROBABILITY * weights)
        moves = np.round((shifts[:2] / shifts[2]).clip(-0.5, 0.5) * _SHIFT_GRID) / _SHIFT_GRID
        spans = np.stack([first + moves[0, first], first + lengths + moves[1, first + lengths]], 1)
        return spans, sums[first, lengths] / weights[first, lengths]
