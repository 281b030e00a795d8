"""Where extraction runs: the settings that travel to a worker, and what each process keeps open."""

import threading
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import count

import msgspec

from framebank.features.bank import Bank
from framebank.features.extraction.decoders import Decoders
from framebank.features.extraction.records import Decoded, Outcome, Video
from framebank.machine import usable_cores


class Site(msgspec.Struct, frozen=True):
    """The bank that a run fills, and how its workers use their machines."""

    bank: str
    shard_format: str = "zarr"
    devices: tuple[str, ...] = ("auto",)
    cores: int | None = None  # of each worker; all that it may use by default
    stall_seconds: float = 60.0
    retry_failed: bool = False
    run_id: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)


class Station:
    """What all the stages of one run share within a process."""

    def __init__(self, site: Site, bank: Bank) -> None:
        self.site, self.bank = site, bank
        self.cores = site.cores or usable_cores()
        self.decoders = Decoders(self.cores)
        self.stopping = False
        self.on_outcome: Callable[[Outcome], None] = lambda outcome: None
        self._turns = count()

    def decode(self, task: str, video: Video, *arguments: object) -> Decoded:
        bare = Video(video.source, video.stamp, video.hash, timeline=video.timeline)
        return self.decoders.call((task, (bare, *arguments)), stall_seconds=self.site.stall_seconds)

    def next_device(self) -> str:
        return self.site.devices[next(self._turns) % len(self.site.devices)]

    def stop(self) -> None:
        """Take no more work. What is finished still reaches the bank."""
        self.stopping = True
        self.decoders.close()


class Claims:
    """Lets the first of several threads do a thing that only needs doing once."""

    def __init__(self) -> None:
        self._owners: dict[Hashable, object] = {}

    def first(self, thing: Hashable) -> bool:
        claimant = object()
        return self._owners.setdefault(thing, claimant) is claimant


# Some runners set a transform up again for every partition, so these outlive the transforms.
_stations: dict[Site, Station] = {}
_launched: set[Site] = set()
_RECENT_RUNS = 2
_lock = threading.Lock()


def station_at(site: Site, bank: Bank | None = None) -> Station:
    with _lock:
        if site not in _stations:
            # A worker is never told that a run has ended. One that has not gets a new station.
            for earlier in [each for each in _stations if each not in _launched][:-_RECENT_RUNS]:
                _stations.pop(earlier).decoders.release_idle()
            _stations[site] = Station(
                site, bank or Bank(site.bank, shard_format=site.shard_format, create=True)
            )
        return _stations[site]


@contextmanager
def launching(site: Site, bank: Bank) -> Iterator[Station]:
    """The station of a run that this process starts, and that shares its open bank."""
    _launched.add(site)
    station = station_at(site, bank)
    try:
        yield station
    finally:
        station.stop()
        with _lock:
            del _stations[site]
            _launched.remove(site)
