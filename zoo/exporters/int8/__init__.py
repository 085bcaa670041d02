"""A float32 LiteRT model to one whose convolutions and matrix products run in int8.

Between convolutions, values stay in int8, with calibrated ranges. Any other such layer scales its input as
it runs and gives float32, so pooling, roots, attention and carried state stay exact.
"""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from zoo.errors import ZooError
from zoo.exporters import litert_file
from zoo.exporters.int8 import fixed, weights
from zoo.exporters.int8.trunk import Trunk
from zoo.exporters.int8.watching import Look, measure
from zoo.exporters.litert_ops import OPS, Network


def check(content: bytes, name: str) -> None:
    """Refuse a model that int8 would leave mostly as it is."""
    model = litert_file.unpack(content)
    share = sum(np.prod(layer.kernel.shape) for layer in weights.layers(model)) / weights.count(model)
    if share < 0.5:
        has_3d = any(code.builtinCode == OPS.CONV_3D for code in model.operatorCodes)
        cause = (
            "LiteRT has no int8 3D convolution" if has_3d else "its layers are too small or of other kinds"
        )
        raise ZooError(
            f"Only {share:.0%} of this {name}'s weights can be int8, since {cause}. Export it without "
            "--int8, or train a model such as tsn or r2plus1d."
        )


def quantise(content: bytes, looks: Sequence[Look]) -> bytes:
    """`looks` are inputs to calibrate on. Any that they leave out, such as the state, are zero."""
    model = litert_file.unpack(content)
    network, layers = Network(model), weights.layers(model)
    trunk = Trunk(network)
    ranges, _ = measure(model, looks[::3], trunk.watched, {})
    trunk.even_out(ranges)
    kernels = {op.inputs[1]: op for op in trunk.convolutions}
    windows = {layer.number: (layer.input, layer.kernel.shape) for layer in layers if layer.is_calibrated}
    windows |= {number: (op.inputs[0], network.tensors[number].shape) for number, op in kernels.items()}
    ranges, moments = measure(
        model, looks, trunk.tensors | {op.inputs[0] for op in trunk.convolutions}, windows
    )
    for layer in layers:
        if layer.subgraph or layer.number not in kernels:
            weights.round_layer(model, layer, None if layer.subgraph else moments.get(layer.number))
    fixed.convert(network, trunk, ranges, moments)
    _drop_unused(model)
    return litert_file.pack(model)


def _drop_unused(model: schema.ModelT) -> None:
    holders = [
        *(tensor for subgraph in model.subgraphs for tensor in subgraph.tensors),
        *(model.metadata or ()),
    ]
    for unused in set(range(len(model.buffers))) - {holder.buffer for holder in holders}:
        model.buffers[unused].data = None
