"""What the stages have in common: their context, and how a failure becomes a record."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from framebank.errors import BadVideo
from framebank.features.bank import BankDamage
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.records import RUN_AGAIN, Outcome, Piece, Record, Source, Video
from framebank.features.extraction.site import Claims, Station
from framebank.features.tracks import Failure, FrameNumbers, Segment, Track, Values
from framebank.features.video.timeline import TIME_TRACK, TimelineMismatch
from framebank.storage import shown


class Context:
    """One stage's view of a run, for one bundle of records."""

    def __init__(self, needs: Needs, station: Station) -> None:
        self.needs, self.station, self.claims = needs, station, Claims()


Step = Callable[[Any, Context], Iterator[Record]]


def store(video: Video, track: Track, frames: FrameNumbers, values: Values, engine: str = "") -> Segment:
    assert video.timeline
    return Segment(video.hash, video.timeline.facts, track, frames, values, engine)


def store_whole(video: Video, track: Track, values: Values) -> Segment:
    return store(video, track, np.arange(len(values)), values)


def guarded(step: Step, subject: Source | Video | Piece, context: Context) -> Iterator[Record]:
    """Run a step, so that a bad video becomes a record and the job goes on."""
    video = subject.video if isinstance(subject, Piece) else subject
    path, content = (video.path, None) if isinstance(video, Source) else (video.source.path, video.hash)
    share = subject.share if isinstance(subject, Piece) else 1.0
    try:
        try:
            yield from step(subject, context)
        except TimelineMismatch:
            assert isinstance(video, Video)
            if context.claims.first(("recount", content)):
                yield from _recount(video, context)
            yield Outcome(path, content, share, reason=RUN_AGAIN, message="its frames have been counted anew")
        except BankDamage as damage:  # the bank has dropped it, so the next pass extracts it again
            yield Outcome(path, content, share, reason=RUN_AGAIN, message=str(damage))
    except BadVideo as bad:
        if context.station.stopping:
            return
        message = shown(bad.message)
        if content and not bad.passing:
            yield Failure(content, bad.reason, message)
        yield Outcome(path, content, share, reason=bad.reason, message=message)


def _recount(video: Video, context: Context) -> Iterator[Record]:
    """Replace a timeline that rested on packets. The bank then disowns what was numbered by it."""
    decoded = context.station.decode("first_look", video, Needs(()), True)
    assert decoded.timeline
    counted = Video(video.source, video.stamp, video.hash, timeline=decoded.timeline)
    yield store_whole(counted, TIME_TRACK, decoded.timeline.values)
    yield Outcome(video.source.path, video.hash, frames_decoded=decoded.frames_decoded, worked=True)
