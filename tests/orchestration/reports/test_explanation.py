import msgspec
import numpy as np
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import timm
import torch

import framebank
from framebank.errors import FramebankError, UsageError
from framebank.features.clips import Clip
from framebank.models.heads import HeadSpec
from framebank.models.heads.network import build_head
from framebank.models.smart import TrainedSelector
from framebank.models.smart.network import Selector
from framebank.models.training import InMemory, TrainedHead
from framebank.models.training.runtime import weights_of
from framebank.orchestration.jobs import explain as job
from framebank.orchestration.model import Feed, Learnt, Member, Model
from framebank.orchestration.recipes import Recipe, load_recipe
from framebank.orchestration.reports.reasons import Reasons
from framebank.orchestration.workspace import BankExamples, Workspace
from tests.made_videos import moving_frames, write_video
from tests.orchestration.reports.results import AWKWARD_NAMES

CLASSES = AWKWARD_NAMES[:3]


def untrained(settings, shape, widths=None, *, weight=1.0):
    """A member whose head has random weights."""
    recipe = load_recipe(Recipe(), {"select.frames": shape[0], **settings})
    spec = HeadSpec(recipe.head, shape, widths or shape[-1:], len(CLASSES))
    torch.manual_seed(0)
    head = build_head(spec)
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    return Member(Feed.of(recipe), TrainedHead(spec, weights_of(head), []), weight)


def model_of(*members):
    return Model(CLASSES, members, Learnt())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("explained")


@pytest.fixture(scope="module")
def video(folder):
    return write_video(folder / "<b>$x^$.mp4", 24)


@pytest.fixture(scope="module")
def fusion(folder):
    """Two heads that share a tiny backbone and choose different frames, and one that reads flow alone."""
    torch.manual_seed(0)
    network = timm.create_model("test_resnet")
    safetensors.torch.save_file(network.state_dict(), weights := folder / "backbone.safetensors")
    backbone = {"backbone.name": "test_resnet", "backbone.weights": str(weights), "backbone.size": 96}
    backbone, width = backbone | {"backbone.precision": "fp32"}, network.num_features
    beside_flow = {"head.kind": "pooled", "head.inputs": ["flow", "embedding"], "select.method": "uniform"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRAMEBANK_CACHE", str(folder / "cache"))
        yield model_of(
            untrained(backbone | {"head.hidden": 8}, (6, width), weight=2.0),
            untrained(backbone | beside_flow, (4, 72 + width), (72, width), weight=0.5),
            untrained({"head.kind": "pooled", "head.inputs": ["flow"]}, (6, 72)),
        )


@pytest.fixture(scope="module")
def on_pixels():
    settings = {"head.kind": "convlstm", "head.inputs": ["pixels"], "pixels.size": 16}
    return model_of(untrained(settings | {"select.method": "uniform"}, (4, 16, 16, 3)))


@pytest.fixture
def explain(folder, tmp_path):
    def call(video, model):
        return framebank.explain(
            video, bank=folder / "bank", model=model, out=tmp_path / "page.html", workers=1
        )

    return call


def test_a_fusion_is_explained_in_full(explain, video, fusion, folder, tmp_path, visit):
    result = explain(video, fusion)
    framebank.score(video, bank=folder / "bank", model=fusion, out=tmp_path / "scores.parquet")
    (scored,) = pq.read_table(tmp_path / "scores.parquet").to_pylist()
    assert result.top_labels == scored["top_labels"]
    assert result.top_probabilities == pytest.approx(scored["top_probabilities"])

    page = visit(tmp_path / "page.html")
    assert page.inner_text("h1") == result.top_labels[0]
    assert page.locator(".top b").all_text_contents() == [f"{p:.1%}" for p in result.top_probabilities]
    assert str(video) in page.inner_text(".masthead")
    titles = page.locator(".chart h3").all_text_contents()
    assert titles == ["Motion", "Confidence as frames are added", "Attention"]
    assert [page.locator(f"#{name} figure img").count() for name in ("frames", "heat", "flow")] == [10, 8, 8]
    assert explain(video, fusion).cached == 1  # and its own page may be replaced


def test_the_numbers_agree_with_the_model(video, fusion, folder):
    workspace = Workspace("explain", folder / "bank", {"workers": 1})
    (clip,) = workspace.ensure([Clip(str(video))], [feed.want for feed in fusion.feeds])
    inputs = [
        BankExamples(workspace.bank, f, [clip], want).read([0])[0] for want, f in enumerate(fusion.feeds)
    ]
    reasons = Reasons(fusion, workspace.bank, clip, device="cpu")

    _, confidence = reasons.confidence()
    from_first_frames = fusion.probabilities([InMemory([each[:1].repeat(len(each), 0)]) for each in inputs])
    np.testing.assert_allclose(confidence[[0, -1]], [*from_first_frames, reasons.probabilities], atol=1e-5)
    ((_, frames, attention),) = reasons.attention()
    assert (frames.tolist(), attention.sum()) == (clip.picks[0].tolist(), pytest.approx(1))

    # One graph over all the heads, in which a frame's features are one leaf however many read them.
    (slopes,) = reasons.slopes().values()
    nudges = torch.zeros(24, inputs[0].shape[1], requires_grad=True)
    logit = 0
    for member, picks, values, lead in zip(fusion.members, clip.picks, inputs, (0, 72), strict=False):
        nudged = torch.tensor(values) + torch.nn.functional.pad(nudges[picks], (lead, 0))
        logit += member.weight * member.head.module()(nudged[None])[0, reasons.top[0]]
    (expected,) = torch.autograd.grad(logit, nudges)
    assert sorted(slopes) == np.union1d(*clip.picks[:2]).tolist()
    np.testing.assert_allclose([*slopes.values()], expected[[*slopes]], atol=1e-6)


def test_smart_scores_are_drawn_and_absent_weights_cost_only_grad_cam(
    explain, video, fusion, tmp_path, visit
):
    member = fusion.members[0]
    tiny, random = member.feed.backbone, np.random.default_rng(0)
    classifier = random.random((1000, tiny.width), np.float32), np.zeros(1000, np.float32)
    selector = TrainedSelector(weights_of(Selector(classifier, random.random((1000, 4), np.float32), 3)))
    recipe = load_recipe(member.feed.recipe, {"select.method": "smart"})
    explain(video, model_of(Member(Feed(recipe, tiny, tiny, selector), member.head)))
    assert "SMART score" in visit(tmp_path / "page.html").locator(".chart h3").all_text_contents()

    absent = msgspec.structs.replace(tiny, weights=str(tmp_path / "absent.safetensors"))
    assert explain(video, model_of(Member(Feed(recipe, absent, absent, selector), member.head))).cached == 1
    assert "absent.safetensors" in visit(tmp_path / "page.html").inner_text("#heat")


def test_what_a_model_lacks_is_said(explain, on_pixels, tmp_path, visit):
    explain(write_video(tmp_path / "still.mp4", 1), on_pixels)
    words = visit(tmp_path / "page.html").inner_text("main")
    for lack in ("no SMART scores", "no attention", "no Grad-CAM", "no flow"):
        assert lack in words


def test_a_long_video_gives_a_bounded_page(explain, tmp_path, visit, monkeypatch):
    every_frame = {
        "select.method": "all",
        "head.kind": "conv2d",
        "head.inputs": ["pixels"],
        "pixels.size": 16,
    }
    monkeypatch.setattr(job, "_MOST_MOTION_FRAMES", 299)
    video = write_video(tmp_path / "long.mp4", moving_frames(300, size=(32, 24)))
    explain(video, model_of(untrained(every_frame, (1, 16, 16, 3))))
    words = visit(tmp_path / "page.html").inner_text("main")
    for limit in ("32 of the 300 frames", "an even sample", "Motion was not measured"):
        assert limit in words


def test_refusals_name_the_file_and_leave_no_page(explain, on_pixels, video, tmp_path):
    (bad := tmp_path / "bad.mp4").write_text("not a video")
    with pytest.raises(FramebankError, match=r"bad\.mp4 cannot be explained"):
        explain(bad, on_pixels)
    write_video(tmp_path / "other.mp4", 2)
    with pytest.raises(UsageError, match="holds 2 clips"):
        explain(tmp_path, on_pixels)
    page = tmp_path / "page.html"
    assert not page.exists()
    page.write_text("mine")
    with pytest.raises(UsageError, match="did not write it"):
        explain(video, on_pixels)
    assert page.read_text() == "mine"
