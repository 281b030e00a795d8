"""The last stage: gather finished records, and commit them often enough that little can be lost."""

import time
from itertools import groupby

import msgspec
import numpy as np

from framebank.features.bank import Bank
from framebank.features.extraction.records import Stored
from framebank.features.tracks import Segment

COMMIT_SECONDS = 10.0
SHARD_BYTES = 32_000_000


class ShardWriter:
    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        self._begin()

    def _begin(self) -> None:
        self._segments: list[Segment] = []
        self._others: list[Stored] = []
        self._bytes = 0
        self._due = time.monotonic() + COMMIT_SECONDS

    def add(self, record: Stored) -> None:
        if isinstance(record, Segment):
            self._segments.append(record)
            self._bytes += record.values.nbytes
        else:
            self._others.append(record)
        if self._bytes >= SHARD_BYTES or time.monotonic() >= self._due:
            self.commit()

    def commit(self) -> None:
        if self._segments or self._others:
            runs = groupby(sorted(self._segments, key=_run_of), key=_run_of)
            self._bank.write([*(_joined(list(run)) for _, run in runs), *self._others])
        self._begin()


def _run_of(segment: Segment) -> tuple[str, str, str, int, bool]:
    facts = segment.facts
    return segment.video, segment.track.key, segment.engine, facts.frame_count, facts.counted


def _joined(segments: list[Segment]) -> Segment:
    """One segment for a video's track, which keeps the index at one row for it."""
    if len(segments) == 1:
        return segments[0]
    frames, rows = np.unique(np.concatenate([each.frames for each in segments]), return_index=True)
    values = np.concatenate([each.values for each in segments])[rows]
    return msgspec.structs.replace(segments[0], frames=frames, values=values)
