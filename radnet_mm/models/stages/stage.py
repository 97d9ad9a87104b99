"""What a stage is, and the list of them that a config names."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, TypeVar

import numpy as np
import torch
from mmengine.logging import print_log
from mmengine.model import ModuleDict
from mmengine.utils import apply_to
from torch import Tensor, nn

from radnet_mm.errors import InputError
from radnet_mm.hardware import precision_dtype
from radnet_mm.inference.stages.stage import StageList, StageLogic, equal_parts
from radnet_mm.models.inference_copy import inference_copy
from radnet_mm.models.task_modules.building import build_with_known
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import VideoSource

AnnotatedVideo = tuple[VideoSource, VideoTubes]
Example = tuple[VideoSource, Tube]
Own = TypeVar('Own', bound='Stage')


class Stage(nn.Module, StageLogic):
    """Looks at one actor on a few seconds of video, and returns it with better boxes or scores.

    `forward(frames, actor)` takes a `VideoSource`, with any `camera`, and an `Actor` on its frames.
    A stage is not trained with the finder: it stays in evaluation mode, and may be fitted once.
    """

    fitted_to: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer('fitted_to', torch.zeros(32, dtype=torch.uint8))

    def train(self, mode: bool = True) -> 'Stage':
        return super().train(False)

    def fit(self, videos: Sequence[AnnotatedVideo]) -> None:
        """Learn from the training videos, if the stage has anything to learn."""

    def fit_if_changed(
        self, examples: Sequence[Example], frozen: nn.Module, *settings: Any
    ) -> None:
        """Call `fit_examples`, unless it has seen these examples, frozen weights and settings."""
        digest = hashlib.sha256(repr(settings).encode())
        for weight in frozen.state_dict().values():
            digest.update(weight.detach().flatten()[:64].float().cpu().numpy().tobytes())
        for video, tube in examples:
            size = video.path.is_file() and video.path.stat().st_size
            digest.update(ascii((video.path.name, size, tube.label, tube.start)).encode())
            digest.update(tube.boxes.tobytes())
        if self.fitted_to.tolist() != list(digest.digest()):
            print_log(f'Fitting {type(self).__name__} to {len(examples)} parts of tubes', 'current')
            self.fit_examples(examples)
            self.fitted_to.copy_(torch.tensor(list(digest.digest())))

    def faster_copy(self: Own) -> Own:
        """To run under `autocast_for`, which would convert each frozen weight on every call."""
        return inference_copy(self, precision_dtype('auto', self.fitted_to.device))

    def fit_examples(self, examples: Sequence[Example]) -> None:
        raise NotImplementedError


def network(method: Callable[[Any, Tensor], Any]) -> Any:
    """Make a `Network` of a stage's method on tensors. An export traces `__wrapped__`."""

    @wraps(method)
    @torch.no_grad()
    def on_arrays(stage: Stage, inputs: np.ndarray) -> Any:
        outputs = method(stage, torch.from_numpy(inputs).to(stage.fitted_to.device))
        return apply_to(outputs, torch.is_tensor, lambda each: each.float().cpu().numpy())

    return on_arrays


def weights_and_bias(layer: nn.Linear) -> np.ndarray:
    """(outputs, inputs + 1), for `linear`. The layer's own call would be rounded by autocast."""
    return torch.column_stack([layer.weight, layer.bias]).detach().cpu().numpy()


class Stages(StageList, ModuleDict):
    """The stages of a pipeline, by name, in the order in which they run.

    Args:
        actor_iou: Tubes that overlap by this much follow one actor.
        min_presence: An actor whose scores sum to less stays as it is, and costs no time.
        enabled: False leaves the finder's tubes as they are.
        stages: The config of each stage. Those that take `num_classes` or `camera`, the model's
            estimator, are told them.
    """

    def __init__(
        self,
        num_classes: int,
        camera: EstimatorSettings | None = None,
        actor_iou: float = 0.5,
        min_presence: float = 0.05,
        enabled: bool = True,
        **stages: dict | None,
    ) -> None:
        if not 0 < actor_iou <= 1:
            raise InputError(f'actor_iou is above 0 and at most 1, not {actor_iou}')
        if odd := [name for name, stage in stages.items() if not isinstance(stage, dict | None)]:
            raise InputError(f'model.stages.{odd[0]} is no setting, and not the config of a stage')
        known = dict(num_classes=num_classes, camera=camera)
        super().__init__(
            {name: build_with_known(each, known) for name, each in stages.items() if each}
        )
        self.actor_iou, self.min_presence = actor_iou, min_presence
        self.enabled = enabled and len(self) > 0

    @classmethod
    def from_config(
        cls,
        num_classes: int,
        stages: dict | None,
        recognizer: dict | None,
        camera: EstimatorSettings | None = None,
    ) -> 'Stages':
        """`recognizer` stands for its `refiner`, then itself, after any `stages`."""
        if not isinstance(stages, dict | None):
            raise InputError('model.stages is a dict from names to the configs of stages')
        settings = dict(stages or {})
        if recognizer:
            own = {'type': 'radnet_mm.TubeRecognizer', **recognizer}
            settings |= {key: own.pop(key) for key in ('actor_iou', 'min_presence') if key in own}
            if refiner := own.pop('refiner', None):
                settings['refiner'] = {'type': 'radnet_mm.BoxRefiner', **refiner}
            settings['recognizer'] = own
            if own.get('weight') == 0:
                settings['enabled'] = False
        return cls(num_classes, camera, **settings)

    def init_weights(self) -> None:
        """Outside a run, MMEngine's would print three lines for every weight."""
        for stage in self.values():
            if hasattr(stage, 'init_weights'):
                stage.init_weights()

    def fit(self, videos: Iterable[AnnotatedVideo]) -> None:
        annotated = list(videos) if len(self) else []
        for stage in self.values():
            stage.fit(annotated)


def examples_of(videos: Sequence[AnnotatedVideo], max_frames: int, most: int) -> list[Example]:
    """At `most` so many `equal_parts` of the true tubes, evenly spread."""
    parts = [
        (video, part)
        for video, truth in videos
        for tube in truth.tubes
        for part in equal_parts(tube, video.num_frames, max_frames)
    ]
    return [parts[round(pick)] for pick in np.linspace(0, len(parts) - 1, min(len(parts), most))]
