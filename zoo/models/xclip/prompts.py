"""From the names of classes to the texts that stand for them."""

from collections import Counter
from collections.abc import Sequence

from zoo.errors import ZooError, some
from zoo.progress import log

SLOT = "{}"


def prompts(classes: Sequence[str], template: str) -> tuple[str, ...]:
    if not isinstance(template, str) or SLOT not in template:
        raise ZooError(
            f"prompt is {template!r}. Give text with {SLOT} for the class, such as 'a person {SLOT}'."
        )
    return tuple(template.replace(SLOT, plain_words(name)) for name in classes)


def plain_words(name: str) -> str:
    """`BodyWeightSquats`, `sit-down` or `use_mobile` as lower-case words."""
    letters = []
    for before, letter, after in zip(f" {name}", name, f"{name[1:]} ", strict=False):
        if letter.isupper() and (before.islower() or (before.isalnum() and after.islower())):
            letters.append(" ")
        letters.append(" " if letter in "_-" else letter)
    return " ".join("".join(letters).lower().split()) or name


def warn_if_alike(texts: Sequence[str], tokens: Sequence[Sequence[int]]) -> None:
    counts = Counter(map(tuple, tokens))
    if alike := {text[:60] for text, each in zip(texts, tokens, strict=True) if counts[tuple(each)] > 1}:
        log.warning(
            f"Several classes read as the same text: {some(map(repr, sorted(alike)))}. Only training can "
            "tell them apart. Give them names whose first words differ."
        )
