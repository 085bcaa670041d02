"""The names that people give to splits."""

import re
from pathlib import Path

from zoo.errors import ZooError

_SPELLINGS = {
    "train": ("train", "training"),
    "validation": ("validation", "val", "valid", "validate", "dev"),
    "test": ("test", "testing"),
}
_SPLITS = {word: split for split, words in _SPELLINGS.items() for word in words}


def split_named(text: str) -> str | None:
    """The split that `text` names, if it names one."""
    return _SPLITS.get(re.sub(r"[ _-]?(set|list)$", "", text.strip().lower()))


def canonical_split(text: str) -> str:
    """`train`, `validation` or `test`, from any usual spelling such as `val`."""
    split = split_named(text)
    if split is None:
        raise ZooError(f"Unknown split {text!r}. Use train, validation or test.")
    return split


def split_of_file(path: Path) -> str | None:
    """The one split that a name such as `gym_val_list.txt` mentions."""
    splits = {split_named(word) for word in re.findall("[a-z]+", path.stem.lower())} - {None}
    return splits.pop() if len(splits) == 1 else None
