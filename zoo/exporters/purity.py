"""Refusing a graph that could do more than compute, since a version may come from anyone.

An operation reaches files, Python or the network through its state or through text that names them. So one
that has either is refused unless it is known to be harmless, and a user's own layers may use all the rest.
"""

import functools
import re
from collections.abc import Iterator
from itertools import chain

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from zoo.errors import ZooError, some

_HARMLESS = re.compile(
    r"(Stateless)?(If|While|Case)|(Stateful)?PartitionedCall|Assert|CheckNumerics(V2)?|Einsum"
    r"|Decode(Jpeg|Raw)|Random(Uniform(Int)?|StandardNormal|Shuffle)|TruncatedNormal"
)
# Text in these only chooses among an operation's ways of computing.
_CHOICES = {"data_format", "padding", "mode", "method", "interpolation", "fill_mode", "kernel_type"}
_CHOICES |= {"direction", "align", "round_mode", "activation_mode", "message", "noise"}
_CHOICES |= {"bad_indices_policy", "src_format", "dst_format"}
# These look pure, but run code that the graph does not show.
_OPAQUE = re.compile(r"^_|Py[A-Z]|Xla|TPU|TRT|Debug|Dataset|Remote")


def require_pure(definition: tf.compat.v1.GraphDef, source: object, remedy: str) -> None:
    functions = definition.library.function
    # Whatever is called, even by an attribute, is either one of these or an operation.
    own = {function.signature.name for function in functions}
    nodes = chain(definition.node, *(function.node_def for function in functions))
    used = {name for node in nodes for name in (node.op, *_called_by(node))}
    refused = [name for name in used if not (_is_pure(name) if op_def_registry.get(name) else name in own)]
    if refused:
        raise ZooError(
            f"{source} has operations that could reach files, Python or the network, or that this TensorFlow "
            f"lacks: {some(sorted(refused))}. The zoo runs only graphs that compute. {remedy}"
        )


def _called_by(holder: tf.compat.v1.NodeDef | tf.compat.v1.NameAttrList) -> Iterator[str]:
    for value in holder.attr.values():
        for function in [value.func] if value.HasField("func") else value.list.func:
            yield function.name
            yield from _called_by(function)


@functools.cache
def _is_pure(name: str) -> bool:
    op = op_def_registry.get(name)
    takes_text = any(each.type == tf.string.as_datatype_enum for each in op.input_arg) or any(
        "string" in each.type and not each.HasField("allowed_values") and each.name not in _CHOICES
        for each in op.attr
    )
    return bool(_HARMLESS.fullmatch(name)) or not (op.is_stateful or takes_text or _OPAQUE.search(name))
