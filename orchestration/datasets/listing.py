"""Which videos a path, a glob or a URL stands for."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fsspec.utils import glob_translate

from framebank.errors import UsageError
from framebank.features.video.source import VIDEO_SUFFIXES, numbered_images
from framebank.storage import Location, is_url, locate, shown

_CLUTTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_OWN_FOLDERS = ({"bank.json"}, {"metrics.json", "report.html"})  # the files that mark a bank, and a result
_WILDCARD = re.compile(r"[*?[]")

Contents = tuple[list[str], list[str]]  # the names of a folder's sub-folders and files


class Listing(NamedTuple):
    prefix: str  # the folder as it was typed, with its closing slash
    videos: list[str]  # sorted; these and the documents are relative to the prefix
    documents: list[str]  # files that may be annotations
    whole: bool = False  # a folder with all that is in it


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def is_video_name(name: str) -> bool:
    return suffix_of(name) in VIDEO_SUFFIXES


def list_videos(source: str, exclude: Sequence[Location] = ()) -> Listing:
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
    if _is_web(source) or filesystem.lexists(path) or os.path.islink(source):
        return _one_video(source)
    prefix = source
    while prefix and not _is_folder(prefix):
        prefix = prefix[: prefix.rstrip("/").rfind("/") + 1]
    rest = source[len(prefix) :].rstrip("/")
    if not _WILDCARD.search(rest):
        raise UsageError(f"{shown(source)} does not exist{_describe(prefix, rest.partition('/')[0])}")
    return _list_folder(prefix, exclude, pattern=rest)


def contents_of(folder: str) -> Contents:
    """What a local folder holds. A link that leads nowhere counts as a file."""
    folders, files = [], []
    with os.scandir(folder or ".") as entries:
        for entry in entries:
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            (folders if is_folder else files).append(entry.name)
    return folders, files


def _one_video(path: str) -> Listing:
    cut = (path.partition("?")[0] if is_url(path) else path).rfind("/") + 1
    return Listing(path[:cut], [path[cut:]], [])


def _is_web(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def _is_folder(location: str) -> bool:
    filesystem, path = locate(location)
    # To ask a web server would download the file.
    return location.endswith("/") if _is_web(location) else bool(filesystem.isdir(path))


def _list_folder(prefix: str, exclude: Sequence[Location], *, pattern: str | None) -> Listing:
    look = _remote_tree(prefix).__getitem__ if is_url(prefix) else lambda at: contents_of(prefix + at)
    resolve = (lambda at: locate(at)[1].rstrip("/")) if is_url(prefix) else os.path.realpath
    excluded = {resolve(os.fspath(location)) for location in exclude if is_url(location) == is_url(prefix)}
    may_hold_matches = _folder_filter(pattern or "**")

    def walk(at: str, trail: tuple[str, ...]) -> Iterator[str]:
        """Videos and documents below `at`; `trail` holds the real paths of the folders that led here."""
        try:
            folders, files = look(at)
        except OSError as error:
            if not at:
                raise UsageError(f"cannot read {shown(prefix or '.')}: {error.strerror}") from error
            yield at  # to be rejected with its reason, like a video that cannot be read
            return
        if at and any(marks.issubset(files) for marks in _OWN_FOLDERS):
            return
        files = [name for name in files if name[0] != "."]
        found = [at + name for name in files if is_video_name(name) or _is_dangling(prefix + at, name)]
        for name in folders:
            if name[0] == "." or name in _CLUTTER or not may_hold_matches(at + name):
                continue
            real = f"{trail[-1]}/{name}"
            if os.path.islink(real):
                real = os.path.realpath(real)
                if any(f"{step}/".startswith(real.rstrip("/") + "/") for step in trail):
                    continue
            if real not in excluded:
                found += walk(f"{at}{name}/", (*trail, real))
        documents.extend(at + name for name in files if name.endswith((".txt", ".csv")))
        yield from found or ([at] if numbered_images(files) else [])

    documents: list[str] = []
    videos = sorted(video.rstrip("/") for video in walk("", (resolve(prefix or "."),)))
    if pattern:
        matches = re.compile(f"{_translate(pattern)}|{_translate(pattern + '/**')}").match
        videos = [video for video in videos if matches(video) or _is_locked(prefix + video)]
    if videos == [""]:  # the folder is itself one video's frames
        return _one_video(prefix.rstrip("/"))
    return Listing(prefix, videos, sorted(documents), whole=pattern is None)


def _is_dangling(folder: str, name: str) -> bool:
    """Whether this may be a link to a folder of videos that is gone, as on a disk that is not mounted."""
    return "." not in name and os.path.islink(folder + name) and not os.path.exists(folder + name)


def _is_locked(path: str) -> bool:
    return os.path.isdir(path) and not os.access(path, os.R_OK)


def _translate(pattern: str) -> str:
    try:
        return re.compile(glob_translate(pattern)).pattern
    except (ValueError, re.error) as error:
        raise UsageError(f"{shown(pattern)} is not a valid glob: {error}") from error


def _folder_filter(pattern: str) -> Callable[[str], object]:
    """Tell the folders that a glob leads through or into, so that no others are opened."""
    steps = pattern.split("/")
    ways = ["/".join(steps[: depth + 1]) for depth in range(len(steps))] + [f"{pattern}/**"]
    return re.compile("|".join(map(_translate, ways))).match


def _remote_tree(prefix: str) -> dict[str, Contents]:
    """List an object store in one sweep, which costs far fewer requests than a visit to each folder."""
    filesystem, root = locate(prefix)
    tree: dict[str, Contents] = defaultdict(lambda: ([], []))
    for path in filesystem.find(root):
        *folders, name = path[len(root) :].lstrip("/").split("/")
        at = ""
        for folder in folders:
            if f"{at}{folder}/" not in tree:
                tree[at][0].append(folder)
                tree[f"{at}{folder}/"] = ([], [])
            at += f"{folder}/"
        if name:
            tree[at][1].append(name)
    return tree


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
