"""Which files are videos and which are frames, judged by their names alone."""

import os
from pathlib import Path

VIDEO_EXTENSIONS = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif",
    ".h264", ".h265", ".hevc", ".ivf", ".m1v", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv",
    ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogm", ".ogv", ".qt", ".rm",
    ".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv", ".wtv", ".xvid", ".y4m",
})  # fmt: skip
IMAGE_EXTENSIONS = frozenset(
    {".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_FLOW_PREFIXES = ("flow_x_", "flow_y_")


def is_video_file(path: str | os.PathLike[str]) -> bool:
    """Whether the name is a video's. Hidden files, such as macOS's `._clip.mp4`, are not."""
    return _has_extension(path, VIDEO_EXTENSIONS)


def is_image_file(path: str | os.PathLike[str]) -> bool:
    """Whether the name is a picture's. Hidden files are not."""
    return _has_extension(path, IMAGE_EXTENSIONS)


def frame_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The pictures directly inside a folder, with `2.jpg` before `10.jpg`.

    Pictures of flow that lie beside the frames, as MMAction2 extracts them, are left out.
    """
    from natsort import natsorted, ns  # slow to import, and a video file does not need it

    with os.scandir(folder) as entries:
        names = sorted(entry.name for entry in entries if is_image_file(entry.name) and not entry.is_dir())
    names = [name for name in names if not name.lower().startswith(_FLOW_PREFIXES)] or names
    return [Path(folder, name) for name in natsorted(names, alg=ns.IGNORECASE)]


def _has_extension(path: str | os.PathLike[str], extensions: frozenset[str]) -> bool:
    path = Path(path)
    return not path.name.startswith(".") and path.suffix.lower() in extensions
