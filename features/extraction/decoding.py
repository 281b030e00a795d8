"""The tasks that a decoder process runs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from framebank.errors import BadVideo
from framebank.features.extraction.identity import confirm_unchanged
from framebank.features.extraction.keeper import Contest, Keeper, contests_of
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.records import Decoded, KeptFrames, Video
from framebank.features.farneback import MotionMeter
from framebank.features.motion import MotionSettings, flow_track, motion_track
from framebank.features.tracks import FrameNumbers, Track, Values
from framebank.features.video.frame import Frame
from framebank.features.video.reader import VideoReader
from framebank.features.video.timeline import TimelineMismatch
from framebank.features.views import View

# A longer video is read by seeking, if its packets can be trusted to number its frames.
SHORT_VIDEO_FRAMES = 1024


class Decoding:
    """Keeps the last video open, so that its next range goes on from where this one stopped."""

    def __init__(self, *, on_progress: Callable[[], None]) -> None:
        self._on_progress = on_progress
        self._open: tuple[str, str, VideoReader] | None = None

    def first_look(self, video: Video, needs: Needs, recount: bool) -> Decoded:
        """Find a video's timeline. Where that takes decoding it, measure and keep frames on the way."""
        self._close()
        with self._reading(video) as reader:
            video.timeline, trusted = reader.survey()
            if trusted and not recount and video.timeline.facts.frame_count > SHORT_VIDEO_FRAMES:
                return Decoded(video.timeline)
            measured, kept = measure_frames(reader.frames(), needs, contests_of(video, needs))
            decoded = Decoded(reader.timeline, measured, kept, reader.frames_decoded)
        self._close()
        return decoded

    def measure(self, video: Video, needs: Needs, first: int, stop: int, keep: bool) -> Decoded:
        """Measure motion from frame `first` up to `stop`."""
        assert video.timeline
        lead_in = min(first, 1)  # a frame is measured against the one before it
        contests = contests_of(video, needs) if keep else []
        with self._reading(video) as reader:
            before = reader.frames_decoded
            frames = reader.frames_at(video.timeline, np.arange(first - lead_in, stop))
            measured, kept = measure_frames(frames, needs, contests)
            measured = {track: values[lead_in:] for track, values in measured.items()}
            return Decoded(None, measured, kept, reader.frames_decoded - before)

    def render(self, video: Video, wanted: dict[View, FrameNumbers]) -> Decoded:
        assert video.timeline
        numbers = {view: set(frames.tolist()) for view, frames in wanted.items()}
        kept: KeptFrames = {view: {} for view in wanted}
        with self._reading(video) as reader:
            before = reader.frames_decoded
            for frame in reader.frames_at(video.timeline, np.unique(np.concatenate([*wanted.values()]))):
                for view in wanted:
                    if frame.number in numbers[view]:
                        kept[view][frame.number] = frame.render(view)
            return Decoded(kept=kept, frames_decoded=reader.frames_decoded - before)

    @contextmanager
    def _reading(self, video: Video) -> Iterator[VideoReader]:
        path = video.source.path
        try:
            if not (self._open and self._open[:2] == (path, video.hash)):
                self._close()
                self._open = path, video.hash, VideoReader(path, on_progress=self._on_progress)
            yield self._open[2]
            confirm_unchanged(video)
        except BadVideo, TimelineMismatch:
            self._close()
            confirm_unchanged(video)  # a file that was being replaced says nothing about its content
            raise

    def _close(self) -> None:
        if self._open:
            self._open[2].close()
            self._open = None


def measure_frames(
    frames: Iterable[Frame], needs: Needs, contests: list[Contest]
) -> tuple[dict[Track, Values], KeptFrames]:
    with_flow = {want.motion for want in needs.wants if want.flow}
    meters = {
        want.motion: MotionMeter(want.motion, histogram=want.motion in with_flow)
        for want in needs.wants
        if want.motion_tracks
    }
    scores: dict[MotionSettings, list[float]] = {settings: [] for settings in meters}
    histograms: dict[MotionSettings, list[Values]] = {settings: [] for settings in with_flow}
    keeper, latest = Keeper(contests), {}
    for frame in frames:
        for settings, meter in meters.items():
            score, histogram = meter.measure(frame)
            latest[settings] = score
            scores[settings].append(score)
            if histogram is not None:
                histograms[settings].append(histogram)
        keeper.offer(frame, latest)
    measured: dict[Track, Values] = {
        motion_track(s): np.array(rows, np.float32) for s, rows in scores.items()
    }
    measured |= {flow_track(settings): np.stack(rows) for settings, rows in histograms.items()}
    return measured, keeper.finish()
