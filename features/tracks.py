"""Tracks, and the records in which their values reach the bank."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from framebank.settings import fingerprint

FrameNumbers = NDArray[np.int64]
Values = NDArray[Any]


class Track(msgspec.Struct, frozen=True):
    """One array per frame. `settings` is the JSON of everything that decides the values."""

    kind: str
    key: str
    settings: str

    @classmethod
    def of(cls, kind: str, **settings: object) -> Track:
        described = msgspec.json.encode(settings, order="sorted").decode()
        return cls(kind, f"{kind}-{fingerprint(settings)}", described)


class VideoFacts(msgspec.Struct, frozen=True):
    """What reading a video showed.

    `counted` is false while the frame count rests on the container's packets alone. `damage` says
    what is wrong with a video of which only a part decodes.
    """

    frame_count: int
    duration_seconds: float
    width: int
    height: int
    counted: bool = True
    damage: str | None = None


class Segment(msgspec.Struct, frozen=True):
    """A track's values for some frames of one video: `values[i]` belongs to frame `frames[i]`.

    `frames` rise strictly. `engine` says what really ran, such as `openvino-bf16`.
    """

    video: str
    facts: VideoFacts
    track: Track
    frames: FrameNumbers
    values: Values
    engine: str = ""


class Sighting(msgspec.Struct, frozen=True):
    """The file at `path` held the content `video` while its metadata gave `stamp`."""

    path: str
    stamp: str
    video: str


class Failure(msgspec.Struct, frozen=True):
    """The content `video` cannot be read, however often it is tried."""

    video: str
    reason: str
    message: str
