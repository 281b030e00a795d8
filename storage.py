"""Paths and URLs: where they lead, how they are shown, and how a file is replaced safely."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import fsspec

from framebank.errors import UsageError, require_extra

Location = str | os.PathLike[str]

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|(?<=\S)\?[\w.-]+=[^\s'\"]*")


def is_url(location: Location) -> bool:
    return _URL.match(os.fspath(location)) is not None


def locate(location: Location) -> tuple[Any, str]:
    """Return the fsspec file system of a path or URL, and the path within it."""
    text = os.fspath(location)
    if not is_url(text):
        # Not through url_to_fs, which reads "::" in a file's name as a chain of URLs.
        return fsspec.filesystem("file"), os.path.abspath(text)
    if text.startswith(("s3://", "s3a://")):
        require_extra("s3fs", extra="s3", purpose=shown(text))
    try:
        filesystem, path = fsspec.core.url_to_fs(text)
    except (ImportError, ValueError) as error:
        raise UsageError(f"{shown(text)}: {error}") from error
    return filesystem, path


def join(location: Location, name: str) -> str:
    return f"{os.fspath(location).rstrip('/')}/{name}"


def redact(text: str) -> str:
    """Drop passwords and signed queries from the URLs in `text`."""
    return _URL_SECRETS.sub("", text) if "://" in text else text


def shown(location: Location) -> str:
    """A path, URL or message as valid Unicode with no credentials, fit for logs and outputs."""
    return redact(os.fsencode(location).decode(errors="backslashreplace"))


@contextmanager
def replacing(location: Location) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all, and that outlasts a power cut."""
    filesystem, path = locate(location)
    if "file" not in filesystem.protocol:
        remote = filesystem.open(path, "wb", autocommit=False)
        try:
            with remote:
                yield remote
        except BaseException:
            remote.discard()
            raise
        remote.commit()
        return
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    partial = os.path.join(folder, f".framebank-{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
        _sync_folder(folder)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)


def _sync_folder(folder: str) -> None:
    with suppress(OSError):  # Windows, and some network file systems, cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_replaceable(location: Location, signature: bytes) -> None:
    """Refuse to go on if a file is there whose beginning lacks the `signature` that framebank writes."""
    filesystem, path = locate(location)
    if filesystem.exists(path) and not (filesystem.isfile(path) and signature in filesystem.head(path, 512)):
        raise foreign_file(location)


def foreign_file(location: Location) -> UsageError:
    return UsageError(
        f"{shown(location)} exists, and this command did not write it; move it, or give another --out"
    )
