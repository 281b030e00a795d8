import numpy as np
import pytest

from framebank.models.fusion import fusion_weights


def test_heads_that_know_different_classes_are_fused_and_noise_is_dropped():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=400)
    knows_half, knows_parity = (
        np.arange(4) // 2 == labels[:, None] // 2,
        np.arange(4) % 2 == labels[:, None] % 2,
    )
    logits = 3.0 * np.stack([knows_half, np.zeros((400, 4)), knows_parity]) + random.normal(size=(3, 400, 4))
    weights = fusion_weights(logits, labels)
    assert weights == pytest.approx([0.5, 0, 0.5], abs=0.1)
    assert weights[1] == 0
