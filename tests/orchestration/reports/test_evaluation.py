import matplotlib
import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from framebank.features.clips import Clip
from framebank.features.extraction.needs import Want
from framebank.features.extraction.records import Source, Video
from framebank.features.select import SelectSettings
from framebank.features.tracks import VideoFacts
from framebank.features.video.timeline import Timeline
from framebank.orchestration.evaluation.assessment import Standing
from framebank.orchestration.evaluation.result import check_result_folder, conclude
from framebank.orchestration.reports import evaluation
from framebank.orchestration.workspace import Workspace
from tests.made_videos import moving_frames, write_video
from tests.orchestration.reports.results import AWKWARD_NAMES, made_up_assessment, made_up_curves


@pytest.fixture
def workspace(tmp_path):
    return Workspace("evaluate", tmp_path / "bank", {"workers": 1})


@pytest.fixture
def report(tmp_path, workspace, visit):
    def write_and_open(tested):
        conclude(workspace, tested, tmp_path / "result")
        check_result_folder(tmp_path / "result")  # the next job may replace the page
        return visit(tmp_path / "result" / "report.html")

    return write_and_open


def test_leads_with_the_accuracy_and_how_it_was_measured(report):
    tested = made_up_assessment(["a", "b", "c"], skill=1, protocol="random", notes=["a note on leaks"])
    header = report(tested).inner_text("header")
    assert header.startswith(f"{(tested.probabilities.argmax(1) == tested.labels).mean():.1%} accuracy")
    for words in ("95% interval", "inflates", tested.group_origin, "24 clips in 8 groups", "a note on leaks"):
        assert words in header


def test_each_cell_of_101_classes_lies_by_its_names(report):
    names = [f"Class{number}" for number in range(101)]
    tested = made_up_assessment(names)
    page = report(tested)
    boxes = "all => all.map(each => [each.textContent, each.getBoundingClientRect().toJSON()])"
    rows, columns, cells = (
        dict(page.eval_on_selector_all(selector, boxes))
        for selector in (".rows bdi", ".columns bdi", ".matrix rect")
    )
    counts = confusion_matrix(tested.labels, tested.probabilities.argmax(1), labels=range(101))
    assert len(cells) == np.count_nonzero(counts)
    for (true, predicted), count in zip(np.argwhere(counts), counts[counts > 0], strict=True):
        cell = cells[f"{names[true]} taken for {names[predicted]}: {count} clip{'s' * int(count > 1)}"]
        assert cell["y"] == pytest.approx(rows[names[true]]["y"], abs=1)
        assert cell["x"] == pytest.approx(columns[names[predicted]]["x"], abs=1)
    assert page.eval_on_selector(".rows bdi", "name => parseFloat(getComputedStyle(name).fontSize)") >= 9
    assert page.locator(".classes tbody tr").count() == 101


@pytest.mark.filterwarnings("error")
def test_awkward_names_stay_text(report, workspace):
    workspace.tally.reject("<b>\udcff.avi", "unreadable", "<script>")
    workspace.tally.reject("https://me:secret@example.invalid/a.mp4", "missing", "gone")
    ranking = [
        Standing(name, 0.9, 0.3, 0.8, 0.5, None, name, 12345, 1.5, "lstm", "all") for name in AWKWARD_NAMES
    ]
    page = report(made_up_assessment(AWKWARD_NAMES, skill=0, ranking=ranking, notes=list(AWKWARD_NAMES)))
    assert page.locator(".rows bdi").all_text_contents() == list(AWKWARD_NAMES)
    assert set(page.locator(".classes td:first-child").all_text_contents()) == set(AWKWARD_NAMES)
    assert page.locator(".ranking small").all_text_contents() == list(AWKWARD_NAMES)
    assert "12,345" in page.inner_text("#ranking")
    assert "<b>\\xff.avi" in page.inner_text("#videos")
    assert "secret" not in page.content()


def test_curves_are_drawn_without_touching_matplotlibs_settings(report):
    settings = dict.copy(matplotlib.rcParams)
    curves = [made_up_curves(0, rbm_errors=[9, 4]), made_up_curves(1, validated=False)]
    page = report(made_up_assessment(["a", "b"], curves=curves))
    assert page.locator(".chart h3").all_text_contents() == ["Accuracy", "Loss", "RBM reconstruction error"]
    assert dict.copy(matplotlib.rcParams) == settings


def test_long_lists_are_cut_short_and_counted(report, workspace):
    for number in range(1500):
        workspace.tally.reject(f"{number}.avi", "missing", "gone")
    timeline = Timeline(VideoFacts(1, 1.0, 8, 8, damage="it ends early"), np.zeros((1, 3)))
    workspace.tally.accept(Video(Source.of("cut.mp4"), "", "", timeline=timeline), outside=[])
    page = report(made_up_assessment(["a", "b"]))
    assert page.locator(".problems tbody tr").count() == 201
    for words in ("1,500 rejected", "1,300 more are in metrics.json", "1 damaged", "it ends early"):
        assert words in page.inner_text("#videos")


def test_one_class_and_no_mistake(report):
    page = report(made_up_assessment(["only"], each=1))
    assert "classified correctly" in page.inner_text("#mistakes")
    assert "no curves" in page.inner_text("#training")
    assert page.locator("#ranking").count() == 0


def test_mistakes_have_pictures_only_while_their_videos_are_unchanged(
    report, workspace, tmp_path, monkeypatch
):
    paths = [
        write_video(tmp_path / f"{name}.mp4", moving_frames(count, seed=count))
        for name, count in (("kept", 9), ("gone", 8), ("changed", 7), ("one frame", 1))
    ]
    clips = workspace.ensure([Clip(str(path)) for path in paths], [Want(SelectSettings("uniform"))])
    paths[1].unlink()
    write_video(paths[2], moving_frames(7, seed=99))
    wrong = np.array([[0.4, 0.6], [0.9, 0.1], [0.2, 0.8], [0.7, 0.3]])
    tested = made_up_assessment(["a", "b"], clips=clips, probabilities=wrong)

    figures = report(tested).locator(".gallery figure").all()
    shown = [(each.inner_text().splitlines()[-1], each.locator("img").count()) for each in figures]
    assert shown == [(str(paths[1]), 0), (str(paths[2]), 0), (str(paths[3]), 3), (str(paths[0]), 3)]

    monkeypatch.setattr(evaluation, "_THUMBNAIL_SECONDS", 0)
    assert report(tested).locator(".gallery figure").count() == 4
