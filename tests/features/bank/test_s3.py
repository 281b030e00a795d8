import itertools
import logging
import traceback

import fsspec
import pytest

from framebank.errors import UsageError
from framebank.features.bank import Bank, BankDamage, BankUnavailable, collect, describe, verify
from tests.features.bank.samples import EMBEDDING, assert_holds, records
from tests.s3 import SECRET, s3_server, s3_url  # noqa: F401

# ruff: noqa: F811


def test_a_bank_lives_on_s3(s3_url, s3_server, caplog):
    caplog.set_level(logging.INFO)
    url, s3 = f"{s3_url}/some/bank/", fsspec.filesystem("s3")
    with pytest.raises(UsageError, match="there is no bank"):
        Bank(url)
    writer, reader = Bank(url, create=True), Bank(url)
    writer.write(records("a", "gone"))
    writer.write(records("b"))
    Bank(url, shard_format="hdf5").write(records("c"))
    assert_holds(reader, "abc")
    assert describe(reader).shards == {"hdf5": 1, "zarr": 2}
    assert s3_server.later_pages

    collect(writer, forget=["gone"], grace_seconds=0)
    assert_holds(reader, "abc")
    s3.rm(f"{url}index", recursive=True)
    assert verify(writer, repair=True).shards_reindexed == 2
    assert not verify(writer).problems
    assert Bank(url).holdings(["a", "b", "c", "gone"]).keys() == set("abc")

    stored = b"".join(s3.cat(s3.find(url)).values())
    assert b"gone" not in stored
    assert SECRET not in stored.decode("latin-1") + caplog.text
    with pytest.raises(UsageError, match="is not a bank"):
        Bank(s3_url, create=True)


def test_an_index_of_several_pages_is_read_whole(s3_url, s3_server, bank):
    videos = [f"video-{number}" for number in range(15)]
    for video in videos:
        bank.write(records(video)[2:])
    remote = Bank(s3_url, create=True)
    fsspec.filesystem("s3").put(f"{bank.location}/index", f"{s3_url}/index", recursive=True)
    pages = s3_server.later_pages
    remote.refresh()
    assert len(remote.sightings()) == len(videos)
    assert s3_server.later_pages > pages


def test_passing_errors_are_retried_or_named_and_never_taken_for_damage(s3_url, s3_server):
    bank, requests = Bank(s3_url, shard_format="hdf5", create=True), itertools.count()
    s3_server.fault = lambda method, path: next(requests) == 2 and ("503 Slow Down", "SlowDown")
    bank.write(records("a"))

    s3_server.fault = lambda method, path: "data.h5" in path and ("403 Forbidden", "AccessDenied")
    for attempt in (lambda: assert_holds(bank, "a"), lambda: verify(bank, repair=True)):
        with pytest.raises(BankUnavailable, match=s3_url):
            attempt()
    s3_server.fault = lambda method, path: "/index/" in path and ("403 Forbidden", "AccessDenied")
    with pytest.raises(BankUnavailable):
        Bank(s3_url)

    s3_server.fault = lambda method, path: None
    assert_holds(Bank(s3_url), "a")
    assert not verify(bank).problems


@pytest.mark.parametrize(
    "harm", [lambda s3, path: s3.pipe_file(path, b"cut"), lambda s3, path: s3.rm_file(path)]
)
def test_a_truncated_or_deleted_object_is_damage(s3_url, harm):
    bank = Bank(s3_url, shard_format="hdf5", create=True)
    bank.write(records("a"))
    harm(fsspec.filesystem("s3"), f"{s3_url}/{bank.holdings('a')['a'].segments[EMBEDDING.key][0].path}")
    with pytest.raises(BankDamage, match=r"data\.h5"):
        assert_holds(bank, "a")


def test_a_password_in_the_url_is_not_repeated(s3_url):
    with pytest.raises(BankUnavailable) as caught:
        Bank(s3_url.replace("://", f"://me:{SECRET}@"))
    assert SECRET not in "".join(traceback.format_exception(caught.value))
