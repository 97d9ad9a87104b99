"""A deformable convolution's sampling in integers, which ONNX Runtime's tools would leave slow.

They make each sample a general product. ONNX Runtime has a far faster kernel for one row of
unsigned bytes times signed ones, but only as `MatMulInteger` with no zero points.
"""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

_ONLY_MOVE_VALUES = ('Concat', 'Reshape', 'Transpose')


def sample_in_integers(graph: onnx.GraphProto) -> None:
    """In a quantised graph, change each `shares @ cells[rows]` that is on its way to int8."""
    maker = {output: node for node in graph.node for output in node.output}
    constants = {each.name: each for each in graph.initializer}
    replacements: dict[str, list[NodeProto]] = {}

    def constant(name: str, value: np.generic) -> str:
        graph.initializer.append(numpy_helper.from_array(np.array(value), name))
        return name

    def products_behind(name: str) -> Iterator[NodeProto | None]:
        node = maker.get(name)
        if node and node.op_type in _ONLY_MOVE_VALUES:
            for each in node.input if node.op_type == 'Concat' else node.input[:1]:
                yield from products_behind(each)
        else:
            rows = node and node.op_type == 'MatMul' and maker.get(node.input[1])
            yield node if rows and rows.op_type == 'Gather' else None

    for last in (node for node in graph.node if node.op_type == 'QuantizeLinear'):
        products: list = list(products_behind(last.input[0]))
        if not all(products):
            continue
        gathers, name = [maker[each.input[1]] for each in products], last.output[0]
        step, zero = (numpy_helper.to_array(constants[each]).item() for each in last.input[1:])
        # Samples are means of cells, so the range that was measured for them suits the cells too.
        cell_step = step * max(zero, 255 - zero) / 127
        as_cells = constant(f'{name}/a', np.float32(cell_step)), constant(f'{name}/b', np.int8(0))
        as_shares = constant(f'{name}/c', np.float32(1 / 255)), constant(f'{name}/d', np.uint8(0))
        as_samples = constant(f'{name}/e', np.float32(255 * step / cell_step)), last.input[2]
        for product, gather in zip(products, gathers):
            own, cells = product.output[0], f'{name}/cells'
            first = [_quantize(gather.input[0], as_cells, cells)] * (product is products[0])
            replacements[gather.output[0]] = []
            replacements[own] = [
                *first,
                helper.make_node('Gather', [cells, gather.input[1]], [f'{own}/cells']),
                _quantize(product.input[0], as_shares, f'{own}/shares'),
                helper.make_node(
                    'MatMulInteger', [f'{own}/shares', f'{own}/cells'], [f'{own}/sum']
                ),
                helper.make_node(
                    'Cast', [f'{own}/sum'], [f'{own}/float'], to=onnx.TensorProto.FLOAT
                ),
                _quantize(f'{own}/float', as_samples, own),
            ]
        replacements[name] = [helper.make_node('Identity', last.input[:1], [name])]
    nodes = [new for node in graph.node for new in replacements.get(node.output[0], [node])]
    graph.ClearField('node')
    graph.ClearField('value_info')  # Some of those types have changed.
    graph.node.extend(nodes)


def _quantize(source: str, step_and_zero: tuple[str, str], target: str) -> NodeProto:
    return helper.make_node('QuantizeLinear', [source, *step_and_zero], [target])
