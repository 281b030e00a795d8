"""Finding a data set's annotation files, and the videos that they name."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from framebank.orchestration.datasets.dataset import PARTS, Layout, Mention
from framebank.orchestration.datasets.layouts import DATASETS
from framebank.orchestration.datasets.listing import Listing
from framebank.orchestration.datasets.walk import DOCUMENT_SUFFIXES, contents_of, is_video_name
from framebank.storage import is_url, shown, without_query

_ANNOTATION_FOLDER = re.compile(r"annot|list|split", re.IGNORECASE)


class Lists(NamedTuple):
    layout: Layout
    files: list[str]


def documents_near(listing: Listing) -> Iterator[str]:
    """The files inside a source folder, then those beside it or in a folder of lists beside it."""
    yield from (listing.prefix + name for name in listing.documents)
    if not is_url(listing.prefix):
        yield from _documents_beside(os.path.normpath(listing.prefix + os.pardir), depth=2)


def _documents_beside(folder: str, *, depth: int) -> Iterator[str]:
    with suppress(OSError):  # not the user's source, so not a fault of it
        folders, files = contents_of(folder)
        yield from (f"{folder}/{name}" for name in sorted(files) if name.endswith(DOCUMENT_SUFFIXES))
        for name in sorted(filter(_ANNOTATION_FOLDER.search, folders)) if depth else ():
            yield from _documents_beside(f"{folder}/{name}", depth=depth - 1)


def find_lists(documents: Sequence[str], layout: Layout | None, *, given: bool) -> Lists | None:
    """Pick the annotation files of `layout`, or else of any layout that their names reveal."""
    candidates = [(layout, layout.lists)] if layout else []
    candidates += [(other, other.lists if given else other.telltale) for other in DATASETS.values()]
    for candidate, pattern in candidates:
        by_folder = defaultdict(list)
        for document in documents:
            folder, _, name = without_query(document).rpartition("/")
            if pattern and pattern.fullmatch(name) and name[0] != ".":
                by_folder[folder].append(document)
        if by_folder:
            # One folder only: JHMDB's sub_splits/ repeats some of the names in splits/.
            return Lists(candidate, max(by_folder.values(), key=len))
    return None


def match_videos(
    lists: Lists, prefix: str, paths: Iterable[str]
) -> tuple[list[tuple[str, Mention]], list[str]]:
    """Each mention with its video's path, and the names of the videos that are not there."""
    index = _VideoIndex(path[len(prefix) :] for path in paths)
    found, missing = [], set()
    for mention in lists.layout.read(lists.files):
        if video := index.find(mention):
            found.append((prefix + video, mention))
        else:
            missing.add(mention.name)
    return found, sorted(missing)


def _steps(path: str) -> list[str]:
    """A path as lists and folders can agree on it: videos are often converted, or stored as frames."""
    stem = path.rpartition(".")[0] if is_video_name(path) else path
    return unicodedata.normalize("NFC", posixpath.normpath(stem.replace("\\", "/"))).split("/")


class _VideoIndex:
    """Finds the video whose path ends with a listed name, or with whose path that name ends."""

    def __init__(self, videos: Iterable[str]) -> None:
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        for video in videos:
            steps = _steps(video)
            self._whole["/".join(steps)].append(video)
            for first in range(1, len(steps)):
                self._endings["/".join(steps[first:])].append(video)

    def find(self, mention: Mention) -> str | None:
        found = self._look_up(mention.name) or self._look_up(mention.other_name or mention.name)
        if len(found) > 1:
            found = [v for v in found if mention.part in map(PARTS.get, v.lower().split("/"))] or found
            found = [v for v in found if os.path.basename(v) == os.path.basename(mention.name)] or found
        if len(found) > 1:
            raise mention.place.refusal(
                f"{mention.name!r} could be {shown(found[0])} or {shown(found[1])}; "
                "give a source folder that holds only one of them"
            )
        return found[0] if found else None

    def _look_up(self, name: str) -> list[str]:
        steps = _steps(name)
        whole, *shorter = ("/".join(steps[first:]) for first in range(len(steps)))
        matches = [self._whole.get(whole), self._endings.get(whole), *map(self._whole.get, shorter)]
        return next(filter(None, matches), [])
