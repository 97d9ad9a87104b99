"""From PyTorch to a graph, and how far the two differ."""

import inspect
import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_OPSET = 17
CHECKED_BATCH_SIZES = (1, 2)
# A batch of 1 would be traced as a constant, and one of 2 could be mistaken for the clip.
TRACED_BATCH_SIZE = 3


class Traced(NamedTuple):
    """Graphs by name, the settings that go with them, and their largest error."""

    graphs: dict[str, bytes]
    settings: dict[str, Any]
    difference: float


class _Exportable(TorchFunctionMode):
    """Spells out two functions that the exporter translates badly."""

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if func is torch.lerp:  # It would compute two forms, and choose between them.
            start, end, weight = args
            return start + weight * (end - start)
        if func is Tensor.unflatten:  # Its result would have the traced batch size for ever.
            tensor, axis, sizes = args
            axis %= tensor.ndim
            return tensor.reshape(*tensor.shape[:axis], *sizes, *tensor.shape[axis + 1 :])
        return func(*args, **(kwargs or {}))


class _Function(nn.Module):
    def __init__(self, function: Callable, owner: nn.Module) -> None:
        super().__init__()
        self.function, self.owner = function, owner

    def forward(self, *inputs: Tensor) -> Any:
        with _Exportable():
            return self.function(*inputs)


def trace(
    function: Callable,
    owner: nn.Module,
    example: Mapping[str, Tensor],
    outputs: Sequence[str],
    free_axes: Mapping[str, Mapping[int, str]] | None = None,
) -> bytes:
    """The graph of a function with `owner`'s weights. By default every first axis is free."""
    if free_axes is None:
        free_axes = {name: {0: 'batch'} for name in (*example, *outputs)}
    # The tracing exporter is the one that every supported PyTorch has.
    has_choice = 'dynamo' in inspect.signature(torch.onnx.export).parameters
    graph: Any = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # Tracing warns of what might differ; we measure it.
        torch.onnx.export(
            _Function(function, owner).eval(),
            tuple(example.values()),
            graph,
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes=free_axes,
            opset_version=_OPSET,
            **({'dynamo': False} if has_choice else {}),  # type: ignore[arg-type]
        )
    return graph.getvalue()


def largest_difference(found: Iterable[np.ndarray], wanted: Iterable[Any]) -> float:
    """Between the values of two lists of outputs. An output that exceeds 1 is scaled to that."""
    pairs = list(zip(found, map(np.asarray, wanted), strict=True))
    if any(ours.shape != theirs.shape for ours, theirs in pairs):
        return np.inf
    return np.max([np.abs(a - b).max() / max(np.abs(b).max(), 1) for a, b in pairs])
