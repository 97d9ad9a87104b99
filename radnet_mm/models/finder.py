"""What every finder of actors shares: the other parts that its config names, and the test step."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from mmengine.model import BaseModel

from radnet_mm.models.learnable import check_learnable
from radnet_mm.models.pipeline import FinderStream, TubePipeline
from radnet_mm.models.stages import Stages
from radnet_mm.registry import TASK_UTILS
from radnet_mm.structures import VideoTubes


class _WithPipelineParts(ABCMeta):
    """Builds the parts around a finder, so that no finder's constructor need know of them."""

    def __call__(
        cls,
        *args: Any,
        camera: dict | None = None,
        stages: dict | None = None,
        recognizer: dict | None = None,
        **settings: Any,
    ) -> Any:
        finder = super().__call__(*args, **settings)
        finder.camera = TASK_UTILS.build(camera) if camera else None
        finder.stages = Stages.from_config(finder.num_classes, stages, recognizer, finder.camera)
        finder._register_load_state_dict_pre_hook(_move_stage_weights)
        return finder


class TubeFinder(BaseModel, metaclass=_WithPipelineParts):
    """A model that finds actors in frames. `TubePipeline` turns what it finds into tubes.

    The config of any finder may also name `camera`, `stages`, and `recognizer` as a short form
    of the usual stages. The finder holds them, so that one checkpoint has all their weights.

    Attributes:
        span: The consecutive frames that one of its tubelets covers.
    """

    num_classes: int
    span: int
    camera: Any
    linker: Any
    stages: Stages

    @abstractmethod
    def start(self, width: int, height: int, detections: bool, **facts: Any) -> FinderStream:
        """Begin on a video of this size in pixels. Frame `detections` may not be wanted."""

    def set_linker(self, config: dict | None) -> None:
        self.linker = TASK_UTILS.build({'type': 'radnet_mm.TubeLinker', **(config or {})})

    def facts_of(self, stream: Any, sample: Any) -> dict[str, Any]:
        """What `start` needs from a test sample."""
        return {}

    def for_inference(self) -> 'TubeFinder':
        """The model to run, which may be a faster copy."""
        return self

    def autocast(self) -> AbstractContextManager:
        """The context in which that model runs."""
        return nullcontext()

    @property
    def chunk_frames(self) -> int:
        """How many frames to push at a time."""
        return 16

    @property
    def on_cpu(self) -> bool:
        return self.data_preprocessor.device.type == 'cpu'

    def prepare_training(self, datasets: Sequence[Any]) -> None:
        """Before the first step: refuse labels that cannot be learnt, and fit the stages."""
        check_learnable(self, datasets)
        self.stages.fit(pair for each in datasets for pair in each.annotated_videos())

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
            frames = pipeline.watch(video.frames()) if pipeline.needs_frames else None
            found = pipeline.run(stream.chunks(self.chunk_frames, frames, pipeline.camera))
            sample.pred_tubes = stream.on_source_frames(found)
        return data_samples


def _move_stage_weights(state: dict[str, torch.Tensor], prefix: str, *_: Any) -> None:
    """Format 1 kept the recogniser on the finder, and the refiner within the recogniser."""
    for key in [key for key in state if key.startswith(f'{prefix}recognizer.')]:
        name = key.removeprefix(prefix)
        if name.startswith('recognizer.refiner.'):
            name = name.removeprefix('recognizer.')
            state[f'{prefix}stages.refiner.fitted_to'] = torch.zeros(32, dtype=torch.uint8)
        state[f'{prefix}stages.{name}'] = state.pop(key)
