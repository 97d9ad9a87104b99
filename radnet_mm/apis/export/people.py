"""The graph of a person detector."""

import numpy as np
import torch
from torch import Tensor

from radnet_mm.apis.export.tracing import Traced, largest_difference, trace
from radnet_mm.errors import InputError
from radnet_mm.inference.exported.graph import Graph
from radnet_mm.models import PersonFinder, TransformersDetector

# Heights and widths. A graph that holds its traced size would fail at the others.
_TRACED_SIZE, *_CHECKED_SIZES = (224, 288), (192, 320), (256, 160)


def trace_person_finder(plain: PersonFinder) -> Traced:
    """`plain` is a `portable_copy`."""
    settings = {key: getattr(plain, key) for key in plain.settings()}
    settings |= dict(type='PersonFinder', detector=plain.detector is not None)
    if plain.detector is None:
        return Traced({}, settings, 0)
    if not isinstance(plain.detector, TransformersDetector):
        raise InputError(
            f'Cannot export the detector {type(plain.detector).__name__}, only those of '
            '`transformers`. With model.detector=None, the export takes your --boxes.'
        )

    def people(image: Tensor) -> Tensor:
        return plain.detector.candidates(image[None])[0]

    def noise(size: tuple[int, int]) -> Tensor:
        return torch.from_numpy(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))

    plain.load_networks()
    free = {'image': {0: 'height', 1: 'width'}, 'people': {0: 'queries'}}
    graph = trace(people, plain.detector, {'image': noise(_TRACED_SIZE)}, ['people'], free)
    run = Graph(graph, 'person_detector.onnx')

    def difference(image: Tensor) -> float:
        # Each column is sorted, since a detector that ranks its queries may order ties otherwise.
        found, wanted = (np.sort(rows.T) for rows in (run(image.numpy()), people(image).numpy()))
        return largest_difference(found, wanted)

    differences = [difference(noise(size)) for size in _CHECKED_SIZES]
    return Traced({'person_detector': graph}, settings, np.max(differences))
