"""Selection: pure functions from a clip's length and scores to frame numbers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from framebank.errors import choose
from framebank.features.tracks import FrameNumbers, Values
from framebank.settings import Positive, Settings


def segment_edges(length: int, count: int) -> FrameNumbers:
    """Segment k of `count` holds the frames from edge k up to edge k + 1."""
    return np.arange(count + 1, dtype=np.int64) * length // count


def _strongest_of_each_segment(scores: Values, count: int, seed: int) -> FrameNumbers:
    edges = segment_edges(len(scores), count)
    peaks = np.maximum.reduceat(scores, edges[:-1])
    at_a_peak = np.flatnonzero(scores == peaks.repeat(edges[1:] - edges[:-1]))
    return at_a_peak[at_a_peak.searchsorted(edges[:-1])]


def _middle_of_each_segment(scores: Values, count: int, seed: int) -> FrameNumbers:
    return np.arange(1, 2 * count, 2, dtype=np.int64) * len(scores) // (2 * count)


def _drawn_at_random(scores: Values, count: int, seed: int) -> FrameNumbers:
    # Raw bits, because NumPy may change what its sampling methods draw from them.
    return _strongest_overall(np.random.PCG64(seed).random_raw(len(scores)).astype(np.float64), count, seed)


def _strongest_overall(scores: Values, count: int, seed: int) -> FrameNumbers:
    return np.sort(np.argsort(-scores, kind="stable")[:count])


class Selector(NamedTuple):
    pick: Callable[[Values, int, int], FrameNumbers]
    reads: str | None = None  # the kind of track that holds its scores
    fixed_count: bool = True


SELECTORS = {
    "motion": Selector(_strongest_of_each_segment, reads="motion"),
    "uniform": Selector(_middle_of_each_segment),
    "random": Selector(_drawn_at_random),
    "smart": Selector(_strongest_overall, reads="smart"),
    "all": Selector(_middle_of_each_segment, fixed_count=False),
}


class SelectSettings(Settings, frozen=True):
    method: str = "motion"
    frames: Positive = 20
    seed: int = 0
    selector: str | None = None  # a model folder whose SMART selector is reused

    def __post_init__(self) -> None:
        choose("select.method", self.method, SELECTORS)

    @property
    def reads(self) -> str | None:
        return SELECTORS[self.method].reads

    @property
    def frame_count(self) -> int | None:
        """How many frames every clip gives, or None where that follows the clip."""
        return self.frames if SELECTORS[self.method].fixed_count else None


def video_seed(video: str, seed: int = 0) -> int:
    """A seed that follows a video's content, whatever its name or its place in a job."""
    return (int(video[:15], 16) + seed) % 2**63


def select_frames(settings: SelectSettings, scores: Values, *, video: str) -> FrameNumbers:
    """Choose among a clip's frames, in time order. Methods that read no scores use their count only."""
    count = settings.frame_count or len(scores)
    if len(scores) < count:
        return segment_edges(len(scores), count)[:-1]
    return SELECTORS[settings.method].pick(scores, count, video_seed(video, settings.seed))
