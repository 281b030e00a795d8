"""The file formats that tables come in, each read as sheets of numbered rows."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from framebank.errors import UsageError, require_extra
from framebank.orchestration.datasets.dataset import Place
from framebank.orchestration.datasets.walk import suffix_of
from framebank.orchestration.text import read_bytes, read_text
from framebank.storage import shown, without_query

Sheet = list[tuple[int, Sequence[Any]]]
Likeness = Callable[[Iterable[object]], tuple[bool, int]]  # ranks rows by how much they look like the header

TITLE_ROWS = 50  # how far down the header may be
_SEPARATORS = ",;\t|"


def _delimited(file: str, likeness: Likeness) -> list[Sheet]:
    text = read_text(file)
    # The header alone is sniffed: titles above it and decimal commas below it would mislead.
    lines = text.split("\n", TITLE_ROWS)[:TITLE_ROWS]
    header = max(lines, key=lambda line: likeness(re.split(f"[{_SEPARATORS}]", line)))
    separator = "\t"  # a single column of paths may hold commas
    if not set(_SEPARATORS).isdisjoint(header):
        separator = csv.Sniffer().sniff(re.sub(f"[^{_SEPARATORS}]+", "x", header), _SEPARATORS).delimiter

    def parse(*, strict: bool) -> Sheet:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
        return list(enumerate(reader, 1))

    sheet = parse(strict=False)
    # A note may span lines, but a quote left open would swallow the rows after it without a sign.
    if spanning := next((number for number, row in sheet if "\n" in "".join(row)), None):
        try:
            parse(strict=True)
        except csv.Error as error:
            problem = "a value here or below runs over several lines; is a closing quote missing?"
            raise Place(file, spanning, "row").refusal(problem) from error
    return [sheet]


def _workbook(file: str, likeness: Likeness) -> list[Sheet]:
    require_extra("python_calamine", extra="excel", purpose=f"reading {shown(file)}")
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    merges = suffix_of(without_query(file)) != ".ods"  # the library cannot read its merged cells
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(file)))
        pages = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names]
    except CalamineError as error:
        raise ValueError(error) from error
    sheets: list[Sheet] = []
    for page in pages:
        cells = page.to_python(skip_empty_area=False, preserve_errors=True)
        rows = [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in cells]
        # A label in a cell that spans several rows belongs to each of them.
        for (top, left), (bottom, _) in page.merged_cell_ranges if merges else ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        sheets.append(list(enumerate(rows, 1)))
    return sheets


def _parquet(file: str, likeness: Likeness) -> list[Sheet]:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(file))).read()
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return [[(0, table.column_names), *enumerate(rows, 1)]]


def _as_typed(number: str) -> str:
    return number.removesuffix(".0")


def _json(file: str, likeness: Likeness) -> list[Sheet]:
    text = read_text(file)
    lines = [text] if text.lstrip().startswith("[") else text.split("\n")
    rows: list[tuple[int, Any]] = []
    for number, line in enumerate(lines, 1):
        try:
            value = json.loads(line, parse_float=_as_typed) if line.strip() else []
        except json.JSONDecodeError as error:
            raise Place(file, number + error.lineno - 1).refusal(f"not valid JSON: {error.msg}") from error
        rows += enumerate(value, number) if isinstance(value, list) else [(number, value)]
    for number, row in rows:
        if not isinstance(row, dict):
            raise Place(file, number, "row").refusal('expected an object such as {"path": "a.mp4"}')
    header = list(dict.fromkeys(key for _, row in rows for key in row))
    return [[(0, header), *((number, [row.get(key) for key in header]) for number, row in rows)]]


_FORMATS: dict[str, Callable[[str, Likeness], list[Sheet]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], _delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _workbook),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _json),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
}


def is_table_name(name: str) -> bool:
    return suffix_of(without_query(name)) in _FORMATS


def read_sheets(file: str, likeness: Likeness) -> list[Sheet]:
    try:
        return _FORMATS[suffix_of(without_query(file))](file, likeness)
    except (csv.Error, OSError, RecursionError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"{shown(file)} cannot be read as a table: {cause}") from error
