"""The stage that decodes a video to find its timeline and to measure its motion."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from framebank.features.extraction.needs import Needs
from framebank.features.extraction.overlap import Overlap
from framebank.features.extraction.plan import NO_FRAMES, lacking_in_spans, note_scores, spans_in
from framebank.features.extraction.records import PIECE_BYTES, Decoded, Outcome, Record, Video
from framebank.features.extraction.stage import Context, store, store_whole
from framebank.features.video.timeline import TIME_TRACK

# A range is a few seconds of work, which is all that a killed job loses of a long video.
_RANGE_PIXELS = {"fast": 2_000_000_000, "exact": 50_000_000}
_MOST_RANGE_FRAMES = 8192


def score_motion(video: Video, context: Context) -> Iterator[Record]:
    needs, station = context.needs.for_decoders, context.station
    if not video.timeline:
        decoded = station.decode("first_look", video, needs, False)
        assert decoded.timeline
        video.timeline, video.held = decoded.timeline, {}
        yield store_whole(video, TIME_TRACK, video.timeline.values)
        yield from _take_in(video, 0, decoded)
    ranges = _missing_ranges(video, needs)

    def measure(first: int, stop: int) -> Iterator[tuple[int, Decoded]]:
        yield first, station.decode("measure", video, needs, first, stop, _has_room(video))

    overlap = Overlap[tuple[int, Decoded]](station.cores)
    for first, decoded in overlap.run(partial(measure, *bounds) for bounds in ranges):
        yield from _take_in(video, first, decoded)
    yield video


def _take_in(video: Video, first: int, decoded: Decoded) -> Iterator[Record]:
    for track, values in decoded.measured.items():
        frames = np.arange(first, first + len(values))
        note_scores(video, track, frames, values)
        yield store(video, track, frames, values)
    for view, kept in decoded.kept.items():
        video.kept.setdefault(view, {}).update(kept)
    yield Outcome(video.source.path, video.hash, frames_decoded=decoded.frames_decoded, worked=True)


def _has_room(video: Video) -> bool:
    return sum(view.size_bytes * len(kept) for view, kept in list(video.kept.items())) < PIECE_BYTES / 2


def _missing_ranges(video: Video, needs: Needs) -> list[tuple[int, int]]:
    assert video.timeline
    spans, facts = spans_in(video, needs), video.timeline.facts
    missing, length = NO_FRAMES, _MOST_RANGE_FRAMES
    for want in needs.wants:
        for track in want.motion_tracks:
            missing = np.union1d(missing, lacking_in_spans(video, track, spans))
            length = min(length, max(16, _RANGE_PIXELS[want.motion.quality] // (facts.width * facts.height)))
    runs = np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1) if len(missing) else []
    pieces = (piece for run in runs for piece in np.array_split(run, -(-len(run) // length)))
    return [(int(piece[0]), int(piece[-1]) + 1) for piece in pieces]
