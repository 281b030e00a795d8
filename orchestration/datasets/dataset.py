"""A data set, and the records from which one is put together."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from framebank.errors import UsageError
from framebank.features.clips import Clip
from framebank.orchestration.text import read_text
from framebank.storage import shown

# What people call the three parts of a split, in folder names, file names and tables.
PARTS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


class Split(msgspec.Struct, frozen=True):
    """Indices into a data set's clips."""

    name: str
    train: tuple[int, ...]
    validation: tuple[int, ...]
    test: tuple[int, ...]


class Dataset(msgspec.Struct, frozen=True):
    """Either every clip has a group, and `group_origin` says from where, or none has."""

    name: str
    clips: tuple[Clip, ...]
    splits: tuple[Split, ...] = ()
    group_origin: str | None = None
    missing: tuple[str, ...] = ()  # named by an annotation file, but not in the source

    def subset(self, keep: Sequence[int]) -> Dataset:
        """The clips at `keep`, and the splits that still have something to learn from and to test."""
        renumbered = {old: new for new, old in enumerate(keep)}

        def kept(part: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(renumbered[index] for index in part if index in renumbered)

        splits = (Split(s.name, kept(s.train), kept(s.validation), kept(s.test)) for s in self.splits)
        return msgspec.structs.replace(
            self,
            clips=tuple(self.clips[index] for index in keep),
            splits=tuple(split for split in splits if split.train and split.test),
        )


class Place(NamedTuple):
    """A line or row of an annotation file."""

    file: str
    number: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{shown(self.file)}, {self.unit} {self.number}"

    def refusal(self, problem: str) -> UsageError:
        return UsageError(f"{self}: {problem}")


class Mention(msgspec.Struct, frozen=True):
    """What an annotation file says about one clip. What it leaves as None, names may fill in."""

    place: Place
    name: str  # the end of the video's path, with or without its suffix
    label: str | None = None  # "": the clip is known to have none
    group: str | None = None
    start: float | None = None
    end: float | None = None
    split: str = "official"
    part: str | None = None
    other_name: str | None = None


class Layout(NamedTuple):
    """How a data set's makers name its videos and annotation files."""

    title: str
    names: re.Pattern[str] | None = None  # matches the start of a file's name; may capture label and group
    group_origin: str = ""
    lists: re.Pattern[str] | None = None  # the names of its annotation files
    telltale: re.Pattern[str] | None = None  # those that reveal the layout whatever the videos are called
    read: Callable[[Sequence[str]], Iterable[Mention]] = lambda files: ()
    # For a layout that folders tell rather than names: the labels of those relative paths that are clips.
    arrange: Callable[[Sequence[str]], dict[str, str]] | None = None


def lines_of(file: str) -> Iterator[tuple[Place, str]]:
    """The lines of an annotation file that are not blank, trimmed."""
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if line := line.strip():
            yield Place(file, number), line
