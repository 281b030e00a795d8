"""verify: check every byte against its checksum, and mend what can be mended."""

from collections.abc import Callable, Iterable, Iterator

import msgspec

from framebank.features.bank.bank import Bank
from framebank.features.bank.files import Files
from framebank.features.bank.fragments import Fragment
from framebank.features.bank.layout import checksum
from framebank.features.bank.reading import read_segments
from framebank.features.bank.rewrite import Rewrite
from framebank.features.bank.rows import DamageRow, SegmentRow
from framebank.features.bank.shards import Shard
from framebank.features.bank.survey import Survey, Unwanted


class Problem(msgspec.Struct, frozen=True):
    file: str
    fault: str


class VerifyReport(msgspec.Struct):
    """`problems` are those found before any repair. Orphans are waste for gc, not damage."""

    shards: int
    fragments: int
    bytes: int
    orphans: int
    problems: list[Problem]
    repaired: bool = False
    shards_reindexed: int = 0
    segments_dropped: int = 0  # damaged ones, which the next job extracts again


def verify(
    bank: Bank, *, repair: bool = False, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> VerifyReport:
    """Read the whole bank. `on_progress` hears how many shards are checked, and of how many."""
    files, survey = bank.files, Survey(bank, Unwanted())
    ids = _committed(survey)
    report = VerifyReport(
        shards=len(ids),
        fragments=len(survey.index.fragments),
        bytes=sum(size for id in ids for size in survey.shard(id).sizes.values()),
        orphans=len(survey.orphans()),
        problems=[],
    )
    suspects = set()
    for done, id in enumerate(sorted(ids), 1):
        if any(_faults(files, survey.shard(id))):
            suspects.add(id)
        on_progress(done, len(ids))
    if not (suspects or survey.index.damaged or survey.unindexed_shards()):
        return report

    # Writers and gc may have been at work, so only what is still wrong on a second look counts.
    survey = Survey(bank, Unwanted())
    faults = {id: list(_faults(files, survey.shard(id))) for id in sorted(suspects & _committed(survey))}
    report.problems = [
        *(Problem(files.shown(path), "does not match its checksum") for path in survey.index.damaged),
        *(
            Problem(files.shown(shard.path), "is missing from the index")
            for shard in survey.unindexed_shards()
        ),
        *(problem for problems in faults.values() for problem in problems),
    ]
    if repair and report.problems:
        _repair(bank, survey, {id for id in faults if faults[id]}, report)
    return report


def _committed(survey: Survey) -> set[str]:
    return {*survey.usage, *(shard.id for shard in survey.unindexed_shards())}


def _faults(files: Files, shard: Shard) -> Iterator[Problem]:
    contents = shard.contents(files)
    if contents is None:
        yield Problem(files.shown(shard.path), "has no intact description" if shard.sizes else "is absent")
        return
    for name, expected in contents.files.items():
        path = f"{shard.path}/{name}"
        content = files.read(path)
        if content is None:
            yield Problem(files.shown(path), "is absent")
        elif checksum(content) != expected:
            yield Problem(files.shown(path), "does not match its checksum")


def _repair(bank: Bank, survey: Survey, damaged_shards: set[str], report: VerifyReport) -> None:
    report.shards_reindexed = survey.restore_index(store=True)
    # Withdrawn first, so that an intact copy is not dropped as the duplicate of a damaged one.
    withdrawals = [
        DamageRow.of(segment)
        for segment, values in read_segments(bank.files, _segments_in(survey, damaged_shards))
        if values is None
    ]
    survey.add([Fragment.of(withdrawals, {})] if withdrawals else [], store=True)
    rewrite = Rewrite(survey, fallback_format=bank.shard_format)
    rewrite.moving |= damaged_shards
    rewrite.run()
    bank.refresh()
    report.repaired, report.segments_dropped = True, len(withdrawals) + len(rewrite.damaged)


def _segments_in(survey: Survey, shards: set[str]) -> Iterable[SegmentRow]:
    rows = (row for step in survey.index.walk() for row in step)
    return (row for row in rows if isinstance(row, SegmentRow) and row.shard in shards)
