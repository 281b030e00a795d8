"""Stop a writer or gc at each of its steps in turn, or let another one work in between."""

import errno
import itertools
import os
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from framebank.features.bank import Bank, BankUnavailable, collect, verify
from tests.features.bank.samples import assert_holds, records, snapshot


class Killed(BaseException):
    pass


@contextmanager
def before_step(number, action):
    """Run `action` before that change to the disk. Yields a list that tells whether it came to it."""
    steps, reached = itertools.count(), []

    def stepping(real):
        def step(*arguments):
            if next(steps) == number:
                reached.append(True)
                action()
            return real(*arguments)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "remove"):
            patch.setattr(os, name, stepping(getattr(os, name)))
        yield reached


def at_each_step(template, scratch, job, action):
    """Yield a copy of the bank for each step of `job`, after the job met `action` there."""
    for number in itertools.count():
        bank = Bank(shutil.copytree(template.location, scratch / str(number)), shard_format="hdf5")
        other = Bank(bank.location, shard_format="hdf5")
        with before_step(number, lambda other=other: action(other)) as reached, suppress(Killed):
            job(bank)
        if not reached:
            assert number > 3
            return
        yield Bank(bank.location, shard_format="hdf5")


def kill(_):
    raise Killed


def write_c(bank):
    bank.write(records("c"))


def forget_a(bank):
    collect(bank, forget=["a"], grace_seconds=0)


@pytest.fixture
def template(bank):
    bank.write(records("a", "b"))
    return bank


def test_a_killed_writer_commits_all_or_nothing_and_leaves_only_waste(template, tmp_path):
    for bank in at_each_step(template, tmp_path, write_c, kill):
        videos = list(bank.holdings("abc"))
        assert_holds(bank, videos)
        report = verify(bank)
        assert not report.problems
        assert collect(bank).orphans == 0
        assert collect(bank, grace_seconds=0).orphans == report.orphans == ("c" not in videos)
        assert len(os.listdir(Path(bank.location, "shards"))) <= len(videos) - 1
        assert_holds(bank, videos)


def test_a_killed_gc_loses_nothing_and_the_next_finishes_its_work(template, tmp_path):
    for bank in at_each_step(template, tmp_path, forget_a, kill):
        assert_holds(bank, ["b", *bank.holdings("a")])
        assert not verify(bank).problems
        forget_a(bank)
        assert_holds(bank, "b")
        assert not any(b"a.avi" in content for content in snapshot(bank.location).values())


def test_gc_without_any_grace_at_any_moment_of_a_write_loses_nothing(template, tmp_path):
    for bank in at_each_step(template, tmp_path, write_c, forget_a):
        assert_holds(bank, "bc")
        assert not verify(bank).problems


def test_a_write_at_any_moment_of_gc_loses_nothing(template, tmp_path):
    for bank in at_each_step(template, tmp_path, forget_a, write_c):
        assert_holds(bank, "bc")
        assert not verify(bank).problems


def test_two_gcs_at_once_lose_nothing_and_leave_no_more_than_a_third_clears(template, tmp_path):
    for bank in at_each_step(template, tmp_path, forget_a, forget_a):
        assert_holds(bank, "b")
        collect(bank, grace_seconds=0)
        assert_holds(bank, "b")
        assert not verify(bank).problems


def test_a_full_disk_is_named_and_leaves_the_bank_as_it_was(any_bank, monkeypatch):
    any_bank.write(records("a"))
    before, room = snapshot(any_bank.location), iter([None])

    def fsync(_):
        if next(room, "full"):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(BankUnavailable, match="No space left on device"):
            write_c(any_bank)
    assert snapshot(any_bank.location) == before
    write_c(any_bank)
    assert_holds(any_bank, "ac")
