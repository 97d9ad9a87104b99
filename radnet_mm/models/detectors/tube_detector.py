"""What all tubelet detectors share: the way from a video to its tubes."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from mmengine.model import BaseModel
from torch import Tensor

from radnet_mm.errors import InputError, one_of
from radnet_mm.hardware import PRECISIONS, autocast_for, precision_dtype
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.models.detectors.decoding import DecodingSettings
from radnet_mm.models.detectors.tube_stream import TubeStream
from radnet_mm.models.inference_copy import inference_copy
from radnet_mm.models.layout import Maps
from radnet_mm.models.scratch import Scratch
from radnet_mm.models.stages import TubeRecognizer
from radnet_mm.registry import MODELS, TASK_UTILS
from radnet_mm.structures import VideoTubes

# Input pixels of one chunk: enough to fill the device, few enough to stay near its caches.
_CPU_CHUNK_PIXELS = 8 * 300 * 300
_GPU_CHUNK_PIXELS = 64 * 300 * 300


@dataclass(frozen=True)
class InferenceSettings(DecodingSettings):
    """A detector's `test_cfg`: `DecodingSettings`, and these.

    Attributes:
        precision: 'float32', 'bfloat16', or 'auto' for bfloat16 where the hardware has it.
        chunk_frames: Frames that pass through the network together; None suits the device.
    """

    precision: str = 'auto'
    chunk_frames: int | None = None


class TubeDetector(BaseModel):
    """Streams videos through a subclass's `frame_features` and `score_clips`, and links the result.

    Args:
        clip_len: K, the frames of a clip.
        frame_interval: The step between them.
        input_size: Width and height in pixels that frames are resized to.
        linker: Config of the `TubeLinker`.
        test_cfg: Fields of `InferenceSettings`.

    Attributes:
        recognizer: The `TubeRecognizer` that relabels the tubes of whole videos, if there is one.
    """

    num_classes: int

    def __init__(
        self,
        clip_len: int,
        frame_interval: int,
        input_size: Sequence[int],
        linker: dict | None,
        test_cfg: dict | None,
        data_preprocessor: dict | None,
        init_cfg: dict | None,
    ) -> None:
        super().__init__(
            {'type': 'radnet_mm.ClipPreprocessor', **(data_preprocessor or {})}, init_cfg
        )
        if min(clip_len, frame_interval) < 1 or np.shape(input_size) != (2,):
            raise InputError(
                'model.clip_len and model.frame_interval must be 1 or more, and model.input_size '
                f'a width and a height; they are {clip_len}, {frame_interval} and {input_size}.'
            )
        self.clip_len, self.frame_interval = clip_len, frame_interval
        self.span = (clip_len - 1) * frame_interval + 1
        self.input_size = tuple(input_size)
        self.linker = TASK_UTILS.build({'type': 'TubeLinker', **(linker or {})})
        self.decoding = InferenceSettings(**(test_cfg or {}))
        one_of(PRECISIONS, self.decoding.precision, 'test_cfg.precision')
        self.recognizer: TubeRecognizer | None = None
        self._copies: dict[tuple, TubeDetector] = Scratch()

    def set_recognizer(self, config: dict | None) -> None:
        """Build the stage, or go without. A subclass calls this once it knows `num_classes`."""
        defaults = dict(type='radnet_mm.TubeRecognizer', num_classes=self.num_classes)
        self.recognizer = MODELS.build({**defaults, **config}) if config else None

    @property
    def relabels(self) -> bool:
        """Whether a recogniser has a say in the scores, for which it needs the whole video."""
        return self.recognizer is not None and self.recognizer.weight > 0

    def require_one_stage(self, use: str) -> None:
        """Refuse a use that would silently leave the recogniser out."""
        if self.relabels:
            raise InputError(
                f"{use} cannot run this model's recogniser. Set model.recognizer.weight=0 to use "
                'its detector alone.'
            )

    def prepare_training(self, datasets: Sequence[Any]) -> None:
        """Do what the training data call for before the first step."""
        if self.recognizer is not None:
            self.recognizer.fit(pair for each in datasets for pair in each.annotated_videos())

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = 'tensor') -> Any:
        """Modes 'loss' and 'tensor' take (B, C, K, H, W) pixels; 'predict' takes videos."""
        if mode == 'predict':
            return self.predict(inputs, data_samples)
        if mode == 'loss':
            return self.loss(inputs, data_samples)
        return self.score_clips(self.frame_features(inputs))

    @abstractmethod
    def loss(self, clips: Tensor, truth: TubeletBatch) -> dict[str, Tensor]:
        """Return the losses of (B, C, K, H, W) pixels from 0 to 255."""

    @abstractmethod
    def frame_features(self, frames: Tensor) -> Maps:
        """Return (B, C, T, H, W) maps of (B, C, T, H, W) pixels, each frame's from it alone."""

    @abstractmethod
    def score_clips(self, features: Maps) -> tuple[Tensor, Tensor]:
        """Return scores (B, A, classes) and tubelets (B, A, K, 4) in input pixels for B clips."""

    def predict(self, videos: Sequence[Any], data_samples: Sequence[Any]) -> Sequence[Any]:
        """Set `pred_tubes` on the sample of each video that `StreamVideo` opened."""
        for video, sample in zip(videos, data_samples, strict=True):
            height, width = sample.ori_shape
            chunks = video.chunks(self.chunk_frames)
            found = self.detect(chunks, width, height, sample.get('fps'))
            if self.relabels and (recognizer := self._fast_copy().recognizer):
                with self.autocast():
                    found = recognizer.relabel(video.video, found, self.linker.min_score)
            sample.pred_tubes = video.on_source_frames(found)
        return data_samples

    def detect(
        self, chunks: Iterable[np.ndarray], width: int, height: int, fps: float | None = None
    ) -> VideoTubes:
        """Return the tubes of a video that comes in chunks; the arguments are `TubeStream`'s."""
        stream = self.stream(width, height, fps)
        on_cpu = self.data_preprocessor.device.type == 'cpu'
        for frames in chunks if on_cpu else _read_ahead(iter(chunks)):
            stream.push(frames)
        return stream.finish()

    def stream(self, width: int, height: int, fps: float | None = None) -> TubeStream:
        """Start on a video, with a faster copy of this model as it is now."""
        return TubeStream(self._fast_copy(), width, height, fps)

    def _fast_copy(self) -> 'TubeDetector':
        tensors = [*self.parameters(), *self.buffers()]
        state = self.inference_dtype, *((each.data_ptr(), each._version) for each in tensors)
        if state not in self._copies:
            self._copies.clear()
            self._copies[state] = inference_copy(self, self.inference_dtype)
        fast = copy.copy(self._copies[state])  # A stream keeps the settings that it began with.
        fast.linker = self.linker
        # Relabelled tubes replace the frame detections.
        wanted = self.decoding.frame_detections and not self.relabels
        fast.decoding = replace(self.decoding, frame_detections=wanted)
        return fast

    def train(self, mode: bool = True) -> 'TubeDetector':
        # Weight averaging swaps values in without a new version, and then sets the mode.
        self._copies.clear()
        return super().train(mode)

    @property
    def inference_dtype(self) -> torch.dtype:
        """The type that `test_cfg.precision` means on this model's device."""
        return precision_dtype(self.decoding.precision, self.data_preprocessor.device)

    def autocast(self) -> torch.autocast:
        """Return the context in which an inference copy runs."""
        return autocast_for(self.data_preprocessor.device, self.decoding.precision)

    @property
    def chunk_frames(self) -> int:
        """How many frames to push at a time."""
        on_cpu = self.data_preprocessor.device.type == 'cpu'
        pixels = _CPU_CHUNK_PIXELS if on_cpu else _GPU_CHUNK_PIXELS
        width, height = self.input_size
        return self.decoding.chunk_frames or min(max(pixels // (width * height), 1), 128)


def _read_ahead(chunks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Decode each chunk while the caller works on the one before."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = thread.submit(next, chunks, None)
            yield chunk
