"""Tables in any file format, as rows of text under the columns that a reader asks for."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from framebank.errors import UsageError, require_extra
from framebank.orchestration.datasets.dataset import Place
from framebank.orchestration.datasets.listing import suffix_of
from framebank.orchestration.text import read_bytes, read_text
from framebank.storage import redact, shown

# For each column, the headers that mean it, best first; those in one string are equally good.
# The first column must be there.
Columns = Mapping[str, Sequence[str]]
Sheet = list[tuple[int, Sequence[Any]]]  # numbered rows

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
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


def _delimited(file: str, columns: Columns) -> list[Sheet]:
    text = read_text(file)
    # The header alone is sniffed: titles above it and decimal commas below it would mislead.
    lines = text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS]
    header = max(lines, key=lambda line: _likeness(re.split(f"[{_SEPARATORS}]", line), columns))
    separator = "\t"  # a single column of paths may hold commas
    if not set(_SEPARATORS).isdisjoint(header):
        separator = csv.Sniffer().sniff(re.sub(f"[^{_SEPARATORS}]+", "x", header), _SEPARATORS).delimiter
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [list(enumerate(reader, 1))]


def _workbook(file: str, columns: Columns) -> list[Sheet]:
    require_extra("python_calamine", extra="excel", purpose=f"reading {shown(file)}")
    import python_calamine

    try:
        book = python_calamine.load_workbook(io.BytesIO(read_bytes(file)))
        sheets = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names]
    except python_calamine.CalamineError as error:
        raise ValueError(error) from error
    return [list(enumerate(sheet, 1)) for sheet in sheets]


def _parquet(file: str, columns: Columns) -> list[Sheet]:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(file))).read()
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return [[(0, table.column_names), *enumerate(rows, 1)]]


def _json(file: str, columns: Columns) -> list[Sheet]:
    text = read_text(file)
    lines = [text] if text.lstrip().startswith("[") else text.split("\n")
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            value = json.loads(line) if line.strip() else []
        except json.JSONDecodeError as error:
            raise Place(file, number + error.lineno - 1).refusal(f"not valid JSON: {error.msg}") from error
        rows += enumerate(value, number) if isinstance(value, list) else [(number, value)]
    for number, row in rows:
        if not isinstance(row, dict):
            raise Place(file, number, "row").refusal('expected an object such as {"path": "a.mp4"}')
    header = list(dict.fromkeys(key for _, row in rows for key in row))
    return [[(0, header), *((number, [row.get(key) for key in header]) for number, row in rows)]]


_FORMATS: dict[str, Callable[[str, Columns], list[Sheet]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], _delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _workbook),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _json),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
}


def is_table_name(name: str) -> bool:
    return suffix_of(redact(name)) in _FORMATS


class NoHeader(UsageError):
    """The file can be read, but it is not the kind of table that was asked for."""


def read_records(file: str, columns: Columns) -> Iterator[tuple[Place, dict[str, str]]]:
    """Each row that is not empty, with a value for each of `columns` that the table has."""
    try:
        sheets = _FORMATS[suffix_of(redact(file))](file, columns)
    except (csv.Error, OSError, RecursionError, ValueError) as error:
        raise UsageError(f"{shown(file)} cannot be read as a table: {str(error).splitlines()[0]}") from error
    headers = [(sheet, at) for sheet in sheets for at in range(min(len(sheet), _TITLE_ROWS))]
    if not headers:
        raise NoHeader(f"{shown(file)} is empty")
    sheet, at = max(headers, key=lambda header: _likeness(header[0][header[1]][1], columns))
    header = [str(name).strip() for name in sheet[at][1]]
    positions = _positions(file, header, columns)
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
    if re.search(r"[\x00-\x1f]", text):
        raise place.refusal(
            f"{text[:80]!r} holds a line break or control character; is a closing quote missing?"
        )
    return text
