"""The only bytes that FFmpeg gets to see."""

import os

from framebank.errors import BadVideo
from framebank.features.video.source import open_bytes, reading


class ByteStream:
    """A file for FFmpeg to read, which keeps faults of the storage apart from faults of the content.

    FFmpeg would take a failed read for damage and carry on. So a failure reads as the end of the file,
    and `check` raises it before anyone draws a conclusion. It has no name: content alone decides the format.
    """

    def __init__(self, path: str) -> None:
        with reading():
            self._file = open_bytes(path)
            self.size = self._file.seek(0, os.SEEK_END)
        self._position = 0
        self._fault: BadVideo | None = None

    def read(self, count: int) -> bytes:
        if self._fault or not 0 <= self._position < self.size:
            return b""
        try:
            with reading():
                self._file.seek(self._position)
                block = self._file.read(count)
                if not block:
                    raise OSError("it ended before its stated size")
        except BadVideo as fault:
            self._fault = fault
            return b""
        self._position += len(block)
        return block

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def check(self) -> None:
        if self._fault:
            raise self._fault

    def close(self) -> None:
        self._file.close()
