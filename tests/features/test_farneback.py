from itertools import islice, pairwise

import cv2
import numpy as np
import pytest

from framebank.features.farneback import MotionMeter, flow_between
from framebank.features.motion import FLOW_WIDTH, MotionSettings, flow_track, motion_track
from framebank.features.video.frame import Frame
from framebank.features.video.reader import VideoReader
from tests.made_videos import moving_frames, write_video

FAST, EXACT = MotionSettings("fast"), MotionSettings("exact")


def measure(frames, settings):
    meter = MotionMeter(settings, histogram=True)
    scores, histograms = zip(*map(meter.measure, frames), strict=True)
    return np.array(scores), np.array(histograms)


def in_memory(pictures):
    return [Frame.from_rgb(pixels, number) for number, pixels in enumerate(pictures)]


def frames_of(path, count=None):
    with VideoReader(str(path)) as reader:
        return list(islice(reader.frames(), count))


@pytest.mark.parametrize(
    "name",
    [
        "ucf11/biking/v_biking_01/v_biking_01_01.avi",
        "ucf11/soccer_juggling/v_juggle_01/v_juggle_01_02.avi",
        "awkward/bt601_full_range.mp4",
    ],
)
def test_exact_scores_are_those_of_plain_opencv(shared_data, name):
    capture = cv2.VideoCapture(str(shared_data / name))
    greys = [cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(4)]
    flows = [cv2.calcOpticalFlowFarneback(*pair, None, 0.5, 3, 15, 3, 5, 1.2, 0) for pair in pairwise(greys)]
    expected = [0] + [np.linalg.norm(flow, axis=2).sum() for flow in flows]
    assert measure(frames_of(shared_data / name, 4), EXACT)[0] == pytest.approx(expected, rel=1e-5)


def test_fast_picks_hold_the_motion_of_exact_picks(shared_data):
    held = possible = 0
    for name in ("ucf11/basketball/v_shooting_02/v_shooting_02_04.avi", "weizmann/jack/daria_jack.avi"):
        frames = frames_of(shared_data / name)
        fast, exact = measure(frames, FAST)[0], measure(frames, EXACT)[0]
        for segment in np.array_split(np.arange(len(frames)), 20):
            held += exact[segment[fast[segment].argmax()]]
            possible += exact[segment].max()
    assert held / possible >= 0.95


@pytest.mark.parametrize("settings", [FAST, EXACT])
@pytest.mark.parametrize(
    ("step", "direction"), [((2, 0), 0), ((2, 2), 1), ((0, 2), 2), ((-2, 0), 4), ((0, -2), 6)]
)
def test_score_and_histogram_of_a_known_slide(settings, step, direction):
    scores, histograms = measure(in_memory(moving_frames(2, size=(160, 120), step=step)), settings)
    assert scores == pytest.approx([0, 160 * 120 * np.hypot(*step)], rel=0.15)
    assert histograms.shape == (2, FLOW_WIDTH)
    assert not histograms[0].any()
    by_region = histograms[1].reshape(9, 8)
    assert (by_region.argmax(axis=1) == direction).all()
    assert by_region[4].sum() == pytest.approx(np.hypot(*step) / 200 * 100, rel=0.25)


@pytest.mark.parametrize("settings", [FAST, EXACT])
def test_histograms_place_the_motion_at_any_picture_size(settings):
    earlier, moved = moving_frames(2, size=(240, 180), step=(2, 0))
    later = earlier.copy()
    later[:60, 160:] = moved[:60, 160:]
    small, large = (
        measure(in_memory(cv2.resize(pixels, size) for pixels in (earlier, later)), settings)[1][1]
        for size in ((120, 90), (240, 180))
    )
    assert small.argmax() == large.argmax() == 2 * 8
    assert large.max() == pytest.approx(small.max(), rel=0.2)


def test_flow_is_that_of_the_upright_picture(tmp_path):
    path = write_video(tmp_path / "clip.mp4", 2, prepare=lambda stream: stream.set_display_rotation(90))
    flow = flow_between(*frames_of(path), FAST)
    assert flow.shape == (64, 48, 2)
    assert np.median(flow, axis=(0, 1)) == pytest.approx([0, -2], abs=0.3)


@pytest.mark.parametrize("settings", [FAST, EXACT])
def test_a_score_depends_on_two_frames_only_whatever_their_sizes(settings):
    sizes = [(64, 48), (64, 48), (200, 30), (1, 1), (3, 500), (64, 48)]
    frames = in_memory(moving_frames(1, size=size, seed=seed)[0] for seed, size in enumerate(sizes))
    scores, histograms = measure(frames, settings)
    assert np.isfinite(histograms).all()
    assert scores[1:].tolist() == [measure(pair, settings)[0][1] for pair in pairwise(frames)]


def test_each_setting_has_its_own_tracks():
    assert (
        len({track(settings).key for track in (motion_track, flow_track) for settings in (FAST, EXACT)}) == 4
    )
