"""Which rows count when several speak of the same video or path. Their order of arrival never matters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from framebank.features.bank.rows import DamageRow, FailureRow, Row, SegmentRow, SightingRow
from framebank.features.tracks import Failure, FrameNumbers, VideoFacts


class Holding:
    """What the bank holds of one video."""

    __slots__ = ("facts", "failure_row", "segments")

    def __init__(self, rows: Sequence[Row] = ()) -> None:
        segments = sorted((row for row in rows if isinstance(row, SegmentRow)), key=_rank, reverse=True)
        damaged = {(row.shard, row.file, row.offset) for row in rows if isinstance(row, DamageRow)}
        # A damaged segment's facts still stand, or wrongly numbered segments would come back.
        self.facts: VideoFacts | None = segments[0].facts if segments else None
        self.segments: dict[str, list[SegmentRow]] = {}  # by track key, the preferred one first
        for row in segments:
            rightly_numbered = row.facts.frame_count == segments[0].facts.frame_count
            if rightly_numbered and (row.shard, row.file, row.offset) not in damaged:
                self.segments.setdefault(row.track, []).append(row)
        outcomes = [row for row in rows if isinstance(row, (SegmentRow, FailureRow))]
        last = max(outcomes, key=_age, default=None)
        self.failure_row = last if isinstance(last, FailureRow) else None

    @property
    def failure(self) -> Failure | None:
        row = self.failure_row
        return None if row is None else Failure(row.video, row.reason, row.message)

    def frames(self, track_key: str) -> FrameNumbers:
        """The frames of a track that can be read, in order."""
        parts = [row.numbers() for row in self.segments.get(track_key, ())]
        if len(parts) == 1:
            return parts[0]
        numbers = np.sort(np.concatenate([np.empty(0, np.int64), *parts]))
        return numbers[np.diff(numbers, prepend=-1) > 0]


def holdings_in(rows: Iterable[Row]) -> dict[str, Holding]:
    by_video = defaultdict(list)
    for row in rows:
        if not isinstance(row, SightingRow):
            by_video[row.video].append(row)
    return {video: Holding(its_rows) for video, its_rows in by_video.items()}


def newest_sightings(rows: Iterable[Row]) -> dict[str, SightingRow]:
    """By quoted path."""
    return {row.path: row for row in sorted((row for row in rows if isinstance(row, SightingRow)), key=_age)}


def last_sightings_by_content(rows: Iterable[Row]) -> Iterable[SightingRow]:
    sightings = sorted((row for row in rows if isinstance(row, SightingRow)), key=_age)
    return {(row.path, row.video): row for row in sightings}.values()


def _age(row: Row) -> tuple[int, str]:
    return row.written, row.shard


def _rank(row: SegmentRow) -> tuple[bool, bool, int, str]:
    return row.facts.counted, row.facts.damage is not None, row.written, row.shard
