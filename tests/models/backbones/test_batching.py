import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framebank.errors import FramebankError
from framebank.models.backbones.batching import Batcher

SPEC = SimpleNamespace(name="identity", size=1, width=3)


def colours(pieces):
    return np.concatenate(pieces).reshape(-1, 3).astype(np.float32)


def batcher(*lanes, batch):
    return Batcher(lanes, batch=batch, spec=SPEC, engine="test")


def pixels(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 1, 1, 3), np.uint8)


@given(st.lists(st.integers(0, 40), max_size=8), st.integers(1, 9), st.integers(1, 3))
def test_every_call_gets_its_own_rows(counts, batch, lane_count):
    def lane(pieces):
        assert sum(map(len, pieces)) <= batch
        return colours(pieces)

    calls = [pixels(count, seed) for seed, count in enumerate(counts)]
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(batcher(*[lane] * lane_count, batch=batch).embed, calls)
    for frames, features in zip(calls, results, strict=True):
        np.testing.assert_array_equal(features, frames.reshape(-1, 3))


def test_one_call_uses_every_lane():
    together = threading.Barrier(3, timeout=60)

    def lane(pieces):
        together.wait()
        return colours(pieces)

    batcher(lane, lane, lane, batch=2).embed(pixels(6))


def test_calls_that_wait_share_a_batch():
    sizes, busy = [], threading.Event()

    def lane(pieces):
        sizes.append(sum(map(len, pieces)))
        busy.set()
        while len(sizes) == 1 and len(backbone._waiting) < 3:
            threading.Event().wait(0.001)
        return colours(pieces)

    backbone = batcher(lane, batch=5)
    with ThreadPoolExecutor(4) as threads:
        threads.submit(backbone.embed, pixels(1))
        busy.wait()
        list(threads.map(backbone.embed, [pixels(2)] * 3))
    assert sizes == [1, 5, 1]


def test_a_failure_reaches_its_caller_and_the_lane_carries_on():
    failures = [RuntimeError("lost the device")]

    def lane(pieces):
        if failures:
            raise failures.pop()
        return colours(pieces)

    backbone = batcher(lane, batch=2)
    with pytest.raises(RuntimeError, match="lost the device"):
        backbone.embed(pixels(5))
    assert backbone.embed(pixels(5)).shape == (5, 3)


def test_values_that_are_not_finite_are_never_handed_on():
    with pytest.raises(FramebankError, match="not finite"):
        batcher(lambda pieces: colours(pieces) * np.nan, batch=2).embed(pixels(1))


def test_frames_of_another_type_are_refused():
    with pytest.raises(ValueError, match="expected uint8"):
        batcher(colours, batch=2).embed(pixels(1) / 255)
