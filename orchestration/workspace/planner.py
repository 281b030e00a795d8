"""Which clips the bank can serve, from remembered hashes alone: no video is opened."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from framebank.errors import BadVideo, FramebankError
from framebank.features.bank import Bank, BankDamage
from framebank.features.clips import Clip
from framebank.features.extraction.identity import recognise
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.plan import place, recall, remembered_path
from framebank.features.extraction.records import Placed, Source, Video
from framebank.orchestration.progress import log
from framebank.orchestration.workspace.batches import batches_of
from framebank.orchestration.workspace.summary import Tally
from framebank.storage import is_url, shown

_MOST_VIDEOS = 1024  # whose holdings are in memory together


def sources_of(clips: Sequence[Clip]) -> list[Source]:
    by_path: dict[str, dict[Clip, None]] = {}
    for clip in clips:
        by_path.setdefault(clip.path, {})[clip] = None
    return [Source(path, tuple(its_clips)) for path, its_clips in by_path.items()]


class Planner:
    """`hashes` holds each path's content, which is settled once for a job."""

    def __init__(self, bank: Bank, tally: Tally) -> None:
        self.bank, self._tally = bank, tally
        self.hashes: dict[str, str] = {}

    def plan(
        self, sources: Sequence[Source], needs: Needs, *, retry_failed: bool
    ) -> tuple[dict[Clip, list[Placed]], list[Source]]:
        """The clips that are ready, and the videos that need work. Any others are rejected."""
        tally, placed = self._tally, dict[Clip, list[Placed]]()
        tally.paths.update(source.path for source in sources)
        missing = self._recognise([source for source in sources if source.path not in self.hashes])
        for video in self.recalled([source for source in sources if source.path in self.hashes], needs):
            if (found := place(video, needs)) is not None:
                for window in found:
                    placed.setdefault(window.span.clip, []).append(window)
                tally.accept(video, [clip for clip in video.source.clips if clip not in placed])
            elif video.failure and not retry_failed:
                tally.reject(video.source.path, video.failure.reason, video.failure.message)
            else:
                missing.add(video.source.path)
        return placed, [source for source in sources if source.path in missing]

    def recalled(self, sources: Sequence[Source], needs: Needs) -> Iterator[Video]:
        """What the bank holds of videos whose hashes are known."""
        for first in range(0, len(sources), _MOST_VIDEOS):
            some = sources[first : first + _MOST_VIDEOS]
            holdings = self.bank.holdings([self.hashes[source.path] for source in some])
            lengths = {video: held.facts.frame_count for video, held in holdings.items() if held.facts}
            for batch in batches_of(some, [lengths.get(self.hashes[source.path], 0) for source in some]):
                yield from self._recall(batch, needs)

    def remembered_paths(self) -> list[str]:
        """Every video in the bank, under each path that still has it, or else under those that had it."""
        if lost := self.bank.unindexed_shards():
            raise FramebankError(f"the index has lost {shown(lost[0])}; run framebank verify --repair")
        sightings, present, gone = self.bank.sightings(), set[str](), []
        for path, sighting in sightings.items():
            if is_url(path):
                self.hashes[path] = sighting.video
            elif os.path.exists(path):
                with suppress(BadVideo):
                    if recognise(Source.of(path), sighting):  # else it has changed, and is read again
                        self.hashes[path] = sighting.video
            else:
                gone.append(path)
                continue
            present.add(path)
        found = set(self.hashes.values())
        orphaned = [sightings[path] for path in gone if sightings[path].video not in found]
        # Of a bad file that has been deleted, there is nothing left to report.
        for first in range(0, len(orphaned), _MOST_VIDEOS):
            some = orphaned[first : first + _MOST_VIDEOS]
            holdings = self.bank.holdings([seen.video for seen in some])
            useful = {video for video, holding in holdings.items() if holding.facts}
            self.hashes |= {seen.path: seen.video for seen in some if seen.video in useful}
        return sorted(present | self.hashes.keys())

    def _recognise(self, sources: Sequence[Source]) -> set[str]:
        """Take the hashes of untouched files from the bank, and return the paths that must be read."""
        names, unknown = [remembered_path(source.path) for source in sources], set()
        sightings = self.bank.sightings(names)
        for source, name in zip(sources, names, strict=True):
            try:
                if video := recognise(source, sightings.get(name)):
                    self.hashes[source.path] = video.hash
                else:
                    unknown.add(source.path)
            except BadVideo as bad:
                self._tally.reject(source.path, bad.reason, bad.message)
        return unknown

    def _recall(self, sources: Sequence[Source], needs: Needs) -> list[Video]:
        while True:
            videos = [Video(source, "", self.hashes[source.path]) for source in sources]
            try:
                recall(videos, needs, self.bank)
            except BankDamage as damage:  # raised once: from now on it counts as never extracted
                log.warning("%s", damage)
            else:
                return videos
