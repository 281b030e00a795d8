"""A folder of numbered images, dressed as a video."""

from collections.abc import Iterator
from contextlib import closing

import av

from framebank.errors import BadVideo
from framebank.features.video.file_stream import FileStream
from framebank.features.video.frame import Frame
from framebank.features.video.stream import DEFAULT_RATE, Packet, Skip
from framebank.features.video.timeline import Clock


class ImageStream:
    """Each image is a keyframe whose timestamp is its place in the folder."""

    container = codec = "images"
    reorders = guesses_order = False
    damage: str | None

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self.rewind()
        frames = (Frame(picture, 0, 0) for packet in self.packets() for picture in self.decode(packet))
        self.size = next(((frame.width, frame.height) for frame in frames), (0, 0))
        self.rewind()

    def clock(self) -> Clock:
        return Clock(tick_seconds=1 / DEFAULT_RATE, period_seconds=1 / DEFAULT_RATE)

    def packets(self) -> Iterator[Packet]:
        for place in range(self._start, len(self._paths)):
            packet = av.Packet()
            packet.pts, packet.is_keyframe = place, True
            yield packet

    def decode(self, packet: Packet | None, *, skip: Skip = "DEFAULT") -> list[av.VideoFrame]:
        if packet is None or packet.pts is None:
            return []
        try:
            with closing(FileStream(self._paths[packet.pts])) as image:
                pictures = (image.decode(next(image.packets(), None)) or image.decode(None))[:1]
                whole = bool(pictures) and not image.damage
        except BadVideo as error:
            if error.passing or error.reason == "too_large":
                raise
            pictures, whole = [], False
        if not whole:
            self.damage = self.damage or f"image {packet.pts + 1} of {len(self._paths)} is broken"
        for picture in pictures:
            picture.pts, picture.key_frame = packet.pts, True
        return pictures

    def seek(self, timestamp: int) -> None:
        self._start = timestamp

    def rewind(self) -> None:
        self._start = 0
        self.damage = None

    def close(self) -> None:
        """Each image is closed as soon as it is read."""
