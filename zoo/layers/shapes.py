"""Type names for the layers."""

from typing import Any

Tensor = Any  # each backend has its own class
Shape = tuple[Any, ...]  # sizes, with None where one is not known
