"""Clips: the unit of selection, labels and scores."""

import msgspec


class Clip(msgspec.Struct, frozen=True):
    """The part of a video from `start` up to `end`, in seconds from its first frame."""

    path: str
    start: float | None = None
    end: float | None = None
    label: str | None = None
    group: str | None = None
