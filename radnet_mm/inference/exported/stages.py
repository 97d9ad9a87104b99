"""Stages from their stored settings and graphs."""

from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

import msgspec
import numpy as np

from radnet_mm.inference.exported.graph import Graph
from radnet_mm.inference.frame_stream import resized
from radnet_mm.inference.stages.features import mean_and_trend
from radnet_mm.inference.stages.fitted_naming import FittedNaming
from radnet_mm.inference.stages.naming import Naming
from radnet_mm.inference.stages.recognizing import Recognizer, Recognizing
from radnet_mm.inference.stages.refining import Refining
from radnet_mm.inference.stages.stage import Network
from radnet_mm.video import VideoSource

_MAX_COUNT = 100_000
#: The logic of each stage that exports, by its registered name.
STAGES = {
    'BoxRefiner': Refining,
    'FittedClassifier': FittedNaming,
    'TextClassifier': Naming,
    'TubeRecognizer': Recognizing,
}


class SampledRecognizer:
    """A `Recognizer` whose pipeline picks frames and resizes them.

    Attributes:
        frames: Row N - 1 has the frames that it picks from a video of N.
        size: Their width and height.
        network: From (T, H, W, 3) RGB frames to its head's scores, or its backbone's outputs.
    """

    frames: list[list[int]]
    size: tuple[int, int]
    network: Network

    def features(self, video: VideoSource) -> tuple[np.ndarray, np.ndarray]:
        outputs = self.probabilities(video)
        return mean_and_trend(outputs if isinstance(outputs, tuple) else [outputs])

    def probabilities(self, video: VideoSource) -> np.ndarray:
        images = video.read(self.frames[video.num_frames - 1])
        return self.network(np.stack([resized(image, self.size) for image in images]))


def restored(
    kind: type, settings: Mapping[str, Any], name: str, graph: Callable[[str], Graph]
) -> Any:
    """An instance with all that its class annotates. Its graphs' names begin with `name`."""
    part = kind()
    for key, hint in get_type_hints(kind).items():
        value: Any
        if hint is Network:
            value = graph(f'{name}_{key}')
        elif hint is Recognizer:
            value = restored(SampledRecognizer, settings[key], name, graph)
        elif hint is np.ndarray:
            value = np.array(settings[key], np.float32)
        else:
            value = msgspec.convert(settings[key], hint)
        if hint is int and not 0 < value <= _MAX_COUNT:
            raise ValueError(f'{name}.{key} is from 1 to {_MAX_COUNT}, not {value}')
        setattr(part, key, value)
    return part
