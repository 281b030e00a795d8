"""Results that take seconds to make, kept on disk and shared by all of a user's processes."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import msgspec
import xxhash

from framebank.errors import FramebankError
from framebank.machine import cache_folder
from framebank.settings import fingerprint
from framebank.storage import replacing

# Raise it when an entry's content changes for the same key.
_VERSION = 2
_CHECKSUM_BYTES = 16


def remembered[Result](kind: str, key: object, shape: Any, make: Callable[[], Result]) -> Result:
    """Return what is kept for `key`. If that is missing or damaged, one process makes it and others wait."""
    path = cache_folder() / "backbones" / f"{kind}-{fingerprint([_VERSION, key])}"
    with suppress(OSError, msgspec.DecodeError):
        return cast(Result, _read(path, shape))
    import filelock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The system releases this lock when its holder dies.
        with filelock.FileLock(path.with_suffix(".lock")):
            with suppress(OSError, msgspec.DecodeError):
                return cast(Result, _read(path, shape))
            result = make()
            _write(path, result)
            return result
    except OSError as error:
        raise FramebankError(
            f"cannot keep the backbone in {path.parent}: {error.strerror}; "
            "set FRAMEBANK_CACHE to a writable folder"
        ) from error


def _read(path: Path, shape: Any) -> Any:
    entry = memoryview(path.read_bytes())
    checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    if checksum != xxhash.xxh3_128_digest(content):
        raise msgspec.DecodeError(f"{path} is damaged")
    return msgspec.msgpack.decode(content, type=shape)


def _write(path: Path, result: object) -> None:
    content = msgspec.msgpack.encode(result)
    with replacing(path) as file:
        file.write(xxhash.xxh3_128_digest(content))
        file.write(content)
