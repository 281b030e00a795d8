import subprocess
import sys

import numpy as np
import pytest
import torch

from framebank.errors import UsageError
from framebank.models.heads import HEADS, HeadSettings, HeadSpec, check_head
from framebank.models.heads.network import build_head
from framebank.models.training import InMemory, TrainSettings, train_head
from tests.models.made_up import actions_and_reversals, labelled, small_spec

VECTOR_HEADS = [kind for kind, row in HEADS.items() if "flow" in row.inputs]
QUICK = TrainSettings(epochs=12, learning_rate=1e-2, precision="fp32")


def convolutions(kernel):
    return sum((before * kernel + 1) * after for before, after in [(3, 16), (16, 32), (32, 64), (64, 64)])


@pytest.mark.parametrize(
    ("kind", "shape", "class_count", "parameters"),
    [
        ("bilstm-mha", (20, 512), 101, 19_887_701),
        ("lstm", (30, 1000), 101, 3_415_141),
        ("lstm", (30, 2560), 101, 6_610_021),
        ("bilstm", (20, 1280), 11, 4_860_939),
        ("convlstm", (20, 64, 64, 3), 50, 695_194),
        ("convlstm", (20, 256, 256, 3), 50, 10_525_594),
        ("rbm-lstm", (32, 65536), 6, 67_900_934),
        ("lrcn", (20, 64, 64, 3), 50, convolutions(9) + 4 * 128 * (1024 + 128 + 2) + 129 * 50),
        ("slow-fusion", (20, 64, 64, 3), 50, convolutions(27) + 65 * 50),
        ("conv2d", (20, 64, 64, 3), 50, convolutions(9) + 1025 * 50),
        ("pooled", (16, 384), 9, (3 * 384 + 1) * 9),
    ],
)
def test_parameter_counts(kind, shape, class_count, parameters):
    with torch.device("meta"):
        head = build_head(
            HeadSpec(HeadSettings(kind, HEADS[kind].inputs[:1]), shape, shape[-1:], class_count)
        )
    assert sum(parameter.numel() for parameter in head.parameters()) == parameters


@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.parametrize("length", [1, 3])
def test_every_head_gives_logits_with_gradients_for_its_frames(kind, length):
    shape = (length, 9, 19, 3) if HEADS[kind].inputs == ("pixels",) else (length, 5)
    clips = np.random.default_rng(0).uniform(0, 255, (4, *shape)).astype(np.float32)
    spec = small_spec(kind, clips, class_count=3)
    head = train_head(spec, TrainSettings(1), training=labelled(clips, [0, 1, 2, 0]), validation=None)
    frames = torch.tensor(clips / 255, requires_grad=True)
    logits = head.module()(frames)
    logits[:, 0].sum().backward()
    assert logits.shape == (4, 3)
    assert frames.grad.isfinite().all()
    assert frames.grad.any()
    np.testing.assert_allclose(logits.detach(), head.logits(InMemory(clips / 255)), atol=1e-4)
    assert hasattr(head.module(), "attention") == (kind == "bilstm-mha")


@pytest.mark.parametrize("kind", HEADS)
def test_heads_with_a_sense_of_time_tell_an_action_from_its_reversal(kind):
    clips, labels = actions_and_reversals(kind, 16, seed=0)
    head = train_head(small_spec(kind, clips), QUICK, training=labelled(clips, labels), validation=None)
    unseen, truth = actions_and_reversals(kind, 20, seed=1)
    logits = head.logits(InMemory(unseen))
    if kind in ("conv2d", "pooled"):
        np.testing.assert_allclose(logits[:10], logits[10:], atol=1e-3)
    else:
        assert (logits.argmax(1) == truth).mean() >= 0.95


@pytest.mark.parametrize("kind", VECTOR_HEADS)
@pytest.mark.parametrize("widths", [(3,), (8, 3)])
def test_faint_flow_is_heard_alone_and_beside_loud_embeddings(kind, widths):
    random, labels = np.random.default_rng(0), np.arange(64) % 2
    flow = 1e-3 * (5 + labels[:, None, None] + random.normal(0, 0.2, (64, 3, 3)))
    clips = np.concatenate([random.normal(0, 50, (64, 3, sum(widths) - 3)), flow], 2, dtype=np.float32)
    spec = small_spec(kind, clips, inputs=("embedding", "flow")[-len(widths) :], widths=widths)
    head = train_head(spec, QUICK, training=labelled(clips[:24], labels[:24]), validation=None)
    assert (head.logits(InMemory(clips[24:])).argmax(1) == labels[24:]).mean() >= 0.9


def test_rbm_features_are_standardised_by_the_training_frames_then_divided_by_16():
    clips = np.random.default_rng(0).uniform(0.4, 0.41, (6, 3, 7)).astype(np.float32)
    spec = small_spec("rbm-lstm", clips, inputs=("rbm",))
    training, validation = labelled(clips, np.arange(6) % 2), labelled(clips + 1, np.arange(6) % 2)
    head = train_head(spec, TrainSettings(1), training=training, validation=validation)
    expected = (clips - clips.mean((0, 1))) / (clips.std((0, 1)) + 1e-6) / 16
    np.testing.assert_allclose(head.module().scaling(torch.tensor(clips)), expected, atol=1e-5)


@torch.no_grad()
def test_attention_head_is_the_published_block():
    clips = torch.randn(2, 5, 6, generator=torch.Generator().manual_seed(0))
    head = build_head(small_spec("bilstm-mha", clips, hidden=6, heads=3)).eval()
    network = head.network
    states = torch.layer_norm(network.encode[0].stack(clips)[0], [12])
    projected = states @ network.attend.in_proj_weight.T + network.attend.in_proj_bias
    query, key, value = projected.view(2, 5, 3, 3, 4).unbind(2)
    weights = (torch.einsum("bqhd,bkhd->bhqk", query, key) / 4**0.5).softmax(-1)
    attended = network.attend.out_proj(torch.einsum("bhqk,bkhd->bqhd", weights, value).flatten(2))
    expected = network.classify[1](torch.layer_norm(states + attended, [12]).mean(1))
    torch.testing.assert_close(head(clips), expected)
    torch.testing.assert_close(head.attention(clips), weights.mean((1, 2)))


@torch.no_grad()
def test_bilstm_reads_the_top_layers_final_state_in_each_direction():
    clips = torch.randn(2, 5, 6, generator=torch.Generator().manual_seed(0))
    lstm, final_state, *_ = build_head(small_spec("bilstm", clips)).eval().network
    finals = lstm.stack(clips)[1][0]
    torch.testing.assert_close(final_state(lstm(clips)), torch.cat([finals[-2], finals[-1]], 1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (HeadSettings("gru"), "choose from bilstm-mha, lstm"),
        (HeadSettings(options={"hiden": 3}), "head.hiden .* choose from kind, inputs, hidden"),
        (HeadSettings(options={"hidden": 0}), "head.hidden"),
        (HeadSettings(options={"heads": 7}), "must divide"),
        (HeadSettings("pooled", options={"statistics": ["median"]}), "mean, deviation, difference, trend"),
        (HeadSettings("convlstm"), "set head.inputs to pixels"),
        (HeadSettings("convlstm", ("pixels",)), "one length"),
        (HeadSettings(inputs=()), "one or more"),
        (HeadSettings(inputs=("flow", "flow")), "each once"),
        (HeadSettings(inputs=("flow", "rbm")), "only embedding and flow"),
        (HeadSettings("absent.module:Head"), "cannot be imported"),
        (HeadSettings("pathlib:Path"), "torch.nn.Module"),
    ],
)
def test_refusals_teach(settings, message):
    with pytest.raises(UsageError, match=message):
        check_head(settings, frame_count=None)


def test_checking_heads_and_running_the_pooled_one_imports_nothing_heavy():
    script = """
import sys, numpy as np
from framebank.models import heads, rbm, smart, training
for kind, row in heads.HEADS.items():
    heads.check_head(heads.HeadSettings(kind, row.inputs[:1]), frame_count=20)
clips = training.Labelled(training.InMemory(np.eye(6, dtype="f4").reshape(3, 2, 6)), np.arange(3))
spec = heads.HeadSpec(heads.HeadSettings("pooled"), (2, 6), (6,), 3)
training.train_head(spec, training.TrainSettings(), training=clips, validation=clips).logits(clips.examples)
assert not {"torch", "sklearn", "scipy", "timm"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True)


@pytest.mark.parametrize("kind", [kind for kind in HEADS if kind != "pooled"])
@pytest.mark.parametrize("length", [2, 3, 5])
def test_mixed_precision_keeps_the_direction_of_every_gradient(kind, length):
    shape = (length, 16, 16, 3) if HEADS[kind].inputs == ("pixels",) else (length, 5)
    torch.manual_seed(0)
    clips = (255 if len(shape) == 4 else 1) * torch.rand(8, *shape)
    head, gradients = build_head(small_spec(kind, clips.numpy())).eval(), []
    for mixed in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            logits = head(clips)
        gradients.append(torch.autograd.grad(logits.float()[:, 0].sum(), list(head.parameters())))
    for exact, rounded in zip(*gradients, strict=True):
        assert (exact - rounded).norm() <= 0.3 * exact.norm() + 1e-6
