"""The card inside a LiteRT file, as JSON in its metadata. Nothing here needs TensorFlow."""

import json
import struct
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from zoo.card import FORMAT_VERSION, ModelCard
from zoo.errors import ZooError

CARD_KEY = b"action_zoo_card"
_IDENTIFIER = b"TFL3"


def unpack(content: bytes) -> schema.ModelT:
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(model: schema.ModelT) -> bytes:
    weights = sum(len(buffer.data) for buffer in model.buffers if buffer.data is not None)
    builder = flatbuffers.Builder(weights + 2**22)  # growing would copy it again and again
    builder.Finish(model.Pack(builder), _IDENTIFIER)
    return bytes(builder.Output())


def with_card(content: bytes, card: ModelCard) -> bytes:
    model = unpack(content)
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(json.dumps(card.to_json()).encode(), np.uint8)
    entry.name, entry.buffer = CARD_KEY, len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [*(model.metadata or ()), entry]
    return pack(model)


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
        data = json.loads(model.Buffers(place).DataAsNumpy().tobytes())
        if data["format_version"] > FORMAT_VERSION:
            raise ZooError(f"{path} was exported by a later release. Upgrade action-zoo.")
        return ModelCard.from_json(data)
    except (struct.error, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ZooError(f"{path} is damaged or cut short ({error!r}). Copy or export it again.") from error
