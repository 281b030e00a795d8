"""The rows of the index. Their JSON is part of the format: see docs/bank.md."""

import math
from urllib.parse import quote, unquote

import msgspec
import numpy as np
import xxhash

from framebank.features.tracks import FrameNumbers, Sighting, VideoFacts
from framebank.storage import redact


class _Row(msgspec.Struct, frozen=True, gc=False, tag_field="type"):
    video: str
    written: int  # nanoseconds; a row keeps it when it moves to another shard
    shard: str


class Span(msgspec.Struct, frozen=True, gc=False):
    start: int
    stop: int


class SegmentRow(_Row, frozen=True, tag="segment"):
    """Where the values of some frames lie, as rows of an array and as bytes of a file."""

    facts: VideoFacts
    track: str
    engine: str
    frames: Span | tuple[int, ...]
    dtype: str
    shape: tuple[int, ...]  # of one frame's values
    block_frames: int  # how many frames each checksum covers
    checksums: tuple[str, ...]
    array: str = ""
    start: int = 0
    file: str = ""
    offset: int = 0

    @property
    def count(self) -> int:
        return self.frames.stop - self.frames.start if isinstance(self.frames, Span) else len(self.frames)

    @property
    def frame_bytes(self) -> int:
        return int(self.dtype[2:]) * math.prod(self.shape)

    @property
    def size(self) -> int:
        return self.count * self.frame_bytes

    @property
    def bounds(self) -> tuple[int, int]:
        """The first and the last frame."""
        if isinstance(self.frames, Span):
            return self.frames.start, self.frames.stop - 1
        return self.frames[0], self.frames[-1]

    @property
    def path(self) -> str:
        return f"shards/{self.shard}/{self.file}"

    def numbers(self) -> FrameNumbers:
        if isinstance(self.frames, Span):
            return np.arange(self.frames.start, self.frames.stop, dtype=np.int64)
        return np.array(self.frames, np.int64)


class DamageRow(_Row, frozen=True, tag="damage"):
    """Withdraws the segment at this place in this shard."""

    file: str
    offset: int

    @classmethod
    def of(cls, segment: SegmentRow) -> DamageRow:
        return cls(segment.video, segment.written, segment.shard, segment.file, segment.offset)


class SightingRow(_Row, frozen=True, tag="sighting"):
    path: str  # see quote_path
    stamp: str

    def sighting(self) -> Sighting:
        return Sighting(unquote(self.path, errors="surrogateescape"), self.stamp, self.video)


class FailureRow(_Row, frozen=True, tag="failure"):
    reason: str
    message: str


Row = SegmentRow | DamageRow | SightingRow | FailureRow


def quote_path(path: str) -> str:
    """Percent-encode, because a file's name need not be Unicode and JSON must be."""
    return quote(redact(path), safe="/:", errors="surrogateescape")


def video_key(video: str) -> int:
    return xxhash.xxh3_64_intdigest(video.encode()) & ~1


def path_key(quoted_path: str) -> int:
    return xxhash.xxh3_64_intdigest(quoted_path.encode()) | 1


def key_of(row: Row) -> int:
    """The number under which a row is looked up: odd for paths, even for videos."""
    return path_key(row.path) if isinstance(row, SightingRow) else video_key(row.video)
