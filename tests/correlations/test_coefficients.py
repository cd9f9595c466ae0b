"""Coefficients against SciPy, and their intervals against brute force and simulation."""

import numpy as np
import pytest
from scipy import stats

from annotation.stats.correlation import reasons
from annotation.stats.correlation.coefficients import METHODS, correlate
from annotation.stats.correlation.comparison import compare_metrics, williams
from annotation.stats.correlation.intervals import jackknife_error
from annotation.stats.correlation.table import by_output, by_system

SCIPY = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}


def clustered(rng, items=60, outputs=4):
    """Two metrics that each correlate 0.5 with the rating; 60% of all variance is between items."""
    covariance = [[1, 0.4, 0.5], [0.4, 1, 0.5], [0.5, 0.5, 1]]
    item = np.repeat(np.arange(items), outputs)
    shared = rng.multivariate_normal(np.zeros(3), covariance, items)[item]
    own = rng.multivariate_normal(np.zeros(3), covariance, len(item))
    return (*(0.6**0.5 * shared + 0.4**0.5 * own).T, item)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_value_equals_scipy_with_and_without_ties(method, digits):
    x, _, y, item = clustered(np.random.default_rng(digits))
    x, y = x.round(digits), y.round(digits)
    assert correlate(method, x, y, item).value == pytest.approx(SCIPY[method](x, y)[0], abs=1e-12)


@pytest.mark.parametrize(
    ("method", "tolerance"), [("pearson", 1e-9), ("spearman", 0.03), ("kendall", 0.03)]
)
def test_error_equals_leaving_each_item_out_with_scipy(method, tolerance):
    x, _, y, item = clustered(np.random.default_rng(3), items=80)
    x, y = x.round(1), y.round()
    without = [SCIPY[method](x[item != i], y[item != i])[0] for i in range(80)]
    expected = np.sqrt(79 * np.var(without))
    assert jackknife_error(correlate(method, x, y, item).shifts) == pytest.approx(
        expected, rel=tolerance
    )


def test_intervals_cover_the_truth_where_the_textbook_one_does_not():
    truth = {"pearson": 0.5, "spearman": 6 / np.pi * np.arcsin(0.25), "kendall": 1 / 3}
    rng, covered, textbook = np.random.default_rng(0), dict.fromkeys(METHODS, 0), 0
    for _ in range(400):
        x, _, y, item = clustered(rng)
        found = by_output(x, y, item)
        for method in METHODS:
            low, high = found[f"{method}_ci"]
            covered[method] += low <= truth[method] <= high
        textbook += abs(np.arctanh(found["pearson"]) - np.arctanh(0.5)) < 1.96 / np.sqrt(237)
    assert all(0.92 <= count / 400 <= 0.98 for count in covered.values()), covered
    assert textbook / 400 < 0.88


def with_runaway(seed):
    """Two unrelated metrics that both give the first output a score 1,000 SDs too high."""
    rng = np.random.default_rng(seed)
    a, b, ratings = rng.normal(size=(3, 160))
    a[0] = b[0] = 1000
    return a, b, ratings, np.arange(160) // 2


def test_one_extreme_score_never_narrows_the_interval():
    narrowed = 0
    for seed in range(30):
        scores, _, ratings, item = with_runaway(seed)
        low, high = by_output(scores, ratings, item)["pearson_ci"]
        textbook = stats.pearsonr(scores, ratings).confidence_interval()
        assert low <= textbook.low + 1e-9 and high >= textbook.high - 1e-9
        narrowed += jackknife_error(correlate("pearson", scores, ratings, item).shifts) < 0.02
    assert narrowed


def test_extreme_scores_never_make_the_test_surer_than_williamss():
    for seed in range(30):
        a, b, ratings, item = with_runaway(seed)
        found = compare_metrics(a, np.roll(b, 2), ratings, item)
        assert found["p"] >= found["williams"]["p"]


@pytest.mark.parametrize("method", METHODS)
def test_a_metric_that_flags_three_outputs_by_chance_is_rarely_trusted(method):
    rng, flags = np.random.default_rng(5), (np.arange(100) < 3).astype(float)
    found = [by_output(flags, rng.normal(size=100), np.arange(100)) for _ in range(200)]
    assert np.mean([np.prod(each[f"{method}_ci"]) > 0 for each in found]) <= 0.06


def test_equal_metrics_differ_in_one_test_of_twenty():
    rng = np.random.default_rng(1)
    tests = [compare_metrics(*clustered(rng)) for _ in range(600)]
    assert 0.025 <= np.mean([test["p"] < 0.05 for test in tests]) <= 0.075
    assert np.mean([test["williams"]["p"] < 0.05 for test in tests]) > 0.12


@pytest.mark.parametrize("method", METHODS)
def test_a_better_metric_wins_whichever_way_it_points(method):
    rng = np.random.default_rng(2)
    weak, _, y, item = clustered(rng)
    strong = y + rng.normal(0, 0.5, len(y))
    found = compare_metrics(strong, weak, y, item, method)
    flipped = compare_metrics(-strong, weak, y, item, method)
    assert found["ci"][0] > 0 and found["p"] < 0.001
    assert (flipped["difference"], flipped["p"]) == pytest.approx((found["difference"], found["p"]))


def test_a_metric_does_not_beat_itself_on_another_scale():
    x, _, y, item = clustered(np.random.default_rng(4))
    found = compare_metrics(x, 100 - 3 * x, y, item)
    assert (found["difference"], found["p"], found["williams"]["p"]) == (0, 1, None)


def test_williams_equals_a_case_worked_by_hand():
    # |R| = 1 - .16 - .25 - .01 + .04 = .62; t = -.1 * sqrt(102 * 1.1 / (1.2648 + .147623))
    found = williams(0.4, 0.5, 0.1, 103)
    assert (found["t"], found["p"]) == pytest.approx((-0.8913, 0.375), abs=1e-3)


def test_system_interval_equals_scipy():
    x, y = np.array([1.0, 2, 3, 4, 5, 7]), np.array([2.0, 1, 4, 3, 7, 5])
    assert by_system(x, y)["pearson_ci"] == pytest.approx(
        stats.pearsonr(x, y).confidence_interval()
    )


def test_means_that_differ_by_rounding_are_tied():
    x, y = np.array([1.0, 2, 3, 4]), np.array([0.1 + 0.2, 0.3, 1, 2])
    expected = stats.spearmanr(x, [0.3, 0.3, 1, 2])[0]
    assert correlate("spearman", x, y, np.arange(4)).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "ratings", "reason"),
    [
        ([1, np.nan, 2], [1, 2, 3], reasons.FEW_OUTPUTS),
        ([5, 5, 5], [1, 2, 3], reasons.ONE_SCORE),
        ([1, 2, 3], [0.1 + 0.2, 0.3, 0.3], reasons.ONE_RATING),
    ],
)
def test_undefined_is_said(scores, ratings, reason):
    found = by_output(np.array(scores, float), np.array(ratings, float), np.arange(3))
    assert (found["pearson"], found["kendall_ci"], found["reason"]) == (None, None, reason)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("outlier", [1, 1e9, 1e200])
def test_a_correlation_that_rests_on_one_output_has_a_wide_interval(outlier):
    ratings = np.array([1.0, 2, 1, 2, 1, 2, 1, 4])
    scores = np.array([0, 0, 0, 0, 0, 0, 0, outlier], float)
    found = by_output(scores, ratings, np.arange(8))
    assert found["pearson"] == pytest.approx(stats.pearsonr(scores / outlier, ratings)[0])
    assert found["pearson_ci"][0] < 0
