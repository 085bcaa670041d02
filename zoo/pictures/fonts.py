"""The fonts at hand, and the letters that each has."""

import io
import os
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from PIL import ImageFont

from zoo import storage
from zoo.errors import ZooError

# A file, or None for the Latin font inside Pillow.
Font = Path | None
_SUFFIXES = (".ttf", ".otf", ".ttc")
# Plain faces with many alphabets, from Linux, Windows and macOS.
_PREFERRED = ("dejavusans", "notosans-regular", "segoeui", "arial unicode", "arial")
_STYLES = ("bold", "italic", "oblique", "light", "thin", "black", "condensed", "mono", "serif")
_NO_LETTER = "\U0010ffff"  # a font draws this as it does every letter that it lacks
_PROBE_SIZE = 24


def given_font(path: storage.PathLike) -> Path:
    font = storage.local_path(path)
    try:
        ImageFont.FreeTypeFont(io.BytesIO(font.read_bytes()), _PROBE_SIZE)
    except OSError as error:
        raise ZooError(
            f"Cannot read the font {path}: {error.strerror or error}. Give a .ttf, .otf or .ttc file."
        ) from error
    return font


def candidates(given: Path | None) -> Iterator[Font]:
    """Best first."""
    if given:
        yield given
    files = installed()
    yield from (file for name in _PREFERRED for file in files if file.stem.lower() == name)
    yield None
    yield from files


@cache
def installed() -> list[Path]:
    """Plain faces come first. macOS's font of last resort is left out: it has a box for every letter."""
    files = {file for folder in _folders() for file in folder.rglob("*") if file.suffix.lower() in _SUFFIXES}
    return sorted(
        (file for file in files if "lastresort" not in file.stem.lower()),
        key=lambda file: (
            sum(style in file.stem.lower() for style in _STYLES),
            "Sans" not in file.stem,
            file,
        ),
    )


def _folders() -> list[Path]:
    places = [
        *("/usr/share/fonts", "/usr/local/share/fonts", "~/.fonts", "~/.local/share/fonts"),
        *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"),
        *("$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts", "$CONDA_PREFIX/fonts"),
    ]
    folders = (Path(os.path.expanduser(os.path.expandvars(place))) for place in places)  # noqa: PTH111
    return [folder for folder in folders if os.path.isdir(folder)]  # noqa: PTH112 (never raises)


@lru_cache(16)
def load(font: Font, size: int, layout: ImageFont.Layout | None = None) -> ImageFont.FreeTypeFont:
    if font:
        return ImageFont.truetype(str(font), size, layout_engine=layout)
    default = ImageFont.load_default(size)
    assert isinstance(default, ImageFont.FreeTypeFont)
    return default


@lru_cache(2**14)
def has(font: Font, letter: str) -> bool:
    try:
        face = load(font, _PROBE_SIZE, ImageFont.Layout.BASIC)
        drawn, missing = (face.getmask(each) for each in (letter, _NO_LETTER))
    except OSError:  # damaged, or made of bitmaps of other sizes
        return False
    return (drawn.size, bytes(drawn)) != (missing.size, bytes(missing)) and drawn.getbbox() is not None
