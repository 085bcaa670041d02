"""A LiteRT file, whose metadata holds its card as JSON, and its checksum. Nothing here needs TensorFlow."""

import json
import struct
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from zoo import storage
from zoo.card import ModelCard
from zoo.errors import ZooError

CARD_KEY = b"action_zoo_card"
_CHECKSUM_KEY = b"action_zoo_checksum"
_IDENTIFIER = b"TFL3"
_MALFORMED = (struct.error, AttributeError, LookupError, TypeError, ValueError)


def unpack(content: bytes) -> schema.ModelT:
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(model: schema.ModelT) -> bytes:
    weights = sum(len(buffer.data) for buffer in model.buffers if buffer.data is not None)
    builder = flatbuffers.Builder(weights + 2**22)  # growing would copy it again and again
    builder.Finish(model.Pack(builder), _IDENTIFIER)
    return bytes(builder.Output())


def write(path: Path, content: bytes, card: ModelCard) -> None:
    model = unpack(content)
    for key, text in {CARD_KEY: json.dumps(card.to_json()), _CHECKSUM_KEY: storage.SEAL}.items():
        buffer, entry = schema.BufferT(), schema.MetadataT()
        buffer.data = np.frombuffer(text.encode(), np.uint8)
        entry.name, entry.buffer = key, len(model.buffers)
        model.buffers.append(buffer)
        model.metadata = [*(model.metadata or ()), entry]
    storage.write_sealed(path, pack(model))


def read(path: Path) -> bytes:
    content = path.read_bytes()
    if storage.breaks_seal(content):
        raise ZooError(f"{path} is damaged or cut short: its checksum differs. Copy or export it again.")
    return content


def operations(model: schema.Model) -> set[int]:
    codes = map(model.OperatorCodes, range(model.OperatorCodesLength()))
    return {max(code.BuiltinCode(), code.DeprecatedBuiltinCode()) for code in codes}


def require_builtin(content: bytes, source: object) -> None:
    """Custom operations include all of TensorFlow's, such as those that write files."""
    try:
        model = schema.Model.GetRootAs(content)
        custom = schema.BuiltinOperator.CUSTOM in operations(model)
        outside = getattr(model, "ExternalBuffersLength", int)()
    except _MALFORMED as error:
        raise _damaged(source, error) from error
    if custom or outside:
        raise ZooError(
            f"{source} {'has custom operations' if custom else 'points to other files'}, so the zoo did not "
            "write it and will not run it. Make one with `zoo export`."
        )


def view(path: Path) -> schema.Model:
    """A file's tables, of which only those that are used are read."""
    try:
        content = np.memmap(path, mode="r").data if path.stat().st_size else b""
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror}. Make it with `zoo export`.") from error
    if not schema.Model.ModelBufferHasIdentifier(content, 0):
        raise ZooError(f"{path} is not a LiteRT file. Make one with `zoo export`.")
    return schema.Model.GetRootAs(content)


def read_card(path: Path) -> ModelCard:
    model = view(path)
    try:
        entries = map(model.Metadata, range(model.MetadataLength()))
        place = next((entry.Buffer() for entry in entries if entry.Name() == CARD_KEY), None)
        if place is None:
            raise ZooError(f"{path} has no card, so the zoo did not write it. Make one with `zoo export`.")
        return ModelCard.parse(model.Buffers(place).DataAsNumpy().tobytes(), path)
    except _MALFORMED as error:
        raise _damaged(path, error) from error


def _damaged(source: object, error: Exception) -> ZooError:
    return ZooError(f"{source} is damaged or cut short ({error!r}). Copy or export it again.")
