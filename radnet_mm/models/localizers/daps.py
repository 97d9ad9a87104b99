"""DAPs: ranked segments that probably hold an action, from one pass over a long video."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mmengine.dist import broadcast, is_main_process
from mmengine.logging import print_log
from mmengine.model import BaseDataPreprocessor, BaseModel
from torch import Tensor, nn

from radnet_mm.datasets.video_rows import VideoRows
from radnet_mm.errors import InputError
from radnet_mm.formats.features import Features
from radnet_mm.geometry.segments import suppress_segments, window_starts
from radnet_mm.models.localizers.fitting import describe_reach, principal_components, sample_targets
from radnet_mm.models.task_modules.building import build_with_known
from radnet_mm.registry import MODELS
from radnet_mm.structures.segments import VideoSegments

_VALUES_AT_ONCE = 1 << 22
_FRAMES_AT_ONCE = 128
_WINDOWS_AT_ONCE = 256
_LOW_RECALL = 80


@dataclass(frozen=True)
class ProposalSettings:
    """The `test_cfg` of `DAPs`.

    Attributes:
        nms_threshold: A segment that overlaps a better one by more than this tIoU is dropped.
        soft_sigma: If given, smaller overlaps lower the score by exp(-tIoU ** 2 / sigma).
    """

    nms_threshold: float = 0.7
    soft_sigma: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.nms_threshold <= 1 or (self.soft_sigma or 0) < 0:
            raise InputError('test_cfg.nms_threshold is from 0 to 1, and soft_sigma above 0')


class _StreamPreprocessor(BaseDataPreprocessor):
    """Stacks training streams. Targets stay on the host, and test videos stay unread."""

    def forward(self, data: dict, training: bool = False) -> dict:
        if not training:
            return data
        return {**data, 'inputs': torch.stack(data['inputs']).to(self.device, non_blocking=True)}


@MODELS.register_module()
class DAPs(BaseModel):
    """Slides a window over a video's rows of features, and suppresses its head's proposals.

    Args:
        in_channels: The width of a row.
        window, window_stride: In rows.
        steps: A window becomes this many steps, each the mean of its rows.
        head: Config of `DAPsHead` or `BoundaryPairHead`, less `in_channels`.
        encoder: Config of a sequence encoder, less `in_channels`; or None.
        pca_channels: If given, rows are reduced to this width by a PCA fitted before training.
        normalise: Whether each step is scaled to unit length.
        visual_encoder: Config of a `ClipEncoder` to train as well. Rows are then clips.
        test_cfg: Fields of `ProposalSettings`.
    """

    is_fitted: Tensor
    pca_mean: Tensor
    pca_axes: Tensor

    def __init__(
        self,
        in_channels: int,
        head: dict,
        window: int = 32,
        window_stride: int = 4,
        steps: int = 32,
        encoder: dict | None = None,
        pca_channels: int | None = None,
        normalise: bool = True,
        visual_encoder: dict | None = None,
        test_cfg: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(_StreamPreprocessor(), init_cfg)
        for is_valid, rule in (
            (steps >= 1 and window >= 1 and not window % steps, 'window is a multiple of steps'),
            (1 <= window_stride <= window, 'window_stride is from 1 to window'),
            (0 <= (pca_channels or 0) <= in_channels, 'pca_channels is at most in_channels'),
            (not (pca_channels and visual_encoder), 'a visual_encoder in training takes no PCA'),
            (head.get('steps', steps) == steps, "the head's steps are the model's"),
        ):
            if not is_valid:
                raise InputError(f'DAPs: {rule}')
        self.in_channels, self.pca_channels, self.normalise = in_channels, pca_channels, normalise
        self.window, self.window_stride, self.steps = window, window_stride, steps
        self.settings = ProposalSettings(**(test_cfg or {}))
        self.visual_encoder = MODELS.build(visual_encoder) if visual_encoder else None
        width = pca_channels or in_channels
        self.encoder: Any = (
            MODELS.build({**encoder, 'in_channels': width}) if encoder else nn.Identity()
        )
        width = getattr(self.encoder, 'out_channels', width)
        self.head: Any = build_with_known({**head, 'in_channels': width}, dict(steps=steps))
        self.register_buffer('is_fitted', torch.zeros(1, dtype=torch.int32))
        if pca_channels:
            self.register_buffer('pca_mean', torch.zeros(in_channels))
            self.register_buffer('pca_axes', torch.eye(in_channels, pca_channels))

    def prepare_training(self, datasets: Sequence[Any]) -> None:
        """Fit the anchors and the PCA, unless loaded weights brought them, and log the reach."""
        videos = [video for dataset in datasets for video in dataset.videos]
        for video in videos:
            self._check_rows(video.rows)
        if other := [dataset.window for dataset in datasets if dataset.window != self.window]:
            raise InputError(f"the data set's window is {other[0]}, the model's {self.window}")
        self._fit_to(videos)
        for buffer in (*self.buffers(recurse=False), *self.head.buffers()):
            broadcast(buffer)

    def _fit_to(self, videos: Sequence[Any]) -> None:
        targets = sample_targets(videos, self.window)
        if is_main_process():
            if not self.is_fitted:
                self._fit(videos, targets)
            candidates = self.head.candidates()
            recall, text = describe_reach(videos, candidates, self.window, self.window_stride)
            print_log(text, 'current', logging.WARNING if recall < _LOW_RECALL else logging.INFO)

    def _fit(self, videos: Sequence[Any], targets: np.ndarray) -> None:
        if hasattr(self.head, 'fit'):
            self.head.fit(targets)
        if self.pca_channels:
            mean, axes = principal_components(videos, self.pca_channels)
            self.pca_mean.copy_(torch.from_numpy(mean))
            self.pca_axes.copy_(torch.from_numpy(axes))
        self.is_fitted.fill_(1)

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = 'tensor') -> Any:
        """In mode 'tensor', (B, window, C) rows give (B, K, 2) window shares and (B, K) scores."""
        if mode == 'predict':
            for rows, sample in zip(inputs, data_samples, strict=True):
                sample.pred_segments = self.propose(rows, sample.seconds_per_row, sample.duration)
            return data_samples
        if self.visual_encoder is not None:
            inputs = self._encode_clips(inputs.flatten(0, 1)).unflatten(0, (-1, self.window))
        steps = self._pool(inputs.unflatten(1, (self.steps, -1)))
        states = self.encoder(steps.transpose(1, 2))
        return self.head.loss(states, data_samples) if mode == 'loss' else self.head.predict(states)

    def propose(
        self,
        rows: Features | VideoRows | np.ndarray,
        seconds_per_row: float,
        duration: float | None = None,
    ) -> VideoSegments:
        """Return a video's proposals, best first. `rows` may be a (rows, channels) array."""
        duration = duration or len(rows) * seconds_per_row
        times, scores = self.scan(rows)
        return self.suppress(times * seconds_per_row, scores, duration)

    def suppress(self, times: np.ndarray, scores: np.ndarray, duration: float) -> VideoSegments:
        """Clip (N, 2) times in seconds to the video, drop empty ones, and apply NMS."""
        times = times.clip(0, duration)
        valid = (times[:, 0] < times[:, 1]) & np.isfinite(scores)
        times, scores = times[valid], scores[valid]
        kept, scores = suppress_segments(
            times, scores, self.settings.nms_threshold, self.settings.soft_sigma
        )
        return VideoSegments(times[kept], scores, duration=duration)

    @torch.no_grad()
    def scan(self, rows: Features | VideoRows | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return all windows' (N, 2) segments in rows, and their (N,) scores."""
        self._check_rows(rows)
        device = self.is_fitted.device
        if isinstance(rows, VideoRows):
            chunks = rows.chunks(max(_FRAMES_AT_ONCE // rows.settings.clip_len, 1))
            encoded = [self._encode_clips(torch.from_numpy(each).to(device)) for each in chunks]
            rows = torch.cat(encoded).cpu().numpy()
        starts = window_starts(len(rows), self.window, self.window_stride)
        fitting = _VALUES_AT_ONCE // (self.window_stride * self.in_channels)
        count = min(max(fitting, 1), _WINDOWS_AT_ONCE)
        found = []
        for first in range(0, len(starts), count):
            some = starts[first : first + count]
            block = torch.from_numpy(read_rows(rows, some[0], some[-1] + self.window)).to(device)
            found.append(self.head.predict(self._encode_windows(block, some - some[0])))
        shares, scores = (torch.cat(parts).cpu().double().numpy() for parts in zip(*found))
        times = starts[:, None, None] + shares.clip(0, 1) * self.window
        return times.reshape(-1, 2), scores.ravel()

    def _encode_windows(self, rows: Tensor, starts: np.ndarray) -> Tensor:
        """(B, C, T) states. Overlapping windows share their steps, so each is made once."""
        length = self.window // self.steps
        step_starts = starts[:, None] + length * np.arange(self.steps)
        distinct, places = np.unique(step_starts, return_inverse=True)
        steps = self._pool(rows[torch.from_numpy(distinct[:, None] + np.arange(length))])
        windows = torch.from_numpy(places.reshape(step_starts.shape)).to(rows.device)
        if hasattr(self.encoder, 'over_windows'):
            return self.encoder.over_windows(steps, windows)
        return self.encoder(steps[windows].transpose(1, 2))

    def _pool(self, rows: Tensor) -> Tensor:
        """(..., rows of a step, C) to (..., C). The PCA is affine, so it may follow the mean."""
        steps = rows.mean(-2)
        if self.pca_channels:
            steps = (steps - self.pca_mean) @ self.pca_axes
        return nn.functional.normalize(steps, dim=-1) if self.normalise else steps

    def _encode_clips(self, clips: Tensor) -> Tensor:
        features = self.visual_encoder(clips)  # type: ignore[misc]
        self._check_width('model.visual_encoder', features.shape[1])
        return features

    def _check_rows(self, rows: Features | VideoRows | np.ndarray) -> None:
        if isinstance(rows, VideoRows) != (self.visual_encoder is not None):
            wanted = 'features' if self.visual_encoder is None else 'videos'
            raise InputError(f'This model reads {wanted}; model.visual_encoder decides which')
        if isinstance(rows, Features):
            self._check_width(rows, rows.channels)
        elif isinstance(rows, np.ndarray):
            if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
                raise InputError(f'features must be finite rows by channels; got {rows.shape}')
            self._check_width('the array', rows.shape[1])

    def _check_width(self, source: object, channels: int) -> None:
        if channels != self.in_channels:
            raise InputError(
                f'{source} has {channels} channels a row, but the model takes {self.in_channels}. '
                f'Use features of its own encoder, or train with model.in_channels={channels}.'
            )


def read_rows(rows: Features | np.ndarray, start: int, stop: int) -> np.ndarray:
    """As `Features.read`, for an array too."""
    if isinstance(rows, Features):
        return rows.read(start, stop)
    found = rows[start:stop].astype(np.float32)
    return np.pad(found, ((0, stop - start - len(found)), (0, 0)))
