"""The stage that scores every frame with a trained selector (SMART)."""

from collections.abc import Generator, Iterator

import numpy as np

from framebank.features.extraction.embed_frames import embed_frames
from framebank.features.extraction.plan import lacking, lacking_in_spans, note_held, note_scores, spans_in
from framebank.features.extraction.records import Outcome, Record, Video
from framebank.features.extraction.select_frames import pieces_of
from framebank.features.extraction.stage import Context, store
from framebank.features.select import video_seed
from framebank.features.tracks import FrameNumbers, Segment, Track, Values

# The selector sees this many frames at a time, counted from the video's start.
BLOCK_FRAMES = 2048


def score_frames(video: Video, context: Context) -> Iterator[Record]:
    assert video.timeline
    scorers, spans = context.needs.scorers.values(), spans_in(video, context.needs)
    blocks = [set((lacking_in_spans(video, s.track, spans) // BLOCK_FRAMES).tolist()) for s in scorers]
    for block in sorted(set().union(*blocks)):
        first = block * BLOCK_FRAMES
        frames = np.arange(first, min(first + BLOCK_FRAMES, video.timeline.facts.frame_count))
        encoded: dict[Track, Values] = {}
        for scorer, lacks in zip(scorers, blocks, strict=True):
            if block in lacks:
                if (light := scorer.encoder.track) not in encoded:
                    encoded[light] = yield from _obtain(video, light, frames, context)
                scores = scorer.score(encoded[light], seed=video_seed(video.hash))
                note_scores(video, scorer.track, frames, scores)
                yield store(video, scorer.track, frames, scores)
        yield Outcome(video.source.path, video.hash, worked=True)
    yield video


def _obtain(
    video: Video, track: Track, frames: FrameNumbers, context: Context
) -> Generator[Record, None, Values]:
    """Return a track's values for `frames`, and yield the records of those that had to be made."""
    missing = lacking(video, track, frames)
    held = np.setdiff1d(frames, missing)
    parts = [(held, *context.station.bank.read([(video.hash, track.key, held)]))] if len(held) else []
    for piece in pieces_of(video, {track.key: missing}, context.needs, share=0.0):
        for record in embed_frames(piece, context):
            if isinstance(record, Segment):
                parts.append((record.frames, record.values))
            yield record
    note_held(video, track, missing)
    numbers, values = (np.concatenate(column) for column in zip(*parts, strict=True))
    return values[numbers.argsort()]
