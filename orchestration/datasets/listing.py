"""Which videos a path, a glob or a URL stands for."""

import difflib
import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fsspec.utils import glob_translate

from framebank.errors import UsageError
from framebank.orchestration.datasets.walk import Walk
from framebank.orchestration.text import reaching
from framebank.storage import Location, locate, shown

_WILDCARD = re.compile(r"[*?[]")


class Listing(NamedTuple):
    prefix: str  # the folder as it was typed, with its closing slash
    videos: list[str]  # sorted; these and the documents are relative to the prefix
    documents: list[str]  # files that may be annotations
    is_folder: bool = False  # with all that is in it, unlike a glob
    is_single: bool = False  # one file, or the frames of one video


def is_web(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def folder_of(path: str) -> str:
    """The path up to its last slash, outside a URL's query."""
    return path[: (path.partition("?")[0] if is_web(path) else path).rfind("/") + 1]


def list_videos(source: str, exclude: Sequence[Location] = ()) -> Listing:
    with reaching(source):
        listing = list_files(source, exclude)
    if not listing.videos:
        raise UsageError(f"no videos in {shown(source)}{_describe(listing.prefix, '')}")
    return listing


def list_files(source: str, exclude: Sequence[Location] = ()) -> Listing:
    """A name that exists is taken as it stands, even if it could be read as a glob."""
    if not source:
        raise UsageError("the source is an empty string; name a video, a folder or a table")
    if _is_folder(source):
        return _list_folder(source.rstrip("/") + "/", exclude, pattern=None)
    filesystem, path = locate(source)
    if is_web(source) or filesystem.lexists(path) or os.path.islink(source):
        return _single(source)
    prefix = source
    while prefix and not _is_folder(prefix):
        prefix = folder_of(prefix.rstrip("/"))
    rest = source[len(prefix) :].rstrip("/")
    if not _WILDCARD.search(rest):
        raise UsageError(f"{shown(source)} does not exist{_describe(prefix, rest.partition('/')[0])}")
    return _list_folder(prefix, exclude, pattern=rest)


def _single(path: str) -> Listing:
    prefix = folder_of(path)
    return Listing(prefix, [path[len(prefix) :]], [], is_single=True)


def _is_folder(location: str) -> bool:
    filesystem, path = locate(location)
    # To ask a web server would download the file.
    return location.endswith("/") if is_web(location) else bool(filesystem.isdir(path))


def _list_folder(prefix: str, exclude: Sequence[Location], *, pattern: str | None) -> Listing:
    walk = Walk(prefix, exclude=exclude, enters=_folder_filter(pattern or "**"))
    videos = walk.videos
    if pattern:
        videos = list(
            filter(re.compile(f"{_translate(pattern)}|{_translate(pattern + '/**')}").match, videos)
        )
    if videos == [""]:  # the folder is itself one video's frames
        return _single(prefix.rstrip("/"))
    # A folder that cannot be read is listed as a video, so that it is rejected with its reason.
    return Listing(prefix, sorted(videos + walk.unreadable), sorted(walk.documents), is_folder=not pattern)


def _translate(pattern: str) -> str:
    try:
        return re.compile(str(glob_translate(pattern))).pattern
    except (ValueError, re.error) as error:
        raise UsageError(f"{shown(pattern)} is not a valid glob: {error}") from error


def _folder_filter(pattern: str) -> Callable[[str], object]:
    """Tell the folders that a glob leads through or into, so that no others are opened."""
    steps = pattern.split("/")
    ways = ["/".join(steps[: depth + 1]) for depth in range(len(steps))] + [f"{pattern}/**"]
    return re.compile("|".join(map(_translate, ways))).match


def _describe(folder: str, wanted: str) -> str:
    """The end of a message: the nearest name to `wanted` in `folder`, or what it holds."""
    filesystem, path = locate(folder or ".")
    try:
        names = sorted(os.path.basename(name.rstrip("/")) for name in filesystem.ls(path, detail=False))
    except OSError:
        return ""
    if near := difflib.get_close_matches(wanted, names, n=3):
        return f"; did you mean {' or '.join(shown(folder + name) for name in near)}?"
    names = [shown(name) for name in names if not name.startswith(".")]
    held = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")
    return f"; {shown(folder or './')} holds {held or 'nothing'}"
