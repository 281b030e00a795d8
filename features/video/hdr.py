"""HDR pictures (PQ and HLG) brought to SDR.

FFmpeg's own tone mapping spends seconds on a table for each video; this is a millisecond a frame.
"""

from functools import cache

import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc
from numpy.typing import NDArray

from framebank.features.views import Pixels

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

_WHITE_NITS = 203  # Diffuse white in HDR (ITU-R BT.2408).
_KNEE = 0.5  # Light up to this share of white is kept as it is; what is brighter rolls off.
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def to_sdr(rgb: NDArray[np.uint16], *, transfer: int, primaries: int) -> Pixels:
    light = _light_of_codes(transfer)[rgb]
    if primaries != ColorPrimaries.BT709:
        light = np.maximum(cv2.transform(light, _BT2020_TO_BT709), 0)
    # All three channels are dimmed by the brightest one's factor, which keeps the hue.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], _KNEE))
    rolled_off = 1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)
    light *= (rolled_off / peak)[..., None]
    pixels: Pixels = (light ** (1 / 2.4) * 255 + 0.5).astype(np.uint8)
    return pixels


@cache
def _light_of_codes(transfer: int) -> NDArray[np.float32]:
    """The light of each 16-bit code as a share of white, by the curves of ITU-R BT.2100."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == ColorTrc.SMPTE2084:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray(nits / _WHITE_NITS, np.float32)
