"""The graphs and the settings of a model's stages."""

import re
from functools import partial
from typing import Any, get_type_hints
from unittest.mock import patch

import numpy as np
import torch

from radnet_mm.apis.export.tracing import (
    CHECKED_BATCH_SIZES,
    TRACED_BATCH_SIZE,
    Traced,
    largest_difference,
    trace,
)
from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import Actor
from radnet_mm.inference.exported.graph import Graph
from radnet_mm.inference.exported.stages import STAGES, SampledRecognizer
from radnet_mm.inference.stages.recognizing import Recognizer
from radnet_mm.inference.stages.stage import Network
from radnet_mm.models import ClipEncoder, Stage
from radnet_mm.models.stages import Stages
from radnet_mm.structures import Tube
from radnet_mm.video.in_memory import FramesInMemory

_WITHOUT_STAGES = 'With model.stages.enabled=False, the finder is exported alone.'
_WITHOUT_EFFECT = ('Init', 'Decode', 'FormatShape', 'PackActionInputs')


def trace_stages(stages: Stages) -> list[Traced]:
    """One for each stage of a `portable_copy` that is in use. Its settings are under its name."""
    return [_trace_stage(name, stage) for name, stage in stages.items() if stages.enabled]


def _trace_stage(name: str, stage: Stage) -> Traced:
    kind = type(stage).__name__
    if kind not in STAGES or not re.fullmatch(r'[\w-]+', name):
        raise InputError(
            f'Cannot export the stage {name!r}, a {kind}: only {", ".join(STAGES)}, with names of '
            f'letters and digits. {_WITHOUT_STAGES}'
        )
    settings: dict[str, Any] = {'type': kind}
    graphs, differences = {}, [0.0]
    for key, hint in get_type_hints(STAGES[kind]).items():
        value = getattr(stage, key)
        if hint is Network:
            graphs[f'{name}_{key}'], difference = _trace_network(stage, key)
            differences.append(difference)
        elif hint is Recognizer:
            settings[key] = _sampling(value, int(stage.max_frames))  # type: ignore[arg-type]
            graphs[f'{name}_network'], difference = _trace_recognizer(value, settings[key])
            differences.append(difference)
        else:
            settings[key] = value.tolist() if hint is np.ndarray else value
    return Traced(graphs, {name: settings}, np.max(differences))


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def _trace_network(stage: Any, key: str) -> tuple[bytes, float]:
    network, seen = getattr(stage, key), []

    def spy(inputs: np.ndarray) -> Any:
        seen.append(inputs)
        return network(inputs)

    tube = Tube(0, 0, np.tile(np.array([8, 8, 40, 56], np.float32), (4, 1)))
    with patch.object(stage, key, spy):
        stage(FramesInMemory(_noise(4, 64, 64, 3)), Actor(tube, np.ones(1)))

    def batch(size: int) -> np.ndarray:
        return _noise(size, *seen[0].shape[1:]).astype(seen[0].dtype)

    def wanted(size: int) -> tuple:
        outputs = network(batch(size))
        return outputs if isinstance(outputs, tuple) else (outputs,)

    example = {'pixels': torch.from_numpy(batch(TRACED_BATCH_SIZE))}
    expected = {size: wanted(size) for size in CHECKED_BATCH_SIZES}
    names = [f'output{number}' for number in range(len(expected[1]))]
    graph = trace(partial(network.__wrapped__, stage), stage, example, names)
    run = Graph(graph, type(stage).__name__)
    return graph, np.max([largest_difference(run.outputs(batch(n)), expected[n]) for n in expected])


def _sampling(encoder: ClipEncoder, max_frames: int) -> dict[str, Any]:
    """The settings of a `SampledRecognizer` that does what the encoder's pipeline does."""
    steps = [step for step in encoder.pipeline or () if not step['type'].endswith(_WITHOUT_EFFECT)]
    sample, resize = steps[0], steps[-1]
    if len(steps) != 2 or sample.get('target_fps') or not is_plain_resize(resize):
        raise InputError(
            'Cannot export this recogniser: its pipeline may only sample frames by number, and '
            f'then Resize them with keep_ratio=False. {_WITHOUT_STAGES}'
        )
    frames = [encoder.frames_of(length) for length in range(1, max_frames + 1)]
    return dict(frames=frames, size=resize['scale'])


def is_plain_resize(step: dict) -> bool:
    """Whether a transform does what `resized` does."""
    return (
        step['type'] in ('Resize', 'mmaction.Resize')
        and not step.get('keep_ratio', True)
        and step.get('interpolation', 'bilinear') == 'bilinear'
        and np.shape(step['scale']) == (2,)
    )


def _trace_recognizer(encoder: ClipEncoder, sampling: dict[str, Any]) -> tuple[bytes, float]:
    frames = torch.from_numpy(_noise(len(sampling['frames'][0]), *sampling['size'][::-1], 3))
    names = [f'output{number}' for number in range(len(encoder.outputs(frames)))]
    graph = trace(encoder.outputs, encoder, {'frames': frames}, names, {})
    exported = SampledRecognizer()
    vars(exported).update(sampling, network=Graph(graph, 'TubeRecognizer'))
    # Against the whole pipeline, so that this checks the sampling and the resizing too.
    video = FramesInMemory(_noise(min(len(sampling['frames']), 11), 40, 48, 3))
    if encoder.recognizer.with_cls_head:
        found, wanted = exported.probabilities(video), encoder.probabilities(video)
        return graph, largest_difference([found], [wanted])
    return graph, largest_difference(exported.features(video), encoder.features(video))
