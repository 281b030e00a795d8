import copy
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
import safetensors.numpy
import torch

from framebank.errors import FramebankError, UsageError
from framebank.models.heads import HEADS, HeadSpec
from framebank.models.training import (
    Epoch,
    InMemory,
    Labelled,
    TrainedHead,
    TrainSettings,
    best_epoch,
    checkpoint,
    train_head,
)
from framebank.models.training.augment import augment
from framebank.models.training.settings import next_learning_rate
from tests.models.made_up import actions_and_reversals, labelled, small_spec


def train(kind="bilstm", *, checkpoint=None, on_epoch=lambda epoch: None, **settings):
    clips, labels = actions_and_reversals(kind, 10, seed=0)
    return train_head(
        small_spec(kind, clips),
        TrainSettings(**{"epochs": 4, "batch": 4, "learning_rate": 1e-2, **settings}),
        training=labelled(clips, labels),
        validation=labelled(*actions_and_reversals(kind, 4, seed=1)),
        checkpoint=checkpoint,
        on_epoch=on_epoch,
    )


def losses(head):
    return [(epoch.train_loss, epoch.validation_loss) for epoch in head.history]


def test_the_seed_alone_decides_and_the_callers_generator_is_left_alone():
    state = torch.get_rng_state()
    with ThreadPoolExecutor(3) as threads:
        first, again, other = threads.map(lambda seed: train(seed=seed), [1, 1, 2])
    first.module()
    np.testing.assert_equal(first.weights, again.weights)
    assert losses(first) == losses(again) != losses(other)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("kind", ["bilstm-mha", "convlstm"])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "WORK_PER_SAVE", 0)
    path, seen = tmp_path / "checkpoint.safetensors", []

    def interrupt(epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(kind, augment=True, checkpoint=path, on_epoch=interrupt)
    resumed, unbroken = (
        train(kind, augment=True, checkpoint=path, on_epoch=seen.append),
        train(kind, augment=True),
    )
    assert [epoch.number for epoch in seen] == [3, 4]
    assert losses(resumed) == losses(unbroken)
    np.testing.assert_equal(resumed.weights, unbroken.weights)
    assert not list(tmp_path.iterdir())


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "torn").write_bytes(b"not safetensors")
    with pytest.raises(FramebankError, match="torn is damaged"):
        train(checkpoint=tmp_path / "torn")


def test_training_stops_early_and_keeps_its_best_epoch():
    clips, labels = actions_and_reversals("lstm", 16, seed=0)
    settings = TrainSettings(epochs=50, learning_rate=3e-2, patience=3, precision="fp32")
    contrary = labelled(clips, 1 - labels)
    head = train_head(
        small_spec("lstm", clips), settings, training=labelled(clips, labels), validation=contrary
    )
    lowest = min(head.history, key=lambda epoch: epoch.validation_loss)
    assert len(head.history) == lowest.number + 3
    kept = torch.nn.functional.cross_entropy(
        torch.tensor(head.logits(contrary.examples)), torch.tensor(1 - labels)
    )
    assert float(kept) == pytest.approx(best_epoch(head.history).validation_loss, rel=1e-4)
    assert float(kept) < head.history[-1].validation_loss


def test_without_validation_clips_every_epoch_runs():
    clips, labels = actions_and_reversals("lstm", 4, seed=0)
    settings, training = TrainSettings(epochs=3, patience=1), labelled(clips, labels)
    head = train_head(small_spec("lstm", clips), settings, training=training, validation=labelled([], []))
    assert [epoch.validation_loss for epoch in head.history] == [None] * 3
    assert best_epoch(head.history).number == 3


def test_the_rate_falls_tenfold_after_each_spell_without_progress():
    history = [Epoch(n, 0, 0, loss, 0, 0) for n, loss in enumerate([3, 3, 4, 2, 5, 5, 5, 5], 1)]
    settings = TrainSettings(learning_rate=1, decay_patience=2)
    rates = [next_learning_rate(settings, history[:count]) for count in range(9)]
    assert rates == pytest.approx([1, 1, 1, 0.1, 0.1, 0.1, 0.01, 0.01, 0.001])


@pytest.mark.parametrize(("class_weights", "expected"), [(False, 0.1), (True, 0.5)])
def test_class_weights_even_out_the_prior(class_weights, expected, tmp_path):
    clips = np.zeros((20, 2, 1), np.float32)
    settings = TrainSettings(epochs=60, batch=20, learning_rate=0.1, class_weights=class_weights)
    spec = small_spec("tests.models.made_up:MeanHead", clips, gain=2.0)
    training = labelled(clips, np.arange(20) // 18)
    head = train_head(spec, settings, training=training, validation=None, checkpoint=tmp_path / "checkpoint")
    assert head.module().network.gain == 2.0
    probabilities = torch.tensor(head.logits(InMemory(clips))).softmax(1)
    assert float(probabilities[0, 1]) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("MeanHead", {"gian": 1}, "gian"), ("PerFrameHead", {}, r"shape \[4, 2\], not \[4, 4, 2\]")],
)
def test_a_custom_head_that_breaks_the_interface_is_told_how(name, options, message):
    clips, labels = actions_and_reversals("lstm", 4, seed=0)
    spec = small_spec(f"tests.models.made_up:{name}", clips, **options)
    with pytest.raises(UsageError, match=message):
        train_head(spec, TrainSettings(), training=labelled(clips, labels), validation=None)


@pytest.mark.parametrize("kind", [kind for kind, row in HEADS.items() if row.any_length])
def test_clips_of_different_lengths_do_not_affect_each_other(kind):
    clips = [
        actions_and_reversals(kind, 2, seed, length=length)[0][0]
        for seed, length in enumerate([3, 1, 5, 3, 1])
    ]
    training = labelled(clips, [0, 1, 0, 1, 0])
    head = train_head(small_spec(kind, clips), TrainSettings(1), training=training, validation=training)
    alone = np.concatenate([head.logits(InMemory([clip])) for clip in clips])
    np.testing.assert_allclose(head.logits(training.examples), alone, atol=1e-4)


def test_training_reads_a_batch_at_a_time():
    sizes = []

    class Watched(InMemory):
        def read(self, indices):
            sizes.append(len(indices))
            return super().read(indices)

    clips, labels = actions_and_reversals("lstm", 20, seed=0)
    train_head(
        small_spec("lstm", clips),
        TrainSettings(1),
        training=Labelled(Watched(clips), labels),
        validation=None,
    )
    assert sizes == [8, 8, 4]


def test_batch_norm_skips_a_final_batch_of_one_and_refuses_only_those():
    assert len(train("convlstm", epochs=1, batch=9).history) == 1
    with pytest.raises(UsageError, match="batch norm"):
        train("convlstm", batch=1)


def test_a_diverged_loss_is_an_error():
    with pytest.raises(FramebankError, match=r"diverged.*learning rate"):
        train(epochs=9, learning_rate=1e6, weight_decay=0.9)


@pytest.mark.parametrize("kind", [kind for kind in HEADS if kind not in ("pooled", "slow-fusion")])
@pytest.mark.usefixtures("bfloat16")
def test_mixed_precision_follows_float32(kind):
    mixed, full = (train(kind, epochs=1, batch=10, augment=True, precision=name) for name in ("auto", "fp32"))
    assert losses(mixed) != losses(full)
    np.testing.assert_allclose(losses(mixed), losses(full), atol=0.05)
    assert {array.dtype.name for array in mixed.weights.values()} <= {"float32", "int64"}


@pytest.mark.parametrize("kind", ["convlstm", "pooled"])
def test_a_head_survives_json_safetensors_and_copying(kind):
    head, clips = train(kind, epochs=1), InMemory(actions_and_reversals(kind, 4, seed=2)[0])
    expected = head.logits(clips)
    spec = msgspec.json.decode(msgspec.json.encode(head.spec), type=HeadSpec)
    loaded = TrainedHead(spec, safetensors.numpy.load(safetensors.numpy.save(head.weights)), [])
    np.testing.assert_array_equal(loaded.logits(clips), expected)
    np.testing.assert_array_equal(copy.deepcopy(head).logits(clips), expected)
    assert head.logits(InMemory([])).shape == (0, 2)


@pytest.mark.parametrize("mirror", [False, True])
def test_augmentation_is_drawn_once_per_clip(mirror):
    torch.manual_seed(0)
    clip = torch.zeros(3, 32, 32, 3, dtype=torch.uint8)
    clip[:, :, :16] = 200
    results = torch.stack([augment(clip, mirror=mirror) for _ in range(12)])
    assert results.shape[1:] == clip.shape
    assert torch.equal(results[:, 0], results[:, 2])
    assert len(results.unique(dim=0)) == 12
    assert bool((results[:, 0, 16, 26, 0] > 100).any()) == mirror
