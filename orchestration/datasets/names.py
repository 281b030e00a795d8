"""What the names of files and folders suggest: a layout, labels, groups and the parts of a split."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from framebank.orchestration.datasets.dataset import PARTS, Layout
from framebank.orchestration.datasets.layouts import DATASETS
from framebank.storage import shown

_SAMPLE = 500
_WRAPPERS = {"clips", "data", "dataset", "frames", "rawframes", "video", "videos"}


class Suggestion(NamedTuple):
    label: str | None = None
    group: str | None = None
    group_origin: str | None = None
    part: str | None = None


def _shares(videos: Sequence[str]) -> dict[Layout, float]:
    """The share of a sample of `videos` that each layout accounts for."""
    sample = videos[:: len(videos) // _SAMPLE + 1]
    names = [video.rpartition("/")[2] for video in sample]
    shares = {}
    for layout in DATASETS.values():
        if layout.names:
            shares[layout] = sum(1 for name in names if layout.names.match(name)) / len(sample)
        elif layout.arrange:
            # Twice, because a clip may be there both as a file and as frames.
            shares[layout] = 2 * len(layout.arrange(sample)) / len(sample)
    return shares


def recognise(videos: Sequence[str]) -> Layout | None:
    """The layout that most of the relative paths in `videos` follow, if there is one."""
    return next((layout for layout, share in _shares(videos).items() if share > 0.5), None)


def suggest(videos: Sequence[str], layout: Layout | None, *, chosen: bool) -> dict[str, Suggestion]:
    """Read relative paths as [part/]class/[group/]file, and file names as their data sets mean them.

    A flat folder has no labels, unless the user has `chosen` the layout.
    """
    if layout and layout.arrange:
        return {video: Suggestion(label) for video, label in layout.arrange(videos).items()}
    namings = [
        other for other, share in _shares(videos).items() if other.names and (share or other is layout)
    ]
    folders = _read_folders({video.rpartition("/")[0] for video in videos}, known=bool(namings))
    suggestions = {}
    for video in videos:
        folder, _, name = video.rpartition("/")
        suggestion = folders[folder]
        for naming in namings:
            if naming.names and (fields := naming.names.match(name)):
                label, group = suggestion.label, shown(fields["group"])
                if label == group or (label is None and chosen):  # a folder for each group is not a class
                    label = fields.groupdict().get("label")
                suggestion = Suggestion(label, group, naming.group_origin, suggestion.part)
                break
        suggestions[video] = suggestion
    return suggestions


def _read_folders(folders: set[str], *, known: bool) -> dict[str, Suggestion]:
    tidy = cache(lambda name: unicodedata.normalize("NFC", shown(name)))
    steps = {folder: [tidy(name) for name in folder.split("/") if name] for folder in folders}
    paths = list(steps.values())
    while _is_wrapper(paths, known=known):
        for path in paths:
            del path[0]
    depth = next((depth for depth in (0, 1) if _are_parts(paths, depth)), None)
    suggestions = {}
    for folder, path in steps.items():
        part = PARTS.get(path.pop(depth).lower()) if depth is not None and len(path) > depth else None
        # Not joined with its class: the same name under two classes may well be the same person.
        label, group = [*path, None, None][:2]
        suggestions[folder] = Suggestion(label, group, "the folders under each class", part)
    if len({suggestion.group for suggestion in suggestions.values()} - {None}) < 2:  # such as class/videos/
        return {folder: Suggestion(label=it.label, part=it.part) for folder, it in suggestions.items()}
    return suggestions


def _is_wrapper(paths: list[list[str]], *, known: bool) -> bool:
    """Whether one folder holds everything without being the only class, as UCF-101/ or videos/ do."""
    if not all(path and path[0] == paths[0][0] for path in paths):
        return False
    if paths[0][0].lower() in _WRAPPERS or _are_parts(paths, 1):
        return True
    return known and all(len(path) > 1 for path in paths) and not paths[0][1].startswith("v_")


def _are_parts(paths: list[list[str]], depth: int) -> bool:
    """A folder named train is a class of vehicles, unless test or val lies beside it."""
    parts = {PARTS.get(path[depth].lower()) for path in paths if len(path) > depth} - {None}
    return "train" in parts and len(parts) > 1
