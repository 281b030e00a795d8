import os
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from framebank.errors import FramebankError, UsageError
from framebank.features.bank import Bank, describe
from framebank.features.bank.files import Files
from framebank.features.tracks import Failure, Segment, Sighting
from tests.features.bank.samples import EMBEDDING, FACTS, MOTION, assert_holds, records, segment, snapshot


def test_a_missing_bank_is_not_made_by_a_reader(tmp_path):
    with pytest.raises(UsageError, match="there is no bank"):
        Bank(tmp_path / "typo")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["notes.txt", "bank.json", "index/page.html"])
def test_a_folder_or_file_of_someone_elses_is_refused_untouched(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"version": 1}')
    before = snapshot(tmp_path)
    for location in (tmp_path, tmp_path / name):
        with pytest.raises(UsageError, match=r"is not a bank|does not mark a bank"):
            Bank(location, create=True)
    assert snapshot(tmp_path) == before


def test_a_newer_format_is_refused_by_name(bank):
    Path(bank.location, "bank.json").write_text('{"format": "framebank-bank", "version": 2, "more": 1}')
    for attempt in (lambda: Bank(bank.location), lambda: bank.write(records("a"))):
        with pytest.raises(UsageError, match="format version 2"):
            attempt()


def test_a_mistyped_format_lists_the_choices(tmp_path):
    with pytest.raises(UsageError, match="zarr, hdf5"):
        Bank(tmp_path, shard_format="npy", create=True)


def test_a_bank_can_be_moved_to_any_name(bank, tmp_path):
    bank.write(records("a"))
    assert_holds(Bank(shutil.move(bank.location, tmp_path / "é [1]*::b")), ["a"])


def test_others_writes_show_after_a_refresh_or_a_miss(bank):
    refreshed, missing = pickle.loads(pickle.dumps(bank)), Bank(bank.location)
    bank.write(records("a"))
    assert refreshed.shard_format == "hdf5"
    assert refreshed.holdings(["a"]) == {}
    refreshed.refresh()
    assert refreshed.holdings(["a", "b"]).keys() == {"a"}
    assert refreshed.tracks() == [EMBEDDING, MOTION]
    assert_holds(missing, ["a"])


def test_frames_that_are_not_held_are_an_error(bank):
    bank.write([segment("a", frames=[2, 4])])
    for request in [("a", EMBEDDING.key, np.array([2, 3])), ("a", MOTION.key, None), ("b", MOTION.key, None)]:
        with pytest.raises(FramebankError, match="extract it first"):
            bank.read([request])


def test_any_frames_of_overlapping_segments_of_many_blocks(bank):
    values = np.random.default_rng(0).random((300, 2048), np.float32)
    parts = [np.arange(120), np.arange(100, 200), np.arange(150, 300, 2), np.arange(201, 300, 2)]
    bank.write([Segment("long", FACTS, EMBEDDING, frames, values[frames]) for frames in parts])
    assert np.array_equal(bank.read([("long", EMBEDDING.key, None)])[0], values)

    @given(st.lists(st.integers(0, 299)))
    def check(frames):
        frames = np.array(frames, np.int64)
        assert np.array_equal(bank.read([("long", EMBEDDING.key, frames)])[0], values[frames])

    check()


def test_a_few_frames_of_a_long_track_cost_a_few_blocks(bank, monkeypatch):
    values = np.ones((8000, 512), np.float32)
    bank.write([Segment("long", FACTS, EMBEDDING, np.arange(8000), values)])
    lengths, read_ranges = [], Files.read_ranges

    def counting(files, ranges):
        lengths.extend(length for _, _, length in ranges)
        return read_ranges(files, ranges)

    monkeypatch.setattr(Files, "read_ranges", counting)
    bank.read([("long", EMBEDDING.key, np.arange(0, 8000, 400))])
    assert sum(lengths) == 20 * 2**16


def test_counted_facts_beat_uncounted_ones_and_hide_their_frames(bank):
    guessed, damaged = replace(FACTS, frame_count=41, counted=False), replace(FACTS, damage="cut short")
    bank.write([segment("a", frames=[1], facts=damaged), segment("a", frames=[2])])
    bank.write([segment("a", frames=[3], facts=guessed)])
    holding = bank.holdings(["a"])["a"]
    assert holding.facts == damaged
    assert holding.frames(EMBEDDING.key).tolist() == [1, 2]


def test_a_failure_is_remembered_until_the_video_is_read(bank):
    bank.write([Failure("a", "no_video_stream", "audio only"), Sighting("/a.mp3", "1", "a")])
    assert Bank(bank.location).holdings(["a"])["a"].failure == Failure("a", "no_video_stream", "audio only")
    assert [failure.paths for failure in describe(bank).failures] == [["/a.mp3"]]
    bank.write([segment("a")])
    assert bank.holdings(["a"])["a"].failure is None


def test_the_later_write_wins_even_with_a_clock_that_is_behind(bank, monkeypatch):
    bank.write([Sighting("/a", "1", "old")])
    monkeypatch.setattr(time, "time_ns", lambda: 1)
    Bank(bank.location).write([Sighting("/a", "2", "new")])
    assert Bank(bank.location).sightings() == {"/a": Sighting("/a", "2", "new")}


@pytest.mark.parametrize("path", ["/50%20 é.avi", "/not-utf8-\udcff.avi", "C:\\clips\\a.avi", "/line\nbreak"])
def test_any_path_can_be_sighted(bank, path):
    bank.write([Sighting(path, "1", "a"), Failure("a", "broken", f"{path} is broken")])
    assert bank.sightings([path, "/other"]) == bank.sightings() == {path: Sighting(path, "1", "a")}


def test_credentials_are_not_stored(bank):
    url = "https://me:hunter2@example.invalid/a.mp4?signature=hunter2"
    cut = replace(FACTS, damage=f"{url} ends early")
    bank.write(
        [Sighting(url, "1", "a"), Failure("a", "broken", f"cannot read {url}"), segment("b", facts=cut)]
    )
    assert bank.sightings([url])[url].path.startswith("https://example.invalid/a.mp4")
    assert not any(b"hunter2" in content for content in snapshot(bank.location).values())


@pytest.mark.parametrize(
    "change",
    [
        {"frames": np.arange(10)[::-1]},
        {"frames": np.arange(9)},
        {"values": np.array([None] * 10)},
        {"track": replace(MOTION, key="../up")},
        {"facts": replace(FACTS, duration_seconds=float("nan"))},
    ],
)
def test_a_malformed_segment_commits_nothing(bank, change):
    with pytest.raises(ValueError, match="needs"):
        bank.write([*records("a"), replace(segment("b"), **change)])
    assert os.listdir(bank.location) == ["bank.json"]


def test_lookups_across_many_fragments_and_row_groups(bank):
    batches = [[f"{size}-{number}" for number in range(size)] for size in (400, 1, 2, 30, 3, 200)]
    for videos in batches:
        bank.write(records(*videos))
    for reader in (bank, Bank(bank.location)):
        assert_holds(reader, [video for videos in batches for video in videos])


def test_describe_counts_each_frame_once(bank):
    bank.write([*records("a", "b"), segment("a", frames=range(5, 20))])
    info = describe(bank)
    embedding = info.tracks[0]
    assert (info.videos, info.paths, info.frames, info.shards) == (2, 2, 80, {"hdf5": 1})
    assert (embedding.videos, embedding.frames, embedding.bytes) == (2, 30, 30 * 8 * 4)
    assert (embedding.coverage, embedding.engines) == (30 / 80, ["test"])


def test_reading_imports_no_heavy_library(bank):
    bank.write(records("a"))
    script = f"""
import sys
asked = set()
sys.addaudithook(lambda event, arguments: event == "import" and asked.add(arguments[0]))
from framebank.features.bank import Bank
bank = Bank({bank.location!r})
bank.sightings(), bank.sightings(["/a"]), bank.holdings(["a"]), bank.read([("a", {MOTION.key!r}, None)])
assert not asked & {{"zarr", "h5py", "pandas", "pyarrow.dataset", "pyarrow.compute"}}
"""
    subprocess.run([sys.executable, "-c", script], check=True)
