"""How good predictions are, and how far that figure can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics

_TOP_K = (3, 5)
_RESAMPLES = 2000


@dataclass(frozen=True)  # of which pandas makes a table row
class ClassMetrics:
    name: str
    precision: float
    recall: float
    f1: float
    support: int


class Metrics(msgspec.Struct, frozen=True):
    accuracy: float
    top_k: dict[str, float]  # by k, where that is less than the number of classes
    precision: float  # these three are means over the classes that were tested or predicted
    recall: float
    f1: float
    roc_auc: float | None  # each tested class against the rest; None if only one was tested
    per_class: list[ClassMetrics]
    confusion: list[list[int]]  # a row for each true class
    fold_accuracies: list[float]
    fold_mean: float
    fold_deviation: float
    interval: tuple[float, float]  # 95% confidence for the accuracy


def measure(
    probabilities: NDArray[np.floating],
    labels: NDArray[np.integer],
    *,
    classes: Sequence[str],
    groups: Sequence[str],
    folds: Sequence[int],
    seed: int,
) -> Metrics:
    """Pool the test rows of all splits; `folds` tells which split tested each."""
    numbers = np.arange(len(classes))
    predicted = probabilities.argmax(axis=1)
    right = predicted == labels
    accuracy = float(metrics.accuracy_score(labels, predicted))
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        labels, predicted, labels=numbers, average=None, zero_division=0
    )
    occurring, tested = np.union1d(labels, predicted), np.unique(labels)
    top_k = {
        str(k): float(metrics.top_k_accuracy_score(labels, probabilities, k=k, labels=numbers))
        for k in _TOP_K
        if k < len(classes)
    }
    areas = [metrics.roc_auc_score(labels == c, probabilities[:, c]) for c in tested if len(tested) > 1]
    fold_accuracies = np.divide(*_tally(right, folds))
    return Metrics(
        accuracy=accuracy,
        top_k={"1": accuracy, **top_k},
        precision=float(precision[occurring].mean()),
        recall=float(recall[occurring].mean()),
        f1=float(f1[occurring].mean()),
        roc_auc=float(np.mean(areas)) if areas else None,
        per_class=[
            ClassMetrics(name, float(precision[c]), float(recall[c]), float(f1[c]), int(support[c]))
            for c, name in enumerate(classes)
        ],
        confusion=(
            metrics.confusion_matrix(labels, predicted, labels=numbers).tolist()
            if classes[1:]
            else [[len(labels)]]
        ),
        fold_accuracies=fold_accuracies.tolist(),
        fold_mean=float(fold_accuracies.mean()),
        fold_deviation=float(fold_accuracies.std(ddof=1)) if len(fold_accuracies) > 1 else 0.0,
        interval=_interval(*_tally(right, groups), seed=seed),
    )


def _tally(right: NDArray[np.bool_], keys: Sequence[object]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each distinct key, in sorted order: how many rows are right, and how many there are."""
    numbers = np.unique(np.array(keys, dtype=object), return_inverse=True)[1]
    sizes = np.bincount(numbers)
    return np.bincount(numbers[right], minlength=len(sizes)), sizes


def _interval(hits: NDArray[np.intp], sizes: NDArray[np.intp], *, seed: int) -> tuple[float, float]:
    """Resample whole groups, since clips of one source stand or fall together."""
    if len(sizes) < 2:
        return 0.0, 1.0
    generator = np.random.default_rng(seed)
    draws = (generator.integers(len(sizes), size=len(sizes)) for _ in range(_RESAMPLES))
    low, high = np.quantile([hits[draw].sum() / sizes[draw].sum() for draw in draws], [0.025, 0.975])
    # Resampling sees no doubt where all groups score alike, so Wilson's interval over clips is the floor.
    floor = stats.binomtest(int(hits.sum()), int(sizes.sum())).proportion_ci(method="wilson")
    return float(min(low, floor.low)), float(max(high, floor.high))
