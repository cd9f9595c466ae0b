import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from annotation.stats import coefficients


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
@pytest.mark.parametrize("used", [[1, 2, 3, 4, 5], [1, 2, 5]])
def test_cohens_kappa_equals_scikit_learns(weights, used):
    random = np.random.default_rng(0)
    first = random.choice(used, 80)
    second = np.where(random.random(80) < 0.5, first, random.choice(used, 80))
    expected = cohen_kappa_score(first, second, labels=[1, 2, 3, 4, 5], weights=weights)
    assert coefficients.cohen_kappa(first, second, weights).value == pytest.approx(expected)


def test_fleiss_kappa_equals_statsmodels():
    table = np.random.default_rng(0).integers(3, size=(40, 4))
    found = coefficients.fleiss_kappa(np.arange(160) // 4, table.ravel())
    assert found.value == pytest.approx(fleiss_kappa(aggregate_raters(table)[0]))


def test_ac1_stays_high_where_kappa_collapses():
    # Of 125 units, 118 get yes twice and 7 get one of each.
    values = [1, 1] * 118 + [1, 0] * 7
    units, agreement, yes = np.arange(250) // 2, 118 / 125, 243 / 250
    chance = 2 * yes * (1 - yes)
    assert coefficients.raw_agreement(units, values).value == pytest.approx(agreement)
    assert coefficients.gwet_ac1(units, values).value == pytest.approx(
        (agreement - chance) / (1 - chance)
    )
    assert coefficients.fleiss_kappa(units, values).value < 0


def test_an_incomplete_table_has_only_the_one_way_correlations():
    # The effective unit size is (7 - 17 / 7) / 2 = 16 / 7.
    units, values = [1, 1, 2, 2, 2, 3, 3], [1, 2, 3, 4, 5, 5, 6]
    forms = coefficients.intraclass_correlations(units, list("ababcbc"), values)
    mean = 26 / 7
    between = (2 * (1.5 - mean) ** 2 + 3 * (4 - mean) ** 2 + 2 * (5.5 - mean) ** 2) / 2
    within = (0.5 + 2 + 0.5) / 4
    assert forms["ICC1"].value == pytest.approx((between - within) / (between + 9 / 7 * within))
    assert (forms["ICC2"].value, forms["ICC2"].reason) == (None, coefficients.INCOMPLETE)
