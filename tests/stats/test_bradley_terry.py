import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from annotation.stats.adaptive_pairs import settled_pairs
from annotation.stats.bradley_terry import fit, votes_of
from annotation.stats.estimate import UndefinedError
from tests.stats.vote_simulation import Arena, as_rows, simulate


def simulated(seed=0, **settings):
    return simulate(Arena(**settings), np.random.default_rng(seed))


def glm(votes, covariates, **errors):
    """The last system is the reference, so each coefficient is a difference from it."""
    sides = np.eye(len(votes.systems))
    design = np.column_stack([(sides[votes.a] - sides[votes.b])[:, :-1], covariates])
    return sm.GLM(votes.outcome, design, sm.families.Binomial()).fit(**errors)


def test_strengths_and_effects_are_those_of_logistic_regression():
    votes = simulated(strengths=(-1, 0, 0.3, 2), tie_width=0.5)
    covariates = np.random.default_rng(1).normal(size=(len(votes.a), 2))
    found = fit(votes, covariates).estimates
    assert found[:4].sum() == pytest.approx(0, abs=1e-9)
    ours = [*(found[:3] - found[3]), *found[4:]]
    assert ours == pytest.approx(glm(votes, covariates).params, abs=1e-7)


def test_the_error_is_the_two_way_sandwich_times_the_usual_correction():
    """Everybody ranks everything, so clusters are of one size and the correction is G/(G-1)."""
    votes = simulated(annotators=8, answers_per_lineup=8, items=30, rankings=True, taste_sd=0.6)
    item, annotator = votes.clusters.item, votes.clusters.annotator
    by = [
        glm(
            votes,
            np.empty((len(item), 0)),
            cov_type="cluster",
            cov_kwds={"groups": groups, "use_correction": False},
        ).bse
        ** 2
        * count
        / (count - 1)
        for groups, count in ((item, 30), (annotator, 8), (item * 8 + annotator, 240))
    ]
    variance, others, last = fit(votes).variance, np.arange(5), np.full(5, 5)
    expected = np.maximum(by[0] + by[1] - by[2], np.maximum(by[0], by[1]))
    assert variance.errors(others, last).standard_error ** 2 == pytest.approx(expected)
    panel = variance.errors(others, last, panel=True)
    assert (panel.standard_error**2, panel.df) == (pytest.approx(by[0]), pytest.approx([29] * 5))


def test_ties_that_nobody_was_shown_do_not_pass_for_disagreement_among_annotators():
    rows = as_rows(simulated(strengths=(0, 2), items=400, annotators=5, taste_sd=0))
    unshown = rows.assign(annotator="", winner="tie", item="same " + rows["item"])
    variance = fit(votes_of(pd.concat([rows, unshown]))).variance
    both, items = (variance.errors(np.array([0]), panel=each) for each in (False, True))
    assert both.standard_error < 1.3 * items.standard_error


def test_a_covariate_that_the_systems_or_the_winner_give_away_has_no_estimate():
    votes = simulated(strengths=(0, 1))
    with pytest.raises(UndefinedError, match="cannot be told"):
        fit(votes, np.ones((len(votes.a), 1)))
    with pytest.raises(UndefinedError, match="no finite"):
        fit(votes, (2 * votes.outcome - 1)[:, None])


def test_only_pairs_beyond_doubt_are_settled():
    rows = as_rows(simulated(strengths=(0, 0, 3), annotators=30))
    assert settled_pairs(rows) == {("s00", "s02"), ("s01", "s02")}
    assert settled_pairs(rows[:0]) == settled_pairs(rows[:30]) == set()
    two_documents = pd.Series({f"i{n}": f"d{n % 2}" for n in range(100)})
    assert settled_pairs(rows, two_documents) == set()
