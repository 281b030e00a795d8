import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import convolve2d, correlate2d
from scipy.special import expit

from framebank.models.rbm import RbmSettings, TrainedRbm, learn, train_rbm
from framebank.models.rbm.machine import ConvRbm, patches_of
from framebank.models.training import InMemory
from framebank.models.training.runtime import weights_of


def random_rbm(height, width):
    torch.manual_seed(0)
    rbm = ConvRbm(3, height, width)
    for parameter in rbm.parameters():
        parameter.normal_()
    return rbm, rbm.filters[:, 0].numpy(), rbm.filter_bias.numpy(), rbm.pixel_bias.numpy()


def hidden_given(visible, filters, biases):
    return expit([correlate2d(visible, w, "same") + c for w, c in zip(filters, biases, strict=True)])


def visible_given(hidden, filters, bias):
    return expit(sum(convolve2d(h, w, "same") for h, w in zip(hidden, filters, strict=True)) + bias)


def bars(count):
    frames = np.zeros((count, 4, 8, 8, 1), np.uint8)
    for frame, row in zip(frames.reshape(-1, 8, 8), np.arange(4 * count) % 7, strict=True):
        frame[row : row + 2] = 255
    return InMemory(frames)


def test_parameter_count():
    assert sum(parameter.numel() for parameter in ConvRbm(64, 64, 64).parameters()) == 4736


def test_conditionals_follow_from_the_energy():
    rbm, filters, c, b = random_rbm(4, 5)

    def energy(visible, hidden):
        drive = [correlate2d(visible, w, "same") + bias for w, bias in zip(filters, c, strict=True)]
        return -(hidden * drive).sum() - (b * visible).sum()

    random = np.random.default_rng(0)
    visible, hidden = random.random((4, 5), np.float32), random.integers(2, size=(3, 4, 5)).astype(np.float32)
    # The energy is linear in each layer, so switching on one unit shows that unit's log odds.
    of_hidden = [
        energy(visible, 0 * hidden) - energy(visible, unit) for unit in np.eye(60).reshape(-1, 3, 4, 5)
    ]
    of_visible = [energy(0 * visible, hidden) - energy(unit, hidden) for unit in np.eye(20).reshape(-1, 4, 5)]
    ours = rbm.hidden_given(patches_of(torch.tensor(visible)[None]))
    np.testing.assert_allclose(ours.flatten(), expit(of_hidden), atol=1e-5)
    ours = rbm.visible_given(torch.tensor(hidden).view(1, 3, 20))
    np.testing.assert_allclose(ours.flatten(), expit(of_visible), atol=1e-5)


@given(count=st.integers(1, 3), height=st.integers(3, 5), width=st.integers(3, 6))
def test_the_update_is_one_step_of_contrastive_divergence(count, height, width):
    rbm, filters, c, b = random_rbm(height, width)
    random = np.random.default_rng(0)
    frames = random.random((count, height, width), np.float32)
    noise = random.random((count, 3, height, width), np.float32)
    d_filters, d_c, d_b, error = [], [], [], 0
    for visible, draws in zip(frames, noise, strict=True):
        p = hidden_given(visible, filters, c)
        again = visible_given(draws < p, filters, b)
        p_again = hidden_given(again, filters, c)
        positive, negative = (
            np.array([correlate2d(np.pad(v, 1), h, "valid") for h in maps])
            for v, maps in [(visible, p), (again, p_again)]
        )
        d_filters.append((positive - negative) / visible.size)
        d_c.append((p - p_again).mean((1, 2)))
        d_b.append(visible - again)
        error += ((visible - again) ** 2).sum()
    draws = iter(torch.tensor(noise).flatten(2))
    ours = learn.set_gradients(
        rbm, torch.tensor(frames), lambda shape: torch.stack([next(draws) for _ in range(shape[0])])
    )
    np.testing.assert_allclose(ours, error, rtol=1e-4)
    np.testing.assert_allclose(rbm.filters.grad[:, 0], np.mean(d_filters, 0), atol=1e-5)
    np.testing.assert_allclose(rbm.filter_bias.grad, np.mean(d_c, 0), atol=1e-5)
    np.testing.assert_allclose(rbm.pixel_bias.grad, np.mean(d_b, 0), atol=1e-5)


def test_noise_is_uniform_and_never_repeats():
    draw = learn.uniform_noise(np.random.default_rng(0), "cpu")
    first, second = draw((3, 7, 1001)), draw((3, 7, 1001))
    np.testing.assert_allclose(first.histc(4, 0, 1) / first.numel(), 0.25, atol=0.01)
    assert abs(np.corrcoef(first.flatten(), second.flatten())[0, 1]) < 0.03


def test_features_are_the_pooled_hidden_probabilities():
    rbm, filters, c, _ = random_rbm(6, 4)
    frames = np.random.default_rng(0).integers(256, size=(6, 6, 4, 1), dtype=np.uint8)
    maps = np.array([hidden_given(frame[..., 0] / 255, filters, c) for frame in frames])
    expected = maps.reshape(6, 3, 3, 2, 2, 2).max((3, 5)).reshape(6, -1)
    np.testing.assert_allclose(TrainedRbm(weights_of(rbm), []).embed(frames), expected, atol=1e-5)


def test_training_cuts_the_error_repeatably_and_stops_once_it_settles():
    settings = RbmSettings(filters=4, epochs=200, batch=8, learning_rate=0.1, patience=2)
    first, again, other = (train_rbm(settings, bars(6), seed=seed) for seed in (0, 0, 1))
    assert first.errors[-1] < first.errors[0] / 3
    assert len(first.errors) < 200
    np.testing.assert_equal(first.weights, again.weights)
    assert first.errors != other.errors
