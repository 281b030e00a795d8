"""Clips: the unit of selection, labels and scores."""

from typing import NamedTuple

import msgspec

from framebank.errors import UsageError
from framebank.features.video.timeline import Timeline

# Times typed by people or rounded by containers must not fall just after the frame that they mean.
_SLACK_SECONDS = 1e-4


class Clip(msgspec.Struct, frozen=True):
    """The part of a video from `start` up to `end`, in seconds from its first frame."""

    path: str
    start: float | None = None
    end: float | None = None
    label: str | None = None
    group: str | None = None


class Windows(msgspec.Struct, frozen=True):
    """Cuts every clip into windows; the last one ends with the clip, and may be shorter."""

    window_seconds: float
    stride_seconds: float

    def __post_init__(self) -> None:
        if not all(0.01 <= value < float("inf") for value in (self.window_seconds, self.stride_seconds)):
            raise UsageError("--window and --stride are numbers of seconds, at least 0.01")


class Span(NamedTuple):
    """A clip, or one of its windows, laid on a video: the frames from `first` up to `stop`."""

    clip: Clip
    start: float
    end: float
    first: int
    stop: int


def spans_of(clip: Clip, timeline: Timeline, windows: Windows | None) -> list[Span]:
    """Lay a clip on its video. A clip that starts after the video has ended gives nothing."""
    duration, seconds = timeline.facts.duration_seconds, timeline.seconds
    if clip.start is None and clip.end is None and windows is None:
        return [Span(clip, 0.0, duration, 0, len(seconds))]
    start, end = clip.start or 0.0, duration if clip.end is None else min(clip.end, duration)
    length, stride = (windows.window_seconds, windows.stride_seconds) if windows else (end, end)
    spans: list[Span] = []
    while (opens := start + len(spans) * stride) < end - _SLACK_SECONDS:
        closes = min(opens + length, end)
        first, stop = seconds.searchsorted((opens - _SLACK_SECONDS, closes - _SLACK_SECONDS)).tolist()
        if first == stop:  # no frame begins in it, so it shows the frame before
            first, stop = max(first, 1) - 1, max(stop, 1)
        spans.append(Span(clip, opens, closes, first, stop))
        if closes >= end - _SLACK_SECONDS:
            break
    return spans
