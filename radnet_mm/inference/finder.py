"""What `TubePipeline` asks of a finder, and the test step that all finders share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from radnet_mm.inference.pipeline import FinderStream, TubePipeline
from radnet_mm.structures import VideoTubes


class Finder(ABC):
    """Finds actors in frames, and holds the other parts of its pipeline.

    Attributes:
        span: The consecutive frames that one of its tubelets covers.
    """

    num_classes: int
    span: int
    camera: Any
    linker: Any
    stages: Any

    @abstractmethod
    def start(self, width: int, height: int, detections: bool, **facts: Any) -> FinderStream:
        """Begin on a video of this size in pixels. Frame `detections` may not be wanted."""

    def facts_of(self, stream: Any, sample: Any) -> dict[str, Any]:
        """What `start` needs from a test sample."""
        return {}

    def for_inference(self) -> 'Finder':
        """The model to run, which may be a faster copy."""
        return self

    def running(self) -> AbstractContextManager:
        """The context in which that model's networks run."""
        return nullcontext()

    @property
    def chunk_frames(self) -> int:
        """How many frames to push at a time."""
        return 16

    @property
    def on_cpu(self) -> bool:
        return True

    def stream(
        self, width: int, height: int, fps: float | None = None, **facts: Any
    ) -> TubePipeline:
        """Start on a video, with the model as it is now. The arguments are `TubePipeline`'s."""
        return TubePipeline(self.for_inference(), width, height, fps, **facts)

    def detect(
        self, chunks: Iterable[np.ndarray], width: int, height: int, fps: float | None = None
    ) -> VideoTubes:
        """The tubes in (N, H, W, C) chunks of input, for a model with no camera and no stages."""
        return self.stream(width, height, fps).run(chunks)

    def test_step(self, data: dict) -> Sequence[Any]:
        return self.predict(data['inputs'], data['data_samples'])

    val_step = test_step

    def predict(self, videos: Sequence[Any], data_samples: Sequence[Any]) -> Sequence[Any]:
        """Set `pred_tubes` on the sample of each video that `StreamVideo` opened."""
        for stream, sample in zip(videos, data_samples, strict=True):
            video = stream.video
            pipeline = self.stream(
                video.width,
                video.height,
                video.fps,
                camera=video.camera,
                **self.facts_of(stream, sample),
            )
            read = video.frames if self.stages.enabled else stream.small_frames
            frames = pipeline.watch(read()) if pipeline.needs_frames else None
            found = pipeline.run(stream.chunks(self.chunk_frames, frames, pipeline.camera))
            sample.pred_tubes = stream.on_source_frames(found)
        return data_samples
