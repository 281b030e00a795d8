"""Temperature scaling: probabilities that mean what they say, with the same ranking of classes."""

import numpy as np
from numpy.typing import NDArray

_LOG_LIMIT = np.log(100)
_PRIOR_DEVIATION = 1.5  # of the temperature's logarithm


def probabilities(logits: NDArray[np.floating], temperature: float) -> NDArray[np.float64]:
    scaled = np.asarray(logits, dtype=np.float64) / temperature
    odds: NDArray[np.float64] = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds


def fit_temperature(logits: NDArray[np.floating], labels: NDArray[np.integer]) -> float:
    """The most probable temperature, given validation clips; 1 where there are none.

    Plain likelihood runs to certainty when every clip is right. So, by Laplace's rule of succession,
    one more mistake is assumed, shared among the clips and in favour of their runners-up. A weak
    prior holds the temperature near 1 where a handful of clips is all the evidence.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    count = len(labels)
    if count == 0 or logits.shape[1] < 2:
        return 1.0
    rows = np.arange(count)
    scores = np.asarray(logits, dtype=np.float64)
    rivals = np.where(np.arange(scores.shape[1]) == labels[:, None], -np.inf, scores).argmax(axis=1)
    doubt = 1 / (count + 2)

    def cost(log_temperature: float) -> float:
        logs = log_softmax(scores / np.exp(log_temperature), axis=1)
        likelihood = (1 - doubt) * logs[rows, labels] + doubt * logs[rows, rivals]
        # A class that is ruled out stays so at any temperature.
        return float(
            (log_temperature / _PRIOR_DEVIATION) ** 2 / 2 - likelihood[np.isfinite(likelihood)].sum()
        )

    return float(np.exp(minimize_scalar(cost, bounds=(-_LOG_LIMIT, _LOG_LIMIT), method="bounded").x))
