"""Records on their way in: checked, made into rows, and not yet placed in a shard."""

import math
import re
from typing import NamedTuple

import numpy as np

from framebank.features.bank.layout import checksum
from framebank.features.bank.rows import FailureRow, Row, SegmentRow, SightingRow, Span, quote_path
from framebank.features.tracks import Failure, Segment, Sighting, Values, VideoFacts
from framebank.storage import shown

Record = Segment | Sighting | Failure

_BLOCK_BYTES = 2**16


class Draft(NamedTuple):
    row: Row
    values: Values | None = None


def draft(record: Record, *, written: int) -> Draft:
    if isinstance(record, Sighting):
        return Draft(SightingRow(record.video, written, "", quote_path(record.path), record.stamp))
    if isinstance(record, Failure):
        return Draft(FailureRow(record.video, written, "", record.reason, shown(record.message)))
    _check(record)
    values = np.ascontiguousarray(record.values, record.values.dtype.newbyteorder("<"))
    first, last = int(record.frames[0]), int(record.frames[-1])
    block_frames = max(1, _BLOCK_BYTES // values[0].nbytes)
    row = SegmentRow(
        record.video,
        written,
        shard="",
        facts=_plain(record.facts),
        track=record.track.key,
        engine=record.engine,
        frames=Span(first, last + 1) if last - first < len(values) else tuple(map(int, record.frames)),
        dtype=values.dtype.str,
        shape=values.shape[1:],
        block_frames=block_frames,
        checksums=tuple(
            checksum(values[at : at + block_frames].data) for at in range(0, len(values), block_frames)
        ),
    )
    return Draft(row, values)


def _check(segment: Segment) -> None:
    frames, values = segment.frames, segment.values
    rules = {
        "a track key of letters, digits, '_' and '-'": re.fullmatch(
            r"[A-Za-z0-9][\w-]*", segment.track.key, re.A
        ),
        "frame numbers that rise strictly from 0 or more": (np.diff(frames, prepend=-1) > 0).all(),
        "values for each frame": values.shape[:1] == (len(frames),) and values.size,
        "integers or floats of up to 64 bits": values.dtype.kind in "iuf" and values.itemsize <= 8,
        "a finite duration": math.isfinite(segment.facts.duration_seconds),
    }
    for rule, kept in rules.items():
        if not kept:
            raise ValueError(f"the {segment.track.key} segment of video {segment.video} needs {rule}")


def _plain(facts: VideoFacts) -> VideoFacts:
    """Without NumPy's scalars, which JSON refuses, and without credentials."""
    return VideoFacts(
        int(facts.frame_count),
        float(facts.duration_seconds),
        int(facts.width),
        int(facts.height),
        bool(facts.counted),
        facts.damage and shown(facts.damage),
    )
