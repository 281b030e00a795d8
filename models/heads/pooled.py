"""The pooled head: statistics over time into a ridge classifier, solved exactly in NumPy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framebank.errors import FramebankError
from framebank.models.heads.family import options_of
from framebank.models.heads.settings import HeadSpec, Statistic

Floats = NDArray[np.floating[Any]]
Weights = dict[str, NDArray[Any]]

# Ridge aims at 0 and 1; this gap between logits gives fair probabilities before any calibration.
_LOGIT_GAP = 10.0
_CHUNK_ROWS = 2048


def pool_over_time(clips: Any, statistics: Sequence[Statistic]) -> list[Any]:
    """Each statistic of [..., frames, width], in operations that NumPy and torch share."""
    length = clips.shape[-2]
    half = max(length // 2, 1)
    mean = clips.mean(-2)
    formulas = {
        "mean": lambda: mean,
        # The tiny term keeps the gradient of a still feature finite.
        "deviation": lambda: (((clips - mean[..., None, :]) ** 2).mean(-2) + 1e-20) ** 0.5,
        "difference": lambda: abs(clips[..., 1:, :] - clips[..., :-1, :]).sum(-2) / max(length - 1, 1),
        "trend": lambda: clips[..., -half:, :].mean(-2) - clips[..., :half, :].mean(-2),
    }
    return [formulas[name]() for name in statistics]


def pool(spec: HeadSpec, clips: Sequence[Floats]) -> NDArray[np.float32]:
    """One row for each clip of any length: all inputs' first statistic, then their second, and so on."""
    statistics = options_of(spec.settings).statistics
    rows = np.empty((len(clips), len(statistics) * spec.input_shape[-1]), np.float32)
    for row, clip in zip(rows, clips, strict=True):
        np.concatenate(pool_over_time(clip, statistics), out=row)
    return rows


def pooled_logits(weights: Mapping[str, NDArray[Any]], rows: Floats) -> NDArray[np.float32]:
    logits: NDArray[np.float32] = (rows - weights["centre"]) @ weights["weight"].T + weights["bias"]
    return logits


def fit_pooled_stream(
    spec: HeadSpec, batches: Iterable[Floats], labels: NDArray[np.int64], *, class_weights: bool
) -> Weights:
    """Fit in one pass over batches of rows, in memory that does not grow with their number."""
    shares = 1 / np.bincount(labels)[labels] if class_weights else np.ones(len(labels))
    shares /= shares.sum()
    priors = np.bincount(labels, shares, spec.class_count).astype(np.float64)
    width = len(options_of(spec.settings).statistics) * spec.input_shape[-1]
    solve = _solve_over_clips if len(labels) <= width else _solve_over_values
    centre, weight = solve(spec, batches, labels, shares, priors)
    if not np.isfinite(weight).all():
        raise FramebankError("the pooled head was given features that are not finite; check the backbone")
    fitted = {"centre": centre, "weight": _LOGIT_GAP * weight, "bias": _LOGIT_GAP * priors}
    return {name: np.ascontiguousarray(values, np.float32) for name, values in fitted.items()}


def _solve_over_clips(
    spec: HeadSpec, batches: Iterable[Floats], labels: NDArray[np.int64], shares: Floats, priors: Floats
) -> tuple[Floats, Floats]:
    """The dual form, for fewer clips than values."""
    rows = np.concatenate(list(batches), dtype=np.float32)
    centre = (shares @ rows).astype(np.float32)
    roots = np.sqrt(shares, dtype=np.float32)[:, None]
    rows -= centre
    rows *= roots
    scale = _scale(spec, np.einsum("ij,ij->j", rows, rows))
    rows *= scale
    targets = (np.eye(spec.class_count)[labels] - priors) * roots
    mixture = _ridge(spec, (rows @ rows.T).astype(np.float64), targets, shape=rows.shape)
    return centre, mixture.T.astype(np.float32) @ rows * scale


def _solve_over_values(
    spec: HeadSpec, batches: Iterable[Floats], labels: NDArray[np.int64], shares: Floats, priors: Floats
) -> tuple[Floats, Floats]:
    """The primal form, from moments that are summed chunk by chunk."""
    mean: Any = 0.0
    square: Any = 0.0
    cross: Any = 0.0
    for start, rows in _chunks(batches):
        if start == 0:
            origin = rows.mean(0)  # Moments about a point near the mean lose no digits.
        part = slice(start, start + len(rows))
        roots = np.sqrt(shares[part], dtype=np.float32)[:, None]
        rows = (rows - origin) * roots
        mean += roots[:, 0].astype(np.float64) @ rows
        square += (rows.T @ rows).astype(np.float64)
        cross += rows.T @ (((labels[part, None] == np.arange(spec.class_count)) - priors) * roots)
    covariance = square - np.outer(mean, mean)
    scale = _scale(spec, covariance.diagonal().clip(0))
    covariance *= np.outer(scale, scale)
    weight = _ridge(spec, covariance, cross * scale[:, None], shape=(len(labels), len(scale)))
    return origin + mean, weight.T * scale


def _chunks(batches: Iterable[Floats]) -> Iterator[tuple[int, Floats]]:
    start = 0
    for batch in batches:
        for offset in range(0, len(batch), _CHUNK_ROWS):
            yield start + offset, batch[offset : offset + _CHUNK_ROWS]
        start += len(batch)


def _scale(spec: HeadSpec, variance: Floats) -> Floats:
    by_statistic = variance.reshape(-1, spec.input_shape[-1])
    return balancing_scale(by_statistic, spec.input_widths).ravel()


def balancing_scale(variance: Floats, widths: Sequence[int]) -> Floats:
    """Factors that standardise each value and give each input an equal say, however wide it is.

    A floor under the variance keeps a value that barely moved in training from swamping the rest.
    """
    factors = []
    for block in np.split(variance, np.cumsum(widths)[:-1], axis=-1):
        floored = block + 0.01 * block.mean(-1, keepdims=True) + 1e-12
        factors.append((floored * (block.shape[-1] * len(widths) / sum(widths))) ** -0.5)
    return np.concatenate(factors, axis=-1)


def _ridge(spec: HeadSpec, matrix: Floats, targets: Floats, *, shape: tuple[int, ...]) -> Floats:
    """Solve with the covariance, or its dual, shrunk as the oracle-approximating estimator says.

    That estimate (Chen, Wiesel, Eldar and Hero, 2010) needs no labels and no folds, so clips cut
    from one source cannot talk it down as they would a leave-one-out search.
    """
    count, width = shape
    total, energy = float(matrix.trace()), float(np.vdot(matrix, matrix))
    spread = (count + 1) * (energy - total**2 / width)
    shrinkage = min((energy + total**2) / spread, 1.0) if spread > 0 else 1.0
    matrix[np.diag_indices_from(matrix)] += options_of(spec.settings).strength * shrinkage
    return np.linalg.solve(matrix, targets)
