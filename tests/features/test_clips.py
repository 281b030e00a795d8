import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framebank.errors import UsageError
from framebank.features.clips import Clip, Windows, spans_of
from framebank.features.tracks import VideoFacts
from framebank.features.video.timeline import Timeline


def timeline(count, rate=25):
    values = np.zeros((count, 3))
    values[:, 0] = np.arange(count) / rate
    return Timeline(VideoFacts(count, count / rate, 64, 48), values)


def frames(clip, count, windows=None, rate=25):
    return [(span.first, span.stop) for span in spans_of(clip, timeline(count, rate), windows)]


def test_a_clip_takes_the_frames_from_its_start_up_to_its_end():
    assert frames(Clip("v"), 100) == [(0, 100)]
    assert frames(Clip("v", 0.28, 1.12), 100) == [(7, 28)]
    assert frames(Clip("v", 3, 60), 100) == [(75, 100)]
    assert frames(Clip("v", 4, 60), 100) == []


def test_windows_overlap_by_their_stride_and_end_with_the_clip():
    assert frames(Clip("v"), 110, Windows(2, 1)) == [(0, 50), (25, 75), (50, 100), (75, 110)]
    assert frames(Clip("v"), 10, Windows(2, 1)) == [(0, 10)]


def test_a_window_between_two_frames_shows_the_earlier_one():
    assert frames(Clip("v"), 2, Windows(0.5, 0.5), rate=1) == [(0, 1), (0, 1), (1, 2), (1, 2)]


@given(st.integers(1, 500), st.floats(0.1, 5), st.sampled_from([24, 25, 29.97]))
def test_abutting_windows_cover_every_frame(count, seconds, rate):
    spans = frames(Clip("v"), count, Windows(seconds, seconds), rate)
    assert {number for first, stop in spans for number in range(first, stop)} == set(range(count))


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf")])
def test_impossible_windows_are_refused(seconds):
    with pytest.raises(UsageError, match="--window"):
        Windows(seconds, 1)
