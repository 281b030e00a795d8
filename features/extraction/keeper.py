"""Keeps the frames that selection is likely to pick, so that most videos are decoded only once."""

from collections import deque
from itertools import pairwise

import msgspec
import numpy as np

from framebank.features.extraction.needs import Needs
from framebank.features.extraction.plan import picks_in, spans_in
from framebank.features.extraction.records import PIECE_BYTES, KeptFrames, Video
from framebank.features.motion import MotionSettings
from framebank.features.select import segment_edges
from framebank.features.video.frame import Frame
from framebank.features.views import View


class Contest(msgspec.Struct, eq=False):
    """The frames from `first` up to `stop`, of which the one with the most motion will be picked."""

    first: int
    stop: int
    views: tuple[View, ...]
    motion: MotionSettings
    leader: Frame | None = None
    lead: float = -np.inf


def contests_of(video: Video, needs: Needs) -> list[Contest]:
    """The earliest picks that can be foreseen from the video's timeline, as many as fit a piece."""
    contests = []
    for want in needs.wants:
        views = tuple({encoder.view for encoder in want.encoders})
        if not views:
            continue
        size, spans = sum(view.size_bytes for view in views), spans_in(video, needs)
        if len(spans) * want.select.frames * size > 4 * PIECE_BYTES:
            continue  # So few would fit that they are not worth their memory.
        for span in spans:
            if want.select.reads == "motion":
                edges = (span.first + segment_edges(span.stop - span.first, want.select.frames)).tolist()
                bounds = [(first, stop) for first, stop in pairwise(edges) if first < stop]
            else:
                picks = np.unique(picks_in(video, span, want))[: PIECE_BYTES // size]
                bounds = [(pick, pick + 1) for pick in picks.tolist()]
            contests += [Contest(first, stop, views, want.motion) for first, stop in bounds]
    contests.sort(key=lambda contest: contest.first)
    sizes = np.cumsum([sum(view.size_bytes for view in contest.views) for contest in contests])
    return contests[: sizes.searchsorted(PIECE_BYTES)]


class Keeper:
    """Holds only the leader of each open contest at full size. A wrong guess costs a second decode."""

    def __init__(self, contests: list[Contest]) -> None:
        self._waiting = deque(contests)
        self._open: list[Contest] = []
        self._kept: KeptFrames = {}

    def offer(self, frame: Frame, motion: dict[MotionSettings, float]) -> None:
        while self._waiting and self._waiting[0].first <= frame.number:
            self._open.append(self._waiting.popleft())
        for contest in self._open[:]:
            score = motion.get(contest.motion, 0.0)
            if frame.number < contest.stop and score > contest.lead:
                contest.leader, contest.lead = frame, score
            if frame.number + 1 >= contest.stop:
                self._close(contest)

    def finish(self) -> KeptFrames:
        while self._open:
            self._close(self._open[0])
        return self._kept

    def _close(self, contest: Contest) -> None:
        self._open.remove(contest)
        frame, contest.leader = contest.leader, None
        if frame is None:
            return
        for view in contest.views:
            if frame.number not in self._kept.setdefault(view, {}):
                self._kept[view][frame.number] = frame.render(view)
