import os
import shutil

import cv2
import numpy as np
import pytest

import framebank
from framebank.features.bank import Bank
from framebank.features.clips import Clip
from framebank.features.extraction import embed_frames, score_motion, select_frames
from framebank.features.motion import MotionSettings, motion_track
from framebank.orchestration.workspace import Workspace
from tests.made_videos import moving_frames, write_video
from tests.quick import FLOW, PIXELS, SMALL_RESNET, assert_close, assert_same_features, features, rows


@pytest.fixture
def videos(tmp_path):
    for seed, name in enumerate(["a/clip.mp4", "b/clip.mp4"]):
        steps = [(step, 0) for step in np.random.default_rng(seed).integers(0, 4, 60)]
        write_video(tmp_path / "videos" / name, moving_frames(60, step=steps, seed=seed))
    return tmp_path / "videos"


@pytest.fixture
def extract(videos, tmp_path):
    def counts(overrides=SMALL_RESNET, **options):
        done = framebank.extract(videos, bank=tmp_path / "bank", overrides=overrides, **options)
        return done.cached, done.extracted, done.frames_decoded, done.frames_embedded

    return counts


def test_exported_features_match_an_independent_reference(shared_data, tmp_path):
    import timm
    import torch
    from PIL import Image

    clips = sorted((shared_data / "ucf11").rglob("*.avi"))[::100]
    (tmp_path / "list.csv").write_text("\n".join(["path", *map(str, clips)]))
    framebank.export(tmp_path / "list.csv", bank=tmp_path / "bank", out=tmp_path / "out.parquet")
    exported = rows(tmp_path / "out.parquet")
    assert len(exported) == 20 * len(clips)
    network = timm.create_model("resnet18.tv_in1k", pretrained=True, num_classes=0).eval()
    for clip in clips:
        capture = cv2.VideoCapture(str(clip))
        pictures = []
        while (picture := capture.read()[1]) is not None:
            pictures.append(Image.fromarray(picture[..., ::-1]).resize((224, 224), Image.BILINEAR))
        for row in (row for row in exported if row["path"] == str(clip)):
            scaled = (np.asarray(pictures[row["frame"]]) / 255 - (0.485, 0.456, 0.406)) / (
                0.229,
                0.224,
                0.225,
            )
            with torch.no_grad():
                expected = network(torch.tensor(scaled, dtype=torch.float32).permute(2, 0, 1)[None])
            assert torch.cosine_similarity(expected, torch.tensor([row["features"]])) >= 0.995
            assert row["seconds"] == pytest.approx(row["frame"] / capture.get(cv2.CAP_PROP_FPS), abs=0.07)


def test_nothing_is_done_twice(extract, videos):
    assert extract() == (0, 2, 120, 8)
    assert extract() == (2, 0, 0, 0)
    (videos / "a/clip.mp4").rename(videos / "a/moved.mp4")
    shutil.copy(videos / "b/clip.mp4", videos / "b/copy.mp4")
    assert extract() == (3, 0, 0, 0)


def test_copies_within_one_run_are_extracted_once(extract, videos):
    shutil.copy(videos / "b/clip.mp4", videos / "b/copy.mp4")
    assert extract() == (1, 2, 120, 8)


def test_other_content_under_the_same_name_size_and_time_is_extracted_again(tmp_path):
    path = tmp_path / "clip.avi"
    seen = []
    for seed in (0, 1):
        write_video(path, moving_frames(6, seed=seed), codec="rawvideo")
        os.utime(path, (1e9, 1e9))
        clips = framebank.open_clips(path, bank=tmp_path / "bank", overrides=PIXELS)
        assert clips.extraction.extracted == 1
        seen.append((path.stat().st_size, clips[0][0]))
    assert seen[0][0] == seen[1][0]
    assert not np.array_equal(seen[0][1], seen[1][1])


def test_more_frames_cost_no_flow_and_only_the_missing_embeddings(videos, tmp_path):
    def clips(count, bank):
        return framebank.open_clips(
            videos, bank=tmp_path / bank, overrides=SMALL_RESNET | {"select.frames": count}
        )

    def motion_segments():
        bank = Bank(tmp_path / "bank")
        holdings = bank.holdings(sorted(seen.video for seen in bank.sightings().values()))
        return [holding.segments[motion_track(MotionSettings()).key] for holding in holdings.values()]

    twenty = clips(20, "bank")
    before = motion_segments()
    thirty = clips(30, "bank")
    missing = sum(len(set(new) - set(old)) for new, old in zip(thirty.frames, twenty.frames, strict=True))
    assert thirty.extraction.frames_embedded == missing < 60
    assert motion_segments() == before != []
    assert_same_features(thirty, clips(30, "fresh"))
    assert not np.allclose(*features(thirty))  # the two files share a name


@pytest.mark.parametrize(
    "change", [{"backbone.precision": "fp32"}, {"backbone.name": "mobilenetv2_100.ra_in1k"}]
)
def test_another_backbone_or_precision_gets_its_own_features(extract, change):
    extract()
    assert extract(SMALL_RESNET | change)[3] == 8


def test_bad_videos_are_named_remembered_and_tried_again_on_request(videos, tmp_path):
    (videos / "a/empty.mp4").touch()
    (videos / "a/junk.avi").write_bytes(b"not a video" * 99)
    (videos / "a/gone.mp4").symlink_to("nowhere.mp4")

    def extract(**options):
        done = framebank.extract(videos, bank=tmp_path / "bank", overrides=FLOW, **options)
        assert (done.videos, done.failed) == (5, 3)
        assert [os.path.basename(each.path) for each in done.rejected] == [
            "empty.mp4",
            "gone.mp4",
            "junk.avi",
        ]
        return done.rejected

    rejected = extract()
    files = set((tmp_path / "bank/index").iterdir())
    assert extract() == rejected
    assert set((tmp_path / "bank/index").iterdir()) == files
    assert extract(retry_failed=True) == rejected
    assert set((tmp_path / "bank/index").iterdir()) > files
    assert len(framebank.info(bank=tmp_path / "bank").failures) == 2


def test_a_long_video_in_ranges_gives_what_one_pass_gives(tmp_path, monkeypatch):
    monkeypatch.setattr(score_motion, "_MOST_RANGE_FRAMES", 300)
    steps = [(step, 0) for step in np.random.default_rng(0).integers(0, 4, 1100)]
    frames = moving_frames(1100, size=(32, 32), step=steps)
    seekable = write_video(tmp_path / "long.mp4", frames, options={"g": "50"})
    raw = write_video(tmp_path / "long.h264", frames, options={"g": "50"})
    for overrides in (FLOW, PIXELS, PIXELS | {"select.method": "all"}):
        ranged, whole = (
            framebank.open_clips(path, bank=tmp_path / "bank", overrides=overrides, window_seconds=10)
            for path in (seekable, raw)
        )
        assert len(ranged) == 5
        assert_same_features(ranged, whole)


def test_many_sparse_picks_travel_in_small_pieces_and_give_the_same(tmp_path, monkeypatch):
    path = write_video(tmp_path / "long.mp4", moving_frames(1100, size=(32, 32)), options={"g": "50"})
    job = {"overrides": PIXELS | {"select.method": "motion"}, "window_seconds": 10}
    roomy = framebank.open_clips(path, bank=tmp_path / "roomy", **job)
    pieces, real = [], embed_frames._pixels_for
    monkeypatch.setattr(select_frames, "_SPARSE_PIECE_BYTES", 3 * 16 * 16 * 3)
    monkeypatch.setattr(embed_frames, "_pixels_for", lambda *both: pieces.append(both[0]) or real(*both))
    assert_same_features(framebank.open_clips(path, bank=tmp_path / "tight", **job), roomy)
    assert max(len(frames) for piece in pieces for frames in piece.frames.values()) == 3


def test_uniform_frames_of_a_long_video_are_reached_by_seeking(tmp_path):
    path = write_video(tmp_path / "long.mp4", moving_frames(1100, size=(32, 32)), options={"g": "20"})
    done = framebank.extract(path, bank=tmp_path / "bank", overrides=PIXELS | {"select.method": "uniform"})
    assert 4 <= done.frames_decoded < 120


def test_a_dry_run_foretells_the_work_and_changes_nothing(extract, videos, tmp_path):
    missing = framebank.extract(videos, bank=tmp_path / "bank", overrides=SMALL_RESNET, dry_run=True).missing
    assert not (tmp_path / "bank").exists()
    assert (missing.videos, missing.frames_to_embed) == extract()[1::2]
    assert missing.bank_bytes == sum(track.bytes for track in framebank.info(bank=tmp_path / "bank").tracks)


def test_shards_divide_the_videos_however_the_source_is_spelt(slides, tmp_path, monkeypatch):
    def share(source, index):
        done = framebank.extract(
            source, bank=tmp_path / "bank", overrides=FLOW, shard=(index, 3), dry_run=True
        )
        return {os.path.abspath(path) for path in done.missing.paths}

    shares = [share(slides, index) for index in range(3)]
    assert sum(map(len, shares)) == len(set().union(*shares)) == 30
    assert all(shares)
    monkeypatch.chdir(slides.parent)
    assert share(f"./{slides.name}/", 1) == shares[1]
    assert share(f"{slides.name}/*/*/*.mp4", 1) == shares[1]


@pytest.mark.parametrize("shard_format", ["zarr", "hdf5"])
def test_damage_in_the_bank_is_extracted_again(videos, tmp_path, shard_format):
    def export():
        done = framebank.export(
            videos,
            bank=tmp_path / "bank",
            out=tmp_path / "f.parquet",
            overrides=SMALL_RESNET,
            format=shard_format,
        )
        return done.extracted, np.array([row["features"] for row in rows(tmp_path / "f.parquet")])

    _, sound = export()
    needle = sound[0].astype(np.float32).tobytes()
    (victim,) = (f for f in (tmp_path / "bank").rglob("*") if f.is_file() and needle in f.read_bytes())
    victim.write_bytes(victim.read_bytes().replace(needle, needle[::-1]))
    extracted, mended = export()
    assert extracted == 1
    assert_close(mended, sound)


def test_a_clip_past_the_end_does_not_keep_the_others_from_a_later_pass(videos, tmp_path):
    inside, outside = (Clip(str(videos / "a/clip.mp4"), start) for start in (1, 99))
    with Workspace("test", tmp_path / "bank", {}) as workspace:
        workspace.ensure([inside, outside], framebank.needs_of(overrides=FLOW).wants)
        assert len(workspace.require([inside], framebank.needs_of(overrides=PIXELS).wants)) == 1


def test_a_decoder_that_cannot_start_fails_the_job_and_blames_no_video(extract, tmp_path, monkeypatch):
    (tmp_path / "av.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(framebank.FramebankError, match="cannot start"):
        extract(FLOW)


def test_a_mistyped_option_for_beam_is_refused(extract):
    with pytest.raises(framebank.UsageError, match="no option --wrkers"):
        extract(FLOW, beam_options=["--wrkers=3"])


def test_the_demo_stays_out_of_a_folder_of_other_videos(videos, tmp_path):
    with pytest.raises(framebank.UsageError, match=r"clip\.mp4 exists"):
        framebank.demo(out=tmp_path)
