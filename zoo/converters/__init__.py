"""Find a dataset's clips, labels and splits, whichever layout it comes in."""

from zoo.converters.boxes import Boxes, BoxTable, read_boxes
from zoo.converters.formats import FORMATS, list_clips
from zoo.converters.listing import Clip, Listing, Span
from zoo.converters.spans import fit_spans
from zoo.converters.split_names import canonical_split
from zoo.converters.splitting import assign_splits
from zoo.converters.unlabelled import list_unlabelled

__all__ = [
    "FORMATS",
    "BoxTable",
    "Boxes",
    "Clip",
    "Listing",
    "Span",
    "assign_splits",
    "canonical_split",
    "fit_spans",
    "list_clips",
    "list_unlabelled",
    "read_boxes",
]
