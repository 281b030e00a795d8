"""The shards set against the index: where maintenance starts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from framebank.features.bank.bank import Bank
from framebank.features.bank.fragments import Fragment
from framebank.features.bank.holding import holdings_in, last_sightings_by_content, newest_sightings
from framebank.features.bank.rows import DamageRow, Row, SegmentRow, SightingRow
from framebank.features.bank.shards import Shard, list_shards
from framebank.features.bank.tombstones import retired_by

_ROW_WEIGHT = 1024


class Unwanted(NamedTuple):
    tracks: frozenset[str] = frozenset()
    videos: frozenset[str] = frozenset()


class Usage(msgspec.Struct):
    """What the index says of one shard."""

    rows: int = 0
    weight: int = 0
    must_go: bool = False


class Survey:
    def __init__(self, bank: Bank, unwanted: Unwanted) -> None:
        self.files, self.unwanted = bank.files, unwanted
        # Shards first: a receipt is written after its fragment, which a later listing therefore shows.
        self.shards = list_shards(bank.files)
        bank.refresh()
        self.index = bank.index
        self.retired = retired_by(self.index.tombstones)
        self._tally()

    def shard(self, id: str) -> Shard:
        """With no files, if the index names it and the listing does not."""
        return self.shards.get(id) or Shard(id)

    def live_shards(self) -> list[Shard]:
        return [shard for shard in self.shards.values() if shard.path not in self.retired]

    def unindexed_shards(self) -> list[Shard]:
        """Those that were committed, and of whose rows the index has lost some or all."""
        return [s for s in self.live_shards() if s.committed_rows > self.usage.get(s.id, Usage()).rows]

    def orphans(self) -> list[Shard]:
        """Those that were never committed: a killed writer's, or a running one's."""
        return [s for s in self.live_shards() if not s.committed_rows and s.id not in self.usage]

    def restore_index(self, *, store: bool) -> int:
        """Index again the shards that it has lost, from their own descriptions. Returns how many."""
        described = (shard.contents(self.files) for shard in self.unindexed_shards())
        fragments = [
            Fragment.of(contents.rows, {track.key: track for track in contents.tracks})
            for contents in described
            if contents
        ]
        self.add(fragments, store=store)
        return len(fragments)

    def add(self, fragments: Sequence[Fragment], *, store: bool) -> None:
        if store:
            for fragment in fragments:
                self.files.write(fragment.name, fragment.content)
        if fragments:
            self.index = self.index.adding(fragments)
            self._tally()

    def judged_rows(self) -> Iterator[tuple[Row, bool, bool]]:
        """Each row, whether it is still of use, and whether it must go even if its shard must move."""
        for rows in self.index.walk():
            newest = newest_sightings(rows)
            # One for each content that a path has held, so that forgetting the path reaches them all.
            useful: set[Row | None] = set(last_sightings_by_content(rows))
            for holding in holdings_in(rows).values():
                useful.add(holding.failure_row)
                for track, segments in holding.segments.items():
                    if track not in self.unwanted.tracks:
                        useful.update(_not_covered(segments))
            for row in rows:
                if row.video in self.unwanted.videos:
                    yield row, False, True
                elif isinstance(row, SightingRow):
                    # An outdated one can wait, unless forgetting its successor would bring it back.
                    must_go = newest[row.path].video in self.unwanted.videos
                    yield row, row in useful and not must_go, must_go
                else:
                    yield row, row in useful, row not in useful

    def _tally(self) -> None:
        usage: defaultdict[str, Usage] = defaultdict(Usage)
        self.leaving: Counter[type[Row]] = Counter()  # how many rows of each type must go
        self.forgotten: set[str] = set()
        for row, _, must_go in self.judged_rows():
            if must_go:
                self.leaving[type(row)] += 1
                self.forgotten |= self.unwanted.videos & {row.video}
            if not isinstance(row, DamageRow):
                its = usage[row.shard]
                its.rows += 1
                its.weight += weight_of(row)
                its.must_go |= must_go
        self.usage = dict(usage)


def weight_of(row: Row) -> int:
    """About how many bytes of memory it takes to move the row."""
    return _ROW_WEIGHT + (row.size if isinstance(row, SegmentRow) else 0)


def _not_covered(segments: list[SegmentRow]) -> Iterator[SegmentRow]:
    """Those that hold a frame which no preferred segment holds."""
    if len(segments) == 1:
        yield segments[0]
        return
    covered = np.zeros(max(segment.bounds[1] for segment in segments) + 1, bool)
    for segment in segments:
        numbers = segment.numbers()
        if not covered[numbers].all():
            covered[numbers] = True
            yield segment
