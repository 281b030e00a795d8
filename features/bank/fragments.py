"""One Parquet file of the index. It stays compressed in memory, and only its keys are read at once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from framebank.features.bank.layout import new_id, sealed_name
from framebank.features.bank.rows import Row, SegmentRow, key_of
from framebank.features.tracks import Track

GROUP_ROWS = 512

_ROW: msgspec.json.Decoder[Row] = msgspec.json.Decoder(Row)
_SCHEMA = pa.schema(
    [
        pa.field("key", pa.uint64(), nullable=False),
        pa.field("type", pa.string(), nullable=False),
        pa.field("video", pa.string(), nullable=False),
        pa.field("row", pa.string(), nullable=False),
    ]
)


class Fragment:
    """`name` is its path in the bank. `content` must have passed its checksum."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content = name, content
        parquet = _open(content)
        self.tracks = _decode_tracks(parquet.metadata.metadata[b"tracks"])
        # From the buffer, because Arrow's own conversions import pandas wherever it is installed.
        column = parquet.reader.read_column(0).combine_chunks()
        self.keys = np.frombuffer(column.buffers()[1], np.uint64, len(column)).copy()

    @classmethod
    def of(cls, rows: Sequence[Row], tracks: Mapping[str, Track]) -> Fragment:
        used = sorted({row.track for row in rows if isinstance(row, SegmentRow)})
        columns = [
            [key_of(row) for row in rows],
            [row.__struct_config__.tag for row in rows],
            [row.video for row in rows],
            [msgspec.json.encode(row) for row in rows],
        ]
        sink = pa.BufferOutputStream()
        with pq.ParquetWriter(
            sink,
            _SCHEMA,
            compression="zstd",
            use_dictionary=False,
            write_statistics=False,
            store_schema=False,
        ) as writer:
            writer.write_table(pa.table(columns, schema=_SCHEMA), row_group_size=GROUP_ROWS)
            writer.add_key_value_metadata({"tracks": msgspec.json.encode([tracks[key] for key in used])})
        content = sink.getvalue().to_pybytes()
        id = new_id(max(row.written for row in rows))
        return cls(sealed_name(f"index/{id}", content, ".parquet"), content)

    def rows(self, numbers: Iterable[int]) -> list[Row]:
        texts = (_group(self, number // GROUP_ROWS)[number % GROUP_ROWS].as_py() for number in numbers)
        return [_ROW.decode(text) for text in texts]

    def all_rows(self) -> list[Row]:
        return self.rows(range(len(self.keys)))


def _open(content: bytes, metadata: Any = None) -> Any:
    return pq.ParquetFile(pa.BufferReader(content), metadata=metadata, pre_buffer=False)


@lru_cache(maxsize=128)
def _metadata(fragment: Fragment) -> Any:
    return _open(fragment.content).metadata


@lru_cache(maxsize=256)
def _group(fragment: Fragment, number: int) -> Any:
    parquet = _open(fragment.content, _metadata(fragment))
    return parquet.read_row_group(number, ["row"], use_threads=False).column(0)


@lru_cache(maxsize=256)
def _decode_tracks(text: bytes) -> tuple[Track, ...]:
    return msgspec.json.decode(text, type=tuple[Track, ...])
