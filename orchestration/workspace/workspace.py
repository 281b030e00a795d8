"""The one way in which jobs get features: ask for clips, and whatever is missing is extracted."""

import os
import uuid
from collections.abc import Iterable, Sequence
from types import TracebackType

from framebank.errors import FramebankError, UsageError, choose
from framebank.features.bank import SHARD_FORMATS, Bank
from framebank.features.clips import Clip, Windows
from framebank.features.extraction.needs import Needs, Want
from framebank.features.extraction.records import RUN_AGAIN, Placed, Source
from framebank.models.devices import resolve_device
from framebank.orchestration.datasets import Dataset, load_dataset
from framebank.orchestration.progress import log
from framebank.orchestration.recipes import Recipe
from framebank.orchestration.workspace.options import Options
from framebank.orchestration.workspace.planner import Planner, sources_of
from framebank.orchestration.workspace.share import share_of
from framebank.orchestration.workspace.summary import Tally, write_run_record
from framebank.storage import Location, is_url, shown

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
        self.recipes: list[Recipe] = []
        self.location = os.fspath(bank) if is_url(bank) else os.path.abspath(bank)
        self._planner: Planner | None = None

    @property
    def planner(self) -> Planner:
        """The bank is opened, or created, only when it is needed: a refused job leaves nothing behind."""
        return self._planner or self._open(create=True)

    @property
    def bank(self) -> Bank:
        return self.planner.bank

    @property
    def device(self) -> str:
        return resolve_device(self.options.get("device", "auto"))

    def __enter__(self) -> Workspace:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if not (self._planner and self.record) or isinstance(error, UsageError):
            return
        self.record["recipes"] = [recipe.without_credentials() for recipe in self.recipes]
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
            return Dataset(
                "the bank", tuple(map(Clip, self._open(create=False).remembered_paths())), (), None, ()
            )
        if not isinstance(source, str | os.PathLike):
            raise UsageError("the source is one path, glob or URL; put a list of videos into a table")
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
        needs, retry = Needs(tuple(wants), windows), self.options.get("retry_failed", False)
        placed, missing = self.planner.plan(sources_of(clips), needs, retry_failed=retry)
        for _ in range(_PASSES):
            if missing:
                worked_on, retry = self._extract(missing, needs, retry_failed=retry), False
                more, missing = self.planner.plan(worked_on, needs, retry_failed=False)
                placed |= more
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

    def _open(self, *, create: bool) -> Planner:
        bank = Bank(self.location, shard_format=self.options.get("format", "zarr"), create=create)
        for path in bank.damaged_index_files():
            log.warning("%s is damaged, and is passed over; run framebank verify --repair", path)
        self._planner = Planner(bank, self.tally)
        return self._planner

    def _extract(self, sources: Sequence[Source], needs: Needs, *, retry_failed: bool) -> list[Source]:
        """Run the pipeline once, and return the sources that it did not reject."""
        from framebank.orchestration.workspace.running import run_pipeline

        options: Options = {**self.options, "retry_failed": retry_failed}
        hashes, refusals = self.planner.hashes, {}
        for path, outcome in run_pipeline(sources, needs, self.bank, options):
            self.tally.count(path, outcome)
            if outcome.video:
                hashes[path] = outcome.video
            if outcome.reason and outcome.reason != RUN_AGAIN:
                refusals[outcome.video or path] = outcome.reason, outcome.message
        self.bank.refresh()
        worked_on = []
        for source in sources:
            # By content where it is known, since only one of several copies was tried.
            if refusal := refusals.get(hashes.get(source.path, "")) or refusals.get(source.path):
                self.tally.reject(source.path, *refusal)
            else:
                worked_on.append(source)
        return worked_on
