"""Writes result tables as Parquet, CSV or JSON Lines: whole or not at all, and over nothing foreign."""

import csv
import io
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from framebank.errors import choose
from framebank.storage import Location, check_writable, foreign_file, locate, replacing, shown

_OURS = {b"created_by": b"framebank"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _write_parquet(file: BinaryIO, schema: Any, batches: Iterable[Any]) -> None:
    # Features do not repeat, and looking for repeats in them takes longer than writing them.
    texts = [field.name for field in schema if field.type == pa.string()]
    with pq.ParquetWriter(file, schema.with_metadata(_OURS), use_dictionary=texts) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _write_csv(file: BinaryIO, schema: Any, batches: Iterable[Any]) -> None:
    # Spreadsheets need the byte-order mark to read UTF-8.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerow(schema.names)
    for batch in batches:
        writer.writerows([_cell(value) for value in row.values()] for row in batch.to_pylist())
    text.detach()


def _cell(value: object) -> object:
    if isinstance(value, list):
        return msgspec.json.encode(value).decode()
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def _write_json_lines(file: BinaryIO, schema: Any, batches: Iterable[Any]) -> None:
    for batch in batches:
        file.write(msgspec.json.Encoder().encode_lines(batch.to_pylist()))


class _Format(NamedTuple):
    write: Callable[[BinaryIO, Any, Iterable[Any]], None]
    columns: Callable[[BinaryIO], Iterable[str]]  # of a file that framebank wrote


def _parquet_columns(file: BinaryIO) -> Iterable[str]:
    schema = pq.read_schema(file)
    return schema.names if schema.metadata == _OURS else ()


_FORMATS = {
    ".parquet": _Format(_write_parquet, _parquet_columns),
    ".csv": _Format(_write_csv, lambda file: file.readline().decode("utf-8-sig").strip().split(",")),
    ".jsonl": _Format(_write_json_lines, lambda file: msgspec.json.decode(file.readline(), type=dict)),
}


def check_table(out: Location, schema: Any) -> _Format:
    """Refuse a name of no known format, and a file that is not an earlier table of this kind."""
    suffix = os.path.splitext(os.fspath(out))[1].lower()
    table_format = choose(f"the ending of {shown(out)}", suffix, _FORMATS)
    check_writable(out)
    filesystem, path = locate(out)
    if not filesystem.exists(path) or (filesystem.isfile(path) and not filesystem.size(path)):
        return table_format
    with suppress(ValueError, IsADirectoryError, msgspec.DecodeError), filesystem.open(path, "rb") as file:
        if list(table_format.columns(file)) == schema.names:
            return table_format
    raise foreign_file(out)


def write_table(out: Location, schema: Any, batches: Iterable[dict[str, Any]]) -> None:
    """Each batch holds the schema's columns by name."""
    write = check_table(out, schema).write
    with replacing(out) as file:
        write(file, schema, (pa.RecordBatch.from_pydict(batch, schema) for batch in batches))
