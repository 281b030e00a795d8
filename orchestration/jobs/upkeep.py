"""`info`, `verify` and `gc`: look after a bank."""

import os
from collections.abc import Sequence
from contextlib import suppress

from framebank.errors import BadVideo, UsageError
from framebank.features import bank as banks
from framebank.features.extraction.identity import recognise
from framebank.features.extraction.plan import remembered_path
from framebank.features.extraction.records import Source
from framebank.features.video.source import hash_of
from framebank.orchestration.datasets import load_dataset
from framebank.orchestration.progress import progress
from framebank.storage import Location, one_or_many, shown


def info(*, bank: Location) -> banks.BankInfo:
    """The bank's tracks, their coverage and size, and the videos that it remembers as bad."""
    return banks.describe(banks.Bank(bank))


def verify(*, bank: Location, repair: bool = False) -> banks.VerifyReport:
    """Check every checksum. `repair` rebuilds a lost index, and drops what is damaged."""
    with progress("Verifying", 100, "%") as advance:
        return banks.verify(
            banks.Bank(bank), repair=repair, on_progress=lambda done, total: advance(100 / total)
        )


def gc(
    *,
    bank: Location,
    forget: Location | Sequence[Location] = (),
    drop_tracks: str | Sequence[str] = (),
    dry_run: bool = False,
    grace_seconds: float = banks.GRACE_SECONDS,
) -> banks.GcReport:
    """Remove waste, unwanted tracks and the videos of the sources in `forget`, and merge small files."""
    opened = banks.Bank(bank)
    videos = {video for source in one_or_many(forget) for video in _videos_of(source, opened)}
    return banks.collect(
        opened,
        drop_tracks=one_or_many(drop_tracks),
        forget=videos,
        dry_run=dry_run,
        grace_seconds=grace_seconds,
    )


def _videos_of(source: Location, bank: banks.Bank) -> set[str]:
    """What the source holds now, and all that the bank has ever seen at or under its path."""
    if not os.fspath(source).strip():
        raise UsageError("--forget is empty; name the videos that must go")
    paths: list[str] = []
    with suppress(UsageError):
        dataset = load_dataset(source, exclude=[bank.location])
        paths = [*dataset.missing, *(clip.path for clip in dataset.clips)]
    place, names = remembered_path(os.fspath(source)).rstrip("/") + "/", set(map(remembered_path, paths))
    history = (seen for seen in bank.history() if seen.path in names or f"{seen.path}/".startswith(place))
    videos, sightings = {seen.video for seen in history}, bank.sightings(sorted(names))
    for path in set(paths):
        with suppress(BadVideo):
            known = recognise(Source.of(path), sightings.get(remembered_path(path)))
            videos.add(known.hash if known else hash_of(path))
    if not videos:
        raise UsageError(f"--forget {shown(source)} names no video, on disk or in the bank; check the path")
    return videos
