"""How a stored picture is turned and mirrored to stand upright."""

import struct
from typing import NamedTuple

import numpy as np

from framebank.features.views import Pixels


class Orientation(NamedTuple):
    transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, display_matrix: bytes | None) -> Orientation:
        """Read FFmpeg's display matrix, to the nearest quarter turn."""
        if not display_matrix:
            return cls()
        a, b, _, c, d = struct.unpack_from("5i", display_matrix)
        transposed = abs(b) > abs(a)
        down, right = (b, c) if transposed else (d, a)
        return cls(transposed, -1 if down < 0 else 1, -1 if right < 0 else 1)

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The upright size of a stored picture, and the other way round."""
        return (height, width) if self.transposed else (width, height)

    def upright(self, pixels: Pixels) -> Pixels:
        turned = pixels.swapaxes(0, 1) if self.transposed else pixels
        return np.ascontiguousarray(turned[:: self.row_step, :: self.column_step])
