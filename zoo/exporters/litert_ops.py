"""Reading and changing the operations and tensors of a LiteRT model."""

import collections
import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

OPS = schema.BuiltinOperator
_TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "int8": schema.TensorType.INT8,
    "int32": schema.TensorType.INT32,
}


def values_of(model: schema.ModelT, tensor: schema.TensorT) -> np.ndarray:
    return model.buffers[tensor.buffer].data.view("<f4").reshape(tensor.shape)


def store(model: schema.ModelT, tensor: schema.TensorT, values: np.ndarray) -> None:
    """In a new buffer, since equal constants share one."""
    buffer = schema.BufferT()
    buffer.data = np.ascontiguousarray(values).ravel().view(np.uint8)
    tensor.type, tensor.buffer = _TYPES[values.dtype.name], len(model.buffers)
    model.buffers.append(buffer)


def set_scales(tensor: schema.TensorT, scales: np.ndarray, zero: int = 0) -> None:
    tensor.quantization = schema.QuantizationParametersT()
    tensor.quantization.scale = np.asarray(scales, np.float32)
    tensor.quantization.zeroPoint = np.full(len(scales), zero, np.int64)


def code_number(model: schema.ModelT, kind: int, version: int) -> int:
    """The place of an operation's code, which says at least this version."""
    for number, code in enumerate(model.operatorCodes):
        if code.builtinCode == kind:
            code.version = max(code.version, version)
            return number
    code = schema.OperatorCodeT()
    code.builtinCode, code.deprecatedBuiltinCode, code.version = kind, kind, version
    model.operatorCodes.append(code)
    return len(model.operatorCodes) - 1


class Network:
    """A model's main subgraph, and which operations made and read each tensor when this was made."""

    def __init__(self, model: schema.ModelT) -> None:
        self.model, self.graph = model, model.subgraphs[0]
        self.tensors: list[schema.TensorT] = self.graph.tensors
        self.maker: dict[int, schema.OperatorT] = {}
        self.readers: dict[int, list[schema.OperatorT]] = collections.defaultdict(list)
        for op in self.graph.operators:
            op.inputs, op.outputs = list(map(int, op.inputs)), list(map(int, op.outputs))
            self.maker |= dict.fromkeys(op.outputs, op)
            for number in op.inputs:
                self.readers[number].append(op)

    def kind(self, op: schema.OperatorT) -> int:
        return int(self.model.operatorCodes[op.opcodeIndex].builtinCode)

    def is_constant(self, number: int) -> bool:
        return number >= 0 and self.model.buffers[self.tensors[number].buffer].data is not None

    def twin(self, number: int) -> int:
        """A new tensor like this one."""
        self.tensors.append(copy.copy(self.tensors[number]))
        return len(self.tensors) - 1

    def constant(self, op: schema.OperatorT, place: int) -> np.ndarray:
        return values_of(self.model, self.tensors[op.inputs[place]])

    def replace(self, op: schema.OperatorT, place: int, values: np.ndarray) -> schema.TensorT:
        """Give one operation another constant."""
        if len(self.readers[op.inputs[place]]) > 1:
            self.readers[op.inputs[place]].remove(op)
            op.inputs[place] = self.twin(op.inputs[place])
        store(self.model, tensor := self.tensors[op.inputs[place]], values)
        return tensor
