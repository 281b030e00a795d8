"""The one way in which jobs get features: ask for clips, and whatever is missing is extracted."""

import os
import uuid
from collections.abc import Iterable, Sequence
from types import TracebackType

from framebank.errors import BadVideo, FramebankError, UsageError, choose
from framebank.features.bank import SHARD_FORMATS, Bank, BankDamage
from framebank.features.clips import Clip, Windows
from framebank.features.extraction.identity import recognise
from framebank.features.extraction.needs import Needs, Want
from framebank.features.extraction.plan import place, recall, remembered_path
from framebank.features.extraction.records import Placed, Source, Video
from framebank.models.devices import resolve_device
from framebank.orchestration.datasets import Dataset, load_dataset
from framebank.orchestration.progress import log
from framebank.orchestration.workspace.options import Options
from framebank.orchestration.workspace.share import share_of
from framebank.orchestration.workspace.summary import Tally, write_run_record
from framebank.storage import Location, is_url, shown

_PLAN_VIDEOS = 256  # whose timelines and scores are in memory together
_PASSES = 3  # a later one mends what an earlier one found damaged or wrongly numbered


class Workspace:
    def __init__(self, job: str, bank: Location, options: Options, known: type = Options) -> None:
        for name in options:
            choose("an option", name, known.__annotations__)
        choose("--format", options.get("format", "zarr"), dict.fromkeys(SHARD_FORMATS))
        if options.get("device", "auto") != "auto":
            resolve_device(options["device"])
        self.options, self.tally = options, Tally()
        self.record: dict[str, object] = {"job": job}  # what the run's record says beside the counts
        self.location = os.fspath(bank) if is_url(bank) else os.path.abspath(bank)
        self._bank: Bank | None = None
        self._known: dict[str, tuple[str, str]] = {}  # each path's stamp and hash, for this job

    @property
    def bank(self) -> Bank:
        """Opened, or created, only when it is needed: a refused job leaves nothing behind."""
        return self._bank or self.open_bank(create=True)

    @property
    def device(self) -> str:
        return resolve_device(self.options.get("device", "auto"))

    def open_bank(self, *, create: bool) -> Bank:
        self._bank = Bank(self.location, shard_format=self.options.get("format", "zarr"), create=create)
        for path in self._bank.damaged_index_files():
            log.warning("%s is damaged, and is passed over; run framebank verify --repair", path)
        return self._bank

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if not (self._bank and self.record) or isinstance(error, UsageError):
            return
        self.record["error"] = error and shown(str(error) if isinstance(error, Exception) else "interrupted")
        try:
            write_run_record(self.location, uuid.uuid4().hex, self.tally, self.record)
        except OSError as refusal:  # a bank that can only be read still serves
            log.info("No record of this run was written: %s", shown(str(refusal)))

    def dataset(
        self,
        source: Location | None,
        *,
        exclude: Iterable[Location | None] = (),
        shard: tuple[int, int] | None = None,
    ) -> Dataset:
        """The clips of `source`; without one, every video in the bank."""
        if source is None:
            return Dataset("the bank", tuple(map(Clip, self._remembered_paths())), (), None, ())
        self.record["source"] = shown(source)
        kind, annotations = self.options.get("dataset"), self.options.get("annotations")
        skipped = [self.location, *filter(None, exclude)]
        dataset = load_dataset(source, kind=kind, annotations=annotations, exclude=skipped)
        if shard:
            dataset = share_of(dataset, source, *shard)
        for path in dataset.missing:
            self.tally.reject(path, "missing", "it is listed, but there is no such file")
        return dataset

    def ensure(
        self, clips: Sequence[Clip], wants: Sequence[Want], windows: Windows | None = None
    ) -> list[Placed]:
        """Extract what is missing, and return the clips in order, without those of rejected videos."""
        needs, placed = Needs(tuple(wants), windows), dict[Clip, list[Placed]]()
        missing = self.plan(clips, needs, placed)
        for attempt in range(_PASSES):
            if not missing:
                break
            self._extract(
                missing, needs, retry_failed=not attempt and self.options.get("retry_failed", False)
            )
            missing = self._plan(
                [s for s in missing if s.path not in self.tally.rejected], needs, placed, False
            )
        for source in missing:
            self.tally.reject(source.path, "unstable", "it decodes differently each time that it is read")
        return [window for clip in clips for window in placed.get(clip, ())]

    def require(self, clips: Sequence[Clip], wants: Sequence[Want]) -> list[Placed]:
        """Like `ensure`, for a job that has begun to rely on these very clips."""
        placed = self.ensure(clips, wants)
        if len(placed) < len(clips):
            lost = {clip.path for clip in clips} - {each.span.clip.path for each in placed}
            problem = self.tally.rejected[min(lost or self.tally.rejected)]
            raise FramebankError(f"{problem.path} failed during the job ({problem.message}); run it again")
        return placed

    def plan(self, clips: Sequence[Clip], needs: Needs, placed: dict[Clip, list[Placed]]) -> list[Source]:
        """Put the clips that the bank can serve into `placed`, and return the videos that need work."""
        by_path: dict[str, dict[Clip, None]] = {}
        for clip in clips:
            by_path.setdefault(clip.path, {})[clip] = None
        self.tally.paths.update(by_path)
        sources = [Source(path, tuple(its_clips)) for path, its_clips in by_path.items()]
        return self._plan(sources, needs, placed, self.options.get("retry_failed", False))

    def recalled(self, source: Source, needs: Needs) -> Video:
        """What the bank holds of a video that has been planned; nothing, if it is new."""
        return self._recall([source], needs)[0] if source.path in self._known else Video(source, "", "0")

    def _plan(
        self, sources: Sequence[Source], needs: Needs, placed: dict[Clip, list[Placed]], retry_failed: bool
    ) -> list[Source]:
        self._recognise([source for source in sources if source.path not in self._known])
        known = [source for source in sources if source.path in self._known]
        missing = {s.path for s in sources if s.path not in self._known and s.path not in self.tally.rejected}
        for first in range(0, len(known), _PLAN_VIDEOS):
            for video in self._recall(known[first : first + _PLAN_VIDEOS], needs):
                if (found := place(video, needs)) is not None:
                    self._accept(video, found, placed)
                elif video.failure and not retry_failed:
                    self.tally.reject(video.source.path, video.failure.reason, video.failure.message)
                else:
                    missing.add(video.source.path)
        return [source for source in sources if source.path in missing]

    def _recognise(self, sources: Sequence[Source]) -> None:
        names = [remembered_path(source.path) for source in sources]
        sightings = self.bank.sightings(names) if names else {}
        for source, name in zip(sources, names, strict=True):
            try:
                if video := recognise(source, sightings.get(name)):
                    self._known[source.path] = video.stamp, video.hash
            except BadVideo as bad:
                self.tally.reject(source.path, bad.reason, bad.message)

    def _recall(self, sources: Sequence[Source], needs: Needs) -> list[Video]:
        while True:
            videos = [Video(source, *self._known[source.path]) for source in sources]
            try:
                recall(videos, needs, self.bank)
            except BankDamage as damage:  # raised once: from now on it counts as never extracted
                log.warning("%s", damage)
            else:
                return videos

    def _accept(self, video: Video, found: list[Placed], placed: dict[Clip, list[Placed]]) -> None:
        assert video.timeline
        facts, path = video.timeline.facts, video.source.path
        for window in found:
            placed.setdefault(window.span.clip, []).append(window)
        if facts.damage:
            self.tally.note_damage(path, facts.damage)
        for clip in video.source.clips:
            if clip not in placed:
                message = (
                    f"a clip starts at {clip.start} s, but the video ends at {facts.duration_seconds:g} s"
                )
                self.tally.reject(path, "clip_outside_video", message)

    def _extract(self, sources: Sequence[Source], needs: Needs, *, retry_failed: bool) -> None:
        from framebank.orchestration.workspace.running import run_pipeline

        options: Options = {**self.options, "retry_failed": retry_failed}
        for path, outcome in run_pipeline(sources, needs, self.bank, options):
            self.tally.count(path, outcome)
            if outcome.video:
                self._known[path] = "", outcome.video
        self.bank.refresh()

    def _remembered_paths(self) -> list[str]:
        """Every path that the bank has seen, except the old names of files that have moved."""
        names: dict[str, list[str]] = {}
        for path, sighting in self.open_bank(create=False).sightings().items():
            self._known[path] = sighting.stamp, sighting.video
            names.setdefault(sighting.video, []).append(path)
        current = (
            (paths[1:] and [p for p in paths if is_url(p) or os.path.exists(p)]) or paths
            for paths in names.values()
        )
        return sorted(path for paths in current for path in paths)
