"""Damage is marked, and what cannot be read is refused with its reason."""

import os
import select
import socket
import struct

import av
import numpy as np
import pytest
from PIL import Image

from framebank.features.video.reader import VideoReader
from tests.features.video.reading import read, refusal
from tests.made_videos import moving_frames, write_video

KINDS = [
    *[("libx264", suffix) for suffix in ("mp4", "mkv", "ts", "flv", "h264")],
    ("libx265", "mp4"),
    ("libvpx-vp9", "webm"),
    ("mpeg4", "avi"),
    ("mpeg2video", "mpg"),
]


def make(folder, codec, suffix):
    options = {"g": "10"} | ({"deadline": "realtime"} if suffix == "webm" else {})
    front_index = {"movflags": "faststart"} if suffix == "mp4" else {}
    frames = moving_frames(50, size=(96, 64), step=(3, 1))
    return write_video(
        folder / f"clip.{suffix}", frames, codec=codec, options=options, container_options=front_index
    )


def packet_positions(path):
    with av.open(path) as file:
        return [packet.pos for packet in file.demux(video=0) if packet.size]


@pytest.mark.parametrize(("codec", "suffix"), KINDS)
def test_a_truncated_video_keeps_its_start_and_is_marked(tmp_path, codec, suffix, capfd):
    path = make(tmp_path, codec, suffix)
    whole, timeline = read(path)
    assert timeline.facts.damage is None
    capfd.readouterr()
    os.truncate(path, path.stat().st_size * 7 // 10)
    pictures, timeline = read(path)
    assert 15 < len(pictures) < 50
    assert np.array_equal(pictures[:15], whole[:15])
    assert timeline.facts.damage
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "mp4"), ("libx264", "mkv"), ("mpeg4", "avi")])
def test_a_cut_between_packets_is_noticed_without_decoding(tmp_path, codec, suffix):
    path = make(tmp_path, codec, suffix)
    os.truncate(path, packet_positions(path)[30] - (8 if suffix == "avi" else 0))
    with VideoReader(str(path)) as reader:
        timeline, trusted = reader.survey()
    assert timeline.facts.damage
    assert not trusted


# A raw stream is left out: when whole frames vanish from it, nothing tells that they were there.
@pytest.mark.parametrize(("codec", "suffix"), [kind for kind in KINDS if kind[1] != "h264"])
@pytest.mark.parametrize("filler", [b"\0", b"\xa7"])
def test_frames_after_damage_are_kept(tmp_path, codec, suffix, filler):
    path = make(tmp_path, codec, suffix)
    whole, _ = read(path)
    content = bytearray(path.read_bytes())
    length = len(content) // 8
    content[3 * length : 4 * length] = filler * length
    path.write_bytes(content)
    pictures, timeline = read(path)
    assert np.array_equal(pictures[-1], whole[-1])
    assert len(pictures) >= 20
    assert timeline.facts.damage


def test_frames_that_go_with_a_lost_keyframe_are_missed(tmp_path):
    options = {"x264-params": "keyint=8:scenecut=0:bframes=0"}
    path = write_video(tmp_path / "clip.mp4", 40, options=options, edit=lambda kept: kept[:16] + kept[17:])
    assert "do not decode" in read(path)[1].facts.damage


def test_a_broken_image_is_left_out_and_marked(tmp_path):
    for number, pixels in enumerate(moving_frames(4)):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    (tmp_path / "0.png").write_bytes(b"")
    pictures, timeline = read(tmp_path)
    assert len(pictures) == 3
    assert timeline.facts.damage == "image 1 of 4 is broken"


@pytest.mark.parametrize(
    ("content", "reason"), [(b"", "empty"), (b"Notes on the videos.\n" * 50, "not_a_video")]
)
def test_what_is_no_video_is_refused_for_good(tmp_path, content, reason):
    (tmp_path / "clip.mp4").write_bytes(content)
    error = refusal(tmp_path / "clip.mp4")
    assert (error.reason, error.passing) == (reason, False)


def test_an_mp4_without_its_index_says_so(tmp_path):
    path = write_video(tmp_path / "clip.mp4", 20)
    os.truncate(path, path.stat().st_size // 2)
    assert "moov atom not found" in refusal(path).message


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile clip.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{folder}/clip.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{port}/clip.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_playlists_are_not_followed(tmp_path, monkeypatch, name, playlist):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.ts", 3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(playlist.format(folder=tmp_path, port=server.getsockname()[1]))
        assert refusal(tmp_path / name).reason == "playlist"
        assert select.select([server], [], [], 0)[0] == []


def test_huge_pictures_are_refused_from_their_header(tmp_path):
    (tmp_path / "clip.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n" + bytes(1000))
    assert refusal(tmp_path / "clip.y4m").reason == "too_large"
    gif = write_video(tmp_path / "clip.gif", 2, codec="gif", pix_fmt="rgb8")
    gif.write_bytes(gif.read_bytes()[:6] + struct.pack("<2H", 60_000, 60_000) + gif.read_bytes()[10:])
    assert refusal(gif).reason == "too_large"


def test_8k_is_within_the_limit(tmp_path):
    Image.new("L", (8192, 4320)).save(tmp_path / "large.jpg")
    with VideoReader(str(tmp_path / "large.jpg")) as reader:
        assert [(frame.width, frame.height) for frame in reader.frames()] == [(8192, 4320)]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_day_is_the_longest_video(tmp_path, suffix):
    def lasting(hours):
        return write_video(
            tmp_path / f"{hours}.{suffix}", hours + 1, timestamps=range(0, hours * 3600 + 1, 3600), rate=1
        )

    assert read(lasting(24))[1].seconds[-1] == 24 * 3600
    assert refusal(lasting(25)).reason == "too_long"
