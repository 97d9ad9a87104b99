"""What each graph is shown when it runs on the user's videos."""

from collections.abc import Iterable

import numpy as np

from radnet_mm.apis import RADNetInferencer
from radnet_mm.video import VideoSource
from radnet_mm.video.part import VideoPart

Inputs = dict[str, np.ndarray]

_SAMPLES, _MAX_BYTES = 64, 512 << 20
_PART_FRAMES, _PARTS = 64, 32


class _Reservoir:
    """Keeps a fair sample of the runs of one graph, with one item from each run's batch."""

    def __init__(self, is_batched: bool) -> None:
        self.samples: list[Inputs] = []
        self._is_batched, self._count, self._rng = is_batched, 0, np.random.default_rng(0)

    def __call__(self, inputs: Inputs) -> None:
        if self._is_batched:
            item = self._rng.integers(len(next(iter(inputs.values()))))
            inputs = {name: value[item, None].copy() for name, value in inputs.items()}
        self._count += 1
        room = min(_SAMPLES, _MAX_BYTES / sum(value.nbytes for value in inputs.values()))
        if len(self.samples) < room:
            self.samples.append(inputs)
        elif (index := self._rng.integers(self._count)) < len(self.samples):
            self.samples[index] = inputs


def recorded_inputs(
    exported: RADNetInferencer, videos: list[VideoSource]
) -> dict[str, list[Inputs]]:
    """Run an exported model on evenly spread parts of the videos; return samples for each graph."""
    graphs, reservoirs = exported.model.graphs, {}
    for name, graph in graphs.items():
        graph.on_run = reservoirs[name] = _Reservoir(
            next(iter(graph.shapes.values()))[0] == 'batch'
        )
    for video in videos:
        for part in _parts(video, max(_PARTS // len(videos), 1)):
            exported.detect(part)
    for graph in graphs.values():
        graph.on_run = None
    return {name: each.samples for name, each in reservoirs.items()}


def _parts(video: VideoSource, most: int) -> Iterable[VideoSource]:
    count = max(min(most, video.num_frames // _PART_FRAMES), 1)
    for middle in (np.arange(count) + 0.5) * video.num_frames / count:
        start = max(int(middle) - _PART_FRAMES // 2, 0)
        yield VideoPart(video, start, min(start + _PART_FRAMES, video.num_frames))
