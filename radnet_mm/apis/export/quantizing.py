"""A graph in int8, by ONNX Runtime's tools."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantType

from radnet_mm.apis.export.calibration import Inputs
from radnet_mm.apis.export.integer_sampling import sample_in_integers

# Weights of 7 bits, since products of 8 overflow on processors without VNNI.
_WEIGHTS = {'per_channel': True, 'reduce_range': True}


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Sequence[Inputs]) -> None:
        self._remaining = iter(samples)

    def get_next(self) -> Inputs | None:
        return next(self._remaining, None)


def quantized(graph: bytes, samples: Sequence[Inputs]) -> bytes:
    """The same inputs and outputs, with the heavy layers in int8.

    Convolutions get the ranges that they meet on `samples`. A transformer's values have no steady
    range, so its matrix products find theirs on each run.
    """
    with TemporaryDirectory(prefix='radnet-') as folder, _quietly():
        path = Path(folder, 'graph.onnx')
        onnxruntime.set_default_logger_severity(3)  # It would warn of an optional input.
        _write_folded(graph, path)
        nodes = onnx.load(path).graph.node
        is_transformer = any(node.op_type == 'LayerNormalization' for node in nodes)
        if samples and (chosen := _convolutional_part(nodes, is_transformer)):
            quantization.quantize_static(
                path,
                path,
                _Samples(samples),
                op_types_to_quantize=sorted({node.op_type for node in chosen}),
                nodes_to_quantize=[node.name for node in chosen],
                activation_type=QuantType.QUInt8,
                **_WEIGHTS,
            )
        if is_transformer:
            quantization.quantize_dynamic(path, path, ['MatMul'], **_WEIGHTS)
        model = onnx.load(path)
    sample_in_integers(model.graph)
    return model.SerializeToString()


def _write_folded(graph: bytes, path: Path) -> None:
    """Fold constants and norms, in ways that suit any processor."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(graph, options, ['CPUExecutionProvider'])


def _convolutional_part(
    nodes: Sequence[onnx.NodeProto], is_transformer: bool
) -> list[onnx.NodeProto]:
    """The convolutions, and what keeps their values in int8 from one to the next."""
    maker = {output: node for node in nodes for output in node.output}

    def makers(node: onnx.NodeProto, *kinds: str) -> list[onnx.NodeProto]:
        return [
            maker[each] for each in node.input if each in maker and maker[each].op_type in kinds
        ]

    chosen = []
    for node in nodes:
        if node.op_type == 'Relu':
            sums = [each for each in makers(node, 'Add') if makers(each, 'Conv')]
            convolutions = [each for part in (node, *sums) for each in makers(part, 'Conv')]
            chosen += [node, *sums, *convolutions] if convolutions else []
        elif node.op_type in ('Conv', 'MaxPool'):
            # A transformer's patches and its head need their digits, and cost little.
            chosen += [node] if node.op_type == 'MaxPool' or not is_transformer else []
        elif node.op_type == 'Add' and len(makers(node, 'Conv')) == 2 and not is_transformer:
            chosen.append(node)
    return chosen


@contextmanager
def _quietly() -> Iterator[None]:
    """The tools log advice for those who call them by hand."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
