"""Reading values: find the blocks that hold the frames, fetch them by offset, and check each one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framebank.errors import FramebankError
from framebank.features.bank.files import Bytes, Files
from framebank.features.bank.holding import Holding
from framebank.features.bank.layout import checksum
from framebank.features.bank.rows import SegmentRow
from framebank.features.tracks import FrameNumbers, Values

Request = tuple[str, str, FrameNumbers | None]  # a video, a track key, and frames or None for all held

_BATCH_BYTES = 2**25


class NotHeld(FramebankError):
    """The bank lacks frames that were asked for."""


class Unreadable(Exception):
    """These segments are not where the index says: they were moved, or they are damaged."""

    def __init__(self, segments: set[SegmentRow]) -> None:
        self.segments = segments


class _Piece(NamedTuple):
    """Whole blocks of a segment, of whose frames those at `picks` go to `slots` in the answer."""

    segment: SegmentRow
    start: int
    stop: int
    picks: NDArray[np.intp] | None = None  # None: the piece is the whole answer
    slots: NDArray[np.intp] | None = None


def read_values(files: Files, holdings: Mapping[str, Holding], requests: Sequence[Request]) -> list[Values]:
    plans = [_plan(holdings.get(request[0]) or Holding(), *request) for request in requests]
    pieces = [piece for plan in plans for piece in plan]
    fetched = _fetch(files, pieces)
    whole = [values for values in fetched if values is not None]
    if len(whole) < len(pieces):
        raise Unreadable({piece.segment for piece, got in zip(pieces, fetched, strict=True) if got is None})
    supply = iter(whole)
    return [next(supply) if plan[0].picks is None else _assemble(plan, supply) for plan in plans]


def read_segments(files: Files, segments: Iterable[SegmentRow]) -> Iterator[tuple[SegmentRow, Values | None]]:
    """Each segment's values, or None where they are damaged, in bounded memory."""
    batches: list[list[SegmentRow]] = []
    size = _BATCH_BYTES
    for segment in segments:
        if size >= _BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(segment)
        size += segment.size
    for batch in batches:
        pieces = [_Piece(segment, 0, segment.count) for segment in batch]
        for piece, values in zip(pieces, _fetch(files, pieces), strict=True):
            # One bad transfer is not damage.
            yield piece.segment, _fetch(files, [piece])[0] if values is None else values


def _plan(holding: Holding, video: str, track_key: str, frames: FrameNumbers | None) -> list[_Piece]:
    segments = holding.segments.get(track_key)
    if not segments:
        raise NotHeld(f"holds no {track_key} of video {video}")
    best = segments[0]
    if frames is None and len(segments) == 1:
        return [_Piece(best, 0, best.count)]
    frames = holding.frames(track_key) if frames is None else np.asarray(frames, np.int64)
    if len(frames) == best.count and frames.tobytes() == best.numbers().tobytes():
        return [_Piece(best, 0, best.count)]
    if not len(frames):
        return [_Piece(best, 0, min(best.block_frames, best.count), frames, frames)]
    pieces: list[_Piece] = []
    slots = frames.argsort()
    wanted = frames[slots]
    low, high = int(wanted[0]), int(wanted[-1])
    for segment in segments:
        first, last = segment.bounds
        if first <= high and last >= low:
            numbers = segment.numbers()
            picks = numbers.searchsorted(wanted)
            found = numbers.take(picks, mode="clip") == wanted
            if found.all():
                return [*pieces, *_pieces(segment, picks, slots)]
            if found.any():
                pieces += _pieces(segment, picks[found], slots[found])
                wanted, slots = wanted[~found], slots[~found]
    raise NotHeld(f"lacks frame {wanted[0]} of the {track_key} of video {video}")


def _pieces(segment: SegmentRow, picks: NDArray[np.intp], slots: NDArray[np.intp]) -> Iterator[_Piece]:
    """One for each run of neighbouring blocks that the rising `picks` fall in."""
    size = segment.block_frames
    blocks: list[int] = (picks // size).tolist()
    begin = 0
    for end in range(1, len(blocks) + 1):
        if end == len(blocks) or blocks[end] > blocks[end - 1] + 1:
            start, stop = blocks[begin] * size, min((blocks[end - 1] + 1) * size, segment.count)
            yield _Piece(segment, start, stop, picks[begin:end] - start, slots[begin:end])
            begin = end


def _fetch(files: Files, pieces: Sequence[_Piece]) -> list[Values | None]:
    ranges = []
    for segment, start, stop, _, _ in pieces:
        size = segment.frame_bytes
        ranges.append((segment.path, segment.offset + start * size, (stop - start) * size))
    return [
        _checked(piece, content) if len(content) == length else None
        for piece, content, (_, _, length) in zip(pieces, files.read_ranges(ranges), ranges, strict=True)
    ]


def _checked(piece: _Piece, content: Bytes) -> Values | None:
    segment, start, stop, _, _ = piece
    values = np.ndarray((stop - start, *segment.shape), segment.dtype, content)
    size = segment.block_frames
    for at in range(0, stop - start, size):
        if checksum(values[at : at + size].data) != segment.checksums[(start + at) // size]:
            return None
    return values


def _assemble(plan: list[_Piece], supply: Iterator[Values]) -> Values:
    segment = plan[0].segment
    count = sum(len(piece.slots) for piece in plan if piece.slots is not None)
    answer = np.empty((count, *segment.shape), segment.dtype)
    for piece in plan:
        if (piece.segment.dtype, piece.segment.shape) != (segment.dtype, segment.shape):
            raise FramebankError(
                f"the {segment.track} of video {segment.video} was written in two shapes or types"
            )
        answer[piece.slots] = next(supply)[piece.picks]
    return answer
