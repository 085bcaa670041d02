"""Attention over all the positions and frames of a video."""

from typing import Any

import keras
from keras import ops

from zoo.layers.shapes import Shape, Tensor


@keras.saving.register_keras_serializable(package="zoo")
class NonLocal(keras.layers.Layer):
    """The embedded Gaussian block of Wang et al., "Non-local Neural Networks" (2018).

        y = softmax(θ(x) φ(x)ᵀ) g(x)        z = W_z y + x

    θ, φ and g have half the channels of x, and φ and g are max-pooled 2×2 in space. W_z starts at
    zero, so a new block changes nothing until it is trained.

    Args:
        frames: the input is (batch × frames, height, width, channels), as `FoldTime` leaves it.
            Each run of so many images is one video, and attention stays within it.
        piece_entries: the most entries of one video's attention matrix that are held at a time.
            Training computes each piece again for its gradient instead of keeping it.

    Example:
        x = NonLocal(frames=8)(x)
    """

    def __init__(self, frames: int, piece_entries: int = 2**23, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames = frames
        self.piece_entries = piece_entries

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1]
        inner = max(channels // 2, 1)
        # The scores are not scaled, so small projections keep the softmax from starting saturated.
        self.theta, self.phi, self.g = (
            self.add_weight(
                name=name, shape=(channels, inner), initializer=keras.initializers.RandomNormal(stddev=0.01)
            )
            for name in ("theta", "phi", "g")
        )
        self.w_z = self.add_weight(name="w_z", shape=(inner, channels), initializer="zeros")

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        queries = self._by_video(_project(x, self.theta))
        keys = ops.swapaxes(self._by_video(_pool(_project(x, self.phi))), 1, 2)
        values = self._by_video(_pool(_project(x, self.g)))
        y = self._attend_in_pieces(queries, keys, values, training)
        return _project(ops.reshape(y, (-1, *x.shape[1:3], y.shape[-1])), self.w_z) + x

    def _by_video(self, images: Tensor) -> Tensor:
        _, height, width, channels = images.shape
        return ops.reshape(images, (-1, self.frames * height * width, channels))

    def _attend_in_pieces(
        self, queries: Tensor, keys: Tensor, values: Tensor, training: bool | None
    ) -> Tensor:
        rows = max(self.piece_entries // values.shape[1], 1)
        if rows >= queries.shape[1]:
            return _attend(queries, keys, values)
        attend = keras.remat(_attend) if training else _attend
        pieces: list[Tensor] = []
        # Unrolled, because LiteRT cannot convert a loop that collects results for a batch of any size.
        for piece in ops.split(queries, list(range(rows, queries.shape[1], rows)), axis=1):
            pieces.append(attend(_after(pieces[-1], piece) if pieces else piece, keys, values))
        return ops.concatenate(pieces, axis=1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "frames": self.frames, "piece_entries": self.piece_entries}


def _project(images: Tensor, matrix: Tensor) -> Tensor:
    return ops.conv(images, ops.reshape(matrix, (1, 1, *matrix.shape)), data_format="channels_last")


def _pool(images: Tensor) -> Tensor:
    return ops.max_pool(images, 2, 2, padding="same", data_format="channels_last")


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return ops.matmul(ops.softmax(ops.matmul(queries, keys)), values)


def _after(earlier: Tensor, x: Tensor) -> Tensor:
    """`x`, plus a zero that needs `earlier`. A graph would otherwise start all the pieces at once."""
    return x + ops.minimum(ops.abs(earlier[:, :1, :1]), 0)
