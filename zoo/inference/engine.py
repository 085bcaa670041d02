"""What runs a network."""

from collections.abc import Callable

import numpy as np

from zoo.card import STATE, ModelCard

Arrays = dict[str, np.ndarray]
# From a batch of the card's inputs to `logits`. A timed model also gives `state`, and takes it to go on.
Engine = Callable[[Arrays], Arrays]


def batch_of_one(inputs: Arrays) -> Arrays:
    return {name: frames[None] for name, frames in inputs.items()}


def one_at_a_time(card: ModelCard, run: Engine, inputs: Arrays) -> Arrays:
    """Run a batch of any size and length through an engine that takes one clip, or one chunk and a state."""
    count = len(next(iter(inputs.values())))
    singles = ({name: each[row : row + 1] for name, each in inputs.items()} for row in range(count))
    rows = [_chunk_by_chunk(card, run, single) if card.task == "timed" else run(single) for single in singles]
    return {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}


def _chunk_by_chunk(card: ModelCard, run: Engine, inputs: Arrays) -> Arrays:
    state = inputs.pop(STATE, np.zeros((1, card.state)))
    steps = []
    for chunk in range(next(iter(inputs.values())).shape[1]):
        given = {name: each[:, chunk : chunk + 1] for name, each in inputs.items()}
        steps.append(run({**given, STATE: state}))
        state = steps[-1].pop(STATE)
    return {name: np.concatenate([step[name] for step in steps], 1) for name in steps[0]} | {STATE: state}
