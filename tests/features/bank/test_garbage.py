import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from framebank.errors import UsageError
from framebank.features.bank import Bank, GcReport, collect, describe, rewrite, verify
from framebank.features.tracks import Failure, Sighting
from tests.features.bank.samples import (
    EMBEDDING,
    FACTS,
    MOTION,
    assert_holds,
    data_file,
    flip,
    records,
    segment,
    snapshot,
)


def test_forgetting_takes_effect_at_once_and_the_bytes_go_after_the_grace_period(any_bank):
    any_bank.write([*records("kept", "private"), Sighting("/reused", "1", "kept")])
    any_bank.write([Sighting("/clips/private.avi", "2", "private"), Sighting("/reused", "2", "private")])
    any_bank.write([Failure("private", "broken", "private")])
    early_reader = Bank(any_bank.location)

    def traces():
        marks = (b"private", segment("private").values.tobytes())
        return [mark for content in snapshot(any_bank.location).values() for mark in marks if mark in content]

    report = collect(any_bank, forget=["private", "unknown"])
    assert (report.videos_forgotten, report.segments_dropped, report.bytes_removed) == (1, 2, 0)
    assert Bank(any_bank.location).holdings(["private"]) == {}
    assert list(any_bank.sightings()) == ["/clips/kept.avi"]
    assert traces()
    assert collect(any_bank, grace_seconds=0).bytes_removed == report.bytes_waiting
    assert not traces()
    assert_holds(early_reader, ["kept"])


def test_a_track_is_dropped_by_its_key(bank):
    bank.write(records("a"))
    with pytest.raises(UsageError, match=EMBEDDING.key):
        collect(bank, drop_tracks=["embeding"])
    collect(bank, drop_tracks=[EMBEDDING.key])
    assert bank.tracks() == [MOTION]
    assert list(bank.holdings("a")["a"].segments) == [MOTION.key]


def test_dropping_a_track_revives_neither_wrong_numbers_nor_old_failures(bank):
    bank.write([segment("a", MOTION, facts=replace(FACTS, frame_count=41, counted=False))])
    bank.write([Failure("a", "broken", "")])
    bank.write([segment("a")])
    collect(bank, drop_tracks=[EMBEDDING.key])
    assert bank.holdings("a") == {}


def test_a_dry_run_changes_nothing_and_tells_what_a_real_one_does(bank):
    for video in "aabc":
        bank.write(records(video))
    before = snapshot(bank.location)
    foreseen = collect(bank, forget=["c"], dry_run=True)
    assert snapshot(bank.location) == before
    done = collect(bank, forget=["c"])
    assert replace(foreseen, dry_run=False, bytes_waiting=done.bytes_waiting) == done
    assert (done.shards_rewritten, done.fragments_merged, done.segments_dropped) == (4, 4, 4)


def test_compaction_makes_bounded_files_and_then_rests(bank, monkeypatch):
    monkeypatch.setattr(rewrite, "SHARD_BYTES", 20_000)
    monkeypatch.setattr(rewrite, "FRAGMENT_ROWS", 25)
    videos = [f"video-{number}" for number in range(14)]
    for video in videos:
        bank.write(records(video))
    collect(bank, grace_seconds=0)
    info = describe(bank)
    assert (info.shards, info.fragments, info.retired_bytes) == ({"hdf5": 3}, 2, 0)
    assert collect(bank, grace_seconds=0) == GcReport(dry_run=False)

    # A shard whose rows straddle two fragments is restored when only one of them is lost.
    next(Path(bank.location, "index").iterdir()).unlink()
    verify(bank, repair=True)
    assert_holds(Bank(bank.location), videos)


def test_gc_does_not_launder_damage(bank):
    bank.write(records("a"))
    bank.write(records("b"))
    path, offset = data_file(bank, "a")
    flip(path, offset)
    assert collect(bank).damaged == [str(path)]
    assert len(bank.holdings("a")["a"].frames(EMBEDDING.key)) == 0


def test_files_that_are_not_ours_survive(any_bank):
    any_bank.write(records("a"))
    root = Path(any_bank.location)
    [shard] = (root / "shards").iterdir()
    folders = [
        root,
        root / "index",
        root / "shards",
        root / "tombstones",
        root / "runs",
        shard,
        shard / "data.zarr",
    ]
    foreign = [folder / name for folder in folders for name in ("notes.json", "x.parquet", "mine/data.h5")]
    for path in foreign:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    assert not verify(any_bank, repair=True).problems
    for _ in range(2):
        collect(any_bank, forget=["a"], grace_seconds=0)
    assert set(snapshot(root)) == {*foreign, root / "bank.json"}


def test_half_written_files_go_only_when_they_are_old(bank):
    bank.write(records("a"))
    old, young = (Path(bank.location, "index", f".framebank-{digit * 32}.partial") for digit in "01")
    old.touch()
    young.touch()
    os.utime(old, (0, 0))
    collect(bank)
    assert (old.exists(), young.exists()) == (False, True)
