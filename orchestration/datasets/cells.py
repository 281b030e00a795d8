"""The values in a table's cells, as people type them."""

import re
import unicodedata
from collections.abc import Iterable

from framebank.orchestration.datasets.dataset import PARTS, Place

_NOTHING = {"", "na", "n/a", "nan", "null", "none"}  # as R, pandas and databases write an empty cell
_CLOCK = re.compile(
    r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d{1,9}(?:\.\d*)?(?:e[-+]?\d\d?)?|\.\d+) ?(?:s|secs?|seconds?)?"
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?!\d)")
_SURELY_THOUSANDS = re.compile(r"(?<=\d)(?: (?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},))")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def decimal_mark(times: Iterable[str]) -> str:
    """A comma if one of a table's times has a comma that cannot be marking thousands, or else a point."""
    plain = (_SURELY_THOUSANDS.sub("", time) for time in times if "," in time)
    return "," if any("," in time and not _MAYBE_THOUSANDS.match(time) for time in plain) else "."


def seconds_of(text: str, place: Place, mark: str = ".") -> float | None:
    """Read 12.5, 12,5, 12.5 s, 1:02.5 or 0:01:02.5, in a table whose decimal mark is `mark`."""
    if (plain := _SURELY_THOUSANDS.sub("", _folded(text))) in _NOTHING:
        return None
    if (doubtful := _MAYBE_THOUSANDS.match(plain)) and doubtful[1] != mark:
        raise place.refusal(f"{text!r} may hold decimals or thousands; write all times as 1250.5 is written")
    if not (clock := _CLOCK.fullmatch(plain.replace(",", "."))):
        raise place.refusal(f"{text!r} is not a time; write seconds into the video, as 62.5 or 1:02.5")
    hours, minutes, seconds = (float(field or 0) for field in clock.groups())
    return 3600 * hours + 60 * minutes + seconds


def part_of(text: str, place: Place) -> str | None:
    if (name := _folded(text).rstrip(".")) not in PARTS and name not in _NOTHING:
        raise place.refusal(f"the split is {text!r}; choose from train, validation, test, or leave it empty")
    return PARTS.get(name)
