"""Text files that users wrote, in whatever encoding their programs chose."""

from collections.abc import Iterator
from contextlib import contextmanager

from framebank.errors import FramebankError, UsageError
from framebank.storage import Location, locate, shown

# What editors and spreadsheets save. Given all encodings, a short file often passes for a rare one.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1250", "cp1251", "cp1252", "cp932", "cp949", "big5", "gb18030"]


@contextmanager
def reaching(location: Location) -> Iterator[None]:
    """Turn a failure to get at what the user named into one line."""
    try:
        yield
    except FramebankError:
        raise
    except Exception as error:  # each of fsspec's back ends has errors of its own
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise UsageError(f"cannot read {shown(location)}: {shown(cause).splitlines()[0]}") from error


def read_bytes(location: Location) -> bytes:
    filesystem, path = locate(location)
    with reaching(location):
        return bytes(filesystem.cat_file(path))


def read_text(location: Location) -> str:
    """The file's text, without a byte-order mark and with "\\n" for every kind of line end."""
    import chardet

    content = read_bytes(location)
    guess = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, prefer_superset=True
    )
    try:
        text = content.decode(guess["encoding"] or "utf-8")
    except UnicodeError as error:
        raise UsageError(f"{shown(location)} is not text in a known encoding; save it as UTF-8") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")
