"""Tables as records: the header is found, and the columns that a reader asks for become text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from framebank.errors import UsageError
from framebank.orchestration.datasets.dataset import Place
from framebank.orchestration.datasets.table_formats import TITLE_ROWS, read_sheets
from framebank.storage import shown

# For each column, the headers that mean it, best first; those in one string are equally good.
# The first column must be there.
Columns = Mapping[str, Sequence[str]]

_FORMULA_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
_OTHER_UNITS = re.compile(
    r"(start|begin|end|stop)\w*(frames?|ms|msec|milliseconds|min|minutes)|frame(start|end)"
)


def _plain(header: object) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(header)).casefold())


def _likeness(row: Iterable[object], columns: Columns) -> tuple[bool, int]:
    """How much a row looks like the header: whether it has the first column, and how many in all."""
    names = set(map(_plain, row))
    found = [not names.isdisjoint(" ".join(headers).split()) for headers in columns.values()]
    return found[0], sum(found)


class NoHeader(UsageError):
    """The file can be read, but it is not the kind of table that was asked for."""


def read_records(file: str, columns: Columns) -> Iterator[tuple[Place, dict[str, str]]]:
    """Each row that is not empty, with a value for each of `columns` that the table has."""
    likeness = partial(_likeness, columns=columns)
    candidates = [
        (likeness(row), sheet, at)
        for sheet in read_sheets(file, likeness)
        for at, (_, row) in enumerate(sheet[:TITLE_ROWS])
        if row
    ]
    if not candidates:
        raise NoHeader(f"{shown(file)} is empty")
    best, sheet, at = max(candidates, key=lambda candidate: candidate[0])
    header = [str(name).strip() for name in sheet[at][1]]
    positions = _positions(file, header, columns)
    if any(rank == best and other != sheet and other[top + 1 :] for rank, other, top in candidates):
        raise UsageError(f"{shown(file)} has several sheets that could be the table; put all rows in one")
    for number, row in sheet[at + 1 :]:
        place = Place(file, number, "row")
        if any(cell.strip() for cell in row[len(header) :]):
            raise place.refusal(
                "there are more values than columns; put quotes around any that hold the separator"
            )
        record = {name: _text(row[at], place) if at < len(row) else "" for name, at in positions.items()}
        if any(record.values()):
            yield place, record


def _positions(file: str, header: list[str], columns: Columns) -> dict[str, int]:
    positions = {}
    for column, ranks in columns.items():
        for rank in ranks:
            found = [at for at, name in enumerate(header) if _plain(name) in rank.split()]
            if len(found) > 1:
                rivals = " and ".join(repr(header[at]) for at in found)
                raise UsageError(
                    f"{shown(file)}: {rivals} could each be the {column}; name just one {column!r}"
                )
            if found:
                positions[column] = found[0]
                break
    if (needed := next(iter(columns))) not in positions:
        seen = ", ".join(repr(name[:40]) for name in header[:10])
        raise NoHeader(f"{shown(file)} has no column {needed!r}, only {seen}; add a header row that names it")
    for name in header if not {"start", "end"} <= positions.keys() else ():
        if _OTHER_UNITS.fullmatch(_plain(name)):
            raise UsageError(
                f"{shown(file)}: {name!r} is not in seconds; add 'start' and 'end' columns that are"
            )
    return positions


def _text(cell: object, place: Place) -> str:
    if isinstance(cell, float):  # spreadsheets store 7 as 7.0, and data frames store nothing as NaN
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, list | dict):
        raise place.refusal(f"{str(cell)[:80]} is not a single value; give each clip one")
    if isinstance(cell, bytes):
        cell = cell.decode(errors="surrogateescape")
    text = "" if cell is None else str(cell).strip().strip("\0\u200b\ufeff")
    if _FORMULA_ERROR.fullmatch(text):
        raise place.refusal(f"a formula has failed with {text}; correct it or empty the cell")
    if re.search(r"[\x00-\x1f\ud800-\udc7f\udd00-\udfff]", text):  # other surrogates are bytes of names
        raise place.refusal(
            f"{text[:80]!r} holds a line break or control character; is a closing quote missing?"
        )
    return text
