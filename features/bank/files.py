"""Every touch of a bank's storage. An absent file is an answer; any other fault is a passing one."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from framebank.errors import FramebankError
from framebank.storage import Location, is_url, join, locate, replacing, shown

Bytes = bytes | memoryview
Range = tuple[str, int, int]  # a file, an offset and a length


class BankUnavailable(FramebankError):
    """The storage failed: a full disk, a lost connection, a refusal. It says nothing of the data."""


class Files:
    """The files below a bank's root, named by relative paths with forward slashes."""

    def __init__(self, location: Location) -> None:
        filesystem, self._root = locate(location)
        self._local = "file" in filesystem.protocol
        self.location: str = self._root if self._local else os.fspath(location)

    def shown(self, name: str = "") -> str:
        return shown(join(self.location, name) if name else self.location)

    def is_file(self) -> bool:
        """Whether a file lies where the bank's root should be."""
        with self._reaching() as (filesystem, root):
            return bool(filesystem.isfile(root))

    def names(self, folder: str = "") -> set[str]:
        """What lies directly in a folder now."""
        with self._reaching(folder) as (filesystem, path), suppress(FileNotFoundError):
            if self._local:
                return set(os.listdir(path))
            filesystem.invalidate_cache()
            listed = {found.rstrip("/") for found in filesystem.ls(path, detail=False)}
            return {found.rpartition("/")[2] for found in listed - {path}}
        return set()

    def sizes(self, folder: str) -> dict[str, int]:
        """Of every file at any depth below a folder, by its path from there."""
        with self._reaching(folder) as (filesystem, path):
            if self._local:
                return dict(_walk(path))
            filesystem.invalidate_cache()
            found = filesystem.find(path, detail=True)
            return {name[len(path) + 1 :]: details["size"] for name, details in found.items()}

    def modified(self, name: str) -> float:
        """In seconds since 1970; an absent file counts as new."""
        with self._reaching(name) as (filesystem, path), suppress(FileNotFoundError):
            return float(filesystem.modified(path).timestamp())
        return math.inf

    def read(self, name: str) -> bytes | None:
        with self._reaching(name) as (filesystem, path), suppress(FileNotFoundError, NotADirectoryError):
            content: bytes = filesystem.cat_file(path)
            return content
        return None

    def read_each(self, names: Sequence[str]) -> list[bytes | None]:
        """Whole files; object stores serve them concurrently."""
        with self._reaching() as (filesystem, root):
            answers = filesystem.cat_ranges(
                [f"{root}/{name}" for name in names], None, None, on_error="return"
            )
            for answer in answers:
                if isinstance(answer, Exception) and not isinstance(answer, FileNotFoundError):
                    raise answer
        return [None if isinstance(answer, Exception) else answer for answer in answers]

    def read_ranges(self, ranges: Sequence[Range]) -> list[Bytes]:
        """Writable buffers, which fall short where a file is absent or ends early."""
        return self._read_local(ranges) if self._local else self._read_remote(ranges)

    def write(self, name: str, content: Bytes) -> None:
        with self._reaching(name):
            for attempts_left in reversed(range(10)):
                try:
                    with replacing(join(self.location, name)) as file:
                        file.write(content)
                    return
                except FileNotFoundError:  # gc took the half-written file, or its empty folder, for waste.
                    if not attempts_left:
                        raise

    def remove(self, name: str) -> None:
        with self._reaching(name) as (filesystem, path), suppress(FileNotFoundError):
            filesystem.rm_file(path)

    def prune(self, folder: str) -> None:
        """Remove a local folder and those below it, as far as they are empty."""
        if self._local:
            for path, _, _ in os.walk(f"{self._root}/{folder}", topdown=False):
                with suppress(OSError):
                    os.rmdir(path)

    def _read_local(self, ranges: Sequence[Range]) -> list[Bytes]:
        answers: list[Bytes] = [b""] * len(ranges)
        numbers_by_file = defaultdict(list)
        for number, (name, _, _) in enumerate(ranges):
            numbers_by_file[name].append(number)
        for name, numbers in numbers_by_file.items():
            try:
                with open(f"{self._root}/{name}", "rb", buffering=0) as file:
                    for number in numbers:
                        _, offset, length = ranges[number]
                        buffer, filled = np.empty(length, np.uint8).data, 0
                        file.seek(offset)
                        while filled < length and (count := file.readinto(buffer[filled:])):
                            filled += count
                        answers[number] = buffer[:filled]
            except FileNotFoundError:
                continue
            except OSError as error:
                raise self._unavailable(name, error) from error
        return answers

    def _read_remote(self, ranges: Sequence[Range]) -> list[Bytes]:
        with self._reaching() as (filesystem, root):
            paths = [f"{root}/{name}" for name, _, _ in ranges]
            starts, ends = [start for _, start, _ in ranges], [start + size for _, start, size in ranges]
            answers = filesystem.cat_ranges(paths, starts, ends, on_error="return")
            for path, start, answer in zip(paths, starts, answers, strict=True):
                if isinstance(answer, Exception) and not isinstance(answer, FileNotFoundError):
                    filesystem.invalidate_cache()
                    if filesystem.size(path) > start:  # S3 also refuses a range beyond a file's end.
                        raise answer
        return [b"" if isinstance(answer, Exception) else memoryview(bytearray(answer)) for answer in answers]

    @contextmanager
    def _reaching(self, name: str = "") -> Iterator[tuple[Any, str]]:
        filesystem, root = locate(self.location)  # Asked each time: a connection does not outlive a fork.
        try:
            yield filesystem, f"{root}/{name}".rstrip("/")
        except Exception as error:  # Each file system has its own errors, and they may quote a signed URL.
            raise self._unavailable(name, error) from (None if is_url(self.location) else error)

    def _unavailable(self, name: str, error: Exception) -> BankUnavailable:
        cause = shown(getattr(error, "strerror", None) or str(error) or type(error).__name__)
        if login := re.search(r"://([^/]*@)", self.location):  # Errors also quote parts of a URL.
            cause = cause.replace(login[1], "")
        return BankUnavailable(
            f"{self.shown(name)}: {cause}; what is committed is safe, so fix this and rerun"
        )


def _walk(folder: str) -> Iterator[tuple[str, int]]:
    """Not fsspec's, which passes over a folder that it fails to list as if it were empty."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from ((f"{entry.name}/{name}", size) for name, size in _walk(entry.path))
            else:
                with suppress(FileNotFoundError):
                    yield entry.name, entry.stat().st_size
