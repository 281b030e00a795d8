"""The index at one moment. A change makes a new one, so its readers need no lock."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from framebank.features.bank.files import Files
from framebank.features.bank.fragments import Fragment
from framebank.features.bank.holding import Holding, holdings_in
from framebank.features.bank.layout import CHECKSUM, ID, require_bank, seal_holds, time_of
from framebank.features.bank.rows import Row, SegmentRow, video_key
from framebank.features.bank.tombstones import Tombstones, read_tombstones, retired_by
from framebank.features.tracks import Track

FRAGMENT = re.compile(rf"index/{ID}-{CHECKSUM}\.parquet")

_KEYS_A_STEP = 8192
_CACHED_SEGMENTS = 200_000


class _Run(NamedTuple):
    """Sorted keys, and the place of each one's row: the fragment's number << 32 | the row's."""

    keys: NDArray[np.uint64]
    places: NDArray[np.int64]

    @classmethod
    def merging(cls, runs: Sequence[_Run]) -> _Run:
        keys = np.concatenate([np.empty(0, np.uint64), *(run.keys for run in runs)])
        places = np.concatenate([np.empty(0, np.int64), *(run.places for run in runs)])
        order = np.argsort(keys)
        return cls(keys[order], places[order])

    def find(self, keys: NDArray[np.uint64]) -> NDArray[np.int64]:
        starts, stops = self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right")
        counts = stops - starts
        found: NDArray[np.int64] = self.places[
            (stops - counts.cumsum()).repeat(counts) + np.arange(counts.sum())
        ]
        return found


class Index:
    def __init__(self) -> None:
        self.fragments: list[Fragment] = []
        self.tracks: dict[str, Track] = {}
        self.tombstones: Tombstones = {}
        self.damaged: list[str] = []  # fragments and tombstones that fail their checksums
        self.clock = 0  # no row was written later than this
        self._runs = [_Run.merging([])]
        self._holdings: dict[str, Holding] = {}
        self._cached_segments = 0

    def adding(self, fragments: Sequence[Fragment]) -> Index:
        index = Index()
        index.tombstones, index.damaged = self.tombstones, self.damaged
        index.fragments = [*self.fragments, *fragments]
        index.tracks = self.tracks | {track.key: track for new in fragments for track in new.tracks}
        index.clock = max([self.clock, *(time_of(new.name.removeprefix("index/")) for new in fragments)])
        fresh = [
            _Run(fragment.keys, np.arange(len(fragment.keys)) + (number << 32))
            for number, fragment in enumerate(fragments, len(self.fragments))
        ]
        # Only runs of like size merge, so a small addition does not sort a large index again.
        older = list(self._runs)
        while older and len(older[-1].keys) <= 4 * sum(len(run.keys) for run in fresh):
            fresh.append(older.pop())
        index._runs = [*older, _Run.merging(fresh)] if fresh else older
        return index

    def refreshed(self, files: Files) -> Index:
        """The index as it is stored now. Fragments that are already here are not read again."""
        require_bank(files)
        loaded = {fragment.name: fragment for fragment in self.fragments}
        tombstones = read_tombstones(files, self.tombstones)
        absent: set[str] = set()
        while True:
            # A tombstone is written after its replacements, so a listing that starts later shows them.
            listed = {f"index/{name}" for name in files.names("index")} - retired_by(tombstones)
            unread = sorted(filter(FRAGMENT.fullmatch, listed - loaded.keys()))
            contents = dict(zip(unread, files.read_each(unread), strict=True))
            for name, content in contents.items():
                if content is not None and seal_holds(name, content):
                    loaded[name] = Fragment(name, content)
            earlier, tombstones = tombstones, read_tombstones(files, tombstones)
            vanished = {name for name, content in contents.items() if content is None} - absent
            if earlier.keys() == tombstones.keys() and not vanished:
                break
            absent |= vanished
        held = {fragment.name for fragment in self.fragments}
        base, wanted = (self, listed - held) if held <= listed else (Index(), listed)
        index = base.adding([loaded[name] for name in sorted(wanted & loaded.keys())])
        index.tombstones = tombstones
        index.damaged = sorted(
            {*(contents.keys() - loaded.keys()), *(p for p, t in tombstones.items() if not t)}
        )
        if base is self and len(index.fragments) == len(self.fragments):
            index._holdings, index._cached_segments = self._holdings, self._cached_segments
        return index

    def rows(self, keys: ArrayLike) -> list[Row]:
        """The rows under these keys, each once, in the order in which they are stored."""
        rows: list[Row] = []
        for number, places in groupby(self._places(keys), lambda place: place >> 32):
            rows += self.fragments[number].rows(place & 0xFFFFFFFF for place in places)
        return list(dict.fromkeys(rows))

    def walk(self, *, only_sightings: bool = False) -> Iterator[list[Row]]:
        """All rows in bounded steps; those of one video or one path come in the same step."""
        keys = np.concatenate([np.empty(0, np.uint64), *(fragment.keys for fragment in self.fragments)])
        if only_sightings:
            keys = keys[keys & 1 == 1]
        keys = keys[np.sort(np.unique(keys, return_index=True)[1])]
        for start in range(0, len(keys), _KEYS_A_STEP):
            yield self.rows(keys[start : start + _KEYS_A_STEP])

    def holdings(self, videos: Iterable[str]) -> dict[str, Holding]:
        cache = self._holdings
        found = {video: cache.get(video) for video in videos}
        if unknown := [video_key(video) for video, holding in found.items() if holding is None]:
            rows = self.rows(unknown)
            fresh = holdings_in(rows)
            found.update((video, fresh[video]) for video in found.keys() & fresh.keys())
            self._cached_segments += len(rows)
            if self._cached_segments > _CACHED_SEGMENTS:
                self._holdings, self._cached_segments = {}, len(rows)
            self._holdings.update(fresh)
        return {video: holding for video, holding in found.items() if holding is not None}

    def neighbours(self, segments: Sequence[SegmentRow]) -> list[SegmentRow]:
        """The segments that share both a shard and a fragment with any of these."""
        shards = {segment.shard for segment in segments}
        numbers = {place >> 32 for place in self._places([video_key(row.video) for row in segments])}
        rows = (row for number in numbers for row in self.fragments[number].all_rows())
        return [row for row in rows if isinstance(row, SegmentRow) and row.shard in shards]

    def _places(self, keys: ArrayLike) -> list[int]:
        wanted = np.asarray(keys, np.uint64)
        places: list[int] = np.sort(np.concatenate([run.find(wanted) for run in self._runs])).tolist()
        return places
