import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.stats import alpha as module
from annotation.stats.alpha import FEW_UNITS, NEGATIVE_RATIO, alpha, alpha_without_each
from annotation.stats.estimate import NO_OVERLAP, NOT_NUMBERS, ONE_UNIT, ONE_VALUE

LEVELS = ["nominal", "ordinal", "interval", "ratio"]
answers = st.sampled_from([np.nan, 0, 1, 2, 3.5, 7, 100])
tables = (
    st.integers(2, 5)
    .flatmap(lambda n: st.lists(st.lists(answers, min_size=n, max_size=n), min_size=1, max_size=12))
    .map(lambda rows: np.array(rows, dtype=float))
)  # (units, annotators)
quickly = settings(max_examples=40, deadline=None, derandomize=True)


def reference(table, level):
    pairable = table[(~np.isnan(table)).sum(axis=1) > 1]
    if len(np.unique(pairable[~np.isnan(pairable)])) < 2:
        return None
    return pytest.approx(krippendorff.alpha(table.T, level_of_measurement=level), abs=1e-9)


def long(table):
    units, annotators = np.nonzero(~np.isnan(table))
    return units, annotators, table[units, annotators]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("package_cells", [0, 10**9])
@quickly
@given(table=tables)
def test_alpha_equals_the_package_by_either_route(level, package_cells, table):
    units, _, values = long(table)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_PACKAGE_CELLS", package_cells)
        assert alpha(units, values, level).value == reference(table, level)


@pytest.mark.parametrize("level", LEVELS)
@quickly
@given(table=tables)
def test_leaving_each_annotator_out_equals_the_package_without_them(level, table):
    found = alpha_without_each(*long(table), level)
    assert set(found) == set(long(table)[1])
    for annotator, estimate in found.items():
        assert estimate.value == reference(np.delete(table, annotator, axis=1), level)


@pytest.mark.parametrize(("level", "highest"), [("nominal", 2), ("ordinal", 12), ("ratio", 12)])
def test_the_interval_is_a_plain_bootstrap_of_the_package_widened_by_the_unseen_unit(
    level, highest, monkeypatch
):
    random = np.random.default_rng(1)
    table = np.clip(
        np.round((random.random((150, 1)) + random.normal(0, 0.2, (150, 3))) * highest), 0, highest
    )
    draws = [
        krippendorff.alpha(table[random.integers(150, size=150)].T, level_of_measurement=level)
        for _ in range(600)
    ]
    units, _, values = long(table)
    low, high = alpha(units, values, level, resamples=4000).ci
    monkeypatch.setattr(module, "_UNSEEN_WEIGHT", 0)
    plain = alpha(units, values, level, resamples=4000).ci
    assert plain == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.02)
    assert plain[0] - 0.02 < low < plain[0] < plain[1] < high < plain[1] + 0.03


@pytest.mark.parametrize("votes", [2, 3, 5])
def test_the_interval_covers_the_truth_where_a_label_is_rare(votes):
    """An annotator copies the unit's label 75% of the time, or else draws one. Alpha is 0.75²."""
    random = np.random.default_rng(votes)
    intervals = []
    for _ in range(100):
        own, drawn = random.random((100, 1)) < 0.03, random.random((100, votes)) < 0.03
        values = np.where(random.random((100, votes)) < 0.75, own, drawn).ravel()
        intervals.append(
            alpha(np.arange(values.size) // votes, values, "nominal", resamples=300).ci
        )
    covered = [low <= 0.75**2 <= high for low, high in filter(None, intervals)]
    assert len(covered) > 95 and np.mean(covered) >= 0.92


def test_perfect_agreement_on_few_units_is_not_certain():
    found = alpha(np.arange(20) // 2, np.arange(20) // 10, "nominal", resamples=1000)
    assert (found.value, found.ci[1]) == pytest.approx((1, 1))
    assert found.ci[0] < 0.7


def test_the_interval_depends_on_the_seed_and_not_on_the_order_of_rows():
    random = np.random.default_rng(0)
    units, values = np.arange(300) // 3, random.integers(5, size=300)
    order = random.permutation(300)
    found = alpha(units, values, "ordinal", resamples=200, seed=4)
    assert alpha(units[order], values[order], "ordinal", resamples=200, seed=4) == found
    assert alpha(units, values, "ordinal", resamples=200, seed=5).ci != found.ci


def test_large_values_lose_no_precision(monkeypatch):
    monkeypatch.setattr(module, "_PACKAGE_CELLS", 0)
    units, values = [1, 1, 2, 2, 3, 3], np.array([1.0, 2, 4, 4, 2, 3])
    expected = alpha(units, values, "interval").value
    assert alpha(units, values + 1e9, "interval").value == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("units", "values", "level", "reason"),
    [
        ([], [], "nominal", NO_OVERLAP),
        ([1, 2, 3], [1, 2, 3], "ordinal", NO_OVERLAP),
        ([1, 1, 2, 2, 3], [4, 4, 4, 4, 1], "ordinal", ONE_VALUE),
        ([1, 1], ["a", "b"], "interval", NOT_NUMBERS),
        ([1, 1], [-1, 1], "ratio", NEGATIVE_RATIO),
    ],
)
def test_an_undefined_alpha_says_why(units, values, level, reason):
    found = alpha(units, values, level, resamples=100)
    assert (found.value, found.ci, found.reason) == (None, None, reason)


def test_one_unit_has_no_interval():
    found = alpha([1, 1], [1, 2], "ordinal", resamples=100)
    assert (found.ci, found.reason) == (None, ONE_UNIT)


@pytest.mark.parametrize("count", [2, 4])
def test_a_few_units_have_a_value_and_no_interval(count):
    found = alpha(np.arange(2 * count) // 2, np.arange(2 * count), "ordinal", resamples=100)
    assert (found.value > 0, found.ci, found.reason) == (True, None, FEW_UNITS)
