"""Names that differ only in letter case, spacing or Unicode form."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from zoo.errors import some
from zoo.progress import log


def folded(text: str) -> str:
    """The form in which such names are equal."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def usual_spellings(names: Iterable[str], kind: str) -> dict[str, str]:
    """Map each name to its commonest spelling, and tell the user which were merged."""
    counts = Counter(names)
    alike = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        alike[folded(name)].append(name)
    usual = {name: " ".join(spellings[0].split()) for spellings in alike.values() for name in spellings}
    if merged := [f"{name!r} as {used!r}" for name, used in usual.items() if name != used]:
        log.warning(f"Some {kind} differ only in letter case or spacing. Reading {some(merged)}.")
    _report_lookalikes(set(usual.values()), kind)
    return usual


def _report_lookalikes(names: set[str], kind: str) -> None:
    """A stray full stop, or full-width letters, may be a slip. They may also be meant, so both names stay."""
    alike = defaultdict(list)
    for name in sorted(names):
        alike[folded(unicodedata.normalize("NFKC", name)).strip(".,;:'\"")].append(repr(name))
    if pairs := [" and ".join(spellings) for spellings in alike.values() if len(spellings) > 1]:
        log.warning(f"These {kind} look alike, but count as different: {some(pairs)}. Correct any slip.")
