"""What a timed model is fed: windows of chunks' features."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from zoo.features.chunks import Arrays, ChunkFeatures
from zoo.layers import Standardise
from zoo.objectives.online import OnlineModel
from zoo.training.feed import Draw
from zoo.training.stretches import Stretch

# A minute of video would otherwise not fill a batch.
LEAST_WINDOWS = 16
_WINDOWS_FOR_STATISTICS = 256
# Each chunk's features, targets and weight.
Element = tuple[Arrays, np.ndarray, np.ndarray]


class Windows:
    """Draws windows from stretches that are joined end to end in a ring, so none needs padding."""

    def __init__(self, model: OnlineModel, features: ChunkFeatures, stretches: Sequence[Stretch]) -> None:
        self._model, self._features, self._stretches = model, features, stretches
        self._starts = np.cumsum([0, *map(len, stretches)])
        self._length, self._total = model.detection.window, int(self._starts[-1])
        self.count = max(math.ceil(self._total / self._length), LEAST_WINDOWS)

    def dataset(self, plan: Callable[[], Iterable[Draw]], mixup: bool = False) -> tf.data.Dataset:
        """A window for each draw."""

        def draw(rng: np.random.Generator) -> Element:
            return self._element(self._cut(int(rng.integers(self._total))))

        def elements() -> Iterator[Element]:
            for _, rng in plan():
                yield _blend(draw(rng), draw(rng), rng.random()) if mixup else draw(rng)

        return self._dataset(elements, self._length)

    def whole(self) -> tf.data.Dataset:
        return self._dataset(lambda: (self._element([stretch]) for stretch in self._stretches), None)

    def standardise(self) -> None:
        """Give the model these features' statistics, unless it has learnt with others."""
        model = self._model
        layers = {
            name: layer
            for name in model.card.features
            for layer in model.layers
            if isinstance(layer, Standardise) and layer.input is model.tap(name) and not layer.is_set
        }
        if not layers:
            return
        places = np.linspace(0, self._total, min(self.count, _WINDOWS_FOR_STATISTICS), endpoint=False)
        moments = {name: np.zeros((2, model.card.features[name])) for name in layers}
        for place in places:
            features = self._read(self._cut(int(place)))
            for name, total in moments.items():
                total += [features[name].mean(0, float), np.square(features[name], dtype=float).mean(0)]
        for name, total in moments.items():
            mean, square = total / len(places)
            layers[name].set_statistics(mean, np.maximum(square - mean**2, 0))

    def _cut(self, place: int) -> list[Stretch]:
        """The pieces of the window that starts at this place in the ring."""
        pieces, left = [], self._length
        while left:
            number = int(np.searchsorted(self._starts, place, "right")) - 1
            stretch = self._stretches[number]
            first = stretch.first + place - int(self._starts[number])
            pieces.append(Stretch(stretch.clip, first, min(first + left, stretch.stop)))
            place, left = (place + len(pieces[-1])) % self._total, left - len(pieces[-1])
        return pieces

    def _read(self, pieces: list[Stretch]) -> Arrays:
        parts = [self._features.read(piece.clip, piece.first, piece.stop) for piece in pieces]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _element(self, pieces: list[Stretch]) -> Element:
        targets = np.concatenate([piece.targets(self._model.card) for piece in pieces], dtype=np.float32)
        return self._read(pieces), targets, targets.max(1)

    def _dataset(self, elements: Callable[[], Iterable[Element]], length: int | None) -> tf.data.Dataset:
        card = self._model.card
        features = {name: tf.TensorSpec([length, size]) for name, size in card.features.items()}
        signature = features, tf.TensorSpec([length, len(card.classes)]), tf.TensorSpec([length])
        return tf.data.Dataset.from_generator(elements, output_signature=signature)


def _blend(one: Element, other: Element, share: float) -> Element:
    features = {name: share * values + (1 - share) * other[0][name] for name, values in one[0].items()}
    first, second = (targets / np.maximum(targets.sum(1, keepdims=True), 1) for _, targets, _ in (one, other))
    return features, share * first + (1 - share) * second, one[2] * other[2]
