"""What only a GPU can show: that each model gives there what it gives on a CPU, and repeats itself."""

import numpy as np
import pytest
import torch

from framebank.models.heads import HEADS
from framebank.models.rbm import RbmSettings, train_rbm
from framebank.models.training import InMemory, TrainSettings, checkpoint, train_head
from tests.models.made_up import actions_and_reversals, labelled, small_spec

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def train(kind, *, epochs=12, augment=False, **keywords):
    clips, labels = actions_and_reversals(kind, 16, seed=0)
    settings = TrainSettings(epochs, learning_rate=1e-2, augment=augment)
    training = labelled(clips, labels)
    return train_head(
        small_spec(kind, clips), settings, training=training, validation=None, device="cuda", **keywords
    )


@pytest.mark.parametrize("kind", HEADS)
def test_a_head_learns_and_scores_as_on_a_cpu(kind):
    head, (unseen, truth) = train(kind), actions_and_reversals(kind, 20, seed=1)
    on_cpu = head.logits(InMemory(unseen))
    for precision, tolerance in (("fp32", 0.005), ("auto", 0.05)):
        logits = head.logits(InMemory(unseen), device="cuda", precision=precision)
        np.testing.assert_allclose(logits, on_cpu, atol=tolerance * max(1, np.abs(on_cpu).max()))
    if kind not in ("conv2d", "pooled"):
        assert np.mean(on_cpu.argmax(1) == truth) >= 0.9


@pytest.mark.parametrize("kind", sorted(HEADS.keys() - {"pooled"}))
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "WORK_PER_SAVE", 0)
    job = {"epochs": 4, "augment": HEADS[kind].inputs == ("pixels",)}

    def interrupt(epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(kind, **job, checkpoint=tmp_path / "checkpoint", on_epoch=interrupt)
    resumed = train(kind, **job, checkpoint=tmp_path / "checkpoint")
    np.testing.assert_equal(resumed.weights, train(kind, **job).weights)


def test_the_rbm_repeats_itself_and_learns_as_on_a_cpu():
    clips = InMemory(np.random.default_rng(0).integers(64, size=(16, 32, 64, 64, 1), dtype=np.uint8))
    first, again, on_cpu = (
        train_rbm(RbmSettings(epochs=3), clips, seed=0, device=device) for device in ("cuda", "cuda", "cpu")
    )
    np.testing.assert_equal(first.weights, again.weights)
    np.testing.assert_allclose(first.errors, on_cpu.errors, rtol=0.05)
