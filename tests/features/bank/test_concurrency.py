"""Real processes and threads."""

import multiprocessing
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from framebank.features.bank import Bank, collect, verify
from tests.features.bank.samples import EMBEDDING, assert_holds, records, values_of

pytestmark = [
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]

VIDEOS = [f"video-{number}" for number in range(24)]


def start(target, *arguments):
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments, daemon=True)
    process.start()
    return process


def exit_codes(processes):
    for process in processes:
        process.join()
    return {process.exitcode for process in processes}


def test_four_writers_make_one_bank_beside_a_reader_and_gc(tmp_path):
    forking = multiprocessing.get_context("fork")
    barrier, done = forking.Barrier(6), forking.Event()

    def open_together(shard_format="hdf5"):
        barrier.wait()
        return Bank(tmp_path / "new", shard_format=shard_format, create=True)

    def write(number):
        bank = open_together("hdf5" if number else "zarr")
        for video in VIDEOS[number * 4 :][:12]:
            bank.write(records(video))
            assert_holds(bank, [video])

    def read():
        bank, seen = open_together(), set()
        while not done.wait(0.01):
            bank.refresh()
            seen |= bank.holdings(VIDEOS).keys()
            for video in seen:
                [values] = bank.read([(video, EMBEDDING.key, np.array([7, 2]))])
                assert np.array_equal(values, values_of(video, EMBEDDING, [7, 2]))

    def tidy():
        bank = open_together()
        while not done.wait(0.01):
            assert not collect(bank, grace_seconds=0.3).damaged

    writers, others = [start(write, number) for number in range(4)], [start(read), start(tidy)]
    written = exit_codes(writers)
    done.set()
    assert written | exit_codes(others) == {0}
    bank = Bank(tmp_path / "new")
    assert_holds(bank, VIDEOS)
    assert not verify(bank).problems


def test_what_was_acknowledged_survives_kill_9(bank):
    bank.write(records("first"))
    acknowledged, chance = ["first"], random.Random(0)

    def work(pipe, round):
        for number in range(1000):
            bank.write(records(f"{round}-{number}"))
            pipe.send(f"{round}-{number}")
            collect(bank, grace_seconds=0)

    for round in range(6):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        worker = start(work, sender, round)
        acknowledged.append(receiver.recv())
        time.sleep(chance.uniform(0, 0.1))
        worker.kill()
        worker.join()
        while receiver.poll():
            acknowledged.append(receiver.recv())
        assert not verify(bank).problems
        assert_holds(bank, acknowledged)


def test_threads_share_one_bank(bank):
    def work(video):
        bank.write(records(video))
        assert video in bank.holdings([video])
        bank.refresh()
        assert_holds(bank, [video])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, VIDEOS))


def test_a_fork_works_while_its_parent_holds_the_lock(bank):
    with bank._lock():
        assert exit_codes([start(bank.write, records("a"))]) == {0}
    assert_holds(bank, "a")
