"""Choosing the test split by people or by cameras."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from natsort import natsorted

from zoo.converters import ntu
from zoo.converters.listing import CROSS_SETUP, CROSS_SUBJECT, CROSS_VIEW, Clip, Listing
from zoo.converters.spelling import folded
from zoo.errors import ZooError, some, unknown
from zoo.progress import log

PROTOCOLS = (CROSS_SUBJECT, CROSS_VIEW, CROSS_SETUP)


def canonical_protocol(protocol: str | None) -> str | None:
    if protocol is None:
        return None
    name = re.sub("[ _]", "-", folded(str(protocol)))
    if name not in PROTOCOLS:
        raise unknown("protocol", protocol, PROTOCOLS)
    return name


def with_test_split(listing: Listing, protocol: str | None, hold_out: str | Sequence[str]) -> Listing:
    """Put the held-out groups or cameras in the test split. Validation is cut from the rest later."""
    typed = hold_out.split(",") if isinstance(hold_out, str) else hold_out or ()
    names = [name for each in typed if (name := str(each).strip())]
    _check(listing, protocol, names)
    clips = listing.clips
    if not listing.labelled:
        return listing
    if protocol == CROSS_VIEW:
        return replace(listing, clips=_across_views(clips, names), protocol=protocol)
    if protocol == CROSS_SETUP:
        clips = tuple(replace(clip, group=ntu.setup_of(clip)) for clip in clips)
    if names or (listing.format == "ntu" and not any(clip.split for clip in clips)):
        groups = {clip.group for clip in clips if clip.group}
        held = _named(names, groups, "group") if names else set(filter(ntu.is_tested, groups))
        clips = tuple(replace(clip, split="test" if clip.group in held else "train") for clip in clips)
        if names and all(clip.split == "test" for clip in clips):
            raise ZooError("--hold_out names every group, which leaves nothing to train on. Name fewer.")
    elif protocol and all(clip.group == clip.recording for clip in clips):
        log.warning("No column names the people, so one person may be in two splits. Add a group column.")
    return replace(listing, clips=clips, protocol=protocol or (CROSS_SUBJECT if clips[0].view else None))


def _check(listing: Listing, protocol: str | None, names: list[str]) -> None:
    if protocol and not listing.clips[0].view:
        raise ZooError(
            f"--protocol {protocol} is for data from several cameras, but the {listing.format} format has no "
            "views. Leave it out, or give a table video,label,recording,view."
        )
    if protocol == CROSS_SETUP and listing.format != "ntu":
        raise ZooError(f"Only NTU RGB+D has setups. Use --protocol {CROSS_SUBJECT} or {CROSS_VIEW}.")
    if not listing.labelled and (names or protocol not in (None, CROSS_SUBJECT)):
        raise ZooError("Clips with no labels cannot be tested on. Leave out --hold_out and --protocol.")
    if names and (given := next((clip for clip in listing.clips if clip.split), None)):
        raise ZooError(
            f"--hold_out chooses the test split, but splits are already given: {given.name} is in "
            f"{given.split}. Leave out --hold_out, or remove the given splits."
        )


def _across_views(clips: tuple[Clip, ...], names: list[str]) -> tuple[Clip, ...]:
    cameras = {clip.view for clip in clips if clip.view}
    held = _named(names, cameras, "camera") or {clip.view for clip in clips if clip.split == "test"}
    if not held:
        held = {first := natsorted(sorted(cameras))[0]}
        log.info(f"Testing on the camera {first}. --hold_out chooses another.")
    if held == cameras:
        raise ZooError(
            f"--protocol {CROSS_VIEW} would test on every camera ({some(sorted(cameras))}), which leaves "
            "none to train on. Hold out only some of them."
        )
    for clip in clips:
        if clip.view in held and clip.split not in (None, "test"):
            raise ZooError(
                f"The camera {clip.view!r} is for testing under --protocol {CROSS_VIEW}, but {clip.name} "
                f"is in {clip.split}. Put all its clips in test, or remove the splits and use --hold_out."
            )
    return tuple(
        replace(clip, split="test", unseen_view=True) if clip.view in held else clip for clip in clips
    )


def _named(names: list[str], choices: Collection[str], kind: str) -> set[str | None]:
    """The choices with these names. A bare number stands for a name like `P003` or `cam3`."""
    if names and not choices:
        raise ZooError(
            "--hold_out names groups, but these clips have none. Give a table with a group column."
        )
    held: set[str | None] = set()
    for name in names:
        found = [choice for choice in choices if folded(choice) == folded(name)]
        if not found and name.isdecimal():
            numbered = [choice for choice in choices if re.fullmatch(rf"\D*0*{int(name)}", choice)]
            found = numbered if len(numbered) == 1 else []
        if not found:
            raise ZooError(
                f"--hold_out names {name!r}, but there is no such {kind}. "
                f"Choose from: {some(natsorted(sorted(choices)), 40)}."
            )
        held.update(found)
    return held
