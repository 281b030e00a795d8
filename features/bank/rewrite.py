"""The one way in which a bank changes what it has committed: copy what stays, then retire the old."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from framebank.features.bank.commit import commit
from framebank.features.bank.drafts import Draft
from framebank.features.bank.fragments import Fragment
from framebank.features.bank.layout import require_bank
from framebank.features.bank.reading import read_segments
from framebank.features.bank.rows import Row, SegmentRow
from framebank.features.bank.survey import Survey, weight_of
from framebank.features.bank.tombstones import retire

SHARD_BYTES = 64 * 2**20
FRAGMENT_ROWS = 2**15


class Rewrite:
    """Empties the shards in `moving` into new ones, and writes the index anew in large fragments."""

    def __init__(self, survey: Survey, *, fallback_format: str) -> None:
        self._survey = survey
        formats = Counter(shard.format for shard in survey.live_shards())
        self._usual_format = next((name for name, _ in formats.most_common() if name), fallback_format)
        self.moving = {shard.id for shard in survey.unindexed_shards()} | {
            id
            for id, usage in survey.usage.items()
            if usage.must_go or survey.shard(id).path in survey.retired
        }
        self.retiring = {fragment.name for fragment in survey.index.fragments} | set(survey.index.damaged)
        self.damaged: list[SegmentRow] = []  # found while moving, and left behind

    def include_small_shards(self) -> None:
        small = defaultdict(set)
        for id, usage in self._survey.usage.items():
            if id in self.moving or (
                usage.weight < SHARD_BYTES // 4 and self._survey.shard(id).committed_rows
            ):
                small[self._format_of(id)].add(id)
        self.moving.update(*(ids for ids in small.values() if len(ids) > 1))

    def is_needed(self) -> bool:
        index = self._survey.index
        enough = math.ceil(sum(usage.rows for usage in self._survey.usage.values()) / FRAGMENT_ROWS)
        return bool(self.moving or self._survey.leaving or index.damaged or len(index.fragments) > enough)

    def run(self) -> None:
        """Until its last step, the tombstone, this only adds copies: it can be killed at any moment."""
        survey, rows = self._survey, self._rows()
        while batch := list(islice(rows, FRAGMENT_ROWS)):
            fragment = Fragment.of(batch, survey.index.tracks)
            survey.files.write(fragment.name, fragment.content)
        require_bank(survey.files)
        retire(survey.files, self.retiring | {survey.shard(id).path for id in self.moving}, since=time.time())

    def _rows(self) -> Iterator[Row]:
        """The new index."""
        waiting: defaultdict[str, list[Row]] = defaultdict(list)
        weights: Counter[str] = Counter()
        formats = {id: self._format_of(id) for id in self.moving}
        for row, useful, must_go in self._survey.judged_rows():
            if must_go:
                continue
            if row.shard not in formats:
                yield row
            elif useful:
                shard_format = formats[row.shard]
                waiting[shard_format].append(row)
                weights[shard_format] += weight_of(row)
                if weights[shard_format] >= SHARD_BYTES:
                    del weights[shard_format]
                    yield from self._move(waiting.pop(shard_format), shard_format)
        for shard_format, rows in waiting.items():
            yield from self._move(rows, shard_format)

    def _move(self, rows: list[Row], shard_format: str) -> list[Row]:
        files, index = self._survey.files, self._survey.index
        drafts = [Draft(row) for row in rows if not isinstance(row, SegmentRow)]
        for segment, values in read_segments(files, (row for row in rows if isinstance(row, SegmentRow))):
            if values is None:
                self.damaged.append(segment)
            else:
                drafts.append(Draft(segment, values))
        if not drafts:
            return []
        fragment = commit(
            files, drafts, tracks=index.tracks, shard_format=shard_format, tombstones=index.tombstones
        )
        self.retiring.add(fragment.name)
        return fragment.all_rows()

    def _format_of(self, id: str) -> str:
        return self._survey.shard(id).format or self._usual_format
