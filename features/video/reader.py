"""A video's frames, all of them or a chosen few, under the same numbers either way."""

import math
from array import array
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Self

import av
import numpy as np

from framebank.features.tracks import FrameNumbers, VideoFacts
from framebank.features.video.faults import no_frames
from framebank.features.video.file_stream import FileStream
from framebank.features.video.frame import Frame
from framebank.features.video.image_stream import ImageStream
from framebank.features.video.seeker import Seeker
from framebank.features.video.source import image_paths
from framebank.features.video.stream import Packet, Skip, Stream
from framebank.features.video.survey import survey
from framebank.features.video.timeline import NO_KEYFRAME, Timeline, TimelineMismatch


class VideoReader:
    """Reads one video, one pass at a time. `on_progress` is called for each packet."""

    timeline: Timeline

    def __init__(self, path: str, *, on_progress: Callable[[], None] = lambda: None) -> None:
        images = image_paths(path)
        self._stream: Stream = ImageStream(images) if images else FileStream(path)
        self._on_progress = on_progress
        self._survey: tuple[Timeline, bool] | None = None
        self._seeker: Seeker | None = None
        self._seeking_failed = False
        self._counted: Iterator[av.VideoFrame] | None = None
        self._next_counted = 0
        self.frames_decoded = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._seeker = self._counted = None
        self._stream.close()

    def survey(self) -> tuple[Timeline, bool]:
        """The timeline as the packets tell it, and whether it can be trusted without decoding them all."""
        if self._survey is None:
            self._rewind()
            self._survey = survey(self._stream, self._on_progress)
        return self._survey

    def frames(self) -> Iterator[Frame]:
        """Every frame that decodes. Once they are exhausted, `timeline` is the true one."""
        surveyed, _ = self.survey()
        self._rewind()
        stream, seconds, stamps = self._stream, array("d"), array("d")
        clock, size, interlaced = stream.clock(), None, False
        for number, picture in enumerate(self._pictures()):
            timestamp = picture.dts if stream.guesses_order else picture.best_effort_timestamp
            frame = Frame(picture, number, clock.advance(timestamp))
            seconds.append(frame.seconds)
            stamps.append(math.nan if picture.pts is None else picture.pts)
            size, interlaced = size or (frame.width, frame.height), interlaced or picture.interlaced_frame
            yield frame
        if size is None:
            raise no_frames(stream.damage)
        damage = stream.damage
        # These two drop frames without a word. Those before the first are only the edge of a cut, and
        # an interlaced frame may rightly take two packets.
        if stream.codec in ("h264", "hevc") and not (damage or interlaced or stream.guesses_order):
            lost = np.count_nonzero(surveyed.values[:, 1] > stamps[0]) - (len(stamps) - 1)
            damage = f"{lost} of its frames do not decode" if lost > 0 else None
        as_surveyed = not damage and np.array_equal(stamps, surveyed.values[:, 1])
        keyframes = surveyed.values[:, 2] if as_surveyed else np.full(len(seconds), NO_KEYFRAME)
        facts = VideoFacts(len(seconds), clock.duration_seconds, *size, damage=damage)
        self.timeline = Timeline(facts, np.column_stack([seconds, np.nan_to_num(stamps), keyframes]))

    def frames_at(self, timeline: Timeline, numbers: FrameNumbers) -> Iterator[Frame]:
        """The frames with these rising numbers. A call for later frames goes on where the last stopped."""
        for number in numbers.tolist():
            yield Frame(self._picture_at(timeline, number), number, float(timeline.seconds[number]))

    def _picture_at(self, timeline: Timeline, number: int) -> av.VideoFrame:
        if timeline.seekable and not self._seeking_failed:
            if self._seeker is None or number < self._seeker.next_number:
                self._rewind()
                self._seeker = Seeker(self._stream, self._decode)
            try:
                return self._seeker.picture(timeline, number)
            except TimelineMismatch:
                self._seeker = None
                if not timeline.facts.counted:
                    raise
                self._seeking_failed = True
        if self._counted is None or number < self._next_counted:
            self._rewind()
            self._counted = self._pictures()
        picture = next(islice(self._counted, number - self._next_counted, None), None)
        self._next_counted = number + 1
        if picture is None or (self._stream.damage and not timeline.facts.counted):
            raise TimelineMismatch(self._stream.damage or f"the video ends before frame {number}")
        return picture

    def _rewind(self) -> None:
        self._seeker, self._counted, self._next_counted = None, None, 0
        self._stream.rewind()

    def _pictures(self) -> Iterator[av.VideoFrame]:
        for packet in chain(self._stream.packets(), [None]):
            yield from self._decode(packet, "DEFAULT")

    def _decode(self, packet: Packet | None, skip: Skip) -> list[av.VideoFrame]:
        self._on_progress()
        pictures = self._stream.decode(packet, skip=skip)
        self.frames_decoded += len(pictures)
        return pictures
