"""Layers with int8 weights, which scale their float32 input as they run."""

import collections
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from zoo.exporters.int8.rounding import Moments, to_int8
from zoo.exporters.litert_ops import OPS, code_number, set_scales, store, values_of

# For each operation, its first version that takes float32 input and int8 weights with a scale per output.
_VERSIONS = {OPS.CONV_2D: 5, OPS.FULLY_CONNECTED: 12}
FEWEST_CHANNELS = 16  # fewer are pixels or flow, whose layers are small and sensitive
_MOST_CALIBRATED_CHANNELS = 4096
_SMALL_HEAD = 0.002  # of all the weights


class Layer(NamedTuple):
    """A kernel, its number in the subgraph that holds it, and the operations that use it."""

    kernel: schema.TensorT
    number: int
    subgraph: int
    users: list[schema.OperatorT]

    @property
    def input(self) -> int:
        return int(self.users[-1].inputs[0])

    @property
    def is_calibrated(self) -> bool:
        return self.subgraph == 0 and self.kernel.shape[-1] <= _MOST_CALIBRATED_CHANNELS


def layers(model: schema.ModelT) -> list[Layer]:
    found, small = [], _SMALL_HEAD * count(model)
    for place, subgraph in enumerate(model.subgraphs):
        readers = collections.defaultdict(list)
        for operator in subgraph.operators:
            for slot, number in enumerate(operator.inputs):
                takes_int8 = slot == 1 and model.operatorCodes[operator.opcodeIndex].builtinCode in _VERSIONS
                readers[int(number)].append(operator if takes_int8 else None)
        for number, users in readers.items():
            kernel = subgraph.tensors[number]
            if all(users) and model.buffers[kernel.buffer].data is not None:
                is_small_head = len(kernel.shape) == 2 and np.prod(kernel.shape) < small
                if kernel.shape[-1] >= FEWEST_CHANNELS and not is_small_head:
                    found.append(Layer(kernel, number, place, users))
    return found


def count(model: schema.ModelT) -> int:
    return sum(len(buffer.data) for buffer in model.buffers if buffer.data is not None) // 4


def round_layer(model: schema.ModelT, layer: Layer, moments: Moments | None) -> None:
    values, scales = to_int8(values_of(model, layer.kernel), moments)
    store(model, layer.kernel, values)
    set_scales(layer.kernel, scales)
    for user in layer.users:
        kind = model.operatorCodes[user.opcodeIndex].builtinCode
        user.opcodeIndex = code_number(model, kind, _VERSIONS[kind])
        if kind == OPS.FULLY_CONNECTED:
            user.builtinOptions.asymmetricQuantizeInputs = True
