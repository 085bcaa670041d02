"""Text in any alphabet, as masks to stamp on pictures."""

import unicodedata
from collections.abc import Iterable

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from zoo import storage
from zoo.errors import ZooError
from zoo.pictures import fonts

_RIGHT_TO_LEFT = ("R", "AL")
_ABOVE, _BELOW, _SPACE = 1.15, 0.4, 0.35  # in text sizes
_LEAST_SIZE = 8


class Lettering:
    """Draws each text with a font that has its letters, and refuses one that would come out wrong."""

    def __init__(self, font: storage.PathLike | None = None) -> None:
        self._given = None if font is None else fonts.given_font(font)

    def require(self, texts: Iterable[str]) -> None:
        """Raise now what `plate` would raise later."""
        for text in dict.fromkeys(texts):
            self._runs(_tidy(text))

    def plate(self, label: str, note: str, size: int, width: int) -> np.ndarray:
        """A uint8 mask of a label and then a note, wrapped and shrunk as needed to fit `width`."""
        space = round(_SPACE * size)
        room = max(width - 2 * space, 1)
        lines = [self._fitted(text, size, room) for text in self._wrapped(_tidy(label), size, room)]
        if note:
            last = self._fitted(note, size, room)
            taller = len(lines[-1]) - len(last)
            if taller >= 0 and lines[-1].shape[1] + 2 * space + last.shape[1] <= room:
                last = np.hstack([lines.pop(), np.pad(last, ((0, taller), (2 * space, 0)))])
            lines.append(last)
        widest = max(line.shape[1] for line in lines)
        return np.vstack([np.pad(line, ((0, 0), (space, space + widest - line.shape[1]))) for line in lines])

    def _wrapped(self, text: str, size: int, room: int) -> list[str]:
        first, *words = text.split(" ")
        lines = [first]
        for word in words:
            if self._line(longer := f"{lines[-1]} {word}", size).shape[1] <= room:
                lines[-1] = longer
            else:
                lines.append(word)
        return lines

    def _fitted(self, text: str, size: int, room: int) -> np.ndarray:
        line = self._line(text, size)
        if line.shape[1] > room:
            line = self._line(text, max(size * room // line.shape[1], _LEAST_SIZE))
        if line.shape[1] > room:
            line = cv2.resize(line, (room, len(line)), interpolation=cv2.INTER_AREA)
        return line

    def _line(self, text: str, size: int) -> np.ndarray:
        runs = [(run, fonts.load(font, size)) for run, font in self._runs(text)]
        return _draw(runs[::-1] if _starts_at_the_right(text) else runs, size)

    def _runs(self, text: str) -> list[tuple[str, fonts.Font]]:
        """The text in as few parts as will do, each with a font. Most texts are one part."""
        runs, rest = [], text
        while True:
            best, reach = None, 0
            for font in fonts.candidates(self._given):
                if (covered := _reach(font, rest)) > reach:
                    best, reach = font, covered
                if reach == len(rest):
                    break
            if rest and not reach:
                raise _no_font(text, rest[0])
            runs.append((rest[:reach], best))
            if not (rest := rest[reach:]):
                break
        if any(map(_needs_shaping, text)) and not features.check_feature("raqm"):
            raise ZooError(
                f"The letters of {text!r} must be joined or reordered, which Pillow does only with FriBiDi. "
                "Install it: `apt install libfribidi0`, `brew install fribidi`, or fribidi.dll on Windows."
            )
        return runs


def stamp(pixels: np.ndarray, plate: np.ndarray, top: int, left: int, shade: float = 0.7) -> None:
    """Write white letters on a darkened patch, in place. What does not fit is cut off."""
    patch = pixels[top : top + len(plate), left : left + plate.shape[1]]
    ink = plate[: len(patch), : patch.shape[1], None] / np.float32(255)
    patch[:] = patch * ((1 - shade) * (1 - ink)) + 255 * ink


def _tidy(text: str) -> str:
    """One line, with accents joined to their letters, which macOS keeps apart in folders' names."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _reach(font: fonts.Font, text: str) -> int:
    """How many letters from the start the font can draw."""
    lacking = (
        place for place, letter in enumerate(text) if not (_is_blank(letter) or fonts.has(font, letter))
    )
    return next(lacking, len(text))


def _is_blank(letter: str) -> bool:
    """A space, a joiner, a mark of direction or a variation selector."""
    return letter == " " or unicodedata.category(letter) == "Cf" or "\ufe00" <= letter <= "\ufe0f"


def _needs_shaping(letter: str) -> bool:
    return unicodedata.bidirectional(letter) in _RIGHT_TO_LEFT or unicodedata.category(letter)[0] == "M"


def _starts_at_the_right(text: str) -> bool:
    strong = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", *_RIGHT_TO_LEFT))
    return next(strong, "L") != "L"


def _draw(runs: list[tuple[str, ImageFont.FreeTypeFont]], size: int) -> np.ndarray:
    """From left to right on one baseline. The line grows for stacked letters, as in Khmer or Burmese."""
    lefts, tops, rights, bottoms = np.array([face.getbbox(run, anchor="ls") for run, face in runs], int).T
    lefts = np.minimum(lefts, 0)
    ends = np.cumsum(rights - lefts)
    above, below = max(round(_ABOVE * size), 1 - tops.min()), max(round(_BELOW * size), 1 + bottoms.max())
    mask = Image.new("L", (max(int(ends[-1]), 1), int(above + below)))
    for (run, face), origin in zip(runs, (ends - rights).tolist(), strict=True):
        ImageDraw.Draw(mask).text((origin, int(above)), run, 255, face, anchor="ls")
    return np.asarray(mask)


def _no_font(text: str, letter: str) -> ZooError:
    name = unicodedata.name(letter, "no name")
    script = name.split()[0]
    if script in ("CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH"):
        remedy = "Noto Sans CJK (`apt install fonts-noto-cjk`)"
    elif unicodedata.category(letter)[0] in "LM":
        remedy = f"Noto Sans {script.title()} (`apt install fonts-noto-core`)"
    else:
        remedy = "a font of symbols (`apt install fonts-symbola`)"
    return ZooError(
        f"Cannot draw {text!r}: no font here has U+{ord(letter):04X} ({name}). "
        f"Install {remedy}, or give a font's file with --font (font= in Python)."
    )
