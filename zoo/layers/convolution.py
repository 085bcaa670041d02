"""A convolution as data, and how to restate one over clips as one over images."""

from typing import NamedTuple

from keras import ops

from zoo.layers.shapes import Shape, Tensor


class Convolution(NamedTuple):
    """`symmetric` pads half the window on each side, in place of TensorFlow's `same`."""

    x: Tensor
    kernel: Tensor
    strides: tuple[int, ...]
    symmetric: bool

    @property
    def window(self) -> tuple[int, ...]:
        return tuple(self.kernel.shape[:-2])

    def run(self, depthwise: bool = False) -> Tensor:
        x, strides, padding = self.x, self.strides, "same"
        if x.shape[-2] == 1 and not depthwise:
            # Striding across one column changes nothing, but corrupts oneDNN's bfloat16 gradient.
            strides = (*strides[:-1], 1)
        if self.symmetric and not all(map(_same_is_symmetric, x.shape[1:-1], self.window, self.strides)):
            x = ops.pad(x, [(0, 0), *((size // 2, (size - 1) // 2) for size in self.window), (0, 0)])
            padding = "valid"
        convolve = ops.depthwise_conv if depthwise else ops.conv
        return convolve(x, self.kernel, strides, padding, "channels_last")

    def output_shape(self) -> Shape:
        batch, *sizes, _ = ops.shape(self.x)
        steps = ((size + stride - 1) // stride for size, stride in zip(sizes, self.strides, strict=True))
        return (batch, *steps, self.kernel.shape[-1])

    def on_images(self, always: bool) -> "Convolution":
        """The 2D convolution whose output, reshaped, is that of this 3D one.

        A window that spans both time and space needs a copy of the input for each of its frames, so
        it stays 3D unless `always` is set.
        """
        frames, *space = self.window
        if frames > 1 and space == [1, 1]:
            return self._along_time()
        return self._frame_by_frame() if frames == 1 or always else self

    def _along_time(self) -> "Convolution":
        in_time, down, across = self.strides
        x = self.x if down == across == 1 else self.x[:, :, ::down, ::across]
        batch, frames, height, width, channels = ops.shape(x)
        x = ops.reshape(x, (batch, frames, height * width, channels))
        return Convolution(x, ops.squeeze(self.kernel, 1), (in_time, 1), self.symmetric)

    def _frame_by_frame(self) -> "Convolution":
        x = self._frames_as_channels()
        x = ops.reshape(x, (-1, *ops.shape(x)[2:]))
        kernel = self.kernel if self.window[0] == 1 else ops.moveaxis(self.kernel, 0, 2)
        kernel = ops.reshape(kernel, (*self.window[1:], -1, kernel.shape[-1]))
        return Convolution(x, kernel, self.strides[1:], self.symmetric)

    def _frames_as_channels(self) -> Tensor:
        """For each step of the output, the frames in its window side by side."""
        window, stride = self.window[0], self.strides[0]
        if window == 1:
            return self.x if stride == 1 else self.x[:, ::stride]
        frames = ops.shape(self.x)[1]
        before = window // 2 if self.symmetric else ops.maximum(window - 1 - (frames - 1) % stride, 0) // 2
        padded = ops.pad(self.x, [(0, 0), (before, window - 1 - before), (0, 0), (0, 0), (0, 0)])
        return ops.concatenate([padded[:, first : first + frames : stride] for first in range(window)], -1)


def _same_is_symmetric(size: int | None, window: int, stride: int) -> bool:
    """Whether `same` puts half the window before this axis, which saves padding a copy of the input."""
    unvisited = stride - 1 if size is None else (size - 1) % stride
    return max(window - 1 - unvisited, 0) // 2 == window // 2
