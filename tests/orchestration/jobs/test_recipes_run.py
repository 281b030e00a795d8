"""Every built-in recipe, shrunk, through the jobs."""

import pytest

import framebank
from framebank.features.video.reader import VideoReader
from framebank.features.views import View
from framebank.orchestration.evaluation import learner
from tests.quick import rows

BRIEF = {"select.frames": 4, "train.epochs": 1, "backbone.size": 64, "pixels.size": 16}
SMART = {"select.method": "smart", "smart.frames": 2, "smart.epochs": 1, "smart.words": "none"}
CHANGES = {
    "resnet18-bilstm-mha": {"head.hidden": 8},
    "mobilenetv2-bilstm": {},
    "efficientnet-lstm": {"backbone.name": "efficientnet_b0.ra_in1k"},
    "dilated-convlstm": {},
    "convrbm-lstm": SMART | {"rbm.epochs": 1, "rbm.filters": 4},
    "dinov2-pooled": {"backbone.size": 56},
}


@pytest.mark.parametrize("recipe", CHANGES)
def test_recipe_runs_scores_and_classifies_frames_in_memory(recipe, slides, slides_bank, tmp_path):
    job = {"bank": slides_bank, "recipe": recipe, "overrides": BRIEF | CHANGES[recipe]}
    assert framebank.extract(slides, **job).failed == 0
    framebank.run(slides, out=tmp_path, **job)
    scored = framebank.score(
        slides, bank=slides_bank, model=tmp_path / "model", out=tmp_path / "scores.parquet"
    )
    assert (scored.rows, scored.frames_decoded) == (30, 0)
    scores = {row["path"]: row for row in rows(tmp_path / "scores.parquet")}
    for row in rows(tmp_path / "predictions.parquet"):
        assert scores[row["path"]]["probability"] == pytest.approx(row["probability"], abs=1e-2)
    with VideoReader(row["path"]) as reader:
        frames = [frame.render(View(64, 48)) for frame in reader.frames()]
    live = framebank.classify(framebank.load_model(tmp_path / "model"), frames)
    assert live[row["label"]] == pytest.approx(row["probability"], abs=0.15)


def test_selector_and_rbm_never_learn_from_test_clips(slides, slides_bank, tmp_path, monkeypatch):
    seen = {}
    real_selector, real_rbm = learner.train_selector, learner.train_rbm

    def train_selector(settings, **data):
        seen["groups"] = set(data["groups"])
        return real_selector(settings, **data)

    def train_rbm(settings, clips, **keywords):
        seen["clips"] = len(clips)
        return real_rbm(settings, clips, **keywords)

    monkeypatch.setattr(learner, "train_selector", train_selector)
    monkeypatch.setattr(learner, "train_rbm", train_rbm)
    overrides = BRIEF | CHANGES["convrbm-lstm"]
    framebank.evaluate(slides, bank=slides_bank, out=tmp_path, recipe="convrbm-lstm", overrides=overrides)
    assert not seen["groups"] & {row["group"] for row in rows(tmp_path / "predictions.parquet")}
    assert seen["clips"] == 6 * len(seen["groups"])


def test_a_selector_is_reused_but_not_tested_on_what_it_learnt(slides, slides_bank, tmp_path):
    overrides = BRIEF | SMART | {"head.kind": "pooled"}
    framebank.train(slides, bank=slides_bank, out=tmp_path / "model", overrides=overrides)
    reusing = overrides | {"select.selector": tmp_path / "model", "select.frames": 2}
    unlabelled = slides / "left" / "g0"
    assert (
        framebank.export(unlabelled, bank=slides_bank, out=tmp_path / "f.parquet", overrides=reusing).rows
        == 4
    )
    with pytest.raises(framebank.UsageError, match="has learnt from 6 test clips"):
        framebank.evaluate(slides, bank=slides_bank, overrides=reusing)
