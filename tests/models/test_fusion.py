import numpy as np
import pytest

from framebank.models.fusion import fusion_weights

CLASSES = np.arange(4)
LABELS = np.random.default_rng(0).integers(4, size=400)
GROUPS = [str(number // 10) for number in range(400)]


def shares(*knowledge):
    noise = np.random.default_rng(1).normal(size=(len(knowledge), 400, 4))
    weights = fusion_weights(np.stack(knowledge) + noise, LABELS, GROUPS)
    return weights / weights.sum()


def test_a_weaker_head_that_knows_something_else_is_fused_and_noise_is_dropped():
    half, parity = LABELS[:, None] // 2 == CLASSES // 2, LABELS[:, None] % 2 == CLASSES % 2
    strong, noise, weak = shares(4.0 * half, np.zeros((400, 4)), 1.5 * parity)
    assert noise == 0
    assert min(strong, weak) > 0.2


def test_a_clear_winner_stands_alone():
    assert shares(5.0 * np.eye(4)[LABELS], np.zeros((400, 4))) == pytest.approx([1, 0])
