"""Finders from an exported folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.geometry.linking import ActorLinkSettings, LinkSettings
from radnet_mm.inference.decoding import InferenceSettings
from radnet_mm.inference.exported.graph import Graph
from radnet_mm.inference.exported.manifest import Manifest, read_graph
from radnet_mm.inference.exported.stages import STAGES, restored
from radnet_mm.inference.finder import Finder
from radnet_mm.inference.people.follower import PeopleFollower
from radnet_mm.inference.stages.stage import StageList
from radnet_mm.inference.tubelet_finder import TubeletFinder
from radnet_mm.motion.estimator import EstimatorSettings

LINKERS = {'TubeLinker': LinkSettings, 'ActorLinker': ActorLinkSettings}
_MAX_SPAN = 1000


class _Stages(StageList, dict):
    """By name, in the order in which they run."""

    __call__ = StageList.forward


class ExportedFinder(Finder):
    """What both kinds of exported finder share.

    Attributes:
        graphs: All that are in use, by name.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self._manifest, settings = folder, manifest, manifest.model
        self.graphs: dict[str, Graph] = {}
        self.camera = msgspec.convert(settings['camera'], EstimatorSettings | None)
        self.linker = msgspec.convert(settings['linker'], LINKERS[settings['linker']['type']])
        self.stages = self._stages(dict(settings['stages']))

    def _graph(self, name: str) -> Graph:
        content = read_graph(self._folder, self._manifest, name)
        self.graphs[name] = Graph(content, self._folder / f'{name}.onnx')
        return self.graphs[name]

    def _stages(self, settings: dict[str, Any]) -> _Stages:
        stages = _Stages()
        stages.actor_iou = msgspec.convert(settings.pop('actor_iou'), float)
        stages.min_presence = msgspec.convert(settings.pop('min_presence'), float)
        if msgspec.convert(settings.pop('enabled'), bool):
            for name, own in settings.items():
                if own is not None:
                    stages[name] = restored(STAGES[own['type']], own, name, self._graph)
        stages.enabled = bool(stages)
        return stages


class ExportedDetector(ExportedFinder, TubeletFinder):
    """A tubelet detector, such as RADNet."""

    _cpu_chunk_pixels = 3 * 300 * 300

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        super().__init__(folder, manifest)
        self._features, self._head = self._graph('frame_features'), self._graph('clip_head')
        height, width = self._features.shapes['frames'][1:3]
        self.input_size = msgspec.convert((width, height), tuple[int, int])
        self.clip_len = msgspec.convert(self._head.shapes['level0'][1], int)
        self.frame_interval = msgspec.convert(manifest.model['frame_interval'], int)
        if self.frame_interval < 1 or self.span > _MAX_SPAN:
            raise ValueError(f'a clip spans from 1 to {_MAX_SPAN} frames, not {self.span}')
        self.num_classes = len(manifest.classes)
        self.decoding = msgspec.convert(manifest.model['test_cfg'], InferenceSettings)

    def features_of(self, frames: np.ndarray) -> Sequence[np.ndarray]:
        return self._features.outputs(frames)

    def scores_of(
        self, clips: Sequence[np.ndarray], camera: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if camera is not None and 'camera' not in self._head.optional:
            raise InputError(
                f"{self._folder} was exported with no camera, and takes no camera's path"
            )
        named = {} if camera is None else {'camera': camera}
        scores, shares = self._head(*(np.moveaxis(level, -1, 1) for level in clips), **named)
        if scores.shape[2] != self.num_classes:
            raise InputError(
                f'{self._folder} has {self.num_classes} names for {scores.shape[2]} classes'
            )
        corners = np.array(self.input_size * 2 * self.clip_len, np.float32)
        return scores, (shares.reshape(*shares.shape[:2], -1) * corners).reshape(shares.shape)


class ExportedPersonFinder(ExportedFinder, PeopleFollower):
    """A `PersonFinder`."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        super().__init__(folder, manifest)
        for key, hint in PeopleFollower.settings().items():
            setattr(self, key, msgspec.convert(manifest.model[key], hint))
        self._people = manifest.model['detector'] and self._graph('person_detector')
        self.detector = self._detect if self._people else None

    def _detect(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        found = (self._people(image) for image in images)
        return [rows[rows[:, 4] > 0] for rows in found]


FINDERS: Mapping[str, Any] = {
    'TubeDetector': ExportedDetector,
    'PersonFinder': ExportedPersonFinder,
}
