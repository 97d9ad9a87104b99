"""Rows of features from long videos."""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.registry import DefaultScope

from radnet_mm.datasets.video_rows import ClipSettings, VideoRows
from radnet_mm.engine.checkpoint import as_plain_data, without_pretrained
from radnet_mm.engine.config import (
    load_config,
    recognizer_parts,
    reporting_mistakes,
    resolve_references,
)
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.formats.features import FeatureRecord
from radnet_mm.formats.tuples import mark_tuples
from radnet_mm.hardware import autocast_for, checked_device, precision_dtype
from radnet_mm.models.backbones import ClipEncoder
from radnet_mm.models.inference_copy import inference_copy
from radnet_mm.registry import SCOPE
from radnet_mm.video import VideoSource

_FRAMES_AT_ONCE = {'cpu': 16, 'cuda': 256}


class FeatureExtractor:
    """Streams videos through a `ClipEncoder`. Threads may share one, to decode side by side.

    Args:
        recognizer, weights: As in `ClipEncoder`. With no weights, seeded random ones are used.
        clips: Fields of `ClipSettings`.

    Attributes:
        record: What to store beside the features.
        buffers_sha256: Of what the record's hash leaves out, such as the statistics of norms.
    """

    def __init__(
        self, recognizer: dict, clips: dict, weights: str | None = None, device: str | None = None
    ) -> None:
        recognizer = without_pretrained(recognizer)
        self.clips = ClipSettings(**clips)
        self.device = torch.device(checked_device(device))
        with DefaultScope.overwrite_default_scope(SCOPE), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            encoder = ClipEncoder(recognizer, weights)
            if weights is not None:
                encoder.init_weights()
        self.buffers_sha256 = _sha256(encoder.buffers())
        settings = recorded_settings(recognizer, clips, weights)
        self.record = FeatureRecord(self.clips.seconds_per_row, settings, encoder.weights_hash())
        dtype = precision_dtype('auto', self.device)
        self._encoder = inference_copy(encoder.to(self.device), dtype)
        for layer in self._encoder.modules():
            if isinstance(layer, torch.nn.Conv3d):
                layer.to(memory_format=torch.channels_last_3d)
        self.batch_size = max(_FRAMES_AT_ONCE.get(self.device.type, 16) // self.clips.clip_len, 1)
        self._lock = threading.Lock()

    @classmethod
    def from_config(
        cls,
        config: str | Path,
        weights: str | None = None,
        stride: int | None = None,
        fps: float | None = None,
        device: str | None = None,
        cfg_options: Mapping[str, Any] | None = None,
    ) -> 'FeatureExtractor':
        """The encoder of a config, with any of its settings changed. Weights 'none' are random."""
        cfg = resolve_references(load_config(config, cfg_options))
        settings = encoder_settings(cfg)
        changes = dict(stride=stride, fps=fps)
        settings['clips'].update({key: new for key, new in changes.items() if new is not None})
        weights = weights or settings.get('weights')
        if weights is None:
            raise InputError(f'{cfg.filename} names no weights for the encoder; give --checkpoint')
        settings['weights'] = None if weights == 'none' else weights
        with reporting_mistakes(cfg.filename):
            return cls(**settings, device=device)

    def encode(self, clips: np.ndarray) -> torch.Tensor:
        """Start on (B, T, H, W, 3) uint8 clips; the (B, C) features stay on the device."""
        pixels = torch.from_numpy(clips)
        if self.device.type == 'cuda':
            pixels = pixels.pin_memory()
        with self._lock, torch.no_grad(), autocast_for(self.device):
            return self._encoder(pixels.to(self.device, non_blocking=True))

    def rows(self, video: VideoSource) -> VideoRows:
        with self._lock, DefaultScope.overwrite_default_scope(SCOPE):
            return VideoRows(video, self.clips)

    def chunks(self, video: VideoSource) -> Iterator[np.ndarray]:
        """Yield the video's features in order, as (rows, C) float32."""
        running = None
        # A GPU works on each batch while the next is decoded.
        for clips in self.rows(video).chunks(self.batch_size):
            if running is not None:
                yield running.cpu().numpy()
            running = self.encode(clips)
        if running is None:
            raise InputError(f'{video.path}: has no frames')
        yield running.cpu().numpy()

    def write(self, video: VideoSource, path: Path) -> None:
        """Write a video's features as a `.npy` file, holding only a batch in memory."""
        with atomic_output(path) as partial, partial.open('wb') as file:
            for chunk in self.chunks(video):
                if not file.tell():
                    header = np.lib.format.header_data_from_array_1_0(chunk)
                    header['shape'] = (len(self.rows(video)), chunk.shape[1])
                    np.lib.format.write_array_header_1_0(file, header)
                file.write(chunk.tobytes())


def recorded_settings(recognizer: dict, clips: dict, weights: str | None = None) -> dict[str, Any]:
    """The arguments of a `FeatureExtractor` as its `record` has them."""
    if weights is not None and '://' not in weights:
        weights = str(Path(weights).expanduser().resolve())
    settings = dict(recognizer=without_pretrained(recognizer), clips=clips, weights=weights)
    return mark_tuples(as_plain_data(settings))


def _sha256(tensors: Iterable[torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.detach().contiguous().numpy().data)
    return digest.hexdigest()


def encoder_settings(cfg: Config) -> dict[str, Any]:
    """The arguments of `FeatureExtractor`: a config's `feature_encoder`, or its recogniser."""
    settings = cfg.to_dict()
    if 'feature_encoder' in settings:
        return settings['feature_encoder']
    recognizer, pipeline = recognizer_parts(cfg)
    steps = {step['type'].rpartition('.')[2]: step for step in pipeline}
    sampling = next(step for name, step in steps.items() if 'Sample' in name)
    # A 2D recogniser's clips are single frames; together they make one clip here.
    is_2d = recognizer['type'].endswith('2D')
    clip_len = sampling.get('num_clips', 1) if is_2d else sampling.get('clip_len', 1)
    clip_len = recognizer['backbone'].get('num_segments', clip_len)
    interval = max(16 // clip_len, 1) if is_2d else sampling.get('frame_interval', 1)
    transforms = []
    for name, step in steps.items():
        if name == 'Resize':
            transforms.append({**step, 'type': 'mmaction.Resize'})
        elif name.endswith('Crop'):
            transforms.append(dict(type='mmaction.CenterCrop', crop_size=step['crop_size']))
    clips = dict(
        clip_len=clip_len, frame_interval=interval, stride=16, fps=30, transforms=transforms
    )
    parts = {
        key: recognizer[key]
        for key in ('type', 'backbone', 'data_preprocessor')
        if key in recognizer
    }
    return dict(recognizer=parts, clips=clips, weights=None)
