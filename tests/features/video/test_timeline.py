import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framebank.features.video.timeline import Clock


def times(timestamps, **options):
    clock = Clock(tick_seconds=0.1, period_seconds=0.1, **options)
    return [clock.advance(timestamp) for timestamp in timestamps]


@given(st.lists(st.none() | st.integers(-1000, 1000), min_size=1))
def test_times_start_at_zero_and_rise_strictly(timestamps):
    seconds = times(timestamps)
    assert seconds[0] == 0
    assert (np.diff(seconds) > 0).all()


@pytest.mark.parametrize(
    "timestamps", [[5, 5, 7, 7, 9], [None, None, 40, None, 42], [50, 51, 0, 1, 2], [0, 1, 9000, 9001, 9002]]
)
def test_faulty_timestamps_cause_no_drift(timestamps):
    assert times(timestamps, longest_gap=10) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
