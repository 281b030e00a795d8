import csv
import json
import os
import shutil

import pytest

import framebank
from tests.made_videos import moving_frames, write_video
from tests.quick import FLOW, PIXELS, rows
from tests.s3 import SECRET, s3_server, s3_url  # noqa: F401


@pytest.fixture
def model(flow_result):
    return flow_result[0] / "model"


@pytest.fixture
def turning(tmp_path):
    """Two seconds to the left, then two to the right."""
    return write_video(
        tmp_path / "archive/turning.mp4", moving_frames(100, step=[(-2, 0)] * 50 + [(2, 0)] * 50)
    )


def test_windows_give_a_timeline_also_when_the_video_has_gone(model, turning, tmp_path):
    job = {"bank": tmp_path / "bank", "model": model, "out": tmp_path / "scores.parquet", "window_seconds": 1}
    framebank.score(turning, **job)
    timeline = rows(tmp_path / "scores.parquet")
    assert [(row["start"], row["end"], row["label"]) for row in timeline] == [
        (0, 1, "left"),
        (1, 2, "left"),
        (2, 3, "right"),
        (3, 4, "right"),
    ]
    turning.unlink()
    assert framebank.score(**job).cached == 1
    assert rows(tmp_path / "scores.parquet") == timeline


def test_segments_of_a_table_are_scored_and_one_past_the_end_is_named(model, turning, tmp_path):
    (tmp_path / "t.csv").write_text(f"path,start,end\n{turning},0,1.5\n{turning},2.5,\n{turning},9,10\n")
    done = framebank.score(
        tmp_path / "t.csv", bank=tmp_path / "bank", model=model, out=tmp_path / "s.parquet"
    )
    assert [row["label"] for row in rows(tmp_path / "s.parquet")] == ["left", "right"]
    assert [problem.reason for problem in done.rejected] == ["clip_outside_video"]


def test_models_share_a_pass_and_unsure_clips_get_no_label(model, slides, slides_bank, turning, tmp_path):
    framebank.train(slides, bank=slides_bank, out=tmp_path / "blind", overrides=PIXELS)
    done = framebank.score(
        turning,
        bank=tmp_path / "bank",
        model=[model, tmp_path / "blind"],
        out=tmp_path / "scores.jsonl",
        window_seconds=2,
        threshold=0.7,
    )
    assert done.frames_decoded == 100
    scores = [json.loads(line) for line in (tmp_path / "scores.jsonl").read_text().splitlines()]
    assert [row["label"] for row in scores] == ["left", "right", None, None]
    assert [row["model"] for row in scores[::2]] == done.model_ids


def test_a_damaged_video_is_scored_and_marked(model, tmp_path):
    path = write_video(tmp_path / "cut.mkv", 100, options={"g": "10"})
    os.truncate(path, path.stat().st_size * 2 // 3)
    for _ in range(2):
        done = framebank.score(path, bank=tmp_path / "bank", model=model, out=tmp_path / "scores.parquet")
        assert [problem.path for problem in done.damaged] == [str(path)]
        assert [(row["label"], row["status"]) for row in rows(tmp_path / "scores.parquet")] == [
            ("right", "damaged")
        ]


def test_names_stay_text_in_a_spreadsheet(model, turning, tmp_path, monkeypatch):
    monkeypatch.chdir(turning.parent)
    name = os.fsdecode(b"=1+1 \xff.mp4")
    shutil.copy(turning, name)
    for _ in range(2):
        framebank.score(name, bank=tmp_path / "bank", model=model, out=tmp_path / "scores.csv")
    with open(tmp_path / "scores.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["path"] for row in csv.DictReader(file)] == ["'=1+1 \\xff.mp4"]


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl", "labels.parquet"])
def test_a_table_of_others_is_not_replaced(model, turning, tmp_path, name):
    (tmp_path / name).write_text("path,label\n")
    with pytest.raises(framebank.UsageError, match="did not write it"):
        framebank.score(turning, bank=tmp_path / "bank", model=model, out=tmp_path / name)


def test_a_forgotten_video_leaves_the_bank(model, turning, slides, tmp_path):
    job = {"bank": tmp_path / "bank", "model": model, "out": tmp_path / "scores.parquet"}
    framebank.score(turning, **job)
    framebank.score(slides / "left/g0", **job)
    shutil.rmtree(turning.parent)
    assert framebank.gc(bank=job["bank"], forget=[turning.parent], grace_seconds=0).videos_forgotten == 1
    assert framebank.score(**job).rows == 2


def test_videos_bank_model_and_outputs_on_s3(slides, s3_url):  # noqa: F811
    import fsspec

    s3 = fsspec.filesystem("s3")
    s3.put(str(slides), f"{s3_url}/videos", recursive=True)
    job = {"bank": f"{s3_url}/bank", "overrides": FLOW}
    assert framebank.run(f"{s3_url}/videos", out=f"{s3_url}/result", **job).accuracy == 1
    assert framebank.extract(f"{s3_url}/videos", **job).cached == 30
    for _ in range(2):
        framebank.score(bank=job["bank"], model=f"{s3_url}/result/model", out=f"{s3_url}/scores.csv")
    s3.invalidate_cache()
    assert s3.cat_file(f"{s3_url}/scores.csv").count(b"s3://") == 30
    assert not any(SECRET.encode() in content for content in s3.cat(s3.find(s3_url)).values())


def test_forgetting_a_path_reaches_all_that_it_has_held_and_nothing_else(turning, tmp_path, monkeypatch):
    bank = tmp_path / "bank"
    for count in (10, 11):
        framebank.extract(write_video(turning, count), bank=bank, overrides=FLOW)
    framebank.gc(bank=bank, grace_seconds=0)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(framebank.UsageError, match="empty"):
        framebank.gc(bank=bank, forget=[""])
    assert framebank.gc(bank=bank, forget="archive", grace_seconds=0).videos_forgotten == 2


def test_the_bank_alone_follows_files_that_changed_moved_or_were_bad(model, tmp_path):
    job = {"bank": tmp_path / "bank", "model": model, "out": tmp_path / "scores.parquet"}
    changed, moved = (write_video(tmp_path / f"v/{count}.mp4", count) for count in (20, 21))
    (tmp_path / "v/bad.mp4").write_bytes(b"junk")
    framebank.score(tmp_path / "v", **job)
    moved = moved.rename(tmp_path / "v/moved.mp4")
    framebank.score(moved, **job)
    write_video(changed, moving_frames(20, step=(-2, 0)))
    (tmp_path / "v/bad.mp4").unlink()
    assert framebank.score(**job).failed == 0
    assert [(row["path"], row["label"]) for row in rows(job["out"])] == [
        (str(changed), "left"),
        (str(moved), "right"),
    ]
    min((tmp_path / "bank/index").iterdir()).unlink()
    with pytest.raises(framebank.FramebankError, match="verify --repair"):
        framebank.score(**job)
