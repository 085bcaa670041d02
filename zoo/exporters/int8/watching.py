"""What a float32 LiteRT model's inner tensors hold, on real inputs."""

import copy
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from zoo import hardware
from zoo.exporters import litert_file
from zoo.exporters.int8.rounding import Moments
from zoo.progress import bar
from zoo.quiet import without_native_logs

Look = dict[str, np.ndarray]
# For each tensor, the least and the most of each channel, which include zero.
Ranges = dict[int, np.ndarray]


def measure(
    model: schema.ModelT,
    looks: Sequence[Look],
    tensors: Collection[int],
    kernels: dict[int, tuple[int, Sequence[int]]],
) -> tuple[Ranges, dict[int, Moments]]:
    """The tensors' ranges, and the moments of each kernel's input. `kernels` gives that and its shape."""
    ranges: Ranges = {}
    moments = {number: Moments(tuple(shape[1:-1]), shape[-1]) for number, (_, shape) in kernels.items()}
    for seen in _watch(model, looks, {*tensors, *(given for given, _ in kernels.values())}):
        for number in tensors:
            rows = seen[number].reshape(-1, seen[number].shape[-1])
            least, most = ranges.get(number, np.zeros((2, 1), np.float32))
            ranges[number] = np.stack([np.minimum(least, rows.min(0)), np.maximum(most, rows.max(0))])
        for number, (given, _) in kernels.items():
            moments[number].add(seen[given])
    return ranges, moments


def _watch(model: schema.ModelT, looks: Sequence[Look], tensors: set[int]) -> Iterable[dict[int, np.ndarray]]:
    """Run a copy that also gives these tensors. One inside a loop cannot be watched so."""
    if not tensors:
        return
    probe, main, signature = map(copy.copy, (model, model.subgraphs[0], model.signatureDefs[0]))
    probe.subgraphs, probe.signatureDefs, signature.outputs = [main, *model.subgraphs[1:]], [signature], []
    for number in tensors:
        output = schema.TensorMapT()
        output.name, output.tensorIndex = str(number), number
        signature.outputs.append(output)
    main.outputs = sorted({*main.outputs, *tensors})
    with without_native_logs():
        interpreter = Interpreter(model_content=litert_file.pack(probe), num_threads=hardware.cores())
        interpreter.allocate_tensors()
    run = interpreter.get_signature_runner()
    zeros = {name: np.zeros(each["shape"], each["dtype"]) for name, each in run.get_input_details().items()}
    for look in bar(looks, "Calibrating", unit="input"):
        yield {int(name): values for name, values in run(**zeros | look).items()}
