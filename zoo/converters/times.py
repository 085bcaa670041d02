"""Times as people type them, and the units that headings give them."""

import math
import re
from collections.abc import Collection

from zoo.errors import ZooError

MILLISECOND, SECOND, MINUTE, HOUR = 0.001, 1.0, 60.0, 3600.0
_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)"
_PLAIN = re.compile(rf"\+?{_NUMBER}(e[+-]?\d+)?")
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_UNITS = {
    HOUR: "h|hrs?|hours?",
    MINUTE: "m|mins?|minutes?",
    SECOND: "s|secs?|seconds?",
    MILLISECOND: "ms|msecs?|millis|millisecs?|milliseconds?",
}
_WITH_UNITS = re.compile("".join(rf"(?:({_NUMBER}) ?(?:{names})\.? ?)?" for names in _UNITS.values()))
_GROUPED = re.compile(r"[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_TWO_READINGS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # a fraction, or thousands
_FULL_WIDTH = {ord(mark) + 0xFEE0: mark for mark in ".,:"}  # as East Asian keyboards type them
UNIT_WORD = "|".join([*_UNITS.values(), "frames?"])


def parse_time(text: str, unit: float = SECOND) -> float:
    """Seconds, from `75.5`, `75,5`, `1:15.5`, `00:01:15` or `1m15s`. A bare number counts in `unit`."""
    typed = _tidied(text)
    seconds = math.nan
    if _PLAIN.fullmatch(typed):
        seconds = _number(typed) * unit
    elif clock := _CLOCK.fullmatch(typed):
        seconds = _number(clock[1]) * HOUR + _number(clock[2]) * MINUTE + _number(clock[3])
        if unit == HOUR and clock[1] is None:
            seconds *= 60
    elif typed and (parts := _WITH_UNITS.fullmatch(typed)):
        seconds = sum(_number(part) * size for part, size in zip(parts.groups(), _UNITS, strict=True))
    if not math.isfinite(seconds):
        problem = "is negative" if re.match(r"[-−]\s*[\d.,]", typed) else "is not a time"
        raise ZooError(
            f"{text[:40]!r} {problem}. Count from the start of the video, like 75.5, 1:15.5 or 00:01:15."
        )
    return round(seconds, 6)


def parse_number(text: str) -> float:
    """A number with either decimal mark, and perhaps a sign."""
    typed = _tidied(text[1:] if (negative := text.startswith(("-", "−"))) else text)
    if not (_PLAIN.fullmatch(typed) and math.isfinite(number := _number(typed))):
        raise ZooError(f"{text[:40]!r} is not a number. Write it like 120 or 0.25.")
    return -number if negative else number


def unit_of(heading: str) -> float:
    """What a bare number counts in under a heading such as `Start (ms)` or `startSeconds`."""
    words = re.sub(
        r"start|begin|onset|offset|end|stop|finish|from|time(stamp)?|\b(to|t)", " ", heading.lower()
    )
    if "frame" in words or re.search(r"\b(f|fr|frm)\b|\bm+(in)?[.,]s", words):
        raise ZooError(f"the column {heading!r} is not in seconds. Convert it to seconds, and rename it.")
    if re.search(r":\s*s", words):
        return SECOND
    if re.search(r"h\s*:\s*m", words):
        return HOUR
    named = (
        size for size, names in _UNITS.items() if re.search(rf"(?<![a-z])(in)?({names})(?![a-z])", words)
    )
    return next(named, SECOND)


def doubtful_times(times: Collection[str], unit: float) -> set[str]:
    """Those of a table's times, such as `1,250`, whose mark may as well separate thousands."""
    twofold = {text: match[1] for text in times if (match := _TWO_READINGS.fullmatch(text))}
    plain = [text for text in times if text not in twofold and re.fullmatch(r"[\d.,]+", text)]
    decimal_marks = {match[1] for text in plain if (match := re.search(r"([.,])\d+$", text))}
    if not decimal_marks and unit != MILLISECOND:
        # Among whole numbers, only a point is taken on trust.
        decimal_marks = {"."} if plain or "." in twofold.values() else {","}
    return {text for text, mark in twofold.items() if mark not in decimal_marks}


def require_plain(text: str, doubtful: Collection[str]) -> None:
    if text in doubtful:
        raise ZooError(
            f"the mark in {text!r} could begin a fraction or separate thousands. "
            "Write the numbers with no thousands separator, and with one kind of decimal mark."
        )


def _tidied(text: str) -> str:
    """In lower case, without the marks that surely separate thousands."""
    typed = " ".join(text.lower().translate(_FULL_WIDTH).split())
    if (grouped := _GROUPED.fullmatch(typed)) and not _TWO_READINGS.fullmatch(typed):
        return typed.replace(grouped[1], "")
    return typed


def _number(text: str | None) -> float:
    return float(text.replace(",", ".")) if text else 0.0
