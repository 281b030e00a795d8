"""What a job needs of every clip."""

from functools import cached_property
from typing import Protocol

import msgspec
from msgspec.structs import replace

from framebank.features.clips import Windows
from framebank.features.motion import MotionSettings, flow_track, motion_track
from framebank.features.select import SelectSettings
from framebank.features.tracks import Track, Values
from framebank.features.video.timeline import DECODER_VERSION
from framebank.features.views import Pixels, View


class Encoder(Protocol):
    """Turns each selected frame into the values of one track. Hashable, and sent to workers."""

    @property
    def track(self) -> Track: ...

    @property
    def view(self) -> View: ...

    @property
    def frame_bytes(self) -> int: ...

    def encode(self, frames: Pixels, *, device: str, cores: int) -> tuple[Values, str]:
        """Return the values, and the name of the engine that made them."""


class Scorer(Protocol):
    """Scores a run of frames together, from what a cheap encoder made of each."""

    @property
    def track(self) -> Track: ...

    @property
    def encoder(self) -> Encoder: ...

    def score(self, encoded: Values, *, seed: int) -> Values: ...

    def stowed(self, folder: str) -> Scorer:
        """The same scorer with its weights in a file in `folder`, so that it is quick to send."""


def pixels_track(view: View) -> Track:
    return Track.of("pixels", view=view, decoder=DECODER_VERSION)


class PixelEncoder(msgspec.Struct, frozen=True):
    """Stores small frames as they are."""

    track: Track
    view: View

    @property
    def frame_bytes(self) -> int:
        return self.view.size_bytes

    def encode(self, frames: Pixels, *, device: str, cores: int) -> tuple[Values, str]:
        return frames, ""


class Want(msgspec.Struct, frozen=True, dict=True):
    """One selection, and the tracks that are wanted of the frames that it picks."""

    select: SelectSettings
    encoders: tuple[Encoder, ...] = ()
    motion: MotionSettings = MotionSettings()
    flow: bool = False
    scorer: Scorer | None = None

    @cached_property
    def scores_track(self) -> Track | None:
        if self.select.reads == "motion":
            return motion_track(self.motion)
        return self.scorer.track if self.scorer else None

    @cached_property
    def motion_tracks(self) -> tuple[Track, ...]:
        """The tracks that it needs from the Farneback pass."""
        scores = (motion_track(self.motion),) if self.select.reads == "motion" else ()
        return (*scores, flow_track(self.motion)) if self.flow else scores


class Needs(msgspec.Struct, frozen=True, dict=True):
    """Everything that one pass over the videos is to provide."""

    wants: tuple[Want, ...]
    windows: Windows | None = None

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        return {want.scorer.track.key: want.scorer for want in self.wants if want.scorer}

    @cached_property
    def encoders(self) -> dict[str, Encoder]:
        wanted = [encoder for want in self.wants for encoder in want.encoders]
        return {each.track.key: each for each in [*wanted, *(s.encoder for s in self.scorers.values())]}

    def stowed(self, folder: str) -> Needs:
        scorers = {key: scorer.stowed(folder) for key, scorer in self.scorers.items()}
        wants = (replace(want, scorer=want.scorer and scorers[want.scorer.track.key]) for want in self.wants)
        return Needs(tuple(wants), self.windows)

    @cached_property
    def for_decoders(self) -> Needs:
        """The same without weights, and without the picks that only a scorer can foresee."""
        wants = []
        for want in self.wants:
            encoders = () if want.scorer else tuple(PixelEncoder(e.track, e.view) for e in want.encoders)
            wants.append(Want(want.select, encoders, want.motion, want.flow))
        return Needs(tuple(wants), self.windows)
