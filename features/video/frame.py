"""A decoded frame, which is scaled and converted only when a view of it is asked for."""

import threading
from collections import defaultdict

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from framebank.errors import BadVideo
from framebank.features.video.hdr import HDR_TRANSFERS, to_sdr
from framebank.features.video.orientation import Orientation
from framebank.features.views import Pixels, View

_KERNELS = {"bilinear": int(Interpolation.BILINEAR), "bicubic": int(Interpolation.BICUBIC)}
_PRECISE = int(Interpolation.FULL_CHR_H_INT | Interpolation.FULL_CHR_H_INP | Interpolation.ACCURATE_RND)
# Colour matrices that FFmpeg's scaler refuses, by their H.273 numbers, and the nearest that it takes.
_NEAREST_MATRIX = {3: 2, 8: 2} | dict.fromkeys(range(10, 256), 9)


class Frame:
    """`width` and `height` are the upright size in pixels, whatever the pixels' own shape."""

    def __init__(self, picture: av.VideoFrame, number: int, seconds: float) -> None:
        self.number, self.seconds = number, seconds
        self._picture = picture
        picture.colorspace = _NEAREST_MATRIX.get(picture.colorspace, picture.colorspace)
        matrix = picture.side_data.get("DISPLAYMATRIX")
        self._orientation = Orientation.of(None if matrix is None else bytes(matrix))
        self.width, self.height = self._orientation.size(picture.width, picture.height)

    @classmethod
    def from_rgb(cls, pixels: Pixels, number: int) -> Frame:
        """A frame of its own copy of `pixels`, so that a camera may use its buffer again."""
        return cls(av.VideoFrame.from_numpy_buffer(np.array(pixels, order="C"), "rgb24"), number, 0.0)

    def render(self, view: View) -> Pixels:
        picture, kernel = self._picture, _KERNELS[view.interpolation]
        width, height = size = self._orientation.size(view.width, view.height)
        if picture.color_trc in HDR_TRANSFERS:
            # Planar, because the scaler overflows when it writes packed 16-bit RGB at the same height.
            deep = _convert(picture, size, "gbrp16le", kernel | _PRECISE).to_ndarray()
            sdr = to_sdr(
                np.asarray(deep, np.uint16), transfer=picture.color_trc, primaries=picture.color_primaries
            )
            picture = av.VideoFrame.from_numpy_buffer(sdr, "rgb24")
        elif not view.grey and picture.height < 3 * height:
            # Backbones can see how the colour planes of a small picture were enlarged. So it first
            # becomes the very pixels that OpenCV and the ffmpeg command give, and only then is scaled.
            picture = _convert(picture, (picture.width, picture.height), "bgr24", _KERNELS["bicubic"])
            return self._orientation.upright(_scale_planes(picture, size, kernel))
        layout, flags = ("gray", kernel) if view.grey else ("rgb24", kernel | _PRECISE)
        pixels = np.asarray(_convert(picture, size, layout, flags).to_ndarray(), np.uint8)
        return self._orientation.upright(pixels.reshape(height, width, -1))


def _scale_planes(bgr: av.VideoFrame, size: tuple[int, int], kernel: int) -> Pixels:
    """FFmpeg scales RGB by way of YUV. Passed off as YUV, each colour is scaled alone: quicker, and truer."""
    planes = np.empty((3, bgr.height, bgr.width), np.uint8)
    cv2.split(bgr.to_ndarray(), list(planes))
    scaled = _convert(av.VideoFrame.from_ndarray(planes, "yuv444p"), size, "yuv444p", kernel | _PRECISE)
    rows = (np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size) for plane in scaled.planes[::-1])
    return np.asarray(cv2.merge([each[:, : scaled.width] for each in rows]), np.uint8)


class _Scalers(threading.local):
    """Setting a scaler up costs more than making a thumbnail, so one is kept for each purpose."""

    def __init__(self) -> None:
        self.by_purpose: dict[tuple[str, int], VideoReformatter] = defaultdict(VideoReformatter)


_scalers = _Scalers()


def _convert(picture: av.VideoFrame, size: tuple[int, int], layout: str, flags: int) -> av.VideoFrame:
    try:
        return _scalers.by_purpose[layout, flags].reformat(
            picture, *size, layout, interpolation=flags, threads=1
        )
    except av.FFmpegError as error:
        message = f"FFmpeg cannot convert its {picture.format.name} pictures ({error.strerror})"
        raise BadVideo("unconvertible", message, passing=isinstance(error, MemoryError)) from error
