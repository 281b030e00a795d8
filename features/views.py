"""The forms in which a decoded frame is handed on."""

from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


class View(msgspec.Struct, frozen=True):
    """A frame, upright and squashed to this size: height × width × 3 (RGB) or × 1 (grey) bytes."""

    width: int
    height: int
    grey: bool = False
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"

    @property
    def size_bytes(self) -> int:
        return self.width * self.height * (1 if self.grey else 3)
