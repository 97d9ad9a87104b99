"""What `TubeletStream` asks of a detector's networks."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from radnet_mm.inference.arrays import Array, Arrays
from radnet_mm.inference.decoding import InferenceSettings
from radnet_mm.inference.finder import Finder
from radnet_mm.inference.tubelet_stream import TubeletStream

_GPU_CHUNK_PIXELS = 64 * 300 * 300


class TubeletFinder(Finder):
    """A finder with one network for each frame, and another for each clip of their features."""

    clip_len: int
    frame_interval: int
    input_size: tuple[int, ...]
    decoding: InferenceSettings
    # Input pixels of one chunk: enough to fill the device, few enough to stay near its caches.
    _cpu_chunk_pixels = 8 * 300 * 300

    @property
    def arrays(self) -> Arrays:
        """The kind of array that the networks take and give."""
        return Arrays()

    @abstractmethod
    def features_of(self, frames: Array) -> Sequence[Array]:
        """Turn (N, H, W, C) uint8 frames into (N, ...) for each level."""

    @abstractmethod
    def scores_of(self, clips: Sequence[Array], camera: Array = None) -> tuple[Array, Array]:
        """Return scores (S, A, classes) and tubelets (S, A, K, 4) in input pixels.

        Args:
            clips: (S, ..., K) for each level.
            camera: (S, K, 2, 3) as in `ClipCameras`, unless it stands still.
        """

    @property
    def span(self) -> int:  # type: ignore[override]
        return (self.clip_len - 1) * self.frame_interval + 1

    def start(self, width: int, height: int, detections: bool, **facts: Any) -> TubeletStream:
        wanted = detections and self.decoding.frame_detections
        settings = replace(self.decoding, frame_detections=wanted)
        return TubeletStream(self, width, height, settings, facts.get('camera'))

    @property
    def chunk_frames(self) -> int:
        pixels = self._cpu_chunk_pixels if self.on_cpu else _GPU_CHUNK_PIXELS
        width, height = self.input_size
        return self.decoding.chunk_frames or min(max(pixels // (width * height), 1), 128)
