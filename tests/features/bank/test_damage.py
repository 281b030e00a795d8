import builtins
import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from framebank.features.bank import Bank, BankDamage, BankUnavailable, NotHeld, collect, verify
from framebank.features.bank.files import Files
from tests.features.bank.samples import (
    EMBEDDING,
    MOTION,
    assert_holds,
    data_file,
    flip,
    records,
    snapshot,
    values_of,
)

HARMS = {
    "flipped": lambda path: flip(path, path.stat().st_size // 2),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "deleted": Path.unlink,
}


def held(bank, video):
    holding = Bank(bank.location).holdings([video]).get(video)
    return holding is not None and len(holding.frames(EMBEDDING.key)) > 0


@pytest.mark.parametrize("harm", HARMS)
def test_harm_to_any_file_is_found_never_served_and_repaired(any_bank, tmp_path, harm):
    any_bank.write(records("a"))
    harmed = [path for path in snapshot(any_bank.location) if not path.name.startswith(("bank", "committed"))]
    Bank(any_bank.location, shard_format="hdf5").write(records("b"))
    for number, path in enumerate(harmed):
        copy = shutil.copytree(any_bank.location, tmp_path / str(number))
        HARMS[harm](copy / path.relative_to(any_bank.location))
        bank = Bank(copy)
        assert_holds(bank, ["b"])
        try:
            [values] = bank.read([("a", MOTION.key, None)])
        except BankDamage, NotHeld:
            assert path.suffix != ".json"
        else:
            assert np.array_equal(values, values_of("a", MOTION, range(10)))
        assert verify(bank, repair=True).problems
        assert not verify(bank).problems
        if path.suffix not in (".json", ".parquet"):
            bank.write(records("a"))
        assert_holds(Bank(copy), ["a", "b"])


def test_a_read_names_the_damage_and_drops_only_that(any_bank):
    any_bank.write(records("a", "b", "c"))
    for video in "ab":
        path, offset = data_file(any_bank, video)
        flip(path, offset + 5)
    with pytest.raises(BankDamage, match=path.name):
        any_bank.read([("a", EMBEDDING.key, np.array([3]))])
    assert [held(any_bank, video) for video in "abc"] == [False, False, True]
    any_bank.write(records("a", "b"))
    assert_holds(Bank(any_bank.location), "abc")
    collect(any_bank)
    assert not verify(any_bank).problems


@pytest.mark.parametrize("read_first", [True, False])
def test_a_second_copy_stands_in_for_a_damaged_one(bank, read_first):
    bank.write(records("a"))
    bank.write(records("a"))
    flip(*data_file(bank, "a"))
    if read_first:
        assert_holds(bank, "a")
    assert verify(bank, repair=True).segments_dropped == 1
    assert_holds(Bank(bank.location), "a")


def test_a_read_only_bank_names_its_damage(bank, monkeypatch):
    for _ in range(2):
        bank.write(records("a"))
    for row in bank.holdings("a")["a"].segments[EMBEDDING.key]:
        flip(Path(bank.location, row.path), row.offset)

    def refuse(*_):
        raise BankUnavailable("read-only")

    monkeypatch.setattr(Files, "write", refuse)
    with pytest.raises(BankDamage):
        bank.read([("a", EMBEDDING.key, None)])


@pytest.mark.parametrize(
    "mend", [lambda bank: verify(bank, repair=True), lambda bank: collect(bank, grace_seconds=0)]
)
def test_a_lost_index_comes_back_without_what_was_forgotten(bank, mend):
    bank.write(records("a", "gone"))
    bank.write(records("b"))
    collect(bank, forget=["gone"])
    shutil.rmtree(Path(bank.location, "index"))
    before = snapshot(bank.location)
    assert [problem.fault for problem in verify(bank).problems] == ["is missing from the index"]
    assert snapshot(bank.location) == before
    assert mend(bank).shards_reindexed == 1
    assert_holds(Bank(bank.location), "ab")
    assert not held(bank, "gone")
    assert not verify(bank).problems


def test_the_shard_of_a_deleted_fragment_is_named(bank):
    bank.write(records("a"))
    bank.write(records("b"))
    collect(bank)  # The shards that this retires are not indexed either, and are no loss.
    bank.write(records("c"))
    shard = data_file(bank, "c")[0].parent
    assert bank.unindexed_shards() == []
    max(Path(bank.location, "index").iterdir()).unlink()
    assert bank.unindexed_shards() == [str(shard)]
    verify(bank, repair=True)
    assert bank.unindexed_shards() == []


def test_a_deleted_shard_folder_is_dropped(bank):
    bank.write(records("a"))
    shutil.rmtree(Path(bank.location, "shards"))
    report = verify(bank, repair=True)
    assert ([problem.fault for problem in report.problems], report.segments_dropped) == (["is absent"], 2)
    assert not held(bank, "a")
    assert not verify(bank).problems


def test_a_damaged_tombstone_loses_nothing(bank):
    bank.write(records("a"))
    bank.write(records("b"))
    collect(bank)
    [tombstone] = Path(bank.location, "tombstones").iterdir()
    flip(tombstone, 20)
    bank = Bank(bank.location)
    assert bank.damaged_index_files() == [str(tombstone)]
    assert verify(bank, repair=True).problems
    collect(bank, grace_seconds=0)
    assert not tombstone.exists()
    assert_holds(Bank(bank.location), "ab")


@pytest.mark.parametrize(("module", "function"), [(builtins, "open"), (os, "scandir")])
def test_an_io_error_is_not_taken_for_damage(bank, monkeypatch, module, function):
    bank.write(records("a"))
    bank.write(records("b"))
    before, real = snapshot(bank.location), getattr(module, function)

    def failing(path, *arguments, **options):
        if "/shards/" in str(path):
            raise OSError(errno.EIO, "Input/output error")
        return real(path, *arguments, **options)

    attempts = [lambda: verify(bank, repair=True), lambda: collect(bank, grace_seconds=0)]
    with monkeypatch.context() as patch:
        patch.setattr(module, function, failing)
        for attempt in attempts + [lambda: assert_holds(bank, "a")] * (function == "open"):
            with pytest.raises(BankUnavailable, match="Input/output error"):
                attempt()
    assert snapshot(bank.location) == before


def test_an_unmounted_disk_is_not_taken_for_damage(bank, tmp_path):
    bank.write(records("a"))
    os.rename(bank.location, tmp_path / "away")
    for attempt in (lambda: assert_holds(bank, "a"), lambda: bank.write(records("b"))):
        with pytest.raises(BankUnavailable, match="has gone"):
            attempt()
    os.rename(tmp_path / "away", bank.location)
    assert_holds(bank, "a")
