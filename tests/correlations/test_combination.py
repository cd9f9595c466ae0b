import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from annotation.stats.correlation import reasons
from annotation.stats.correlation.combination import PENALTIES, assign_folds, combine_metrics


def two_halves(rng, count=300):
    """Each of two metrics sees half of what the rating depends on; a third sees nothing."""
    columns = {name: rng.uniform(-1, 1, count) for name in ("a", "b", "noise")}
    ratings = columns["a"] - columns["b"] + rng.normal(0, 0.4, count)
    return columns, ratings, np.arange(count) // 3


def test_equals_scikit_learn_on_the_same_folds():
    columns, ratings, items = two_halves(np.random.default_rng(0))
    scores, folds = np.column_stack(list(columns.values())), assign_folds(items, 7)
    predicted = np.zeros(len(ratings))
    for fold in range(10):
        train = folds != fold
        standard = (scores - scores[train].mean(0)) / scores[train].std(0)
        ridge = RidgeCV(alphas=PENALTIES).fit(standard[train], ratings[train])
        predicted[~train] = standard[~train] @ ridge.coef_
    found = combine_metrics(columns, ratings, items, seed=7)
    assert found["pearson"] == pytest.approx(np.corrcoef(predicted, ratings)[0, 1], abs=1e-9)


def test_metrics_that_complement_each_other_beat_the_best_alone():
    found = combine_metrics(*two_halves(np.random.default_rng(1)))
    assert found["pearson"] > 0.85 > 0.7 > found["best_single"]["pearson"] > 0.5
    assert found["gain"]["p"] < 0.001
    assert found["weights"] == pytest.approx({"a": 0.63, "b": -0.63, "noise": 0}, abs=0.08)


def test_many_useless_metrics_cannot_memorise_the_items():
    rng, items, found = np.random.default_rng(2), np.arange(200) // 5, []
    for _ in range(20):
        columns = {str(n): rng.normal(size=40)[items] for n in range(30)}
        found.append(combine_metrics(columns, rng.normal(size=40)[items], items)["pearson"])
    assert abs(np.mean(found)) < 0.12


def test_useless_metrics_are_rarely_credited_with_anything():
    rng, found = np.random.default_rng(5), []
    for _ in range(150):
        columns = {str(n): rng.normal(size=60) for n in range(20)}
        found.append(combine_metrics(columns, rng.normal(size=60), np.arange(60)))
    assert np.mean([each["pearson_ci"][0] > 0 for each in found]) <= 0.04
    assert np.mean([each["gain"]["ci"][0] > 0 for each in found]) <= 0.04


def test_cutting_extreme_scores_can_lift_the_single_metric_above_its_own_correlation():
    columns, ratings, items = two_halves(np.random.default_rng(6))
    columns = {"a": columns["a"].copy(), "noise": columns["noise"]}
    columns["a"][np.argmin(np.abs(ratings))] = 10
    single = combine_metrics(columns, ratings, items)["best_single"]["pearson"]
    assert single > np.corrcoef(columns["a"], ratings)[0, 1] + 0.05


def test_gaps_and_a_constant_metric_lose_no_output():
    columns, ratings, items = two_halves(np.random.default_rng(3))
    columns["a"][::7], columns["flat"] = np.nan, np.ones(300)
    found = combine_metrics(columns, ratings, items)
    assert found["n"] == 300 and found["pearson"] > 0.8 and "flat" not in found["weights"]


def test_too_little_data_gives_its_reason():
    columns, ratings, items = two_halves(np.random.default_rng(4), count=30)
    assert combine_metrics(columns, ratings, items)["reason"] == reasons.FEW_ITEMS
    assert combine_metrics({"a": columns["a"]}, ratings, items)["reason"] == reasons.FEW_METRICS
