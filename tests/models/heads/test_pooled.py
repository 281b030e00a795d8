import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import oas
from sklearn.linear_model import Ridge

from framebank.errors import FramebankError
from framebank.models.heads import HeadSettings, HeadSpec
from framebank.models.heads.pooled import fit_pooled_stream, pool, pooled_logits


def spec_of(width, class_count=3, **options):
    return HeadSpec(HeadSettings("pooled", options=options), (4, width), (width,), class_count)


def fit_pooled(spec, rows, labels, *, class_weights=False):
    return fit_pooled_stream(spec, [rows], labels, class_weights=class_weights)


def made_up_rows(count, width):
    random, labels = np.random.default_rng(0), np.arange(count) % 5 % 3
    shared = random.normal(size=(count, 2)) @ random.normal(size=(2, width))
    rows = 100 + shared + random.normal(size=(3, width))[labels] + random.normal(size=(count, width))
    return (rows * random.uniform(0.5, 2, width)).astype(np.float32), labels


@given(st.integers(2, 9))
def test_statistics(length):
    clip = np.random.default_rng(length).normal(size=(length, 3)).astype(np.float32)
    half = length // 2
    trend = clip[length - half :].mean(0) - clip[:half].mean(0)
    expected = [trend, clip.mean(0), clip.std(0), np.abs(np.diff(clip, axis=0)).mean(0)]
    spec = spec_of(3, statistics=["trend", "mean", "deviation", "difference"])
    np.testing.assert_allclose(pool(spec, [clip])[0], np.concatenate(expected), atol=1e-6)


def test_a_single_frame_does_not_vary():
    np.testing.assert_allclose(pool(spec_of(1), [np.float32([[7]])]), [[7, 0, 0]], atol=1e-9)


@pytest.mark.parametrize(("count", "width"), [(20, 60), (60, 20), (5000, 8)])
@pytest.mark.parametrize("strength", [1.0, 30.0])
def test_fit_is_scikit_learns_ridge_with_its_shrinkage_estimate(count, width, strength):
    rows, labels = made_up_rows(count, width)
    exact = rows.astype(np.float64)
    scaled = (exact - exact.mean(0)) / np.sqrt(exact.var(0) + 0.01 * exact.var(0).mean())
    ridge = Ridge(alpha=count * strength * oas(scaled)[1]).fit(scaled, np.eye(3)[labels])
    weights = fit_pooled(spec_of(width, statistics=["mean"], strength=strength), rows, labels)
    np.testing.assert_allclose(pooled_logits(weights, rows), 10 * ridge.predict(scaled), atol=5e-3)


@pytest.mark.parametrize("count", [20, 200])
def test_batches_give_the_same_fit_and_leave_the_rows_alone(count):
    rows, labels = made_up_rows(count, 30)
    rows.flags.writeable = False
    whole = fit_pooled(spec_of(10), rows, labels, class_weights=True)
    parts = fit_pooled_stream(spec_of(10), np.array_split(rows, 7), labels, class_weights=True)
    np.testing.assert_allclose(pooled_logits(parts, rows), pooled_logits(whole, rows), atol=1e-3)


def test_class_weights_move_the_boundary_to_the_middle():
    rows, labels = np.float32([[0]] * 18 + [[1]] * 2), np.array([0] * 18 + [1] * 2)
    spec = spec_of(1, 2, statistics=["mean"], strength=10)
    even = pooled_logits(fit_pooled(spec, rows, labels, class_weights=True), np.float32([[0.49], [0.51]]))
    assert even.argmax(1).tolist() == [0, 1]
    assert pooled_logits(fit_pooled(spec, rows, labels), np.float32([[0.51]])).argmax() == 0


@given(count=st.integers(1, 8), constant=st.booleans())
def test_tiny_or_constant_data_never_predicts_an_absent_class(count, constant):
    rows, labels = made_up_rows(count, 3)
    weights = fit_pooled(spec_of(1, class_count=4), np.ones_like(rows) if constant else rows, labels)
    logits = pooled_logits(weights, made_up_rows(30, 3)[0])
    assert np.isfinite(logits).all()
    assert set(logits.argmax(1)) <= set(labels)


@pytest.mark.parametrize("count", [4, 40])
def test_features_that_are_not_finite_are_refused(count):
    rows, labels = made_up_rows(count, 6)
    rows[1, 1] = np.nan
    with pytest.raises(FramebankError, match="not finite"):
        fit_pooled(spec_of(2), rows, labels)
