"""What every shard format must do."""

import re
from pathlib import Path

import numpy as np
import pytest

from framebank.features.bank import SHARD_FORMATS, Bank, collect, describe, verify
from framebank.features.tracks import Segment, Track
from tests.features.bank.samples import EMBEDDING, FACTS, assert_holds, records

ARRAYS = {
    "scalars": np.linspace(0, 1, 7),
    "zeros": np.zeros((5, 3), np.float32),
    "odd": np.array([[np.nan, np.inf, -0.0]], np.float32),
    "pixels": np.random.default_rng(0).integers(0, 256, (53, 160, 200, 3), np.uint8),  # five Zarr chunks
    "strided": np.arange(60, dtype=np.float32).reshape(6, 10)[:, ::3],
    "big_endian": np.arange(6, dtype=">f8").reshape(3, 2),
}


@pytest.fixture
def documented():
    """The functions of the example in the docs, which use only the plain libraries."""
    page = (Path(__file__).parents[3] / "docs" / "bank.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names


def test_values_come_back_as_written_and_plain_libraries_agree(any_bank, documented):
    tracks = {name: Track.of(name) for name in ARRAYS}
    any_bank.write(
        Segment(video, FACTS, tracks[name], np.arange(len(values)) * step, values)
        for video, step in (("first", 1), ("second", 3))
        for name, values in ARRAYS.items()
    )
    for name, expected in ARRAYS.items():
        [ours] = Bank(any_bank.location).read([("second", tracks[name].key, None)])
        frames, plain = documented["read_track"](Path(any_bank.location), "second", tracks[name].key)
        assert frames == list(range(0, 3 * len(expected), 3))
        assert ours.flags.writeable
        for values in (ours, plain):
            assert (values.dtype.name, values.shape) == (expected.dtype.name, expected.shape)
            assert values.tobytes() == expected.astype(values.dtype).tobytes()
    assert not verify(any_bank).problems


def test_the_documented_reader_follows_gc(any_bank, documented):
    any_bank.write(records("a", "b"))
    collect(any_bank, forget=["a"])
    read_track, folder = documented["read_track"], Path(any_bank.location)
    assert read_track(folder, "a", EMBEDDING.key)[0] == []
    assert np.array_equal(read_track(folder, "b", EMBEDDING.key)[1], records("b")[0].values)


def test_formats_mix_and_gc_keeps_each(tmp_path):
    videos = []
    for shard_format in [*SHARD_FORMATS] * 2:
        videos.append(f"video-{len(videos)}")
        Bank(tmp_path, shard_format=shard_format, create=True).write(records(videos[-1]))
    bank = Bank(tmp_path)
    assert_holds(bank, videos)
    collect(bank, grace_seconds=0)
    assert_holds(bank, videos)
    assert describe(bank).shards == dict.fromkeys(SHARD_FORMATS, 1)


def test_every_file_of_a_shard_is_known_to_gc(any_bank):
    any_bank.write(records("a"))
    collect(any_bank, forget=["a"], grace_seconds=0)
    assert sorted(path.name for path in Path(any_bank.location).rglob("*")) == [
        "bank.json",
        "index",
        "shards",
        "tombstones",
    ]
