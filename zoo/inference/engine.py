"""What runs a network."""

from collections.abc import Callable

import numpy as np

Arrays = dict[str, np.ndarray]
# From a batch of the card's inputs to `logits`. A timed model also gives `state`, and takes it to go on.
Engine = Callable[[Arrays], Arrays]


def batch_of_one(inputs: Arrays) -> Arrays:
    return {name: frames[None] for name, frames in inputs.items()}
