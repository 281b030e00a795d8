"""The settings of optical flow, and the two tracks that it gives."""

from typing import Literal

from framebank.features.tracks import Track
from framebank.features.video.timeline import DECODER_VERSION
from framebank.settings import Settings

# Raise it whenever a score or a histogram of the same two frames changes.
_FLOW_VERSION = 2
FLOW_GRID = 3
FLOW_DIRECTIONS = 8
FLOW_WIDTH = FLOW_GRID * FLOW_GRID * FLOW_DIRECTIONS


class MotionSettings(Settings, frozen=True):
    """`exact` is the published Farneback at native size; `fast` works on thumbnails."""

    quality: Literal["fast", "exact"] = "fast"


def motion_track(settings: MotionSettings) -> Track:
    """One number a frame: the summed length of its flow from the frame before."""
    return Track.of("motion", quality=settings.quality, version=_FLOW_VERSION, decoder=DECODER_VERSION)


def flow_track(settings: MotionSettings) -> Track:
    """`FLOW_WIDTH` numbers a frame: that flow by region and direction."""
    return Track.of("flow", quality=settings.quality, version=_FLOW_VERSION, decoder=DECODER_VERSION)
