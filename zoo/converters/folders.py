"""Class folders of videos or of frame folders, with or without split folders."""

from pathlib import Path

from natsort import natsorted

from zoo.converters.class_count import check_class_count
from zoo.converters.groups import group_in_name
from zoo.converters.listing import Clip, Listing
from zoo.converters.spelling import usual_spellings
from zoo.converters.split_names import split_named
from zoo.converters.tables import TABLE_NAME
from zoo.converters.walk import files_named
from zoo.errors import ZooError, some
from zoo.progress import log


def list_folders(source: Path, videos: dict[str, Path]) -> Listing:
    paths = _without_extra_pictures(videos)
    placed = _labels_and_splits({name: name.split("/")[:-1] for name in paths})
    if not placed:
        tables = files_named(source, TABLE_NAME)
        raise ZooError(
            f"{source} has videos ({some(paths, 3)}) but no class folders. Put each class in a folder of "
            f"its own, or give a table of labels: --annotations {tables[0] if tables else 'labels.csv'}"
        )
    if left_out := [name for name in paths if name not in placed]:
        log.warning(f"Leaving out {len(left_out)} videos outside the class folders: {some(left_out)}.")
    labels = usual_spellings((label for label, _ in placed.values()), "class folders")
    check_class_count(
        len(set(labels.values())), f"Check that each folder in {source} is a class, not a clip."
    )
    classes = natsorted(sorted(set(labels.values())))
    if len(classes) == 1 and all(name.count("/") > 1 and not split for name, (_, split) in placed.items()):
        raise ZooError(
            f"{source} has only one class folder. If the classes are inside it, "
            f"give {source / classes[0]} as the source."
        )
    clips = tuple(
        Clip(paths[name], name, labels[label], split, group_in_name(name))
        for name, (label, split) in sorted(placed.items())
    )
    _report_empty_folders(source, clips)
    return Listing("folders", clips, tuple(classes), ())


def _labels_and_splits(folders: dict[str, list[str]]) -> dict[str, tuple[str, str | None]]:
    """Place each video by the folders above it: SPLIT/CLASS, CLASS/SPLIT or CLASS."""
    inside = {name: parts for name, parts in folders.items() if parts}
    nested = {name: parts for name, parts in inside.items() if len(parts) > 1}
    if by_split := {name: (p[1], split) for name, p in nested.items() if (split := split_named(p[0]))}:
        return dict(by_split)
    if all(split_named(parts[0]) for parts in inside.values()):
        return {}
    splits = {name: split_named(parts[1]) for name, parts in nested.items()}
    return {name: (parts[0], splits.get(name)) for name, parts in inside.items()}


def _without_extra_pictures(paths: dict[str, Path]) -> dict[str, Path]:
    """Drop the frames that were extracted beside their video, which would count a clip twice."""
    frames = {name for name, path in paths.items() if path.is_dir()}
    copies = frames & {name.rpartition(".")[0] for name in paths.keys() - frames}
    if copies:
        log.warning(f"Leaving out frame folders beside a video of the same name: {some(sorted(copies))}.")
    if frames - copies and len(frames) < len(paths):
        log.warning(
            f"Besides the videos, these folders of pictures count as clips: {some(sorted(frames - copies))}."
        )
    return {name: path for name, path in paths.items() if name not in copies}


def _report_empty_folders(source: Path, clips: tuple[Clip, ...]) -> None:
    used = {tuple(clip.name.split("/")[:depth]) for clip in clips for depth in (1, 2)}
    tops = [path for path in files_named(source, ".*") if path.is_dir()]
    splits = [path for path in tops if split_named(path.name)]
    below = [path for split in splits for path in files_named(split, ".*") if path.is_dir()]
    unused = [path.relative_to(source) for path in tops + below]
    if names := [path.as_posix() for path in unused if path.parts not in used]:
        log.warning(f"No clips come from these folders: {some(names)}.")
