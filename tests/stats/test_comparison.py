from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

from annotation.stats import classical, components
from annotation.stats.comparison import (
    ANNOTATORS_CONFOUNDED,
    NO_VARIATION,
    Ratings,
    compare,
    system_mean,
    unit_means,
)
from annotation.stats.estimate import UndefinedError
from tests.stats.simulation import Design, simulate

CROSSED = Design(items=12, annotators=5, ratings_per_unit=5, taste_sd=0.4, scale=None)


def draw(design, seed=0):
    return simulate(design, np.random.default_rng(seed))


def frame(*systems):
    return pd.concat(pd.DataFrame(vars(r)).assign(system=n) for n, r in enumerate(systems))


def mean_squares(formula, data):
    return anova_lm(ols(formula, data).fit())["mean_sq"]


def test_a_crossed_design_gives_the_classical_quasi_f():
    first, second = draw(CROSSED)
    squares = mean_squares(
        "value ~ (C(system) + C(item) + C(annotator)) ** 2", frame(first, second)
    )
    error = squares["C(system):C(item)"] + squares["C(system):C(annotator)"] - squares["Residual"]
    found = compare(first, second)
    assert found.estimate == pytest.approx(first.value.mean() - second.value.mean())
    assert (found.estimate / found.standard_error) ** 2 == pytest.approx(
        squares["C(system)"] / error
    )
    assert 4 <= found.df < 15


def test_a_crossed_design_gives_the_two_way_error_of_a_mean():
    ratings, _ = draw(CROSSED)
    squares = mean_squares("value ~ C(item) + C(annotator)", frame(ratings))
    variance = (squares["C(item)"] + squares["C(annotator)"] - squares["Residual"]) / 60
    assert system_mean(ratings).standard_error == pytest.approx(variance**0.5)
    by_items = stats.ttest_1samp(unit_means(ratings), 0).confidence_interval()
    assert system_mean(ratings, annotators_fixed=True).ci == pytest.approx(tuple(by_items))


def test_swapping_systems_or_rescaling_ratings_changes_no_p():
    first, second = draw(Design(items=40, taste_sd=0.2, unevenness=1, shared=0.2, missing=0.2))
    found = compare(first, second)
    swapped = compare(second, first)
    rescaled = compare(*(replace(r, value=25 * r.value + 1000) for r in (first, second)))
    assert (swapped.estimate, swapped.p) == pytest.approx((-found.estimate, found.p))
    assert (rescaled.estimate, rescaled.p) == pytest.approx((25 * found.estimate, found.p))


def test_a_lenient_annotator_who_mostly_rated_one_system_does_not_make_it_win():
    first, second = draw(Design(annotators=6, leniency_sd=0, scale=None))
    second = second.where((second.annotator != 0) | (second.item < 20))
    first, second = (replace(r, value=r.value + 2.0 * (r.annotator == 0)) for r in (first, second))
    assert classical.paired_t(classical.paired_differences(first, second))["p"] < 0.001
    assert abs(compare(first, second).estimate) < 0.12
    assert compare(first, second).p > 0.05


def test_easier_items_do_not_make_a_system_win():
    first, second = draw(Design(item_sd=1.5, unit_sd=0.1, scale=None))
    easy = np.flatnonzero(np.bincount(first.item, first.value + second.value) > 6 * 2.5)
    first = first.where(np.isin(first.item, easy))
    assert first.value.mean() - second.value.mean() > 0.8
    assert abs(compare(first, second).estimate) < 0.3


def test_shared_units_dilute_a_difference_but_add_no_evidence():
    first, second = draw(replace(CROSSED, items=60, difference=0.5))
    extra = replace(first, item=first.item + 60, unit=first.unit + 120)
    columns = ("item", "unit", "annotator", "value")
    both = [
        Ratings(*(np.append(getattr(r, name), getattr(extra, name)) for name in columns))
        for r in (first, second)
    ]
    alone, diluted = compare(first, second), compare(*both)
    assert diluted.estimate == pytest.approx(alone.estimate / 2)
    assert diluted.standard_error == pytest.approx(alone.standard_error / 2, rel=0.1)


@pytest.mark.parametrize("annotators", [3, 10])
def test_taste_fools_the_t_test_and_not_the_headline_test(annotators):
    studies = [draw(Design(annotators=annotators, taste_sd=0.2), seed) for seed in range(200)]
    wrong = np.mean([compare(*study).p < 0.05 for study in studies])
    fooled = np.mean(
        [classical.paired_t(classical.paired_differences(*s))["p"] < 0.05 for s in studies]
    )
    assert wrong < 0.09
    assert fooled > 0.25


def test_with_one_rating_a_unit_a_taste_that_cannot_be_seen_still_counts():
    first, second = draw(Design(annotators=3, ratings_per_unit=1, leniency_sd=0, scale=None), 3)
    by_items = stats.sem(classical.paired_differences(first, second))
    assert compare(first, second).standard_error > 1.15 * by_items


def test_modelling_only_the_busiest_annotators_changes_little(monkeypatch):
    study = draw(Design(items=600, annotators=60, unevenness=1, taste_sd=0.3, difference=0.2))
    whole = compare(*study)
    monkeypatch.setattr(components, "MODELLED_ANNOTATORS", 30)
    assert compare(*study).ci == pytest.approx(whole.ci, abs=0.04)


def test_systems_with_the_same_outputs_get_no_p():
    with pytest.raises(UndefinedError, match=NO_VARIATION):
        compare(*draw(Design(items=20, shared=1)))


def test_one_annotator_for_each_system_gets_no_p():
    first, second = draw(Design(items=20, annotators=1))
    with pytest.raises(UndefinedError, match=ANNOTATORS_CONFOUNDED):
        compare(first, replace(second, annotator=second.annotator + 1))


def test_a_crowd_that_gave_one_rating_each_gets_the_paired_t_test():
    first, second = draw(Design(items=20, difference=0.4))
    count = len(first.value)
    first = replace(first, annotator=np.arange(count))
    second = replace(second, annotator=count + np.arange(count))
    expected = stats.ttest_rel(unit_means(first), unit_means(second))
    found = compare(first, second)
    assert found.ci == pytest.approx(tuple(expected.confidence_interval()))
    assert system_mean(first).ci == pytest.approx(system_mean(first, annotators_fixed=True).ci)


def test_holm_equals_statsmodels_and_skips_undefined_tests():
    p = [0.04, 0.001, 0.03, 0.03, 0.9]
    assert classical.holm([None, *p]) == [
        None,
        *map(pytest.approx, multipletests(p, method="holm")[1]),
    ]


def test_simulated_means_are_the_expected_ones():
    design = Design(
        items=20_000, annotators=100, leniency_sd=0, difference=0.8, mean=3.2, shared=0.3
    )
    assert [r.value.mean() for r in draw(design)] == pytest.approx(
        design.expected_means(), abs=0.015
    )


def test_one_rating_a_unit_from_whoever_rated_the_items_other_output_shows_the_whole_taste():
    """As where people work one after another. Their differences then follow a one-way ANOVA."""
    first, second = draw(Design(60, 6, 1, taste_sd=0.5, scale=None, at_once=1))
    assert (first.annotator == second.annotator).all()
    by_person = (first.value - second.value).reshape(6, 10).mean(axis=1)
    assert compare(first, second).standard_error == pytest.approx(stats.sem(by_person), rel=0.02)
