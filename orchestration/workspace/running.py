"""One pass of the pipeline: its progress, its signals, and the outcomes that it reports."""

import logging
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from framebank.errors import FramebankError, Interrupted
from framebank.features.bank import Bank
from framebank.features.extraction import ledger
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.records import Outcome, Source
from framebank.features.extraction.site import Site, Station, launching
from framebank.machine import usable_cores
from framebank.models.devices import gpu_count
from framebank.orchestration.progress import progress
from framebank.orchestration.workspace.options import Options
from framebank.storage import is_url, shown


def run_pipeline(
    sources: Sequence[Source], needs: Needs, bank: Bank, options: Options
) -> Iterator[tuple[str, Outcome]]:
    """Extract, and yield each path's outcome. After a signal, those of the videos that were finished."""
    runner, site = options.get("runner"), _site(bank, options)
    # Workers on a cluster have other working folders.
    sent = [s if is_url(s.path) else Source(os.path.abspath(s.path), s.clips) for s in sources]
    signals: list[int] = []
    with ExitStack() as stack:
        station = stack.enter_context(launching(site, bank))
        if not runner:
            station.decoders.warm_up(min(len(sources), station.cores))
            stack.enter_context(_stopping_on_signals(station, signals))
            advance = stack.enter_context(progress("Extracting", len(sources), "videos"))
            station.on_outcome = lambda outcome: advance(outcome.share)
        # Beam gives the root logger a handler unless it has one, and then talks through it.
        logging.root.addHandler(silence := logging.NullHandler())
        stack.callback(logging.root.removeHandler, silence)
        from framebank.pipelines.launch import launch

        launch(sent, needs=needs, site=site, runner=runner, beam_options=options.get("beam_options", ()))
    outcomes = ledger.collect(site)
    if not (outcomes or signals):
        raise FramebankError(f"no worker reported to {shown(site.bank)}; check that they all reach this bank")
    for source, as_sent in zip(sources, sent, strict=True):
        if outcome := outcomes.get(ledger.ledger_name(as_sent.path)):
            yield source.path, outcome
    if signals:
        raise Interrupted(signals[0])


def _site(bank: Bank, options: Options) -> Site:
    device, is_remote = options.get("device", "auto"), bool(options.get("runner"))
    gpus = gpu_count() if device == "auto" and not is_remote else 0
    return Site(
        bank.location,
        shard_format=options.get("format", "zarr"),
        devices=tuple(f"cuda:{number}" for number in range(gpus)) or (device,),
        # Other runners start a worker for each core by themselves.
        cores=options.get("workers") or (1 if is_remote else usable_cores()),
        stall_seconds=options.get("stall_seconds", Site("").stall_seconds),
        retry_failed=options.get("retry_failed", False),
    )


@contextmanager
def _stopping_on_signals(station: Station, received: list[int]) -> Iterator[None]:
    """The first signal lets the pipeline commit what is finished; a second does not wait for that."""

    def stop(number: int, frame: object) -> None:
        received.append(number)
        if len(received) > 1:
            raise Interrupted(number)
        station.stop()

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield
