"""Videos and reports as objects that a notebook displays."""

import base64
import html
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from zoo import storage, video

if TYPE_CHECKING:
    from zoo.records.manifest import StoredClip

_TILE, _GAP = 96, 2


class Html:
    def __init__(self, markup: str) -> None:
        self._markup = markup

    def _repr_html_(self) -> str:
        return self._markup


def one_of_each(clips: Iterable["StoredClip"], folder: storage.PathLike, most: int = 6) -> dict[str, Path]:
    """A video for each of the first few classes among some of the records' clips."""
    videos = {clip.label: Path(folder, clip.name) for clip in clips}
    return dict(sorted(videos.items())[:most])


def filmstrip(videos: Mapping[str, storage.PathLike], frames: int = 8) -> Html:
    """A row for each video under its caption, with the middle frame of each of some equal segments."""
    middles, rows = (np.arange(frames) + 0.5) / frames, []
    for caption, path in videos.items():
        tiles = video.sample(path, lambda duration: middles * duration, short_side=_TILE)
        spaced = np.pad(tiles, ((0, 0), (0, 0), (0, _GAP), (0, 0)), constant_values=255)
        Image.fromarray(np.hstack(list(spaced))).save(picture := io.BytesIO(), "PNG")
        source = _inline("image/png", picture.getvalue())
        rows.append(f'<p>{html.escape(caption)}<br><img alt="" style="max-width:100%" src="{source}"></p>')
    return Html("".join(rows))


def player(path: storage.PathLike) -> Html:
    """A short H.264 video, such as an overlay, held in the notebook itself."""
    source = _inline("video/mp4", Path(path).read_bytes())
    return Html(f'<video controls loop muted height="288" src="{source}"></video>')


def web_page(path: storage.PathLike) -> Html:
    """A report, in a frame that keeps its style apart from the notebook's."""
    content = html.escape(Path(path).read_text(encoding="utf-8"))
    return Html(f'<iframe sandbox width="100%" height="640" srcdoc="{content}"></iframe>')


def _inline(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
