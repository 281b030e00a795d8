"""Late fusion: how much each of several heads' logits should count."""

import numpy as np
from numpy.typing import NDArray

_LEAST_SHARE = 0.1  # below it a head is not worth its extraction
_RIDGE = 1.0


def fusion_weights(logits: NDArray[np.floating], labels: NDArray[np.integer]) -> NDArray[np.float64]:
    """Non-negative weights for calibrated validation logits, [heads, clips, classes], most of them 0.

    They minimise the cross-entropy of the weighted sum. A ridge spreads the weight over heads that
    are equally good, which averages their errors on new clips.
    """
    kept = np.arange(len(logits))
    while True:
        weights = _stack(logits[kept].astype(np.float64), labels)
        if len(kept) == 1 or weights.min() > _LEAST_SHARE * weights.sum():
            break
        kept = np.delete(kept, weights.argmin())
    spread = np.zeros(len(logits))
    spread[kept] = weights / weights.sum() if weights.any() else 1.0
    return spread


def _stack(logits: NDArray[np.float64], labels: NDArray[np.integer]) -> NDArray[np.float64]:
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    truth = np.eye(logits.shape[-1])[labels]

    def cost(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logs = log_softmax(np.tensordot(weights, logits, 1), axis=1)
        slope = np.tensordot(logits, np.exp(logs) - truth, 2)
        return _RIDGE * weights @ weights - (logs * truth).sum(), 2 * _RIDGE * weights + slope

    start = np.full(len(logits), 1 / len(logits))
    weights: NDArray[np.float64] = minimize(cost, start, jac=True, bounds=[(0, None)] * len(logits)).x
    return weights
