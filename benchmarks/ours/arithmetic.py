"""How much arithmetic a model does, and how much TensorFlow can do in a second."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks import products
from zoo.exporters.graph import freeze_model
from zoo.models.action_model import ActionModel

_PRODUCTS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative", "MatMul", "BatchMatMul", "Einsum")


def count_flops(model: ActionModel) -> int:
    """Twice the multiplications in one clip's convolutions and matrix products."""
    frozen = freeze_model(model)
    logits = frozen.outputs["logits"].name.partition(":")[0]
    with tf.Graph().as_default() as graph:
        tf.graph_util.import_graph_def(
            tf.compat.v1.graph_util.extract_sub_graph(frozen.definition, [logits]), name=""
        )
        found = [each for each in graph.get_operations() if each.type.startswith(_PRODUCTS)]
        wanted = [[tf.shape(tensor) for tensor in (*each.inputs, each.outputs[0])] for each in found]
    clip = {
        frozen.inputs[key].name: np.zeros((1, *s.shape), np.uint8) for key, s in model.card.inputs.items()
    }
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # it would take longer than the run
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        shapes = [[shape.tolist() for shape in each] for each in session.run(wanted, clip)]
    return sum(2 * math.prod(s[-1]) * _terms(each, *s[:-1]) for each, s in zip(found, shapes, strict=True))


def _terms(operation: tf.Operation, left: list[int], right: list[int] | None = None) -> int:
    """How many products are summed for each output."""
    if right is None:
        return 0
    if operation.type.startswith("Depthwise"):
        return math.prod(right[:2])
    if operation.type.startswith("Conv"):
        return math.prod(right[:-1])
    if operation.type == "Einsum":
        operands, output = operation.get_attr("equation").decode().split("->")
        first, _, last = operands.split(",")[0].partition("...")
        sizes = dict(zip(first, left, strict=False)) | dict(zip(last[::-1], left[::-1], strict=False))
        return math.prod(size for letter, size in sizes.items() if letter not in output)
    return left[-2 if operation.get_attr("transpose_a" if operation.type == "MatMul" else "adj_x") else -1]


class Gauge(products.Gauge):
    def matrices(self, side: int, precision: str) -> Callable[[], Any]:
        values = _random((side, side), precision)
        return functools.partial(tf.matmul, values, values)

    def convolution(self, images: int, side: int, channels: int, precision: str) -> Callable[[], Any]:
        kernel = _random((3, 3, channels, channels), precision)
        convolve = tf.function(lambda x: tf.nn.conv2d(x, kernel, 1, "VALID"), autograph=False)
        return functools.partial(convolve, _random((images, side + 2, side + 2, channels), precision))


def _random(shape: tuple[int, ...], precision: str) -> tf.Tensor:
    return tf.cast(tf.random.normal(shape), precision)
