import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from framebank.orchestration.reports.charts import scores_with_picks
from framebank.orchestration.reports.confusion import Confusion
from framebank.orchestration.reports.page import clock, spread
from framebank.orchestration.reports.pictures import flow_arrows, flow_colours, flow_key, heat_over


@given(st.integers(0, 5000), st.integers(2, 300))
def test_spread_keeps_the_ends_and_repeats_nothing(length, most):
    items = np.arange(length)
    kept = spread(items, most)
    assert len(np.unique(kept)) == len(kept) == min(length, most)
    assert {*items[:1], *items[-1:]} <= {*kept}


def test_clock():
    assert [clock(seconds) for seconds in (3.25, 125, 3725)] == ["3.25 s", "2:05", "1:02:05"]


def test_equal_ratios_of_clips_are_equal_steps_of_colour():
    def middle_colour(clips):
        return Confusion(np.diag([1, clips, clips**2]).tolist()).cells[1].colour

    assert middle_colour(3) == middle_colour(100)


def test_the_key_shows_each_direction_in_its_colour():
    right, up, still = flow_colours(np.array([[[1.0, 0], [0, -1], [0, 0]]]))[0]
    key = flow_key().astype(int)
    for found, expected in ((key[48, -1], right), (key[0, 48], up), (still, [255, 255, 255])):
        np.testing.assert_allclose(found, expected, atol=6)


def test_heat_is_stretched_over_the_frames_own_shape():
    picture = heat_over(np.zeros((20, 60, 3), np.uint8), np.array([[0, 1], [0, 0]], np.float32))
    assert picture[0, -1].sum() > 300 > 30 > picture[-1, 0].sum()


def test_a_sliver_of_a_still_frame_has_a_flow_picture():
    assert flow_arrows(np.zeros((2, 320, 3), np.uint8), np.zeros((2, 320, 2))).startswith("data:image/jpeg")


def test_a_long_videos_curve_stays_small():
    scores = np.random.default_rng(0).random(1_000_000)
    chart = scores_with_picks("Motion", np.arange(len(scores)) / 25, scores, np.arange(20) * 50_000)
    assert len(chart.picture) < 150_000
