"""How the stages' plain functions run inside Beam.

Every record takes the one main output: some runners mix up tagged outputs and run only one leaf.
"""

from collections.abc import Iterator
from functools import partial

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows

from framebank.features.extraction import ledger
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.overlap import Overlap
from framebank.features.extraction.records import Outcome, Piece, Record, Source, Stored, Video
from framebank.features.extraction.site import Site, station_at
from framebank.features.extraction.stage import Context, Step, guarded
from framebank.features.extraction.write_shards import ShardWriter


class RunStep(beam.DoFn):
    """Runs `step` on the records of one type, `per_core` at a time for each core."""

    def __init__(
        self, step: Step, takes: type[Source | Video | Piece], needs: Needs, site: Site, per_core: int
    ) -> None:
        self._step, self._takes, self._needs, self._site, self._per_core = step, takes, needs, site, per_core

    def start_bundle(self) -> None:
        self._context = Context(self._needs, station_at(self._site))
        self._overlap = Overlap[Record](self._per_core * self._context.station.cores)

    def process(self, record):  # type: ignore[no-untyped-def]  # hints would make Beam choose coders
        if not isinstance(record, self._takes):
            yield record
            yield from self._overlap.ready()
        elif not self._context.station.stopping:
            work = partial(guarded, self._step, record, self._context)
            yield from self._overlap.start(work) if self._per_core else work()

    def finish_bundle(self) -> Iterator[object]:
        return map(GlobalWindows.windowed_value, self._overlap.drain())


class Write(beam.DoFn):
    def __init__(self, site: Site) -> None:
        self._site = site

    def start_bundle(self) -> None:
        self._writer = ShardWriter(station_at(self._site).bank)

    def process(self, record):  # type: ignore[no-untyped-def]
        if isinstance(record, Stored):
            self._writer.add(record)
        else:
            yield record

    def finish_bundle(self) -> None:
        self._writer.commit()


class Report(beam.DoFn):
    """Tells the launcher what happened to each video."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def start_bundle(self) -> None:
        self._station = station_at(self._site)
        self._totals: dict[str, Outcome] = {}

    def process(self, outcome):  # type: ignore[no-untyped-def]
        ledger.add_up(self._totals, outcome)
        self._station.on_outcome(outcome)

    def finish_bundle(self) -> None:
        ledger.post(self._site, self._totals.values())
