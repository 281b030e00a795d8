"""Frame N is the same picture however it is reached."""

from contextlib import suppress

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framebank.errors import BadVideo
from framebank.features.video.reader import VideoReader
from framebank.features.video.timeline import Timeline, TimelineMismatch
from tests.features.video.reading import native, read
from tests.made_videos import moving_frames, write_video

FRAMES = moving_frames(40, step=(1, 1))
X264 = "keyint=8:scenecut=0:b-adapt=0"
X265 = "log-level=none:pools=none:keyint=8:min-keyint=8:b-adapt=0:bframes=3"
ENCODINGS = {
    "h264": ("libx264", {"x264-params": f"{X264}:bframes=0"}, ["mp4", "mkv", "ts", "avi", "flv", "h264"]),
    "h264 B-frames": ("libx264", {"x264-params": f"{X264}:bframes=3"}, ["mp4", "mkv", "ts", "avi", "h264"]),
    "h264 open": ("libx264", {"x264-params": f"{X264}:bframes=3:open-gop=1"}, ["mp4", "mkv", "ts"]),
    "h264 refresh": ("libx264", {"x264-params": f"{X264}:bframes=0:ref=1:intra-refresh=1"}, ["mp4", "ts"]),
    "hevc open": ("libx265", {"x265-params": X265, "preset": "ultrafast"}, ["mp4", "mkv", "ts"]),
    "mpeg2 open": ("mpeg2video", {"g": "9", "bf": "2"}, ["mkv", "ts", "mpg"]),
    "mpeg4 open": ("mpeg4", {"g": "9", "bf": "2"}, ["mp4", "avi"]),
    "vp9": ("libvpx-vp9", {"g": "8", "deadline": "realtime", "cpu-used": "8"}, ["webm", "mp4"]),
}
KINDS = [(name, suffix) for name, (_, _, suffixes) in ENCODINGS.items() for suffix in suffixes]


def make(folder, name, suffix, **changes):
    codec, options, _ = ENCODINGS[name]
    return write_video(folder / f"clip.{suffix}", FRAMES, codec=codec, options=options, **changes)


def shift(periods, _):
    """A start before zero makes an edit list in MP4."""

    def edit(packets):
        for packet in packets:
            packet.pts, packet.dts = packet.pts + periods - 20, packet.dts + periods - 20
        return packets

    return edit


def without_order(*_):
    def edit(packets):
        for packet in packets:
            packet.pts = packet.dts
        return packets

    return edit


def swap(first, second):
    def edit(packets):
        packets[first].pts, packets[second].pts = packets[second].pts, packets[first].pts
        for packet in packets:
            packet.dts -= 50
        return packets

    return edit


def repeat(first, second):
    def edit(packets):
        packets[min(first, second)].pts = packets[max(first, second)].pts
        return packets

    return edit


def lose_start(count, _):
    return lambda packets: packets[count // 2 :]


def lose_one(place, _):
    return lambda packets: packets[:place] + packets[place + 1 :]


def assert_same_pictures(path, numbers):
    try:
        pictures, counted = read(path)
    except BadVideo:
        return
    assert counted.seconds[0] == 0
    assert (np.diff(counted.seconds) > 0).all()
    numbers = np.array(sorted(number for number in numbers if number < len(pictures)), np.int64)
    with VideoReader(str(path)) as reader:
        frames = list(reader.frames_at(Timeline(counted.facts, counted.values.copy()), numbers))
    assert [(frame.number, frame.seconds) for frame in frames] == [(n, counted.seconds[n]) for n in numbers]
    assert all(np.array_equal(native(frame), pictures[frame.number]) for frame in frames)

    with VideoReader(str(path)) as reader, suppress(TimelineMismatch):
        surveyed, trusted = reader.survey()
        if trusted:
            frames = list(reader.frames_at(surveyed, numbers))
            assert all(np.array_equal(native(frame), pictures[frame.number]) for frame in frames)


places = st.integers(0, len(FRAMES) - 1)
choices = st.sets(places, min_size=1, max_size=6)


@settings(max_examples=120)
@given(
    kind=st.sampled_from(KINDS),
    fault=st.sampled_from([shift, without_order, swap, repeat, lose_start, lose_one]),
    where=st.tuples(places, places),
    gaps=st.none() | st.lists(st.integers(1, 5), min_size=len(FRAMES), max_size=len(FRAMES)),
    numbers=choices,
)
def test_same_picture_whatever_the_timestamps(tmp_path_factory, kind, fault, where, gaps, numbers):
    timestamps = gaps and np.cumsum(gaps).tolist()
    try:
        path = make(tmp_path_factory.mktemp("made"), *kind, timestamps=timestamps, edit=fault(*where))
    except av.FFmpegError:
        return  # Not every container can be made to hold every fault.
    assert_same_pictures(path, numbers)


@settings(max_examples=80)
@given(kind=st.sampled_from(KINDS), share=st.floats(0.2, 0.95), length=st.integers(1, 600), numbers=choices)
def test_same_picture_around_damage(tmp_path_factory, kind, share, length, numbers):
    path = make(tmp_path_factory.mktemp("made"), *kind)
    content = bytearray(path.read_bytes())
    start = int(share * len(content))
    content[start : start + length] = np.random.default_rng(length).bytes(length)
    path.write_bytes(content)
    assert_same_pictures(path, numbers)


@pytest.mark.parametrize(
    "kind",
    [
        (name, suffix)
        for name in ("h264", "h264 B-frames", "h264 open", "hevc open")
        for suffix in ("mp4", "mkv", "ts")
    ]
    + [("mpeg2 open", "ts"), ("mpeg4 open", "mp4"), ("h264", "avi")],
    ids=" ".join,
)
def test_healthy_videos_are_trusted_and_seeking_saves_work(tmp_path, kind):
    path = make(tmp_path, *kind)
    pictures, counted = read(path)
    assert not counted.facts.damage
    with VideoReader(str(path)) as reader:
        surveyed, trusted = reader.survey()
        assert trusted
        assert reader.frames_decoded == 0
        assert np.array_equal(surveyed.values, counted.values)
        for number in reversed(range(len(pictures))):
            before = reader.frames_decoded
            [frame] = reader.frames_at(surveyed, np.array([number]))
            assert np.array_equal(native(frame), pictures[number])
            assert reader.frames_decoded - before <= 14


def test_a_lost_reference_is_concealed_the_same_way_each_time(tmp_path):
    assert_same_pictures(make(tmp_path, "h264 B-frames", "mp4", edit=lose_one(9, 0)), {11})


def test_ranges_of_an_unseekable_video_cost_one_pass(tmp_path):
    path = make(tmp_path, "h264 B-frames", "h264")
    _, timeline = read(path)
    with VideoReader(str(path)) as reader:
        for numbers in np.split(np.arange(len(FRAMES)), 4):
            assert [frame.number for frame in reader.frames_at(timeline, numbers)] == numbers.tolist()
        assert reader.frames_decoded == len(FRAMES)


def test_damage_on_the_way_contradicts_a_survey(tmp_path):
    def scramble(packets):
        content = memoryview(packets[16])
        content[40:] = b"\xff" * (len(content) - 40)
        return packets

    with VideoReader(str(make(tmp_path, "h264", "mp4", edit=scramble))) as reader:
        timeline, trusted = reader.survey()
        assert trusted
        with pytest.raises(TimelineMismatch):
            list(reader.frames_at(timeline, np.array([18])))
