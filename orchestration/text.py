"""Text files that users wrote, in whatever encoding their programs chose."""

from framebank.errors import UsageError
from framebank.storage import Location, locate, shown

# What editors and spreadsheets save. Given all encodings, a short file often passes for a rare one.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "cp932", "cp949", "cp950", "gb18030"]


def read_bytes(location: Location) -> bytes:
    filesystem, path = locate(location)
    try:
        content: bytes = filesystem.cat_file(path)
    except OSError as error:
        raise UsageError(
            f"cannot read {shown(location)}: {error.strerror or type(error).__name__}"
        ) from error
    return content


def read_text(location: Location) -> str:
    """The file's text, without a byte-order mark and with "\\n" for every kind of line end."""
    import charset_normalizer

    reading = charset_normalizer.from_bytes(read_bytes(location), cp_isolation=_ENCODINGS).best()
    if reading is None:
        raise UsageError(f"{shown(location)} is not text in a known encoding; save it as UTF-8")
    return str(reading).replace("\r\n", "\n").replace("\r", "\n")
