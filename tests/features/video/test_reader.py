"""Every kind of healthy video gives the right frames at the right times."""

import csv
from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest
from PIL import Image

from framebank.features.video.reader import VideoReader
from framebank.features.views import View
from tests.features.video.reading import distance, ffmpeg, ffmpeg_frames, native, read, refusal
from tests.made_videos import moving_frames, write_video

HDR = ("bt2020_10bit.mp4", "nasa_13013_hdr.mp4", "input_hdr.mov")


@pytest.fixture
def real_videos(shared_data):
    """All the awkward files, and a sample of the data sets, whose clips are alike."""
    with open(shared_data / "frames.tsv", newline="") as table:
        rows = list(csv.reader(table, delimiter="\t"))[1:]
    return [(shared_data / path, *map(int, numbers)) for path, *numbers in rows[:40] + rows[40::60]]


def test_real_videos_have_their_frame_count_and_size(real_videos):
    for path, count, width, height in real_videos:
        if count == 0:
            assert refusal(path).reason == "no_video_stream"
            continue
        with VideoReader(str(path)) as reader:
            assert sum(1 for _ in reader.frames()) == reader.frames_decoded == count, path
            for facts in (reader.timeline.facts, reader.survey()[0].facts):
                assert (facts.frame_count, facts.width, facts.height) == (count, width, height), path
                assert facts.damage is None, path


def test_real_videos_have_the_pixels_of_the_ffmpeg_command(real_videos):
    for path, count, width, height in real_videos:
        if count and path.name not in HDR:
            with VideoReader(str(path)) as reader:
                ours = [native(frame) for frame in islice(reader.frames(), 3)]
            theirs = ffmpeg_frames(path, (height, width, 3), "-frames:v", 3)
            # FFmpeg's versions place colour samples differently, which shows at sharp edges only.
            assert distance(ours, theirs) < 4, path
            assert np.median(np.abs(np.asarray(ours, int) - theirs)) <= 1, path


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_stand_upright(tmp_path, degrees, mirrored):
    stored, _ = read(write_video(tmp_path / "plain.mp4", 2))
    path = write_video(
        tmp_path / "turned.mp4",
        2,
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    pictures, timeline = read(path)
    expected = np.rot90(stored[1], degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.array_equal(pictures[1], expected)
    assert (timeline.facts.height, timeline.facts.width) == expected.shape[:2]


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "mkv"), ("libx264", "mp4"), ("mpeg4", "avi")])
def test_times_follow_a_variable_rate_from_zero(tmp_path, codec, suffix):
    path = write_video(tmp_path / f"clip.{suffix}", 5, codec=codec, timestamps=[0, 1, 2, 500, 501])
    _, timeline = read(path)
    assert timeline.seconds == pytest.approx([0, 0.04, 0.08, 20, 20.04])
    assert timeline.facts.damage is None


@pytest.mark.parametrize("suffix", ["h264", "avi"])
def test_frames_without_timestamps_keep_their_order_and_rate(tmp_path, suffix):
    frames = moving_frames(30)
    pictures, timeline = read(write_video(tmp_path / f"clip.{suffix}", frames, rate=10, options={"qp": "10"}))
    assert [np.argmin([distance(picture, frame) for frame in frames]) for picture in pictures] == [*range(30)]
    assert timeline.seconds == pytest.approx(np.arange(30) / 10)
    assert timeline.facts.damage is None


def test_joined_recordings_may_change_size_and_restart_their_clock(tmp_path):
    parts = [write_video(tmp_path / f"{w}.ts", moving_frames(40, size=(w, 48))) for w in (64, 96)]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    pictures, timeline = read(path)
    assert [picture.shape[1] for picture in pictures] == [64] * 40 + [96] * 40
    assert timeline.seconds == pytest.approx(np.arange(80) / 25)
    assert timeline.facts.width == 64


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_a_trimmed_copy_is_not_damage(tmp_path, suffix):
    options = {"x264-params": "keyint=12:open-gop=1:repeat-headers=1"}
    whole = write_video(tmp_path / "whole.mp4", 50, options=options)
    ffmpeg("-ss", 0.7, "-i", whole, "-t", 0.9, "-c", "copy", path := tmp_path / f"trimmed.{suffix}")
    pictures, timeline = read(path)
    assert len(pictures) == len(ffmpeg_frames(path, (48, 64, 3)))
    assert timeline.facts.damage is None


def test_a_file_written_to_a_pipe_has_no_counts_and_no_damage(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", 9, codec="mpeg4")
    for muxer in (["avi"], ["matroska"], ["mp4", "-movflags", "frag_keyframe+empty_moov"]):
        (tmp_path / "piped").write_bytes(ffmpeg("-i", whole, "-c", "copy", "-f", *muxer, "-"))
        facts = read(tmp_path / "piped")[1].facts
        assert (facts.frame_count, facts.damage) == (9, None), muxer


def test_cover_art_is_not_video(tmp_path):
    Image.new("RGB", (200, 200)).save(cover := tmp_path / "cover.png")
    attach = ["-i", cover, "-map", 1, "-map", 0, "-c:v", "copy", "-disposition:v:0", "attached_pic"]
    ffmpeg("-i", write_video(tmp_path / "clip.mp4", 1), *attach, tmp_path / "film.mp4")
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", *attach, tmp_path / "song.mp4")
    assert np.shape(read(tmp_path / "film.mp4")[0]) == (1, 48, 64, 3)
    assert refusal(tmp_path / "song.mp4").reason == "no_video_stream"


def test_tags_need_not_be_utf8(tmp_path):
    path = write_video(tmp_path / "clip.mkv", 3, prepare=lambda stream: stream.metadata.update(title="cafe!"))
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9\xff"))
    assert len(read(path)[0]) == 3


def test_grey_video_and_wide_pixels(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = write_video(
        tmp_path / "clip.mkv", moving_frames(2, size=(33, 21)), codec="ffv1", pix_fmt="gray", prepare=widen
    )
    assert distance(read(path)[0], ffmpeg_frames(path, (21, 33, 3))) < 1


def test_interlaced_fields_blend_when_scaled_down(tmp_path):
    combed = np.zeros((480, 64, 3), np.uint8)
    combed[::2] = 255
    path = write_video(tmp_path / "clip.mp4", [combed] * 3, options={"x264-params": "tff=1", "qp": "5"})
    assert next(av.open(path).decode(video=0)).interlaced_frame
    with VideoReader(str(path)) as reader:
        frames = list(reader.frames())
    assert len(frames) == 3
    for view in (View(64, 224), View(32, 60), View(32, 60, grey=True)):
        assert np.abs(frames[1].render(view)[2:-2] - 127.5).max() < 12


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "webp", "tiff"])
def test_a_folder_of_images_is_a_video(tmp_path, suffix):
    paths = [tmp_path / f"100% shot {number}.{suffix}" for number in range(1, 13)]
    for path, pixels in zip(paths, moving_frames(12), strict=True):
        Image.fromarray(pixels).save(
            path, subsampling=0, lossless=True
        ) if suffix != "tiff" else Image.fromarray(pixels).save(path)
    pictures, timeline = read(tmp_path)
    assert distance(pictures, [np.asarray(Image.open(path)) for path in paths]) < 1
    assert timeline.seconds == pytest.approx(np.arange(12) / 25)
    assert timeline.facts.damage is None
    with VideoReader(str(tmp_path)) as reader:
        assert (
            distance(
                [native(frame) for frame in reader.frames_at(timeline, np.array([3, 10]))], pictures[3::7]
            )
            == 0
        )
        assert reader.frames_decoded == 2


def test_images_follow_their_exif_orientation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    frames = moving_frames(2)
    for number, pixels in enumerate(frames):
        Image.fromarray(pixels).save(tmp_path / f"{number}.jpg", exif=exif, quality=98, subsampling=0)
    assert distance(read(tmp_path)[0][1], np.rot90(frames[1], -1)) < 3


def test_progress_is_reported_for_each_packet(tmp_path):
    beats = []
    with VideoReader(
        str(write_video(tmp_path / "clip.mp4", 7)), on_progress=lambda: beats.append(1)
    ) as reader:
        reader.survey()
        assert len(beats) == 7
        list(reader.frames())
        assert len(beats) >= 14
