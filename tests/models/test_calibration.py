import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax

from framebank.models.calibration import fit_temperature, probabilities


@pytest.mark.parametrize("temperature", [0.1, 1, 5])
def test_a_known_temperature_is_recovered(temperature):
    generator = np.random.default_rng(0)
    honest = generator.normal(0, 2, (4000, 5))
    labels = (honest + generator.gumbel(size=honest.shape)).argmax(axis=1)
    assert fit_temperature(honest * temperature, labels) == pytest.approx(temperature, rel=0.06)


@pytest.mark.parametrize("margin", [0.5, 5, 30])
@pytest.mark.parametrize(("count", "low", "high"), [(9, 0.75, 0.97), (300, 0.99, 0.999)])
def test_no_mistakes_is_not_certainty(margin, count, low, high):
    labels = np.arange(count) % 3
    logits = margin * np.eye(3)[labels]
    assert low < probabilities(logits, fit_temperature(logits, labels)).max() < high


def test_without_evidence_nothing_changes():
    assert fit_temperature(np.zeros((0, 3)), np.zeros(0, int)) == 1
    assert fit_temperature(np.zeros((3, 3)), np.arange(3)) == pytest.approx(1, abs=0.01)
    assert fit_temperature(np.array([[0, -np.inf]]), np.array([1])) == pytest.approx(1, abs=0.01)


@given(arrays(np.float32, (3, 4), elements=st.floats(-1e6, 1e6, width=32)))
def test_any_logits_give_probabilities(logits):
    temperature = fit_temperature(logits, np.arange(3))
    assert 0.01 <= temperature <= 100
    assert np.allclose(
        probabilities(logits, temperature), softmax(logits.astype(float) / temperature, axis=1)
    )
