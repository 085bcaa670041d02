"""Generated videos for `zoo demo` and the notebooks, and the notebooks' help with uploads and pictures."""

from zoo.demo.datasets import write_clips, write_long_videos, write_recordings
from zoo.demo.showing import filmstrip, one_of_each, player, web_page
from zoo.demo.uploads import open_upload

__all__ = [
    "filmstrip",
    "one_of_each",
    "open_upload",
    "player",
    "web_page",
    "write_clips",
    "write_long_videos",
    "write_recordings",
]
