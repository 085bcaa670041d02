"""The inputs of two-stream models."""

import dataclasses

from zoo.card import InputSpec
from zoo.errors import unknown

STREAMS = {"rgb": ("rgb",), "flow": ("flow",), "both": ("rgb", "flow")}
FLOW_STACK = 5


def stream_names(streams: str) -> tuple[str, ...]:
    if not isinstance(streams, str) or streams not in STREAMS:
        raise unknown("streams", streams, STREAMS)
    return STREAMS[streams]


def stream_specs(streams: str, rgb: InputSpec, flow_size: int | None = None) -> dict[str, InputSpec]:
    """The inputs `frames` and `flow`, or one of them. Training notes the records' own kind of flow."""
    size = (flow_size, flow_size) if flow_size else rgb.size
    flow = dataclasses.replace(rgb, size=size, flow="dis", stack=FLOW_STACK)
    return dict({"rgb": ("frames", rgb), "flow": ("flow", flow)}[name] for name in stream_names(streams))
