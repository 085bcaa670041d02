"""Large matrices, kept out of a graph while TensorFlow works on it.

TensorFlow copies a graph many times as it traces, optimises and starts it. With a transformer's weights
inside, that takes half a minute and many gigabytes, and there is nothing to fold into them.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.python.grappler import tf_optimizer

_LEAST_EACH, _LEAST_IN_ALL = 2**18, 2**25
_ALIGNMENT = 64  # TensorFlow copies what it is fed on every call, unless it starts on such a boundary


def large(shapes: Sequence[Sequence[int]]) -> list[int]:
    """The places of the large matrices among `shapes`, if together they are worth keeping out."""
    sizes = {place: math.prod(shape) for place, shape in enumerate(shapes) if len(shape) == 2}
    sizes = {place: size for place, size in sizes.items() if size >= _LEAST_EACH}
    return list(sizes) if sum(sizes.values()) >= _LEAST_IN_ALL else []


def put_in(definition: GraphDef, values: dict[str, np.ndarray]) -> None:
    """Turn the named placeholders into constants."""
    for node in definition.node:
        if node.name in values:
            node.op = "Const"
            tensor = node.attr["value"].tensor
            tensor.dtype = node.attr["dtype"].type
            tensor.tensor_shape.CopyFrom(node.attr["shape"].shape)
            tensor.tensor_content = np.asarray(values[node.name]).tobytes()
            del node.attr["shape"]


def take_out(definition: GraphDef, dtype: tf.DType) -> tuple[GraphDef, dict[str, np.ndarray]]:
    """The graph with placeholders for its large matrices, and their values in `dtype`."""
    constants = [
        node for node in definition.node if node.op == "Const" and node.attr["dtype"].type == tf.float32
    ]
    shapes = [[dim.size for dim in node.attr["value"].tensor.tensor_shape.dim] for node in constants]
    names = {constants[place].name for place in large(shapes)}
    if not names:
        return definition, {}
    light, values = GraphDef(versions=definition.versions, library=definition.library), {}
    for node in definition.node:
        if node.name in names:
            tensor = node.attr["value"].tensor
            values[node.name] = _aligned(tf.make_ndarray(tensor), dtype)
            placeholder = light.node.add(name=node.name, op="Placeholder")
            placeholder.attr["dtype"].type = tensor.dtype
            placeholder.attr["shape"].shape.CopyFrom(tensor.tensor_shape)
        else:
            light.node.append(node)
    return light, values


def in_bfloat16(light: GraphDef, matrices: Iterable[str], kept: Iterable[str]) -> GraphDef:
    """Lower a graph's precision, so that it is fed its matrices in bfloat16 and need not cast them."""
    meta = tf.compat.v1.MetaGraphDef(graph_def=light)
    meta.collection_def["train_op"].node_list.value.extend(kept)
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.optimizers.extend(
        ["constfold", "auto_mixed_precision_onednn_bfloat16"]
    )
    lowered = tf_optimizer.OptimizeGraph(config, meta)
    nodes = {node.name: node for node in lowered.node}
    for name in matrices:
        # The placeholder moves aside for a cast, which feeds whatever still wants float32.
        node, fed = nodes[name], lowered.node.add()
        fed.CopyFrom(node)
        fed.name = f"{name}/fed"
        fed.attr["dtype"].type = tf.bfloat16.as_datatype_enum
        node.op = "Cast"
        node.ClearField("attr")
        node.input.append(fed.name)
        node.attr["SrcT"].type, node.attr["DstT"].type = fed.attr["dtype"].type, tf.float32.as_datatype_enum
    for node in nodes.values():
        if node.op == "Cast" and node.attr["DstT"].type == tf.bfloat16 and node.input[0] in matrices:
            node.op, node.input[0] = "Identity", f"{node.input[0]}/fed"
            node.ClearField("attr")
            node.attr["T"].type = tf.bfloat16.as_datatype_enum
    return lowered


def _aligned(values: np.ndarray, dtype: tf.DType) -> np.ndarray:
    size = values.size * dtype.size
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    aligned = memory[start : start + size].view(dtype.as_numpy_dtype).reshape(values.shape)
    aligned[...] = values
    return aligned
