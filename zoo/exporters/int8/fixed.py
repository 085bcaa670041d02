"""Turning a network's trunk to int8 with fixed ranges, and joining it to the float32 around it."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from zoo.exporters.int8.rounding import Moments, to_int8
from zoo.exporters.int8.trunk import MOVING, Trunk
from zoo.exporters.int8.watching import Ranges
from zoo.exporters.litert_ops import OPS, Network, code_number, set_scales

# The first version of each operation that takes int8.
_VERSIONS = {OPS.CONV_2D: 3, OPS.RESHAPE: 1, OPS.QUANTIZE: 1}
_LARGEST_BIAS = 2**30
# LiteRT's kernels refuse a sum whose terms' scales are further than this from its own.
_WIDEST_RATIO = 200


def convert(network: Network, trunk: Trunk, ranges: Ranges, moments: dict[int, Moments]) -> None:
    ordered: list[schema.OperatorT] = []

    def bridge(kind: int, source: int, target: int) -> None:
        op = schema.OperatorT()
        op.opcodeIndex = code_number(network.model, kind, _VERSIONS.get(kind, 2))
        op.inputs, op.outputs = [source], [target]
        ordered.append(op)

    def floating_twin(number: int) -> int:
        tensor = network.tensors[twin := network.twin(number)]
        tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
        return twin

    for op in network.graph.operators:
        kind, given, made = network.kind(op), op.inputs[:1], op.outputs[0]
        if op in trunk.convolutions:
            if op.inputs[0] not in trunk.tensors:
                op.inputs[0] = network.twin(given[0])
                _fix_range(network.tensors[op.inputs[0]], ranges[given[0]])
                bridge(OPS.QUANTIZE, given[0], op.inputs[0])
            _round_convolution(network, op, moments.get(op.inputs[1]))
        elif kind == OPS.CONV_2D and given[0] in trunk.tensors:
            op.inputs[0] = floating_twin(given[0])
            bridge(OPS.DEQUANTIZE, given[0], op.inputs[0])
        ordered.append(op)
        if made not in trunk.tensors:
            continue
        output = network.tensors[made]
        op.opcodeIndex = code_number(network.model, kind, _VERSIONS.get(kind, 2))
        if kind in MOVING:
            output.type, output.quantization = schema.TensorType.INT8, network.tensors[given[0]].quantization
        else:
            terms = [network.tensors[n].quantization.scale[0] for n in op.inputs] if kind == OPS.ADD else [0]
            _fix_range(output, ranges[made], max(terms) / _WIDEST_RATIO)
        if kind == OPS.CONV_2D and op not in trunk.convolutions:
            op.outputs[0] = floating_twin(made)
            bridge(OPS.QUANTIZE, op.outputs[0], made)
    network.graph.operators = ordered


def _fix_range(tensor: schema.TensorT, channels: np.ndarray, least_scale: float = 0) -> None:
    least, most = float(channels[0].min()), float(channels[1].max())
    scale = max((most - least) / 255, least_scale) or 1
    tensor.type = schema.TensorType.INT8
    set_scales(tensor, np.array([scale]), round(-128 - least / scale))


def _round_convolution(network: Network, op: schema.OperatorT, moments: Moments | None) -> None:
    step, bias = network.tensors[op.inputs[0]].quantization.scale[0], network.constant(op, 2)
    values, scales = to_int8(network.constant(op, 1), moments, np.abs(bias) / step / _LARGEST_BIAS)
    set_scales(network.replace(op, 1, values), scales)
    set_scales(network.replace(op, 2, np.rint(bias / (step * scales)).astype(np.int32)), step * scales)
