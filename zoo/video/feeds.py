"""One connection to a network camera or a webcam."""

import ssl
import time
from collections.abc import Callable, Generator
from functools import partial
from typing import NamedTuple

import av
import av.logging
import cv2
import numpy as np

from zoo.video.address import SCHEMES, Address
from zoo.video.container import LENIENT_TAGS
from zoo.video.pixels import MAX_PIXELS

_SILENT, _CLOSED = "it did not answer in time", "it closed the connection"
_UNREADABLE = "it sends no live video that can be read (over HTTP, only MJPEG can; download a file first)"
_CAUSES: dict[type | tuple[type, ...], str] = {
    (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError): "it refused the user name or password",
    (av.error.HTTPNotFoundError, av.error.HTTPBadRequestError): "it has no stream at that path",
    ConnectionRefusedError: "it refused the connection; check the host and port",
    (av.error.ExitError, TimeoutError): _SILENT,
    (av.error.EOFError, ConnectionError): _CLOSED,
    ValueError: _UNREADABLE,
}


class Disconnected(Exception):
    """The message is the cause, worded to follow the source's name."""


class Parcel(NamedTuple):
    """A frame as it arrives.

    Attributes:
        key: whether it decodes without those before it.
        decode: gives the frames that it completes, each with the source's own second if it has a clock.
    """

    key: bool
    decode: Callable[[], list[tuple[float | None, av.VideoFrame]]]
    pixel_aspect: float = 1.0


def connect(address: Address, timeout: float) -> Generator[Parcel, None, None]:
    """Yield parcels until the source fails, and then raise `Disconnected`."""
    if address.scheme is None:
        yield from _webcam(address.target)
        raise Disconnected("it gives no picture; check that it is plugged in, allowed and not in use")
    cause, heard = _CLOSED, time.monotonic()
    # FFmpeg's log lines and PyAV's errors quote the URL, so neither may leave this block.
    with av.logging.Capture() as lines:
        try:
            for parcel in _network(str(address.target), address.scheme, timeout):
                lines.clear()
                heard = time.monotonic()
                yield parcel
        except av.FFmpegError as error:
            known = (text for kind, text in _CAUSES.items() if isinstance(error, kind))
            cause = next(known, f"{str(error.strerror).lower()}; check the URL and any certificate")
        except IndexError:  # PyAV's answer to a stream that appeared midway
            pass
    # FFmpeg reports some time-outs as invalid data, or as the stream's end.
    if cause in (_CLOSED, _UNREADABLE) and time.monotonic() - heard >= timeout:
        cause = _SILENT
    raise Disconnected(cause)


def _network(url: str, scheme: str, timeout: float) -> Generator[Parcel, None, None]:
    protocols, formats = SCHEMES[scheme]
    options = {
        "protocol_whitelist": protocols,
        "format_whitelist": formats,
        # What FFmpeg reads to study the stream comes late, so let it read little.
        "analyzeduration": "500000",
        "fpsprobesize": "0",
    }
    if formats == "rtsp":
        options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    if "tls" in protocols:
        options["tls_verify"] = "1"
        if trusted := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = trusted
    with av.open(url, container_options=options, timeout=(2 * timeout, timeout), **LENIENT_TAGS) as container:
        stream = next((each for each in container.streams.video if each.codec_context), None)
        if stream is None:
            raise Disconnected("it has no video track that FFmpeg can decode")
        # The container's own decoder is freed with it, perhaps while another thread is still decoding.
        codec = av.CodecContext.create(stream.codec_context.name, "r")
        assert isinstance(codec, av.VideoCodecContext)
        codec.extradata = stream.codec_context.extradata
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        codec.thread_count = 1
        # MJPEG has no clock. FFmpeg makes one up, at 25 frames a second.
        tick = None if scheme.startswith("http") else float(stream.time_base or 0)
        aspect = float(stream.sample_aspect_ratio or 1)
        for packet in container.demux(stream):
            if packet.size:
                yield Parcel(packet.is_keyframe, partial(_decode, codec, packet, tick), aspect)


def _decode(
    codec: av.VideoCodecContext, packet: av.Packet, tick: float | None
) -> list[tuple[float | None, av.VideoFrame]]:
    try:
        frames = codec.decode(packet)
    except av.FFmpegError:
        return []
    return [(frame.pts * tick if tick and frame.pts is not None else None, frame) for frame in frames]


def _webcam(device: str | int) -> Generator[Parcel, None, None]:
    def wrap(pixels: np.ndarray) -> list[tuple[float | None, av.VideoFrame]]:
        return [(None, av.VideoFrame.from_ndarray(pixels, format="bgr24"))]

    capture = cv2.VideoCapture(device)
    try:
        while (result := capture.read())[0]:
            yield Parcel(True, partial(wrap, result[1]))
    finally:
        capture.release()
