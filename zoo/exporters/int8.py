"""A float32 LiteRT model to one whose convolutions and matrix products run in int8.

Such a layer scales its input to int8 as it runs and gives float32, so no range is fixed in advance, and
pooling, roots, attention and carried state stay exact. The weights' rounding is calibrated, and a few small
layers whose inputs round worst stay in float32.
"""

import collections
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from zoo import hardware
from zoo.errors import ZooError
from zoo.exporters import litert_file
from zoo.exporters.rounding import Moments, to_int8
from zoo.quiet import without_native_logs

_OPS = schema.BuiltinOperator
# For each operation, its first version that takes float32 input and int8 weights with a scale per output.
_VERSIONS = {_OPS.CONV_2D: 5, _OPS.FULLY_CONNECTED: 12}
_FEWEST_CHANNELS = 16  # fewer are pixels or flow, whose layers are small and sensitive
_MOST_CALIBRATED_CHANNELS = 4096
_SMALL_HEAD = 0.002  # of all the weights
_FLOAT_SHARE = 0.055  # of the weights, which keeps the file under 30% of its size


class _Layer(NamedTuple):
    """A kernel, the subgraph that holds it, and the operations that use it."""

    kernel: schema.TensorT
    subgraph: int
    users: list[schema.OperatorT]


def check(content: bytes, name: str) -> None:
    """Refuse a model that int8 would leave mostly as it is."""
    model = litert_file.unpack(content)
    share = sum(np.prod(layer.kernel.shape) for layer in _layers(model)) / _weight_count(model)
    if share < 0.5:
        has_3d = any(code.builtinCode == _OPS.CONV_3D for code in model.operatorCodes)
        cause = (
            "LiteRT has no int8 3D convolution" if has_3d else "its layers are too small or of other kinds"
        )
        raise ZooError(
            f"Only {share:.0%} of this {name}'s weights can be int8, since {cause}. Export it without "
            "--int8, or train a model such as tsn or r2plus1d."
        )


def quantise(content: bytes, looks: Iterable[dict[str, np.ndarray]]) -> bytes:
    """`looks` are inputs to calibrate on. Any that they leave out, such as the state, are zero."""
    model = litert_file.unpack(content)
    layers = _layers(model)
    kernels = [
        model.buffers[each.kernel.buffer].data.view("<f4").reshape(each.kernel.shape) for each in layers
    ]
    measured = _measure(content, layers, looks)
    spared = _noisiest(kernels, measured, _weight_count(model))
    for number, layer in enumerate(layers):
        if number in spared:
            continue
        kernel = layer.kernel
        values, scales = to_int8(kernels[number], measured[number])
        buffer = schema.BufferT()
        buffer.data = values.ravel().view(np.uint8)
        kernel.type, kernel.buffer = schema.TensorType.INT8, len(model.buffers)
        model.buffers.append(buffer)
        kernel.quantization = schema.QuantizationParametersT()
        kernel.quantization.scale, kernel.quantization.zeroPoint = scales, np.zeros(len(scales), np.int64)
        for user in layer.users:
            code = model.operatorCodes[user.opcodeIndex]
            code.version = max(code.version, _VERSIONS[code.builtinCode])
            if code.builtinCode == _OPS.FULLY_CONNECTED:
                user.builtinOptions.asymmetricQuantizeInputs = True
    _drop_unused(model)
    return litert_file.pack(model)


def _noisiest(kernels: list[np.ndarray], measured: list[Moments | None], total: int) -> set[int]:
    """The layers to leave in float32: those whose input's rounding costs most for their size."""
    room = _FLOAT_SHARE * total - (total - sum(kernel.size for kernel in kernels))
    noise = {n: each.noise(kernels[n]) / kernels[n].size for n, each in enumerate(measured) if each}
    spared = set()
    for number in sorted(noise, key=noise.__getitem__, reverse=True):
        if kernels[number].size <= room:
            spared.add(number)
            room -= kernels[number].size
    return spared


def _layers(model: schema.ModelT) -> list[_Layer]:
    layers, small = [], _SMALL_HEAD * _weight_count(model)
    for number, subgraph in enumerate(model.subgraphs):
        readers = collections.defaultdict(list)
        for operator in subgraph.operators:
            for place, tensor in enumerate(operator.inputs):
                takes_int8 = place == 1 and model.operatorCodes[operator.opcodeIndex].builtinCode in _VERSIONS
                readers[tensor].append(operator if takes_int8 else None)
        for tensor, users in readers.items():
            kernel = subgraph.tensors[tensor]
            if all(users) and model.buffers[kernel.buffer].data is not None:
                is_small_head = len(kernel.shape) == 2 and np.prod(kernel.shape) < small
                if kernel.shape[-1] >= _FEWEST_CHANNELS and not is_small_head:
                    layers.append(_Layer(kernel, number, users))
    return layers


def _weight_count(model: schema.ModelT) -> int:
    return sum(len(buffer.data) for buffer in model.buffers if buffer.data is not None) // 4


def _measure(
    content: bytes, layers: list[_Layer], looks: Iterable[dict[str, np.ndarray]]
) -> list[Moments | None]:
    """Run a copy that also gives each layer's input. A layer inside a loop cannot be watched so."""
    probe = litert_file.unpack(content)
    main, signature = probe.subgraphs[0], probe.signatureDefs[0]
    moments, signature.outputs = {}, []
    for number, (kernel, subgraph, users) in enumerate(layers):
        if subgraph == 0 and kernel.shape[-1] <= _MOST_CALIBRATED_CHANNELS:
            output = schema.TensorMapT()
            output.name, output.tensorIndex = str(number), users[-1].inputs[0]
            signature.outputs.append(output)
            moments[output.name] = Moments(tuple(kernel.shape[1:-1]), kernel.shape[-1])
    main.outputs = sorted({*main.outputs, *(output.tensorIndex for output in signature.outputs)})
    with without_native_logs():
        interpreter = Interpreter(model_content=litert_file.pack(probe), num_threads=hardware.cores())
        interpreter.allocate_tensors()
    run = interpreter.get_signature_runner()
    zeros = {name: np.zeros(each["shape"], each["dtype"]) for name, each in run.get_input_details().items()}
    for look in looks:
        for name, x in run(**zeros | look).items():
            moments[name].add(x)
    return [moments.get(str(number)) for number in range(len(layers))]


def _drop_unused(model: schema.ModelT) -> None:
    holders = [
        *(tensor for subgraph in model.subgraphs for tensor in subgraph.tensors),
        *(model.metadata or ()),
    ]
    for unused in set(range(len(model.buffers))) - {holder.buffer for holder in holders}:
        model.buffers[unused].data = None
