"""Reaching a frame from its keyframe, checking at each step that the timeline holds."""

from collections.abc import Callable, Iterator
from itertools import chain, dropwhile

import av

from framebank.features.video.stream import Packet, Skip, Stream
from framebank.features.video.timeline import Timeline, TimelineMismatch

Decode = Callable[[Packet | None, Skip], list[av.VideoFrame]]


class Seeker:
    """Moves only forward through a stream, which it takes over at its start."""

    def __init__(self, stream: Stream, decode: Decode) -> None:
        self._stream, self._decode = stream, decode
        self._pictures = self._decode_all(stream.packets())
        self._wanted_from = 0
        self._last_stamp: int | None = None
        self.next_number = 0

    def picture(self, timeline: Timeline, number: int) -> av.VideoFrame:
        if number > self.next_number == 0 and not timeline.facts.counted:
            self.picture(timeline, 0)  # Were the first frames not to decode, every number would be wrong.
        keyframe, stamp = timeline.keyframe(number), timeline.timestamp(number)
        # The frame before is decoded too: seeing the two in a row proves that their timestamps are in order.
        self._wanted_from = timeline.timestamp(max(number - 1, keyframe))
        if keyframe > self.next_number:
            self._jump(timeline, keyframe)
        for picture in self._pictures:
            before, self._last_stamp = self._last_stamp, picture.pts
            if self._stream.damage or picture.pts is None or picture.pts > stamp:
                break
            if before is not None and picture.pts <= before:
                break
            if picture.pts == stamp:
                if number > keyframe and before != self._wanted_from:
                    break
                self.next_number = number + 1
                return picture
        raise TimelineMismatch(self._stream.damage or f"frame {number} is not where its packet says")

    def _jump(self, timeline: Timeline, keyframe: int) -> None:
        stamp = timeline.timestamp(keyframe)
        # MPEG-TS has no index and may land late, so it is sent to the keyframe before.
        lands_late = self._stream.container == "mpegts"
        self._stream.seek(timeline.timestamp(timeline.keyframe(keyframe - 1)) if lands_late else stamp)
        packets = dropwhile(lambda packet: packet.pts != stamp or packet.is_discard, self._stream.packets())
        pictures = dropwhile(lambda picture: (picture.pts or 0) < stamp, self._decode_all(packets))
        first = next(pictures, None)
        # A container's keyframe may be only the start of a gradual refresh.
        if first is None or first.pts != stamp or not first.key_frame:
            raise TimelineMismatch(f"frame {keyframe} is not the keyframe that its packet says")
        self._pictures = chain([first], pictures)

    def _decode_all(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        for packet in packets:
            wanted = packet.is_keyframe or (packet.pts or 0) >= self._wanted_from
            yield from self._decode(packet, "DEFAULT" if wanted else "NONREF")
        yield from self._decode(None, "DEFAULT")
