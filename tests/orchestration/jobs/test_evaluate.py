import json
import random
import shutil

import numpy as np
import pytest

import framebank
from framebank.orchestration.evaluation import learner
from tests.quick import FLOW, PIXELS, SMALL_RESNET, rows

TINY_LSTM = {
    "head.inputs": ["flow"],
    "head.hidden": 8,
    "select.frames": 4,
    "train.epochs": 12,
    "train.learning_rate": 0.01,
}


def table(path, entries):
    path.write_text("\n".join(["path,label,group", *(",".join(map(str, entry)) for entry in entries)]))
    return path


def entries_of(slides):
    return [(path, path.parts[-3], "-".join(path.parts[-3:-1])) for path in sorted(slides.rglob("*.mp4"))]


def test_run_learns_and_tests_on_groups_that_it_has_not_seen(flow_result):
    out, result = flow_result
    assert (result.accuracy, result.protocol) == (1, "holdout")
    assert json.loads((out / "metrics.json").read_text())["accuracy"] == 1
    assert (out / "report.html").exists()
    learnt, tested = framebank.load_model(out / "model").learnt, rows(out / "predictions.parquet")
    assert len(learnt.videos) + len(tested) == 30
    assert not {row["group"] for row in tested} & set(learnt.groups)


def test_run_evaluate_and_score_give_the_same_answers(slides, slides_bank, tmp_path):
    result = framebank.run(slides, bank=slides_bank, out=tmp_path / "run", overrides=TINY_LSTM)
    model = tmp_path / "run/model"
    again = framebank.evaluate(slides, bank=slides_bank, model=model, out=tmp_path / "again")
    assert again.accuracy == result.accuracy > 0.8
    assert again.left_out == 30 - result.clips_tested
    framebank.score(slides, bank=slides_bank, model=model, out=tmp_path / "scores.parquet")
    scores = {row["path"]: row for row in rows(tmp_path / "scores.parquet")}
    for row in rows(tmp_path / "run/predictions.parquet") + rows(tmp_path / "again/predictions.parquet"):
        assert scores[row["path"]]["label"] == row["label"]
        assert scores[row["path"]]["probability"] == pytest.approx(row["probability"], abs=1e-2)


def test_the_seed_decides_the_model_whether_clips_are_held_or_streamed(
    slides, slides_bank, tmp_path, monkeypatch
):
    def model_id(seed):
        overrides = TINY_LSTM | {"train.seed": seed, "train.epochs": 2}
        return framebank.train(slides, bank=slides_bank, out=tmp_path / "model", overrides=overrides).model_id

    first = model_id(0)
    monkeypatch.setattr(learner, "MEMORY_BYTES", 1)
    assert model_id(0) == first != model_id(1)
    assert len(list((tmp_path / "model").iterdir())) == 2


@pytest.mark.parametrize(
    "protocol", ["group-kfold", "leave-one-group-out", "holdout", "random", "official", "sweep"]
)
def test_labels_shuffled_by_group_give_chance(slides, slides_bank, tmp_path, protocol):
    """Each group is one texture, so any leak between the sides would be learnt at once."""
    accuracies = []
    for seed in range(8):
        entries = entries_of(slides)
        groups = sorted({group for *_, group in entries})
        random.Random(seed).shuffle(groups)
        lines = [(path, "abc"[groups.index(group) % 3], group) for path, _, group in entries]
        if protocol == "random":  # it ignores groups on purpose, so each group gets one clip
            lines = lines[::2]
        source = table(tmp_path / "labels.csv", lines)
        if protocol == "official":
            parts = ["split", *("test" if groups.index(group) < 6 else "train" for *_, group in lines)]
            source.write_text(
                "\n".join(map(",".join, zip(source.read_text().split("\n"), parts, strict=True)))
            )
        job = {"bank": slides_bank, "overrides": SMALL_RESNET, "protocol": protocol}
        if protocol == "sweep":
            vary = {"head.statistics": [["mean"], ["deviation"]], "head.strength": [0.1, 10]}
            result = framebank.sweep(
                source, **job | {"protocol": "group-kfold"}, out=tmp_path / "out", vary=vary
            )
        else:
            result = framebank.evaluate(source, **job)
        accuracies.append(result.accuracy)
    assert np.mean(accuracies) < 0.5


def test_the_default_sweep_saves_an_ordinary_model(slides, slides_bank, tmp_path):
    small = {"backbone.size": 64, "backbone.name": "resnet18.tv_in1k", "select.frames": 4}
    result = framebank.sweep(slides, bank=slides_bank, out=tmp_path, overrides=small)
    assert result.accuracy == 1
    assert "flow" in max(result.ranking, key=lambda standing: standing.share).features
    assert framebank.evaluate(slides, bank=slides_bank, model=tmp_path / "model").accuracy == 1


def test_a_sweep_decodes_once_for_all_backbones(slides, tmp_path):
    vary = {"backbone.name": ["resnet18.tv_in1k", "mobilenetv2_100.ra_in1k"]}
    result = framebank.sweep(
        slides, bank=tmp_path / "bank", out=tmp_path / "out", overrides=SMALL_RESNET, vary=vary
    )
    assert (result.frames_decoded, result.frames_embedded) == (30 * 12, 2 * 30 * 4)


def test_an_interrupted_sweep_goes_on_where_it_stopped(slides, slides_bank, tmp_path, monkeypatch):
    trained, real = [], learner.train_head

    def counting(spec, *arguments, **keywords):
        trained.append(spec.settings.options["hidden"])
        if trained == [4, 8, 12]:
            raise KeyboardInterrupt
        return real(spec, *arguments, **keywords)

    def sweep():
        vary = {"head.hidden": [4, 8, 12]}
        return framebank.sweep(slides, bank=slides_bank, out=tmp_path, overrides=TINY_LSTM, vary=vary)

    undisturbed = sweep()
    monkeypatch.setattr(learner, "train_head", counting)
    with pytest.raises(KeyboardInterrupt):
        sweep()
    assert sweep().model_id == undisturbed.model_id
    assert trained[3] == 12
    assert len(trained) <= 5  # the winner may be trained again, to be saved


def test_clips_of_one_source_are_found_without_names(slides, slides_bank, tmp_path):
    for path, label, group in entries_of(slides):
        (tmp_path / "flat" / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "flat" / label / f"{hash((group, path.name))}.mp4")
    result = framebank.evaluate(tmp_path / "flat", bank=slides_bank, overrides=FLOW, protocol="group-kfold")
    assert "features" in result.groups_from
    assert result.clips_tested == 30


def test_thin_classes_are_named(slides, slides_bank, tmp_path):
    entries = entries_of(slides)
    lone = table(tmp_path / "lone.csv", [(entries[0][0], "lone", "lone"), *entries[2:]])
    assert "lone" in " ".join(framebank.evaluate(lone, bank=slides_bank, overrides=FLOW).notes)
    folds = framebank.evaluate(lone, bank=slides_bank, overrides=FLOW, protocol="group-kfold")
    assert "lone" in " ".join(folds.notes)
    assert {each.name: each.recall for each in folds.metrics.per_class}["lone"] == 0
    with pytest.raises(framebank.UsageError, match="only the class 'down'"):
        framebank.evaluate(table(tmp_path / "one.csv", entries[:10]), bank=slides_bank, overrides=FLOW)


def test_a_label_that_the_model_does_not_know_counts_as_wrong(flow_result, slides, slides_bank, tmp_path):
    renamed = [(path, label.replace("down", "up"), group) for path, label, group in entries_of(slides)]
    result = framebank.evaluate(
        table(tmp_path / "t.csv", renamed), bank=slides_bank, model=flow_result[0] / "model"
    )
    assert result.accuracy == pytest.approx(2 / 3)
    assert "count as wrong: up" in " ".join(result.notes)


@pytest.mark.parametrize("name", ["metrics.json", "report.html", "predictions.parquet", "model/model.json"])
def test_files_of_others_are_not_replaced(slides, tmp_path, name):
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("{}")
    with pytest.raises(framebank.UsageError, match=theirs.name):
        framebank.run(slides, bank=tmp_path / "bank", out=tmp_path / "out", overrides=PIXELS)
    assert theirs.read_text() == "{}"
    assert not (tmp_path / "bank").exists()


def test_an_edited_head_is_not_resumed(slides, slides_bank, tmp_path, monkeypatch):
    code = "from torch import nn\nclass Head(nn.Linear):\n    def __init__(self, input_shape, class_count):\n"
    code += "        super().__init__(input_shape[-1], class_count)\n"
    (tmp_path / "edited.py").write_text(
        code + "    def forward(self, clips): return super().forward(clips.mean(1))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    trained, real = [], learner.train_head

    def counting(*arguments, **keywords):
        trained.append(None)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return real(*arguments, **keywords)

    monkeypatch.setattr(learner, "train_head", counting)
    job = {
        "bank": slides_bank,
        "overrides": FLOW | {"head.kind": "edited:Head", "train.epochs": 1},
        "folds": 2,
    }
    with pytest.raises(KeyboardInterrupt):
        framebank.evaluate(slides, **job)
    (tmp_path / "edited.py").write_text(code)
    framebank.evaluate(slides, **job)
    assert len(trained) == 4
