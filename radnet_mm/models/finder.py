"""What every finder of actors shares: the other parts that its config names, and the test step."""

from abc import ABCMeta
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from mmengine.model import BaseModel

from radnet_mm.inference.finder import Finder
from radnet_mm.models.learnable import check_learnable
from radnet_mm.models.stages import Stages
from radnet_mm.registry import TASK_UTILS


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


class TubeFinder(Finder, BaseModel, metaclass=_WithPipelineParts):
    """A model that finds actors in frames. `TubePipeline` turns what it finds into tubes.

    The config of any finder may also name `camera`, `stages`, and `recognizer` as a short form
    of the usual stages. The finder holds them, so that one checkpoint has all their weights.
    """

    stages: Stages

    def set_linker(self, config: dict | None) -> None:
        self.linker = TASK_UTILS.build({'type': 'radnet_mm.TubeLinker', **(config or {})})

    def autocast(self) -> AbstractContextManager:
        """The context that sets the precision of `for_inference`'s model."""
        return nullcontext()

    @contextmanager
    def running(self) -> Iterator[None]:
        with torch.no_grad(), self.autocast():
            yield

    @property
    def on_cpu(self) -> bool:
        return self.data_preprocessor.device.type == 'cpu'

    def prepare_training(self, datasets: Sequence[Any]) -> None:
        """Before the first step: refuse labels that cannot be learnt, and fit the stages."""
        check_learnable(self, datasets)
        self.stages.fit(pair for each in datasets for pair in each.annotated_videos())


def _move_stage_weights(state: dict[str, torch.Tensor], prefix: str, *_: Any) -> None:
    """Format 1 kept the recogniser on the finder, and the refiner within the recogniser."""
    for key in [key for key in state if key.startswith(f'{prefix}recognizer.')]:
        name = key.removeprefix(prefix)
        if name.startswith('recognizer.refiner.'):
            name = name.removeprefix('recognizer.')
            state[f'{prefix}stages.refiner.fitted_to'] = torch.zeros(32, dtype=torch.uint8)
        state[f'{prefix}stages.{name}'] = state.pop(key)
