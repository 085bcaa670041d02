"""Labels that a user gives in place of training."""

from collections import Counter
from collections.abc import Iterable, Sequence

from zoo.errors import ZooError, some


def parse_labels(given: str | Sequence[str]) -> tuple[str, ...]:
    """Two or more different labels, from a list or from one text with commas."""
    parts = given.split(",") if isinstance(given, str) else given
    if not isinstance(parts, Iterable) or not all(isinstance(part, str) for part in parts):
        raise ZooError(f'The labels are {given!r}. Give text, such as "typing,phoning", or a list of texts.')
    labels = tuple(part.strip() for part in parts)
    if "" in labels:
        raise ZooError(f"Label {labels.index('') + 1} of {given!r} is empty. Name it, or remove it.")
    if len(labels) < 2:
        raise ZooError(
            f"The model chooses among labels, so it needs at least two, but got {given!r}. "
            'Add what else may happen, with commas between: "typing,phoning,sleeping".'
        )
    counts = Counter(label.casefold() for label in labels)
    if repeated := [label for label, count in counts.items() if count > 1]:
        raise ZooError(f"Labels repeat: {some(repeated)}. Give each once.")
    return labels
