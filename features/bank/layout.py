"""What makes a folder a bank, and how its files are named."""

import re
import secrets
import time
from typing import Literal

import msgspec
import xxhash

from framebank.errors import FramebankError, UsageError
from framebank.features.bank.files import BankUnavailable, Bytes, Files

FORMAT_VERSION = 1
MARKER = "bank.json"

ID = "[0-9a-f]{32}"
CHECKSUM = "[0-9a-f]{16}"
PARTIAL = r"\.framebank-[0-9a-f]{32}\.partial"


class BankDamage(FramebankError):
    """A file of the bank is absent or does not match its checksum."""


class _Marker(msgspec.Struct):
    format: Literal["framebank-bank"]
    version: int


_MARKER_TEXT = msgspec.json.encode(_Marker("framebank-bank", FORMAT_VERSION))


def new_id(nanoseconds: int = 0) -> str:
    """A name that nobody else makes, and that starts with the time (at least the one given)."""
    return f"{max(nanoseconds, time.time_ns()):016x}{secrets.token_hex(8)}"


def time_of(id: str) -> int:
    return int(id[:16], 16)


def checksum(content: Bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def sealed_name(stem: str, content: bytes, suffix: str) -> str:
    """A file name that vouches for the content."""
    return f"{stem}-{checksum(content)}{suffix}"


def seal_holds(name: str, content: bytes) -> bool:
    return name.rpartition("-")[2].startswith(checksum(content))


def open_bank(files: Files, *, create: bool) -> None:
    """Check that this is a bank that we can read, or make one where there is nothing to harm."""
    marker = files.read(MARKER)
    if marker is None:
        occupied = files.is_file() or any(
            not re.fullmatch(rf"{PARTIAL}|lost\+found", name) for name in files.names()
        )
        marker = files.read(MARKER)  # Whoever filled it meanwhile wrote the marker first.
        if marker is None and occupied:
            raise UsageError(
                f"{files.shown()} is not a bank (it has no {MARKER}) and is not an empty folder;"
                " name a bank, or a new or empty folder"
            )
    if marker is not None:
        _check_marker(files, marker)
    elif create:
        files.write(MARKER, _MARKER_TEXT)
    else:
        raise UsageError(f"there is no bank at {files.shown()}; `framebank extract` makes one")


def require_bank(files: Files) -> None:
    """Tell an unmounted disk or a deleted bucket from the loss of single files."""
    marker = files.read(MARKER)
    if marker is None:
        raise BankUnavailable(f"the bank at {files.shown()} has gone; check its storage and rerun")
    _check_marker(files, marker)


def _check_marker(files: Files, marker: bytes) -> None:
    try:
        version = msgspec.json.decode(marker, type=_Marker).version
    except ValueError:
        raise UsageError(
            f"{files.shown(MARKER)} does not mark a bank; if this is one, the file is damaged"
            f" and should hold {_MARKER_TEXT.decode()}"
        ) from None
    if version > FORMAT_VERSION:
        raise UsageError(
            f"{files.shown()} has bank format version {version}, and this framebank reads up to"
            f" version {FORMAT_VERSION}; upgrade framebank"
        )
