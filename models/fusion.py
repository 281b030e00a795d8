"""Late fusion: how much each of several heads' logits should count.

Clips of one group stand or fall together, so there is only as much evidence as there are groups.
Every comparison here is therefore between groups' losses, and must exceed its standard error.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from framebank.models.calibration import fit_temperature, probabilities

Floats = NDArray[np.float64]
Numbers = NDArray[np.integer]

_LEAST_SHARE = 0.1  # below it a head is not worth its extraction
_RIDGE = 1.0
_FOLDS = 5


def fusion_weights(logits: NDArray[np.floating], labels: Numbers, groups: Sequence[str]) -> Floats:
    """Weights for calibrated validation logits, [heads, clips, classes]; the sum is calibrated too.

    The heads that are as good as the best get equal weights. Weights that are fitted freely take
    their place only if they do clearly better on groups that they were not fitted to.
    """
    scores = logits.astype(np.float64)
    group_of = np.unique(np.array(groups, object), return_inverse=True)[1]

    def by_group(fused: Floats) -> Floats:
        losses = -np.log(probabilities(fused, 1.0)[np.arange(len(labels)), labels].clip(1e-12))
        return np.bincount(group_of, losses) / np.bincount(group_of)

    alone = [by_group(head) for head in scores]
    best = min(alone, key=np.sum)
    equal = _calibrated(np.array([not _is_better(best, head) for head in alone], float), scores, labels)
    if not group_of.any():
        return equal
    unseen = np.empty_like(scores[0])
    for fold in np.unique(group_of % _FOLDS):
        held = group_of % _FOLDS == fold
        unseen[held] = np.tensordot(_fitted(scores[:, ~held], labels[~held]), scores[:, held], 1)
    is_worth_fitting = _is_better(by_group(unseen), by_group(np.tensordot(equal, scores, 1)))
    return _fitted(scores, labels) if is_worth_fitting else equal


def _is_better(losses: Floats, than: Floats) -> bool:
    gains = than - losses
    return bool(gains.mean() > gains.std() / np.sqrt(max(len(gains) - 1, 1)))


def _calibrated(weights: Floats, logits: Floats, labels: Numbers) -> Floats:
    shares: Floats = weights / weights.sum()
    return shares / fit_temperature(np.tensordot(shares, logits, 1), labels)


def _fitted(logits: Floats, labels: Numbers) -> Floats:
    """Drops the head that counts least, and fits again, until each one that is left has a fair share."""
    kept = np.arange(len(logits))
    while (weights := _stack(logits[kept], labels)).min() <= _LEAST_SHARE * weights.sum() and len(kept) > 1:
        kept = np.delete(kept, weights.argmin())
    spread = np.zeros(len(logits))
    spread[kept] = weights if weights.any() else 1.0
    return _calibrated(spread, logits, labels)


def _stack(logits: Floats, labels: Numbers) -> Floats:
    """The non-negative weights with the least cross-entropy; a ridge spreads them over like heads."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    truth = np.eye(logits.shape[-1])[labels]

    def cost(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(weights, logits, 1), axis=1)
        slope = np.tensordot(logits, np.exp(logs) - truth, 2)
        return _RIDGE * weights @ weights - (logs * truth).sum(), 2 * _RIDGE * weights + slope

    start = np.full(len(logits), 1 / len(logits))
    weights: Floats = minimize(cost, start, jac=True, bounds=[(0, None)] * len(logits)).x
    return weights
