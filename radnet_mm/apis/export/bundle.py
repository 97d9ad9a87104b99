"""A model's graphs and its manifest, in memory and as a folder."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import torch
from torch import nn

from radnet_mm.apis.export.detector import trace_detector
from radnet_mm.apis.export.people import trace_person_finder
from radnet_mm.apis.export.proposer import trace_proposer
from radnet_mm.apis.export.stages import is_plain_resize, trace_stages
from radnet_mm.engine.checkpoint import Description
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs, write_whole
from radnet_mm.inference.exported.finders import LINKERS
from radnet_mm.inference.exported.manifest import NAME, VERSION, Manifest
from radnet_mm.inference.modality import Modality
from radnet_mm.models import PersonFinder, TubeDetector
from radnet_mm.models.localizers import DAPs
from radnet_mm.models.portable_copy import portable_copy
from radnet_mm.models.task_modules import CameraEstimator

#: Of the metadata in each graph.
METADATA_VERSION = 1


@dataclass(frozen=True)
class Bundle:
    """What an export holds.

    Attributes:
        graphs: By name, without the suffix.
        facts: The metadata of each.
        manifest: None for a proposal model, and where `obstacle` says why.
        difference: The graphs' largest error against PyTorch.
    """

    graphs: dict[str, bytes]
    facts: dict[str, Any]
    manifest: Manifest | None
    difference: float
    obstacle: str | None = None

    def write(self, folder: Path) -> list[Path]:
        """Write the graphs, and then the manifest that vouches for them. Return the graphs."""
        paths = {name: folder / f'{name}.onnx' for name in self.graphs}
        check_outputs([*paths.values(), folder / NAME])
        hashes, facts = {}, json.dumps({'version': METADATA_VERSION, **self.facts})
        for name, graph in self.graphs.items():
            stored = onnx.load_from_string(graph)
            onnx.helper.set_model_props(stored, {'radnet_mm': facts})
            write_whole(paths[name], content := stored.SerializeToString())
            hashes[name] = hashlib.sha256(content).hexdigest()
        if self.manifest:
            manifest = msgspec.structs.replace(self.manifest, graphs=hashes)
            write_whole(folder / NAME, msgspec.json.format(msgspec.json.encode(manifest), indent=1))
        return list(paths.values())


@torch.no_grad()
def bundle_of(model: nn.Module, description: Description, tolerance: float) -> Bundle:
    """Trace a model on the CPU, and refuse graphs that differ from it."""
    if isinstance(model, TubeDetector | PersonFinder):
        bundle = _of_finder(model, description)
    elif isinstance(model, DAPs) and model.visual_encoder is None:
        graphs, facts, difference = trace_proposer(model)
        facts['seconds_per_row'] = description.metainfo.get('seconds_per_row')
        bundle = Bundle(graphs, facts, None, difference)
    else:
        raise InputError(
            f'Cannot export this {type(model).__name__}: only tubelet detectors, person finders, '
            'and proposal models that read features'
        )
    if not bundle.difference <= tolerance:
        raise InputError(
            f'ONNX Runtime differs from PyTorch by {bundle.difference:.1e}, more than the '
            f'tolerance of {tolerance:.1e}, so nothing was written'
        )
    return bundle


def _of_finder(model: TubeDetector | PersonFinder, description: Description) -> Bundle:
    plain: Any = portable_copy(model)
    facts: dict[str, Any] = dict(classes=description.classes, fps=description.fps)
    stages = trace_stages(plain.stages)
    if isinstance(model, TubeDetector):
        finder = trace_detector(model, plain)
        facts |= {key: getattr(model, key) for key in ('clip_len', 'frame_interval', 'input_size')}
    else:
        finder = trace_person_finder(plain)
    graphs = {name: graph for each in (finder, *stages) for name, graph in each.graphs.items()}
    difference = float(np.max([each.difference for each in (finder, *stages)]))
    if obstacle := _obstacle(model, description):
        return Bundle(graphs, facts, None, difference, obstacle)

    around = {key: getattr(model.stages, key) for key in ('actor_iou', 'min_presence', 'enabled')}
    settings = finder.settings | dict(
        camera=model.camera and asdict(model.camera),
        linker=dict(asdict(model.linker), type=type(model.linker).__name__),
        stages=around | {name: own for each in stages for name, own in each.settings.items()},
    )
    stream, usual = description.test_pipeline[0], Modality()
    modality = (
        stream.get('modality', 'rgb'),
        stream.get('flow_method', usual.flow_method),
        stream.get('flow_len', usual.flow_len),
    )
    threshold = description.metainfo.get('threshold')
    manifest = Manifest(
        VERSION,
        description.classes,
        description.fps,
        threshold,
        settings,
        modality,
        stream.get('min_size'),
    )
    return Bundle(graphs, facts, manifest, difference)


def _obstacle(model: Any, description: Description) -> str | None:
    """What keeps `detect` from running these graphs: a part that only the MM stack has."""
    steps = [s for s in description.test_pipeline if not s['type'].endswith('LoadPersonBoxes')]
    if len(steps) != 1 or not steps[0]['type'].endswith('StreamVideo'):
        return 'its test pipeline is not StreamVideo alone'
    transforms = steps[0].get('transforms', ())
    if len(transforms) != isinstance(model, TubeDetector) or not all(
        map(is_plain_resize, transforms)
    ):
        return 'its test pipeline does more than resize each frame'
    if type(model.linker).__name__ not in LINKERS:
        return f'its linker is a {type(model.linker).__name__}'
    if model.camera and type(model.camera) is not CameraEstimator:
        return f'its camera is a {type(model.camera).__name__}'
    return None
