"""A frozen network's kernels as CUDA graphs.

On one image, launching them from Python takes several times longer than running them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from threading import Lock
from typing import NamedTuple

import torch
from torch import Tensor

Network = Callable[[Tensor], Sequence[Tensor]]

# A capture costs as much as a few plain calls, and keeps its memory.
_PLAIN_CALLS, _MOST_GRAPHS = 2, 32


class _Graph(NamedTuple):
    kernels: torch.cuda.CUDAGraph
    inputs: Tensor
    outputs: Sequence[Tensor]


class Replays:
    """Runs one network, which must not wait for the host, and replays it for a recurring shape."""

    def __init__(self) -> None:
        self._calls: Counter[tuple] = Counter()
        self._graphs: dict[tuple, _Graph] = {}
        self._lock = Lock()

    def __call__(self, network: Network, inputs: Tensor) -> Sequence[Tensor]:
        if not inputs.is_cuda:
            return network(inputs)
        key = inputs.shape, inputs.dtype
        with self._lock, torch.cuda.device_of(inputs):
            if key not in self._graphs:
                self._calls[key] += 1
                if self._calls[key] <= _PLAIN_CALLS or len(self._graphs) == _MOST_GRAPHS:
                    return network(inputs)
                self._graphs[key] = self._capture(network, inputs.clone())
            graph = self._graphs[key]
            graph.inputs.copy_(inputs)
            graph.kernels.replay()
            # The graphs share their memory, so the next replay may overwrite these.
            return [each.clone() for each in graph.outputs]

    def _capture(self, network: Network, inputs: Tensor) -> _Graph:
        if not self._graphs:
            self._stream, self._memory = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        kernels = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            network(inputs)  # Libraries set up each new stream, which no graph may do.
        with torch.cuda.graph(kernels, self._memory, self._stream, 'thread_local'):
            return _Graph(kernels, inputs, network(inputs))
