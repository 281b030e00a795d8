"""Paths and URLs: where they lead, how they are shown, and how a file is replaced safely."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import fsspec

from framebank.errors import UsageError, require_extra

Location = str | os.PathLike[str]

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# A password may hold a slash; digits and a slash after the colon are a port.
_LOGIN = re.compile(r"(?<=://)(?:[^/\s]*|[^/:\s]+:(?![0-9]+/)[^@\s]*)@")
_QUERY = re.compile(r"(https?://[^\s?]*)\?(?!~[0-9a-f]{12}\b)([^\s'\"]+)")
_SIGNING = re.compile(r"(x-amz-[\w-]+|x-goog-[\w-]+|signature|expires|awsaccesskeyid)=", re.IGNORECASE)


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


def one_or_many(given: object) -> Sequence[Any]:
    """For arguments that take a path or a list of them."""
    return given if isinstance(given, list | tuple) else [given]


def join(location: Location, name: str) -> str:
    return f"{os.fspath(location).rstrip('/')}/{name}"


def without_query(location: str) -> str:
    """What is left ends with the file's name."""
    return location.partition("?")[0] if location.startswith(("http://", "https://")) else location


def redact(text: str) -> str:
    """Take logins and queries out of the URLs in `text`."""
    return _QUERY.sub(_masked, _LOGIN.sub("", text)) if "://" in text else text


def _masked(url: re.Match[str]) -> str:
    """A query may be a secret, and may be all that tells two videos apart: so its hash stands for it."""
    telling = "&".join(part for part in url[2].split("&") if not _SIGNING.match(part))
    return f"{url[1]}?~{hashlib.sha256(os.fsencode(telling)).hexdigest()[:12]}" if telling else url[1]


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


def check_writable(location: Location) -> None:
    """Refuse, before any work, a local place in which nothing can be created."""
    if not is_url(location):
        nearest = next(path for path in Path(location).absolute().parents if os.path.lexists(path))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise UsageError(
                f"{shown(location)} cannot be written, as {shown(nearest)} is no writable folder"
            )


def check_replaceable(location: Location, signature: bytes) -> None:
    """Refuse to go on if a file is there whose beginning lacks the `signature` that framebank writes."""
    filesystem, path = locate(location)
    check_writable(location)
    if filesystem.exists(path) and not (filesystem.isfile(path) and signature in filesystem.head(path, 512)):
        raise foreign_file(location)


def foreign_file(location: Location) -> UsageError:
    return UsageError(
        f"{shown(location)} exists, and this command did not write it; move it, or give another --out"
    )
