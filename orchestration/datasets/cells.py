"""The values in a table's cells, as people type them."""

import re

from framebank.orchestration.datasets.dataset import PARTS, Place

_CLOCK = re.compile(
    r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d{1,9}(?:\.\d*)?(?:e[-+]?\d\d?)?|\.\d+) ?(?:s|secs?|seconds?)?"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}(?!\d)")


def seconds_of(text: str, place: Place) -> float | None:
    """Read 12.5, 12,5, 12.5 s, 1:02.5 or 0:01:02.5."""
    if not text:
        return None
    if _THOUSANDS.match(text):
        raise place.refusal(
            f"the comma in {text!r} may mark decimals or thousands; write it with a point or none"
        )
    if not (clock := _CLOCK.fullmatch(text.lower().replace(",", "."))):
        raise place.refusal(
            f"{text!r} is not a time; write seconds from the video's start, as 62.5 or 1:02.5"
        )
    hours, minutes, seconds = (float(field or 0) for field in clock.groups())
    return 3600 * hours + 60 * minutes + seconds


def part_of(text: str, place: Place) -> str | None:
    if text and text.lower() not in PARTS:
        raise place.refusal(f"the split is {text!r}; choose from train, validation, test, or leave it empty")
    return PARTS.get(text.lower())
