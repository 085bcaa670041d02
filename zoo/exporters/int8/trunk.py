"""The part of a network that can stay in int8: the tensors that run from convolutions to convolutions."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from zoo.exporters.int8.watching import Ranges
from zoo.exporters.int8.weights import FEWEST_CHANNELS
from zoo.exporters.litert_ops import OPS, Network

# They keep their input's scale. A sum has its own.
MOVING = (OPS.PAD, OPS.MAX_POOL_2D, OPS.RESHAPE)
_LINEAR = (schema.ActivationFunctionType.NONE, schema.ActivationFunctionType.RELU)
_SHARE = 0.85  # of a channel's spread, in logarithms, that the kernels take
_QUIETEST = 0.02  # of the widest channel; one that was silent in calibration may not stay so


class Trunk:
    """A path is a set of tensors that share their channels, such as a stage's residual sums.

    Attributes:
        tensors: those of the paths that only convolutions write and read.
        convolutions: those that write such a path, and read one or else the pixels.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        plain = [op for op in network.graph.operators if self._is_plain(op)]
        starts = {op.outputs[0] for op in plain}
        paths = [path for path in {self._path_through(start) for start in starts} if self._is_closed(path)]
        inside = frozenset().union(*paths)
        self.convolutions = [
            op
            for op in plain
            if op.outputs[0] in inside
            and (op.inputs[0] in inside or network.tensors[op.inputs[0]].shape[-1] < FEWEST_CHANNELS)
        ]
        self._paths = sorted(paths, key=min)
        touched = {number for op in self.convolutions for number in (op.inputs[0], op.outputs[0])}
        self.tensors = frozenset().union(*(path for path in paths if path & touched))

    @property
    def watched(self) -> frozenset[int]:
        return frozenset().union(*self._paths)

    def even_out(self, ranges: Ranges) -> None:
        """Share each channel's spread between a path and the kernels that read it. No result changes."""
        network = self._network
        for path in self._paths:
            writers = [network.maker[n] for n in path if network.kind(network.maker[n]) == OPS.CONV_2D]
            readers = [op for n in path for op in network.readers[n] if network.kind(op) == OPS.CONV_2D]
            spread = np.max([np.abs(ranges[n]).max(0) for n in path], axis=0)
            gain = np.maximum(spread / (spread.max() or 1), _QUIETEST) ** _SHARE
            for op in writers:
                network.replace(op, 1, network.constant(op, 1) / gain[:, None, None, None])
                network.replace(op, 2, network.constant(op, 2) / gain)
            for op in readers:
                network.replace(op, 1, network.constant(op, 1) * gain)

    def _is_plain(self, op: schema.OperatorT) -> bool:
        """A convolution with weights of its own, whose output scales with them."""
        network = self._network
        return (
            network.kind(op) == OPS.CONV_2D
            and op.builtinOptions.fusedActivationFunction in _LINEAR
            and all(map(network.is_constant, op.inputs[1:]))
            and len(network.readers[op.inputs[1]]) == 1
            and network.tensors[op.inputs[0]].shape[-1] == network.tensors[op.inputs[1]].shape[-1]
        )

    def _carried(self, op: schema.OperatorT) -> list[int]:
        """The tensors of an operation that leaves channels apart, and none for any other."""
        network, kind = self._network, self._network.kind(op)
        if kind not in (*MOVING, OPS.ADD):
            return []
        numbers = [*op.inputs[: 2 if kind == OPS.ADD else 1], op.outputs[0]]
        shapes = [tuple(network.tensors[number].shape) for number in numbers]
        is_linear = getattr(op.builtinOptions, "fusedActivationFunction", 0) in _LINEAR
        return numbers if is_linear and len({shape[-1:] for shape in shapes}) == 1 else []

    def _path_through(self, start: int) -> frozenset[int]:
        network, path, waiting = self._network, set(), [start]
        while waiting:
            if (number := waiting.pop()) not in path:
                path.add(number)
                ops = [*network.readers[number], *filter(None, [network.maker.get(number)])]
                waiting += [each for op in ops if number in self._carried(op) for each in self._carried(op)]
        return frozenset(path)

    def _is_closed(self, path: frozenset[int]) -> bool:
        network = self._network
        if not path <= network.maker.keys() or not path.isdisjoint(network.graph.outputs):
            return False
        ops = [op for number in path for op in (network.maker[number], *network.readers[number])]
        return all(self._is_plain(op) or self._carried(op) for op in ops)
