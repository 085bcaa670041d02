"""The limit on classes, which datasets and models share."""

from zoo.errors import ZooError

MAX_CLASSES = 10_000


def check_class_count(count: int, remedy: str) -> None:
    if count > MAX_CLASSES:
        raise ZooError(f"There are {count:,} classes, over the limit of {MAX_CLASSES:,}. {remedy}")
