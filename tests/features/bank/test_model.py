"""Whatever happens to it, the bank equals a few dictionaries."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from framebank.features.bank import SHARD_FORMATS, Bank, collect, verify
from framebank.features.tracks import Failure, Segment, Sighting
from tests.features.bank.samples import EMBEDDING, FACTS, MOTION

VIDEOS, TRACKS = ["a", "b", "c"], [EMBEDDING, MOTION]
videos, tracks = st.sampled_from(VIDEOS), st.sampled_from(TRACKS)


@st.composite
def segments(draw):
    frames = np.array(sorted(draw(st.sets(st.integers(0, 5), min_size=1))))
    values = frames + draw(st.integers(0, 1000)) * 10.0
    return Segment(draw(videos), FACTS, draw(tracks), frames, values)


batches = st.lists(
    segments()
    | st.builds(Sighting, st.sampled_from(["/x", "/y"]), st.sampled_from("12"), videos)
    | st.builds(Failure, videos, st.sampled_from(["empty", "broken"]), st.just("")),
    min_size=1,
    max_size=4,
)


class BankMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.bank = Bank(self.folder, shard_format="hdf5", create=True)
        self.watcher = Bank(self.folder)
        self.values, self.sightings, self.failures = {}, {}, {}

    def teardown(self):
        shutil.rmtree(self.folder)

    @rule(batch=batches, times=st.integers(1, 2))
    def write(self, batch, times):
        for _ in range(times):
            self.bank.write(batch)
        for record in batch:
            if isinstance(record, Segment):
                held = self.values.setdefault((record.video, record.track.key), {})
                held.update(zip(record.frames.tolist(), record.values.tolist(), strict=True))
                self.failures.pop(record.video, None)
            elif isinstance(record, Sighting):
                self.sightings[record.path] = record
            else:
                self.failures[record.video] = record

    @rule(batch=batches)
    def abandon_a_write(self, batch):
        before = set(self.folder.rglob("*"))
        Bank(self.folder, shard_format="hdf5").write(batch)
        for path in set(self.folder.rglob("*")) - before:
            if path.suffix == ".parquet" or path.name.startswith("committed"):
                path.unlink()

    @rule(shard_format=st.sampled_from(list(SHARD_FORMATS)))
    def reopen(self, shard_format):
        self.bank = Bank(self.folder, shard_format=shard_format)

    @rule(
        forget=st.sets(videos, max_size=1), drop=st.sets(tracks, max_size=1), grace=st.sampled_from([0, 60])
    )
    def gc(self, forget, drop, grace):
        drop = {track.key for track in drop if track in self.bank.tracks()}
        collect(self.bank, forget=forget, drop_tracks=drop, grace_seconds=grace)
        self.values = {k: v for k, v in self.values.items() if k[0] not in forget and k[1] not in drop}
        self.sightings = {path: seen for path, seen in self.sightings.items() if seen.video not in forget}
        self.failures = {video: failure for video, failure in self.failures.items() if video not in forget}

    @precondition(lambda self: self.values)
    @rule(count=st.integers(1, 5))
    def lose_index_files_and_repair(self, count):
        for path in sorted(self.folder.glob("index/*"))[-count:]:
            path.unlink()
        verify(self.bank, repair=True)
        assert not verify(self.bank).problems

    @invariant()
    def equals_the_model(self):
        self.watcher.refresh()
        for bank in (self.bank, self.watcher):
            holdings = bank.holdings(VIDEOS)
            held = {
                (video, track.key): frames.tolist()
                for video, holding in holdings.items()
                for track in TRACKS
                if len(frames := holding.frames(track.key))
            }
            answers = bank.read([(video, key, None) for video, key in held])
            assert self.values == {
                name: dict(zip(frames, values.tolist(), strict=True))
                for (name, frames), values in zip(held.items(), answers, strict=True)
            }
            assert bank.sightings() == self.sightings
            assert {video: h.failure for video, h in holdings.items() if h.failure} == self.failures


TestBank = BankMachine.TestCase
TestBank.settings = settings(max_examples=30, stateful_step_count=20)
