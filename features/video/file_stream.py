"""A video file as FFmpeg reads it: the stream to use, its packets, and the damage met on the way."""

import math
from collections.abc import Iterator

import av
from av.codec.context import Flags
from av.stream import Discard, Disposition

from framebank.errors import BadVideo
from framebank.features.video.byte_stream import ByteStream
from framebank.features.video.faults import MAX_PIXELS, OVERSIZE, attempt, is_cut_short, refusal, too_large
from framebank.features.video.orientation import Orientation
from framebank.features.video.stream import CONCEALING_CODECS, DEFAULT_RATE, Packet, Skip
from framebank.features.video.timeline import Clock, check_duration

_MAX_FAILED_READS = 100


class FileStream:
    """A `Stream` over a local file or a URL."""

    def __init__(self, path: str) -> None:
        self._bytes = ByteStream(path)
        try:
            self._open()
        except BaseException:
            self._bytes.close()
            raise

    def _open(self) -> None:
        self._bytes.seek(0)
        head = self._bytes.read(1024)
        self._bytes.seek(0)
        # With no protocol allowed, nothing in the file can make FFmpeg open another file or a URL.
        options = {"protocol_whitelist": "none", "max_pixels": str(MAX_PIXELS)}
        file, complaint = attempt(lambda: av.open(self._bytes, "r", options=options))
        self._bytes.check()
        if file is None:
            raise refusal(head, complaint)
        self._file, self._video = file, _choose_stream(file)
        self._decoder = decoder = self._video.codec_context
        if decoder.width * decoder.height > MAX_PIXELS or (complaint == OVERSIZE and not decoder.width):
            raise too_large()
        decoder.thread_count = 1
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        self.container, self.codec = file.format.name.split(",")[0], decoder.codec.canonical_name
        self.reorders = decoder.has_b_frames
        self.guesses_order = self.reorders and self.container == "avi"
        orientation = Orientation.of(decoder.coded_side_data.get("display_matrix"))
        self.size = orientation.size(decoder.width, decoder.height)
        cut_short = is_cut_short(self.container, head, self._bytes.size)
        self.damage = "the file is cut short" if cut_short else None
        # These containers index every packet, which tells more than a count in a header does.
        index = self._video.index_entries
        self._indexed = len(index) if self.container in ("mov", "avi") else 0
        if self._indexed:
            ticks = index[len(index) - 1].timestamp - index[0].timestamp
            check_duration(ticks * float(self._video.time_base))
        self._untouched = True

    def clock(self) -> Clock:
        may_jump = self._file.format.flags & av.format.Flags.ts_discont.value
        return Clock(
            tick_seconds=float(self._video.time_base),
            period_seconds=1 / float(self._video.guessed_rate or DEFAULT_RATE),
            longest_gap=10 if may_jump else math.inf,
        )

    def packets(self) -> Iterator[Packet]:
        expected = self._indexed if self._untouched else 0
        self._untouched = False
        count = failures = 0
        packets = self._file.demux(self._video)
        while failures < _MAX_FAILED_READS:
            packet, complaint = attempt(packets.__next__)
            self._bytes.check()
            self.damage = self.damage or complaint
            if packet is None:
                failures += 1
                packets = self._file.demux(self._video)
            elif packet.size:
                count, failures = count + 1, 0
                if packet.is_corrupt:
                    self.damage = self.damage or "a packet is incomplete"
                yield packet
            elif packet.pos is None and packet.pts is None:  # PyAV's mark of the end.
                break
            else:
                count += 1
        if count < expected:
            self.damage = self.damage or f"{expected - count} of its {expected} packets are missing"

    def decode(self, packet: Packet | None, *, skip: Skip = "DEFAULT") -> list[av.VideoFrame]:
        if self.codec in CONCEALING_CODECS:
            self._decoder.skip_frame = skip
        if self.codec == "hevc" and packet is not None and packet.is_keyframe:
            # From here on, conceal a lost reference as H.264's decoder does, rather than drop the whole GOP.
            self._decoder.flags |= Flags.output_corrupt
        pictures, complaint = attempt(lambda: self._decoder.decode(packet))
        self.damage = self.damage or complaint
        for picture in pictures or ():
            if picture.is_corrupt:
                self.damage = self.damage or "a picture is incomplete"
        return pictures or []

    def seek(self, timestamp: int) -> None:
        self._untouched = False
        # Where it lands is checked by the caller, so a failure needs no word of its own.
        attempt(lambda: self._file.seek(timestamp, stream=self._video))

    def rewind(self) -> None:
        # Opening again is the only way back to exactly the first state, in every container and codec.
        if not self._untouched:
            self._file.close()
            self._open()

    def close(self) -> None:
        self._file.close()
        self._bytes.close()


def _choose_stream(file: av.container.InputContainer) -> av.VideoStream:
    """FFmpeg's default video stream, never cover art. The demuxer is told to pass over the others."""
    videos = [video for video in file.streams.video if not video.disposition & Disposition.attached_pic]
    if not videos:
        raise BadVideo("no_video_stream", "it holds no video, only sound or other data; leave it out")
    best = file.streams.best("video")
    chosen = next((video for video in videos if video is best), videos[0])
    if chosen.codec_context is None:
        raise BadVideo("unknown_codec", "FFmpeg has no decoder for its video; convert it to H.264")
    for stream in file.streams:
        if stream is not chosen:
            stream.discard = Discard.all
    return chosen
