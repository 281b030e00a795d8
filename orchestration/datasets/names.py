"""What the names of files and folders suggest: a layout, labels, groups and the parts of a split."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from framebank.orchestration.datasets.dataset import PARTS, Layout
from framebank.orchestration.datasets.layouts import DATASETS
from framebank.orchestration.datasets.listing import is_web
from framebank.storage import shown

_SAMPLE = 500
_WRAPPERS = {"clips", "data", "dataset", "frames", "rawframes", "video", "videos"}


class Suggestion(NamedTuple):
    label: str | None = None
    group: str | None = None
    group_origin: str | None = None
    part: str | None = None


def suggest(
    prefix: str, videos: Sequence[str], chosen: Layout | None
) -> tuple[Layout, dict[str, Suggestion]]:
    """The layout that most of `videos` follow, unless one is chosen, and a suggestion for each full path."""
    plain = [unquote(video.partition("?")[0]) for video in videos] if is_web(prefix) else videos
    shares = _shares(plain[:: len(plain) // _SAMPLE + 1])
    layout = chosen or next((known for known, share in shares.items() if share > 0.5), DATASETS["folders"])
    suggestions: Iterable[Suggestion | None]
    if layout.arrange:
        labels = layout.arrange(plain)
        suggestions = (Suggestion(labels[video]) if video in labels else None for video in plain)
    else:
        namings = [known for known, share in shares.items() if known.names and (share or known is layout)]
        suggestions = _read_paths(plain, namings, label_by_name=bool(chosen and chosen.names))
    return layout, {prefix + video: it for video, it in zip(videos, suggestions, strict=True) if it}


def _shares(videos: Sequence[str]) -> dict[Layout, float]:
    """How much of `videos` each layout accounts for."""
    names = [video.rpartition("/")[2] for video in videos]
    shares = {}
    for layout in DATASETS.values():
        if layout.names:
            shares[layout] = sum(1 for name in names if layout.names.match(name)) / len(videos)
        elif layout.arrange:
            # Twice, because a clip may be there both as a file and as frames.
            shares[layout] = 2 * len(layout.arrange(videos)) / len(videos)
    return shares


def _read_paths(videos: Sequence[str], namings: list[Layout], *, label_by_name: bool) -> Iterator[Suggestion]:
    """Read folders as [part/]class/[group/], and file names as their data sets mean them."""
    folders = _read_folders({video.rpartition("/")[0] for video in videos}, known=bool(namings))
    for video in videos:
        folder, _, name = video.rpartition("/")
        suggestion = folders[folder]
        for naming in namings:
            if naming.names and (fields := naming.names.match(name)):
                label, group = suggestion.label, _tidy(fields["group"])
                # A folder for each group is not a class.
                if label == group or (label is None and label_by_name):
                    label = fields.groupdict().get("label")
                suggestion = Suggestion(label, group, naming.group_origin, suggestion.part)
                break
        yield suggestion


def _tidy(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", shown(name))


def _read_folders(folders: set[str], *, known: bool) -> dict[str, Suggestion]:
    steps = {folder: [_tidy(name) for name in folder.split("/") if name] for folder in folders}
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
    # Folders named v_… are UCF11's groups, so what holds them is a class.
    return known and all(len(path) > 1 for path in paths) and not paths[0][1].startswith("v_")


def _are_parts(paths: list[list[str]], depth: int) -> bool:
    """A folder named train is a class of vehicles, unless test or val lies beside it."""
    parts = {PARTS.get(path[depth].lower()) for path in paths if len(path) > depth} - {None}
    return "train" in parts and len(parts) > 1
