"""Writing: a shard first, then the index fragment that makes it count."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec
import numpy as np
from msgspec.structs import replace

from framebank.features.bank.drafts import Draft
from framebank.features.bank.files import BankUnavailable, Bytes, Files
from framebank.features.bank.formats import SHARD_FORMATS, Packed
from framebank.features.bank.fragments import Fragment
from framebank.features.bank.layout import checksum, new_id, require_bank, sealed_name, time_of
from framebank.features.bank.rows import Row, SegmentRow
from framebank.features.bank.shards import Contents, Shard
from framebank.features.bank.tombstones import Tombstones, read_tombstones, retire, retired_by
from framebank.features.tracks import Track

_ATTEMPTS = 20


class _Collected(Exception):
    """gc took the unfinished shard for an orphan."""


def commit(
    files: Files,
    drafts: Sequence[Draft],
    *,
    tracks: Mapping[str, Track],
    shard_format: str,
    tombstones: Tombstones,
) -> Fragment:
    """Store the drafts in a new shard. `tombstones` are those that need not be read again."""
    require_bank(files)
    rows, data = _lay_out(drafts, shard_format)
    for _ in range(_ATTEMPTS):
        with suppress(_Collected):
            return _attempt(files, rows, data, tracks, tombstones)
    raise BankUnavailable(f"{files.shown()}: gc keeps removing unfinished shards; give it a grace period")


def _attempt(
    files: Files, rows: list[Row], data: dict[str, Bytes], tracks: Mapping[str, Track], tombstones: Tombstones
) -> Fragment:
    # A moved row must outrank its original, whatever the clocks say.
    id = new_id(max((time_of(row.shard) + 1 for row in rows if row.shard), default=0))
    rows = [replace(row, shard=id) for row in rows]
    fragment = Fragment.of(rows, tracks)
    checksums = {name: checksum(content) for name, content in data.items()}
    contents = msgspec.json.encode(Contents(list(fragment.tracks), checksums, rows))
    data = data | {sealed_name("contents", contents, ".json"): contents}
    shard = Shard(id, {name: len(content) for name, content in data.items()})

    def is_collected() -> bool:
        retired = retired_by(read_tombstones(files, tombstones))
        return shard.path in retired or not data.keys() <= files.sizes(shard.path).keys()

    try:
        for name, content in data.items():
            files.write(f"{shard.path}/{name}", content)
        if is_collected():
            raise _Collected
    except BankUnavailable, _Collected:
        with suppress(BankUnavailable):
            shard.remove(files)  # A full disk gets its space back.
        raise
    files.write(fragment.name, fragment.content)
    # gc writes its tombstone and then looks for fragments; we write the fragment and then look for
    # tombstones. However long either stalls, one of the two sees the other.
    if is_collected():
        retire(files, [fragment.name, shard.path], since=time.time())
        raise _Collected
    with suppress(BankUnavailable):  # The rows are committed, and gc makes up for a missing receipt.
        shard.write_receipt(files, len(rows))
    return fragment


def _lay_out(drafts: Sequence[Draft], shard_format: str) -> tuple[list[Row], dict[str, Bytes]]:
    """Join the segments into one array for each track and type, and tell each row its place."""
    names: dict[tuple[str, str, tuple[int, ...]], str] = {}
    parts = defaultdict(list)
    lengths: Counter[str] = Counter()
    rows = []
    for row, values in drafts:
        if isinstance(row, SegmentRow) and values is not None:
            array = names.setdefault((row.track, row.dtype, row.shape), f"{row.track}.{len(names)}")
            row = replace(row, array=array, start=lengths[array])
            parts[array].append(values)
            lengths[array] += len(values)
        rows.append(row)
    arrays = {name: np.concatenate(values) for name, values in parts.items()}
    packed = SHARD_FORMATS[shard_format].pack(arrays) if arrays else Packed({}, {})
    for number, row in enumerate(rows):
        if isinstance(row, SegmentRow):
            file, offset = packed.places[row.array]
            rows[number] = replace(row, file=file, offset=offset + row.start * row.frame_bytes)
    return rows, packed.files
