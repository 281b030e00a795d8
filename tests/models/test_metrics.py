import msgspec
import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from framebank.models.metrics import ClassMetrics, measure

pytestmark = pytest.mark.filterwarnings("error")


def measured(scores, labels, groups=None, folds=None):
    scores = np.array(scores, dtype=float)
    return measure(
        scores,
        np.array(labels),
        classes="abcdefg"[: scores.shape[1]],
        groups=groups or [str(row) for row in range(len(labels))],
        folds=folds or [0] * len(labels),
        seed=0,
    )


def test_a_case_worked_by_hand():
    metrics = measured([[0.9, 0.1], [0.4, 0.6], [0.3, 0.7], [0.45, 0.55]], [0, 0, 1, 1], folds=[0, 0, 1, 1])
    assert (metrics.accuracy, metrics.top_k, metrics.roc_auc) == (0.75, {"1": 0.75}, 0.75)
    assert metrics.confusion == [[1, 1], [0, 2]]
    assert metrics.per_class[0] == ClassMetrics(
        "a", precision=1, recall=0.5, f1=pytest.approx(2 / 3), support=2
    )
    assert (metrics.fold_accuracies, metrics.fold_mean) == ([0.5, 1], 0.75)
    assert metrics.fold_deviation == pytest.approx(0.125**0.5)
    assert msgspec.json.decode(msgspec.json.encode(metrics), type=type(metrics)) == metrics


def test_many_classes():
    generator = np.random.default_rng(0)
    scores, labels = generator.dirichlet(np.ones(7), 200), generator.integers(7, size=200)
    metrics = measured(scores, labels)
    ranks = (scores > scores[np.arange(200), labels, None]).sum(axis=1)
    assert metrics.top_k == {str(k): np.mean(ranks < k) for k in (1, 3, 5)}
    assert metrics.f1 == pytest.approx(f1_score(labels, scores.argmax(axis=1), average="macro"))
    assert metrics.roc_auc == pytest.approx(roc_auc_score(labels, scores, multi_class="ovr"))


@pytest.mark.parametrize("scores", [[[1]], [[1, 0]], [[1, 0, 0, 0]]])
def test_one_clip_of_one_class(scores):
    metrics = measured(scores, [0])
    assert (metrics.accuracy, metrics.f1, metrics.roc_auc, metrics.interval) == (1, 1, None, (0, 1))


def test_the_interval_counts_groups_and_is_never_a_point():
    scores, labels = [[1, 0]] * 200, [0] * 140 + [1] * 60
    assert measured(scores, labels).interval == pytest.approx((0.7 - 0.064, 0.7 + 0.064), abs=0.01)
    by_group = measured(scores, labels, groups=[str(row // 20) for row in range(200)])
    assert by_group.interval == pytest.approx((0.4, 0.95), abs=0.06)
    assert measured(scores[:20], labels[:20]).interval[0] < 0.9
