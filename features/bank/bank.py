"""The bank as its users see it."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from framebank.errors import choose
from framebank.features.bank.commit import commit
from framebank.features.bank.drafts import Record, draft
from framebank.features.bank.files import BankUnavailable, Files
from framebank.features.bank.formats import SHARD_FORMATS
from framebank.features.bank.fragments import Fragment
from framebank.features.bank.holding import Holding, newest_sightings
from framebank.features.bank.index import Index
from framebank.features.bank.layout import BankDamage, open_bank, require_bank
from framebank.features.bank.reading import NotHeld, Request, Unreadable, read_segments, read_values
from framebank.features.bank.rows import DamageRow, SegmentRow, SightingRow, path_key, quote_path
from framebank.features.bank.shards import list_shards
from framebank.features.bank.tombstones import retired_by
from framebank.features.tracks import Segment, Sighting, Track, Values
from framebank.storage import Location


class Bank:
    """Per-frame values by video and track, in a folder or at a URL.

    Any number of threads, processes and machines may use one bank at once.
    """

    def __init__(self, location: Location, *, shard_format: str = "zarr", create: bool = False) -> None:
        choose("the shard format", shard_format, SHARD_FORMATS)
        self.shard_format = shard_format
        self.files = Files(location)
        self.location = self.files.location
        open_bank(self.files, create=create)
        self.index = Index().refreshed(self.files)
        self._locks: dict[int, threading.Lock] = {}

    def __reduce__(self) -> tuple[Callable[..., Bank], tuple[str]]:
        return partial(Bank, shard_format=self.shard_format), (self.location,)

    def __repr__(self) -> str:
        return f"Bank({self.files.shown()!r})"

    def refresh(self) -> None:
        """See what others have committed. One's own writes are visible at once."""
        with self._lock():
            self.index = self.index.refreshed(self.files)

    def tracks(self) -> list[Track]:
        return sorted(self.index.tracks.values(), key=lambda track: track.key)

    def damaged_index_files(self) -> list[str]:
        """Those that were passed over, so that the bank seems to hold less until it is repaired."""
        return [self.files.shown(path) for path in self.index.damaged]

    def unindexed_shards(self) -> list[str]:
        """Those whose rows the index has lost, as when a fragment is deleted. Reads no values."""
        shards = list_shards(self.files)  # First, because a receipt is written after its fragment.
        self.refresh()
        index = self.index
        indexed = Counter(
            row.shard for rows in index.walk() for row in rows if not isinstance(row, DamageRow)
        )
        retired = retired_by(index.tombstones)
        return [
            self.files.shown(shard.path)
            for shard in shards.values()
            if shard.committed_rows > indexed[shard.id]
            and shard.path not in retired
            and self.files.names(shard.path)  # gc may have removed it, and its tombstone, meanwhile.
        ]

    def sightings(self, paths: Sequence[str] | None = None) -> dict[str, Sighting]:
        """The newest sighting of each of these paths that has one, or of every path."""
        if paths is None:
            steps = map(newest_sightings, self.index.walk(only_sightings=True))
            return {seen.path: seen for step in steps for seen in (row.sighting() for row in step.values())}
        quoted = {path: quote_path(path) for path in paths}
        newest = newest_sightings(self.index.rows([path_key(name) for name in quoted.values()]))
        return {path: newest[name].sighting() for path, name in quoted.items() if name in newest}

    def history(self) -> Iterator[Sighting]:
        """Every sighting, those of content that a path no longer holds too."""
        steps = self.index.walk(only_sightings=True)
        return (row.sighting() for rows in steps for row in rows if isinstance(row, SightingRow))

    def holdings(self, videos: Sequence[str]) -> dict[str, Holding]:
        """What is held of each of these content hashes; unknown ones are absent."""
        return self.index.holdings(videos)

    def read(self, requests: Sequence[Request]) -> list[Values]:
        """Checksummed values for each (video, track key, frames in any order or None for all held).

        Damaged segments raise BankDamage once, and from then on count as never extracted.
        """
        videos = [video for video, _, _ in requests]
        suspects: set[SegmentRow] = set()
        listed_again = False
        while True:
            try:
                return read_values(self.files, self.holdings(videos), requests)
            except NotHeld as miss:
                if listed_again:
                    raise NotHeld(f"{self.files.shown()} {miss}; extract it first") from None
                listed_again = True
            except Unreadable as miss:
                # gc may have moved them: only what fails again after a new listing is damaged.
                if damaged := miss.segments & suspects:
                    self._withdraw(list(damaged))
                    continue
                suspects |= miss.segments
            self.refresh()

    def write(self, records: Iterable[Record]) -> None:
        """Commit the records, all or none. Doing so twice does no harm."""
        kept = [record for record in records if not isinstance(record, Segment) or len(record.frames)]
        if not kept:
            return
        index = self.index
        now = max(
            time.time_ns(), index.clock + 1
        )  # Later than all that we have seen, whatever the clocks say.
        fragment = commit(
            self.files,
            [draft(record, written=written) for written, record in enumerate(kept, now)],
            tracks={record.track.key: record.track for record in kept if isinstance(record, Segment)},
            shard_format=self.shard_format,
            tombstones=index.tombstones,
        )
        self._add(fragment)

    def _withdraw(self, damaged: list[SegmentRow]) -> None:
        """Drop these and their damaged neighbours, and raise unless other segments hold the same frames."""
        neighbours = read_segments(self.files, self.index.neighbours(damaged))
        lost = {*damaged, *(segment for segment, values in neighbours if values is None)}
        require_bank(self.files)
        fragment = Fragment.of([DamageRow.of(segment) for segment in lost], {})
        with suppress(BankUnavailable):  # A read-only bank.
            self.files.write(fragment.name, fragment.content)
        self._add(fragment)
        holdings = self.holdings([segment.video for segment in damaged])
        for segment in damaged:
            if not np.isin(segment.numbers(), holdings[segment.video].frames(segment.track)).all():
                raise BankDamage(
                    f"{self.files.shown(segment.path)} is damaged or absent; extract again to replace"
                    " what it held, and run `framebank verify --repair`"
                )

    def _add(self, fragment: Fragment) -> None:
        with self._lock():
            self.index = self.index.adding([fragment])

    def _lock(self) -> threading.Lock:
        # One for each process, because a fork may copy a lock that another thread holds.
        return self._locks.setdefault(os.getpid(), threading.Lock())
