"""The person crop that a model's card asks for, for each source."""

from typing import TYPE_CHECKING, TypeAlias

from zoo import storage
from zoo.card import BOXES, ModelCard
from zoo.errors import ZooError
from zoo.video.person import Person, describe

if TYPE_CHECKING:
    from zoo.converters.boxes import BoxTable

Table: TypeAlias = "storage.PathLike | BoxTable | None"


def open_table(card: ModelCard, boxes: Table) -> "BoxTable | None":
    """The table of boxes, which a model needs exactly if it was trained with one."""
    if boxes is None and card.person == BOXES:
        raise ZooError(
            f"This model was trained on frames {describe(BOXES)}, so it needs the person's boxes in these "
            "videos too. Give their table with --boxes (boxes= in Python)."
        )
    if boxes is not None and card.person != BOXES:
        raise ZooError(
            f"This model was trained on frames {describe(card.person)}, so it cannot use boxes. "
            "Leave out --boxes, or train with --person and a table."
        )
    if boxes is None:
        return None
    from zoo.converters.boxes import BoxTable, read_boxes  # slow to import, and few models need it

    return boxes if isinstance(boxes, BoxTable) else read_boxes(boxes)


def person_in(card: ModelCard, source: storage.PathLike, boxes: Table) -> Person | None:
    table = open_table(card, boxes)
    return table.of(source) if table else card.person
