"""The part of TF Serving's protocol that the zoo speaks. The official package would import TensorFlow."""

from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field's type and number. Types in a list are repeated, and a map is a list of its entries.
_FIELDS: dict[str, dict[str, tuple[str | list[str], int]]] = {
    "Dim": {"size": ("int64", 1)},
    "Shape": {"dim": (["Dim"], 2)},
    "Tensor": {
        "dtype": ("int32", 1),
        "tensor_shape": ("Shape", 2),
        "tensor_content": ("bytes", 4),
        "float_val": (["float"], 5),
        "int_val": (["int32"], 7),
        "string_val": (["bytes"], 8),
    },
    "Entry": {"key": ("string", 1), "value": ("Tensor", 2)},
    "Number": {"value": ("int64", 1)},
    "ModelSpec": {
        "name": ("string", 1),
        "version": ("Number", 2),
        "signature_name": ("string", 3),
        "version_label": ("string", 4),
    },
    "PredictRequest": {"model_spec": ("ModelSpec", 1), "inputs": (["Entry"], 2)},
    "PredictResponse": {"outputs": (["Entry"], 1)},
    "MetadataRequest": {"model_spec": ("ModelSpec", 1), "metadata_field": (["string"], 2)},
    "MetadataResponse": {"model_spec": ("ModelSpec", 1)},
    "PredictLog": {"request": ("PredictRequest", 1)},
    "PredictionLog": {"predict_log": ("PredictLog", 6)},
}
_FLOAT, _UINT8, _STRING = 1, 4, 7
_TYPES = {"float32": (_FLOAT, "float_val"), "uint8": (_UINT8, "int_val"), "object": (_STRING, "string_val")}


def _describe() -> descriptor_pool.DescriptorPool:
    """In a pool of their own, so that they cannot clash with the official messages."""
    file = descriptor_pb2.FileDescriptorProto(name="serving.proto", syntax="proto3")
    for message, fields in _FIELDS.items():
        described = file.message_type.add(name=message)
        for name, (kind, number) in fields.items():
            field = described.field.add(name=name, number=number)
            field.label = field.LABEL_REPEATED if isinstance(kind, list) else field.LABEL_OPTIONAL
            kind = kind[0] if isinstance(kind, list) else kind
            if kind in _FIELDS:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = field.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def _message(name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(name))


_POOL = _describe()
PredictRequest, PredictResponse = _message("PredictRequest"), _message("PredictResponse")
MetadataRequest, MetadataResponse = _message("MetadataRequest"), _message("MetadataResponse")
PredictionLog = _message("PredictionLog")


def predict_request(model_spec: dict[str, Any], inputs: dict[str, np.ndarray]) -> Any:
    """Inputs are float32, uint8, or objects that are bytes."""
    request = PredictRequest(model_spec=model_spec)
    for name, array in inputs.items():
        tensor = request.inputs.add(key=name).value
        tensor.dtype, field = _TYPES[array.dtype.name]
        for size in array.shape:
            tensor.tensor_shape.dim.add(size=size)
        # TensorFlow repeats a tensor's last value to fill it, so a broadcast value is sent once.
        values = array.ravel() if any(array.strides) else array.flat[:1]
        getattr(tensor, field).extend(values.tolist())
    return request


def outputs_of(response: Any) -> dict[str, np.ndarray]:
    """Numbers as float32, and strings as text."""
    return {entry.key: _to_array(entry.value) for entry in response.outputs}


def _to_array(tensor: Any) -> np.ndarray:
    if tensor.dtype == _STRING:
        values = np.array([each.decode() for each in tensor.string_val], object)
    elif tensor.tensor_content:
        values = np.frombuffer(tensor.tensor_content, "<f4")
    else:
        values = np.array(tensor.float_val, np.float32)
    return values.reshape([dim.size for dim in tensor.tensor_shape.dim])
