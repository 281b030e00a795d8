import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framebank.errors import UsageError
from framebank.features.select import SELECTORS, SelectSettings, select_frames

scores = st.lists(st.integers(0, 5), min_size=1, max_size=90)
counts = st.integers(1, 30)
COUNTED = [name for name in SELECTORS if name != "all"]


def pick(method, values, count, video="ab" * 16, seed=0):
    return select_frames(
        SelectSettings(method, count, seed), np.array(values, np.float32), video=video
    ).tolist()


@pytest.mark.parametrize("method", COUNTED)
@given(scores, counts)
def test_every_method_gives_the_count_in_time_order(method, values, m):
    n, picks = len(values), pick(method, values, m)
    if n < m:
        assert picks == [k * n // m for k in range(m)]
    else:
        assert picks == sorted(set(picks) & set(range(n)))
        assert len(picks) == m


@given(scores, counts)
def test_methods_follow_their_definitions(values, m):
    n = len(values)
    m = min(m, n)
    segments = [range(k * n // m, (k + 1) * n // m) for k in range(m)]
    assert pick("motion", values, m) == [max(segment, key=values.__getitem__) for segment in segments]
    assert pick("uniform", values, m) == [(2 * k + 1) * n // (2 * m) for k in range(m)]
    assert pick("smart", values, m) == sorted(sorted(range(n), key=lambda i: -values[i])[:m])
    assert pick("all", values, m) == list(range(n))


def test_random_follows_the_video_and_the_seed_alone():
    first = pick("random", [0] * 200, 10)
    assert pick("random", range(200), 10) == first
    assert pick("random", [0] * 200, 10, video="cd" * 16) != first
    assert pick("random", [0] * 200, 10, seed=1) != first


def test_a_mistyped_method_lists_the_choices():
    with pytest.raises(UsageError, match="motion, uniform, random, smart, all"):
        SelectSettings("moton")
