import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framebank.features.small_flow import small_flow
from tests.made_videos import moving_frames


def opencv(earlier, later):
    return cv2.calcOpticalFlowFarneback(earlier, later, None, 0.5, 0, 5, 1, 5, 1.1, 0)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    size=st.tuples(st.integers(20, 120), st.integers(20, 120)),
    step=st.tuples(st.integers(0, 2), st.integers(0, 2)),
    seed=st.integers(0, 99),
)
def test_it_is_opencvs_flow_away_from_the_border(size, step, seed):
    pair = [cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) for f in moving_frames(2, size=size, step=step, seed=seed)]
    assert small_flow(*pair)[8:-8, 8:-8] == pytest.approx(opencv(*pair)[8:-8, 8:-8], abs=1e-3)


def test_it_sums_to_opencvs_flow_on_real_frames(shared_data):
    capture = cv2.VideoCapture(str(shared_data / "ucf11/biking/v_biking_01/v_biking_01_01.avi"))
    greys = (cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(2))
    pair = [cv2.resize(grey, (80, 60), interpolation=cv2.INTER_AREA) for grey in greys]
    assert np.abs(small_flow(*pair)).sum() == pytest.approx(np.abs(opencv(*pair)).sum(), rel=0.02)


def test_equal_pictures_have_no_flow():
    picture = np.random.default_rng(0).integers(256, size=(60, 80), dtype=np.uint8)
    assert not small_flow(picture, picture).any()
