"""What travels down the extraction line. Each stage works on one kind and passes the others on."""

import os

import msgspec

from framebank.features.clips import Clip, Span
from framebank.features.tracks import Failure, FrameNumbers, Segment, Sighting, Track, Values, VideoFacts
from framebank.features.video.timeline import Timeline
from framebank.features.views import Pixels, View
from framebank.storage import Location

PIECE_BYTES = 40_000_000  # of rendered frames that travel together

RUN_AGAIN = "run_again"  # the reason for a video that another pass will finish

KeptFrames = dict[View, dict[int, Pixels]]


class Source(msgspec.Struct, frozen=True):
    """A video by its path, with the clips that are wanted of it."""

    path: str
    clips: tuple[Clip, ...]

    @classmethod
    def of(cls, video: Source | Location) -> Source:
        """A path stands for the whole video."""
        return video if isinstance(video, Source) else cls(os.fspath(video), (Clip(os.fspath(video)),))


class Video(msgspec.Struct):
    """A video by its content, with what is known of it so far."""

    source: Source
    stamp: str
    hash: str
    failure: Failure | None = None
    timeline: Timeline | None = None
    held: dict[str, FrameNumbers] = {}  # by track key: the frames that need no more work
    scores: dict[str, Values] = {}  # by track key: one score for every frame, NaN where not held
    kept: KeptFrames = {}  # likely picks, rendered while the decoder had them


class Decoded(msgspec.Struct, frozen=True):
    """A decoder's answer. `measured` holds motion and flow for the frames that it was asked for."""

    timeline: Timeline | None = None
    measured: dict[Track, Values] = {}
    kept: KeptFrames = {}
    frames_decoded: int = 0


class Piece(msgspec.Struct, frozen=True):
    """A bounded share of a video's embedding work: the frames to encode, by track key."""

    video: Video
    frames: dict[str, FrameNumbers]
    share: float


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """Work done on one video. Its outcomes add up, and their shares come to 1 when it is finished."""

    path: str
    video: str | None = None
    share: float = 0.0
    frames_decoded: int = 0
    frames_embedded: int = 0
    worked: bool = False
    reason: str | None = None  # why the video was rejected
    message: str = ""


class Placed(msgspec.Struct, frozen=True, gc=False):
    """A clip of which the bank holds all that is needed. `picks` has one entry for each want."""

    span: Span
    video: str
    facts: VideoFacts
    picks: tuple[FrameNumbers, ...]


Stored = Segment | Sighting | Failure
Record = Source | Video | Piece | Outcome | Stored
