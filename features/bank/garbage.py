"""gc: drop what is unwanted, merge what is small, and remove what has waited out its grace period."""

import re
import time
from collections.abc import Iterable

import msgspec

from framebank.errors import UsageError, choose
from framebank.features.bank.bank import Bank
from framebank.features.bank.files import Files
from framebank.features.bank.index import FRAGMENT
from framebank.features.bank.layout import PARTIAL, time_of
from framebank.features.bank.rewrite import Rewrite
from framebank.features.bank.rows import DamageRow, SegmentRow
from framebank.features.bank.shards import Shard, list_shards
from framebank.features.bank.survey import Survey, Unwanted
from framebank.features.bank.tombstones import TOMBSTONE, retire

GRACE_SECONDS = 3600.0


class GcReport(msgspec.Struct):
    """What gc did or, in a dry run, would do."""

    dry_run: bool
    videos_forgotten: int = 0
    segments_dropped: int = 0
    orphans: int = 0
    shards_rewritten: int = 0
    fragments_merged: int = 0
    shards_reindexed: int = 0
    bytes_removed: int = 0
    bytes_waiting: int = 0  # retired, for a gc after the grace period to remove
    damaged: list[str] = []  # files of which something could not be read


def collect(
    bank: Bank,
    *,
    drop_tracks: Iterable[str] = (),
    forget: Iterable[str] = (),
    dry_run: bool = False,
    grace_seconds: float = GRACE_SECONDS,
) -> GcReport:
    """Tidy a bank, also while others use it. `drop_tracks` are track keys, `forget` content hashes."""
    if not grace_seconds >= 0:
        raise UsageError(f"the grace period is {grace_seconds} seconds; it must be 0 or more")
    files, unwanted = bank.files, Unwanted(frozenset(drop_tracks), frozenset(forget))
    survey = Survey(bank, unwanted)
    # Never act on a part of the index: what it has lost would look like garbage.
    report = GcReport(dry_run, shards_reindexed=survey.restore_index(store=not dry_run))
    for key in sorted(unwanted.tracks):
        choose("the track to drop", key, dict(sorted(survey.index.tracks.items())))

    rewrite = Rewrite(survey, fallback_format=bank.shard_format)
    rewrite.include_small_shards()
    old = time.time() - grace_seconds
    orphans = {shard.path for shard in survey.orphans() if time_of(shard.id) <= old * 1e9}
    report.videos_forgotten, report.orphans = len(survey.forgotten), len(orphans)
    report.shards_rewritten = len(rewrite.moving)
    retiring = set()
    if rewrite.is_needed():
        report.fragments_merged = len(survey.index.fragments)
        retiring = rewrite.retiring | {survey.shard(id).path for id in rewrite.moving}

    if dry_run:
        due = {path for t in survey.index.tombstones.values() if t and t.since <= old for path in t.retired}
        due |= orphans | (retiring if grace_seconds == 0 else set())
        sizes = _sizes(files, survey.shards.values())
        report.bytes_removed = sum(sizes.get(path, 0) for path in due)
        report.bytes_waiting = sum(sizes.get(path, 0) for path in (survey.retired | retiring) - due)
    else:
        for id, usage in survey.usage.items():
            if id not in rewrite.moving and id in survey.shards and not survey.shards[id].committed_rows:
                survey.shards[id].write_receipt(files, usage.rows)
        if retiring:
            rewrite.run()
        if orphans:
            retire(files, orphans, since=0)  # They have waited already, and nobody reads them.
        _sweep(bank, report, before=time.time() - grace_seconds)
    report.segments_dropped = survey.leaving[SegmentRow] + len(rewrite.damaged)
    report.damaged = sorted(map(files.shown, {*survey.index.damaged, *(row.path for row in rewrite.damaged)}))
    return report


def _sweep(bank: Bank, report: GcReport, *, before: float) -> None:
    """Remove what was retired before that time."""
    bank.refresh()
    files, index = bank.files, bank.index
    shards = {shard.path: shard for shard in list_shards(files).values()}
    sizes = _sizes(files, shards.values())
    tombstones = {name: tombstone for name, tombstone in index.tombstones.items() if tombstone}
    due = {name: tombstone.retired for name, tombstone in tombstones.items() if tombstone.since <= before}
    going = set().union(*due.values())
    # A writer may have committed a shard just as it was retired. The next gc moves its rows.
    rows = (row for step in index.walk() for row in step) if going & shards.keys() else ()
    going -= {Shard(id).path for id in {row.shard for row in rows if not isinstance(row, DamageRow)}}
    for path in sorted(going):
        if path in shards:
            shards[path].remove(files)
        elif FRAGMENT.fullmatch(path) or TOMBSTONE.fullmatch(path):
            files.remove(path)
    for name, retired in due.items():
        if retired <= going:
            files.remove(name)
    waiting = set().union(*(tombstone.retired for tombstone in tombstones.values())) - going
    report.bytes_removed = sum(sizes.get(path, 0) for path in going)
    report.bytes_waiting = sum(sizes.get(path, 0) for path in waiting)

    # Files that a killed process left half written.
    loose = [*files.names(), *sizes, *(f"{path}/{name}" for path in shards for name in shards[path].sizes)]
    for path in loose:
        if re.fullmatch(PARTIAL, path.rpartition("/")[2]) and files.modified(path) <= before:
            files.remove(path)


def _sizes(files: Files, shards: Iterable[Shard]) -> dict[str, int]:
    """Of each shard, and of each file beside the index's fragments and the tombstones, by path."""
    sizes = {shard.path: sum(shard.sizes.values()) for shard in shards}
    for folder in ("index", "tombstones"):
        sizes |= {f"{folder}/{name}": size for name, size in files.sizes(folder).items()}
    return sizes
