"""Motion between consecutive frames, by Farneback's optical flow."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from framebank.features.motion import FLOW_DIRECTIONS, FLOW_GRID, FLOW_WIDTH, MotionSettings
from framebank.features.small_flow import Flow, small_flow
from framebank.features.video.frame import Frame
from framebank.features.views import Pixels, View

_THUMBNAIL_PIXELS = 80 * 60
# Pyramid scale, levels, window, iterations, neighbourhood, sigma, flags.
_PUBLISHED = (0.5, 3, 15, 3, 5, 1.2, 0)


class MotionMeter:
    """Measures each frame against the one given before it, and against nothing else."""

    def __init__(self, settings: MotionSettings, *, histogram: bool) -> None:
        self._quality, self._histogram = settings.quality, histogram
        self._previous: tuple[Frame, Pixels] | None = None

    def measure(self, frame: Frame) -> tuple[float, NDArray[np.float32] | None]:
        """The summed length of the flow, in the frame's own pixels, and its histogram if asked for."""
        flow = self.flow(frame)
        lengths = np.abs(flow.view(np.complex64)[..., 0])
        # A thumbnail has fewer vectors than the frame, and shorter ones.
        score = float(lengths.sum()) * (frame.width * frame.height / lengths.size) ** 1.5
        return score, _histogram(flow, lengths) if self._histogram else None

    def flow(self, frame: Frame) -> Flow:
        grey = self._grey(frame, like=frame)
        previous, self._previous = self._previous, (frame, grey)
        still = np.zeros((*grey.shape[:2], 2), np.float32)
        if not previous:
            return still
        earlier, earlier_grey = previous
        if earlier_grey.shape != grey.shape:
            earlier_grey = self._grey(earlier, like=frame)
        if self._quality == "fast":
            return small_flow(earlier_grey, grey)
        return np.asarray(cv2.calcOpticalFlowFarneback(earlier_grey, grey, still, *_PUBLISHED), np.float32)

    def _grey(self, frame: Frame, *, like: Frame) -> Pixels:
        if self._quality == "fast":
            return frame.render(_thumbnail(like.width, like.height))
        # By way of RGB, as OpenCV's users get it.
        return np.asarray(cv2.cvtColor(frame.render(View(like.width, like.height)), cv2.COLOR_RGB2GRAY))


def flow_between(earlier: Frame, later: Frame, settings: MotionSettings) -> Flow:
    """Height × width × (right, down), in the pixels of the size that `settings` works at."""
    meter = MotionMeter(settings, histogram=False)
    meter.flow(earlier)
    return meter.flow(later)


@lru_cache(maxsize=16)
def _thumbnail(width: int, height: int) -> View:
    scale = min(1, math.sqrt(_THUMBNAIL_PIXELS / (width * height)))
    return View(math.ceil(width * scale - 0.5) or 1, math.ceil(height * scale - 0.5) or 1, grey=True)


def _histogram(flow: Flow, lengths: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each region's mean flow in each direction, in hundredths of the picture's diagonal."""
    height, width = lengths.shape
    turns = np.arctan2(flow[..., 1], flow[..., 0]) * np.float32(FLOW_DIRECTIONS / math.tau)
    bins = _first_bins(width, height) + np.rint(turns).astype(np.intp) % FLOW_DIRECTIONS
    sums = np.bincount(bins.ravel(), lengths.ravel(), FLOW_WIDTH)
    return (sums * (100 / math.hypot(width, height) * FLOW_GRID**2 / lengths.size)).astype(np.float32)


@lru_cache(maxsize=4)
def _first_bins(width: int, height: int) -> NDArray[np.intp]:
    """For each pixel, where its region starts in the histogram."""
    rows, columns = np.arange(height) * FLOW_GRID // height, np.arange(width) * FLOW_GRID // width
    return (rows[:, None] * FLOW_GRID + columns) * FLOW_DIRECTIONS
