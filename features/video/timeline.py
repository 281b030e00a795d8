"""When each frame of a video is shown, and where to start decoding in order to reach it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from framebank.errors import BadVideo
from framebank.features.tracks import Track, VideoFacts

# Raise it whenever the numbering, the times or the pixels of frames change.
DECODER_VERSION = 1
TIME_TRACK = Track.of("time", decoder=DECODER_VERSION)
MAX_HOURS = 24
NO_KEYFRAME = -1


class TimelineMismatch(Exception):
    """Decoding contradicts a timeline that was made from packets."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """`values` has a row for each frame: its seconds, its timestamp, and the number of its keyframe.

    In a video that must be decoded from its start, every keyframe is `NO_KEYFRAME`.
    """

    facts: VideoFacts
    values: NDArray[np.float64]

    @property
    def seconds(self) -> NDArray[np.float64]:
        return self.values[:, 0]

    @property
    def seekable(self) -> bool:
        return self.keyframe(0) != NO_KEYFRAME

    def timestamp(self, number: int) -> int:
        return int(self.values[number, 1])

    def keyframe(self, number: int) -> int:
        return int(self.values[number, 2])


class Clock:
    """Turns timestamps, however faulty, into seconds that start at 0 and rise strictly.

    A frame whose timestamp is missing or does not rise comes one period after the frame before it.
    """

    def __init__(self, *, tick_seconds: float, period_seconds: float, longest_gap: float = math.inf) -> None:
        self._tick, self._period, self._longest_gap = tick_seconds, period_seconds, longest_gap
        self._origin: tuple[float, float] | None = None
        self._now = -period_seconds
        self.repaired = False

    @property
    def duration_seconds(self) -> float:
        return round(self._now + self._period, 9)  # Users see it, so 1.68 and not 1.6800000000000002.

    def advance(self, timestamp: float | None) -> float:
        seconds = self._now + self._period
        if timestamp is None:
            self.repaired = True
        elif self._origin is None:
            self._origin = timestamp, seconds
        else:
            stated = (timestamp - self._origin[0]) * self._tick + self._origin[1]
            step = stated - self._now
            if 1e-6 < step <= self._longest_gap:
                seconds = stated
            else:
                self.repaired = True
                if abs(step) > 1:  # Recordings were joined here: go by the new one's timestamps.
                    self._origin = timestamp, seconds
        check_duration(seconds)
        self._now = seconds
        return seconds


def check_duration(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise BadVideo("too_long", f"it lasts over {MAX_HOURS} hours; cut it into parts")
