"""Walking a tree of folders, on disk or in an object store, for what may be videos."""

import os
from collections.abc import Callable, Sequence

from framebank.features.bank.layout import MARKER
from framebank.features.video.source import VIDEO_SUFFIXES, numbered_images
from framebank.storage import Location, is_url, locate

DOCUMENT_SUFFIXES = (".txt", ".csv")
_CLUTTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_OWN_FOLDERS = ({MARKER}, {"metrics.json", "report.html"})  # the files that mark a bank, and a result

Contents = tuple[list[str], list[str]]  # the names of a folder's sub-folders and files


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def is_video_name(name: str) -> bool:
    return suffix_of(name) in VIDEO_SUFFIXES


class Walk:
    """What lies below `prefix`, by relative path, in the folders that `enters` accepts."""

    def __init__(self, prefix: str, *, exclude: Sequence[Location], enters: Callable[[str], object]) -> None:
        self.videos: list[str] = []
        self.documents: list[str] = []
        self.unreadable: list[str] = []
        self._prefix, self._enters = prefix, enters
        self._tree = _remote_tree(prefix) if is_url(prefix) else None
        self._excluded = {_real_path(place) for place in exclude if is_url(place) == is_url(prefix)}
        self._visit("", trail=(_real_path(prefix or "."),))

    def _visit(self, at: str, *, trail: tuple[str, ...]) -> None:
        """`trail` holds the real paths of the folders that led here, this one included."""
        folders, files = self._tree[at] if self._tree else contents_of(self._prefix + at)
        if at and any(marks.issubset(files) for marks in _OWN_FOLDERS):
            return
        count = len(self.videos)
        for name in files:
            if name.startswith("."):
                continue
            if is_video_name(name) or ("." not in name and _is_dangling(self._prefix + at + name)):
                self.videos.append(at + name)  # a bare link to nowhere may be a class on an unmounted disk
            elif name.endswith(DOCUMENT_SUFFIXES):
                self.documents.append(at + name)
        for name in folders:
            if not name.startswith(".") and name not in _CLUTTER and self._enters(at + name):
                self._descend(at + name, f"{trail[-1]}/{name}", trail)
        if len(self.videos) == count and numbered_images(files):
            self.videos.append(at.rstrip("/"))

    def _descend(self, folder: str, real: str, trail: tuple[str, ...]) -> None:
        if not self._tree and os.path.islink(real):
            real = os.path.realpath(real)
            if any(f"{step}/".startswith(os.path.join(real, "")) for step in trail):
                return  # a link back up
        if real not in self._excluded:
            try:
                self._visit(f"{folder}/", trail=(*trail, real))
            except OSError:
                self.unreadable.append(folder)


def _real_path(location: Location) -> str:
    return locate(location)[1].rstrip("/") if is_url(location) else os.path.realpath(location)


def _is_dangling(path: str) -> bool:
    return os.path.islink(path) and not os.path.exists(path)


def contents_of(folder: str) -> Contents:
    """What a local folder holds. A link that leads nowhere counts as a file."""
    folders: list[str] = []
    files: list[str] = []
    with os.scandir(folder or ".") as entries:
        for entry in entries:
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            (folders if is_folder else files).append(entry.name)
    return folders, files


def _remote_tree(prefix: str) -> dict[str, Contents]:
    """List an object store in one sweep, which costs far fewer requests than a visit to each folder."""
    filesystem, root = locate(prefix)
    tree: dict[str, Contents] = {"": ([], [])}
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
