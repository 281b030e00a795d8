"""A decoded frame, which is scaled and converted only when a view of it is asked for."""

import threading
from typing import Any

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from framebank.features.video.hdr import HDR_TRANSFERS, to_sdr
from framebank.features.video.orientation import Orientation
from framebank.features.views import Pixels, View

_KERNELS = {"bilinear": Interpolation.BILINEAR, "bicubic": Interpolation.BICUBIC}
_PRECISE = Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND


class Frame:
    def __init__(self, picture: av.VideoFrame, number: int, seconds: float) -> None:
        self.number, self.seconds = number, seconds
        self._picture = picture
        matrix = picture.side_data.get("DISPLAYMATRIX")
        self._orientation = Orientation.of(None if matrix is None else bytes(matrix))
        self.width, self.height = self._orientation.size(picture.width, picture.height)

    @classmethod
    def from_rgb(cls, pixels: Pixels, number: int) -> "Frame":
        return cls(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24"), number, 0.0)

    def render(self, view: View) -> Pixels:
        picture = self._picture
        size = self._orientation.size(view.width, view.height)
        flags = _KERNELS[view.interpolation]
        if picture.color_trc in HDR_TRANSFERS:
            deep = _convert(picture, size, "rgb48le", flags | _PRECISE)
            pixels = to_sdr(deep, transfer=picture.color_trc, primaries=picture.color_primaries)
        elif view.grey:
            pixels = _convert(picture, size, "gray", flags)
        else:
            pixels = _convert(picture, size, "rgb24", flags | _PRECISE)
        return self._orientation.upright(pixels.reshape(size[1], size[0], -1))


class _Scalers(threading.local):
    def __init__(self) -> None:
        self.by_target: dict[object, VideoReformatter] = {}


_scalers = _Scalers()


def _convert(picture: av.VideoFrame, size: tuple[int, int], layout: str, flags: int) -> NDArray[Any]:
    scaler = _scalers.by_target.setdefault((size, layout), VideoReformatter())
    return scaler.reformat(picture, *size, layout, interpolation=flags, threads=1).to_ndarray()
