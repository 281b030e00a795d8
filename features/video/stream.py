"""What the reader needs of a video, be it a file or a folder of images."""

from collections.abc import Iterator
from typing import Any, Literal, Protocol

import av

from framebank.features.video.timeline import Clock

type Packet = av.Packet[Any]
# Which pictures a decoder may leave out: none, those that no other refers to, or all.
Skip = Literal["DEFAULT", "NONREF", "ALL"]

DEFAULT_RATE = 25  # FFmpeg's, for what states none.
# These decoders can skip pictures, and they conceal damage within a packet and still give its frame,
# so a packet with sound headers keeps its place in the count. Others drop frames.
CONCEALING_CODECS = ("h264", "hevc", "mpeg2video", "mpeg4")


class Stream(Protocol):
    """Packets that decode to pictures.

    `reorders` says that frames may be shown in another order than they are stored, and `guesses_order`
    that the container does not record that order. `damage` is the first fault met since the last rewind.
    """

    container: str
    codec: str
    reorders: bool
    guesses_order: bool
    size: tuple[int, int]
    damage: str | None

    def clock(self) -> Clock: ...

    def packets(self) -> Iterator[Packet]: ...

    def decode(self, packet: Packet | None, *, skip: Skip = "DEFAULT") -> list[av.VideoFrame]:
        """The pictures that are ready after this packet. None drains the decoder."""

    def seek(self, timestamp: int) -> None: ...

    def rewind(self) -> None: ...

    def close(self) -> None: ...
