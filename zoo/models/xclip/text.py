"""The text tower, which runs once for a model's classes and is no part of its network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops
from tokenizers import Tokenizer

from zoo.layers.transformer import TransformerBlock, TransformerParts
from zoo.models.xclip.prompts import warn_if_alike
from zoo.weights import XClipFile

_DEPTH = 12
_MOST_TOKENS = 77
_BATCH = 256


def tokenize(texts: Sequence[str], tokenizer_file: Path) -> list[list[int]]:
    """Each text's tokens, from the start mark to the end mark. A long text loses its end."""
    tokenizer: Any = Tokenizer.from_file(str(tokenizer_file))
    if hasattr(tokenizer, "compile"):  # from tokenizers 1.0 on, only the compiled form encodes
        tokenizer = tokenizer.compile()
    # A folder's name may hold bytes that are not Unicode, which the tokenizer refuses.
    whole = [tokenizer.encode(text.encode(errors="replace").decode()).ids for text in texts]
    return [[*ids[:-1][: _MOST_TOKENS - 1], ids[-1]] for ids in whole]


def embed(texts: Sequence[str], file: XClipFile, tokenizer_file: Path) -> np.ndarray:
    """An embedding for each text. Only one block's weights are in memory at a time."""
    tokens = tokenize(texts, tokenizer_file)
    warn_if_alike(texts, tokens)
    groups = _of_one_length(tokens)
    batches = _look_up(file, [np.array([tokens[row] for row in rows]) for rows in groups])
    width = batches[0].shape[-1]
    block = TransformerBlock(causal=True, blank=True, dtype="float32")
    block.build((None, None, width))
    for number in range(_DEPTH):
        file.load(block, f"text_model.encoder.layers.{number}")
        batches = [block(batch) for batch in batches]
    head = TransformerParts(blank=True, dtype="float32")
    head.add_norm("text_model.final_layer_norm", width)
    head.add_linear("text_projection", width, width, bias=False)
    file.load(head, "")
    ends = head.norm("text_model.final_layer_norm", ops.concatenate([batch[:, -1] for batch in batches]))
    return ops.convert_to_numpy(head.linear("text_projection", ends))[np.argsort(np.concatenate(groups))]


def _of_one_length(tokens: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """The texts' numbers, in batches that need no padding."""
    lengths = np.array([len(each) for each in tokens])
    groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
    return [rows[start : start + _BATCH] for rows in groups for start in range(0, len(rows), _BATCH)]


def _look_up(file: XClipFile, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
    words = file.read("text_model.embeddings.token_embedding.weight")
    places = file.read("text_model.embeddings.position_embedding.weight")
    return [words[ids] + places[: ids.shape[1]] for ids in batches]
