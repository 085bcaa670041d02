"""Videos that lie as encoded pictures inside the examples of a TFRecord file, as TFDS stores them."""

import contextlib
import io
import tempfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import tensorflow as tf
from PIL import Image

from zoo import storage
from zoo.converters import Clip
from zoo.errors import ZooError
from zoo.records.pipeline import record_at

_CODECS = {"PNG": ("png", "rgb24"), "JPEG": ("mjpeg", "yuvj420p")}


@contextlib.contextmanager
def video_of(clip: Clip) -> Iterator[Path]:
    """The clip's own path, or a temporary movie of its packed pictures, which are not encoded again."""
    if clip.packed is None:
        yield clip.path
        return
    example = tf.train.Example.FromString(record_at(str(clip.path), clip.packed.offset).numpy())
    pictures = example.features.feature[clip.packed.key].bytes_list.value
    try:
        first = Image.open(io.BytesIO(pictures[0]), formats=list(_CODECS))
    except (IndexError, OSError) as error:
        raise ZooError(f"{clip.name} in {clip.path} has no PNG or JPEG frames. Prepare it again.") from error
    with tempfile.TemporaryDirectory() as folder:
        movie = Path(folder, f"{clip.name.replace('/', '-')}.mov")
        with storage.writing(movie):
            _wrap(pictures, first, Fraction(clip.packed.rate).limit_denominator(1001), movie)
        yield movie


def _wrap(pictures: Sequence[bytes], first: Image.Image, rate: Fraction, movie: Path) -> None:
    codec, layout = _CODECS[str(first.format)]
    with av.open(str(movie), "w") as container:
        stream = container.add_stream(codec, rate=rate)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = *first.size, layout
        for number, picture in enumerate(pictures):
            packet = av.Packet(picture)
            packet.stream, packet.time_base, packet.is_keyframe = stream, 1 / rate, True
            packet.pts, packet.dts, packet.duration = number, number, 1
            container.mux(packet)
