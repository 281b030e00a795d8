"""Planning: what the bank holds of a video, and what it lacks."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from framebank.features.clips import Span, spans_of
from framebank.features.extraction.needs import Needs, Want, pixels_track
from framebank.features.extraction.records import Placed, Video
from framebank.features.select import select_frames
from framebank.features.tracks import FrameNumbers, Track, Values
from framebank.features.video.timeline import TIME_TRACK, Timeline
from framebank.storage import is_url, redact

if TYPE_CHECKING:  # decoder processes plan too, and are lighter without the bank
    from framebank.features.bank import Bank

NO_FRAMES: FrameNumbers = np.empty(0, np.int64)


def remembered_path(path: str) -> str:
    """The name under which the bank remembers a file."""
    return redact(path) if is_url(path) else os.path.abspath(path)


def recall(videos: Sequence[Video], needs: Needs, bank: Bank) -> None:
    """Fill in each video's failure, timeline, scores and held frames from the bank."""
    score_keys = {want.scores_track.key for want in needs.wants if want.scores_track}
    encoders = needs.encoders
    keys = {*score_keys, *encoders, *(track.key for want in needs.wants for track in want.motion_tracks)}
    keys |= {pixels_track(encoder.view).key for encoder in encoders.values()}
    holdings = bank.holdings([video.hash for video in videos])
    reads = []
    for video in videos:
        if not (holding := holdings.get(video.hash)):
            continue
        video.failure = holding.failure
        video.held = {key: holding.frames(key) for key in keys}
        if holding.facts and len(holding.frames(TIME_TRACK.key)) == holding.facts.frame_count:
            held_scores = [key for key in score_keys if len(video.held[key])]
            reads += [(video, holding.facts, key) for key in (TIME_TRACK.key, *held_scores)]
    found = bank.read([(video.hash, key, video.held.get(key)) for video, _, key in reads])
    for (video, facts, key), values in zip(reads, found, strict=True):
        if key == TIME_TRACK.key:
            video.timeline = Timeline(facts, values)
        else:
            _place_scores(video, key, video.held[key], values)


def note_held(video: Video, track: Track, frames: FrameNumbers) -> None:
    video.held[track.key] = np.union1d(video.held.get(track.key, NO_FRAMES), frames)


def note_scores(video: Video, track: Track, frames: FrameNumbers, values: Values) -> None:
    """Take in values on their way to the bank. Those with one number a frame can guide selection."""
    note_held(video, track, frames)
    if values.ndim == 1:
        _place_scores(video, track.key, frames, values)


def _place_scores(video: Video, key: str, frames: FrameNumbers, values: Values) -> None:
    assert video.timeline
    if key not in video.scores:
        video.scores[key] = np.full(video.timeline.facts.frame_count, np.nan, np.float32)
    video.scores[key][frames] = values


def spans_in(video: Video, needs: Needs) -> list[Span]:
    assert video.timeline
    return [span for clip in video.source.clips for span in spans_of(clip, video.timeline, needs.windows)]


def lacking(video: Video, track: Track, frames: FrameNumbers) -> FrameNumbers:
    """Those of `frames` that the video does not hold in `track`."""
    assert video.timeline
    held = video.held.get(track.key, NO_FRAMES)
    if len(held) == video.timeline.facts.frame_count:
        return NO_FRAMES
    return frames[held.take(held.searchsorted(frames), mode="clip") != frames] if len(held) else frames


def lacking_in_spans(video: Video, track: Track, spans: Sequence[Span]) -> FrameNumbers:
    """What is missing of a track that must cover every frame of every span."""
    assert video.timeline
    if len(video.held.get(track.key, NO_FRAMES)) == video.timeline.facts.frame_count:
        return NO_FRAMES
    covered = np.zeros(video.timeline.facts.frame_count, bool)
    for span in spans:
        covered[span.first : span.stop] = True
    return lacking(video, track, np.flatnonzero(covered))


def picks_in(video: Video, span: Span, want: Want) -> FrameNumbers:
    """The frames that a selection takes from a span, as numbers within the video."""
    assert video.timeline
    scores = video.scores[want.scores_track.key] if want.scores_track else video.timeline.seconds
    return span.first + select_frames(want.select, scores[span.first : span.stop], video=video.hash)


def frames_to_encode(video: Video, needs: Needs) -> dict[str, FrameNumbers]:
    """By track key, the picked frames that are not held. Tracks that lack nothing are left out."""
    spans = spans_in(video, needs)
    missing: dict[str, FrameNumbers] = {}
    for want in needs.wants:
        if not (spans and want.encoders):
            continue
        picks = np.concatenate([picks_in(video, span, want) for span in spans])
        for encoder in want.encoders:
            if len(frames := lacking(video, encoder.track, picks)):
                missing[encoder.track.key] = np.union1d(missing.get(encoder.track.key, NO_FRAMES), frames)
    return missing


def place(video: Video, needs: Needs) -> list[Placed] | None:
    """The video's clips with their picks, or None while the bank lacks something for them."""
    if not video.timeline:
        return None
    spans = spans_in(video, needs)
    for want in needs.wants:
        for track in (want.scores_track, *want.motion_tracks):
            if track and len(lacking_in_spans(video, track, spans)):
                return None
    placed = []
    for span in spans:
        picks = tuple(picks_in(video, span, want) for want in needs.wants)
        for want, frames in zip(needs.wants, picks, strict=True):
            if any(len(lacking(video, encoder.track, frames)) for encoder in want.encoders):
                return None
        placed.append(Placed(span, video.hash, video.timeline.facts, picks))
    return placed
