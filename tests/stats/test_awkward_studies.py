"""Documents, panels, directions, many systems, interim looks and ratings piled at one end."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annotation.stats import comparison
from annotation.stats.comparison import compare, compare_for_panel, system_mean
from annotation.stats.criteria import Criterion
from annotation.stats.documents import looks_like_grouping
from annotation.stats.power import Size, Variation, power
from annotation.stats.sequential import Progress, boundary, interim_p
from annotation.stats.systems import TOO_FEW_UNITS, UNBOUNDED, Rules, describe, systems_entry
from annotation.stats.variation import variation_entry
from tests.stats.simulation import Design, simulate
from tests.stats.studies import entry_of, report_of, simulated_rows, study_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

IN_DOCUMENTS = Design(items=100, documents=10, document_sd=0.3, scale=None)


def draw(design, seed=0):
    return simulate(design, np.random.default_rng(seed))


def test_documents_fool_a_test_that_ignores_them():
    random = np.random.default_rng(0)
    studies = [simulate(IN_DOCUMENTS, random) for _ in range(200)]
    ignored = [compare(*(replace(each, document=None) for each in both)) for both in studies]
    assert np.mean([compare(*both).p < 0.05 for both in studies]) < 0.08
    assert np.mean([found.p < 0.05 for found in ignored]) > 0.18


def test_documents_of_one_item_change_nothing():
    both = draw(Design(items=40, documents=40, missing=0.2))
    alone = compare(*(replace(each, document=None) for each in both))
    assert compare(*both).ci == pytest.approx(alone.ci)


def test_the_correction_for_lengths_leaves_each_error_unbiased():
    lengths = np.array([1.0, 2, 13, 20, 20])
    shares = lengths / lengths.sum()
    errors = np.diag(shares) @ (np.eye(5) - shares)
    own = 0.2 + 0.8 / lengths
    covariance = errors @ np.diag(own) @ errors.T
    factors, df = comparison.cluster_correction(shares, lengths)
    scaled = covariance * np.outer(factors, factors)
    assert scaled.diagonal() == pytest.approx(shares**2 * own)
    assert df == pytest.approx(56**2 / (lengths @ lengths) - 1)
    factors, df = comparison.cluster_correction(np.full(5, 0.2), np.full(5, 7.0))
    assert (*factors, df) == pytest.approx((*[1.25**0.5] * 5, 4))


def test_one_document_and_items_without_one():
    rows = simulated_rows(np.random.default_rng(0), items=12)

    def errors(names, **options):
        fields = pd.DataFrame({"doc": names}, index=list(map(str, range(12))))
        report = report_of(study_of(rows, item_fields=fields, document="doc"), **options)
        return report["documents"]["count"], report["criteria"]["q"]

    independent = entry_of(rows)["comparisons"]
    count, entry = errors(["one"] * 12)
    assert (count, entry["comparisons"]) == (1, independent)
    count, entry = errors(["x"] * 4 + ["y"] * 4 + [""] * 4, by=["doc"])
    assert (count, entry["comparisons"][0]["panel"]["df"]) == (6, 5)
    assert entry["breakdowns"]["doc"]["x"]["comparisons"][0]["panel"]["df"] == 3


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("talk", "aaabbb", True),
        ("origin", "aabbccddee", True),
        ("genre", "aaabbbccc", False),
        ("doc_id", "abcdef", False),
        ("length", "1122233334556", False),
        ("source_id", "1122233334556", True),
        ("label", "aabbccddee", False),
    ],
)
def test_what_looks_like_a_grouping(name, values, expected):
    assert looks_like_grouping(name, values) is expected


def test_a_pilot_gives_back_the_sd_between_documents_and_the_planner_uses_it():
    large = replace(IN_DOCUMENTS, items=4000, documents=400, annotators=30)
    found = variation_entry(dict(zip("ab", draw(large), strict=True)), (), UNBOUNDED)
    assert (found["document_sd"], found["sds"]["output_sd"]) == pytest.approx((0.3, 0.4), abs=0.03)
    assert found["documents"] == 400
    planned = power(Size(100, 10, 3, documents=10), Variation(0.4, 0.4, 0.3, 0, 0.6, 0.3), 0.4)
    random, design = np.random.default_rng(0), replace(IN_DOCUMENTS, difference=0.4)
    simulated = np.mean([compare(*simulate(design, random)).p < 0.05 for _ in range(300)])
    assert planned == pytest.approx(simulated, abs=0.07)


def test_a_panel_finds_what_its_members_tastes_hide_from_the_headline_test():
    rows = [
        (item, system, who, 3 + taste * step + item * (1 + n + step) % 7 / 10)
        for item in range(30)
        for step, system in enumerate(["worst", "best"])
        for n, (who, taste) in enumerate({"A1": 0.1, "A2": 2, "A3": 0.2}.items())
    ]
    rows += [(item, "twin", who, v + (-1) ** item / 10) for item, s, who, v in rows if s == "best"]
    entry = entry_of(rows, criteria=(Criterion("q", "slider"),))
    assert all(pair["p"] > 0.05 for pair in entry["comparisons"])
    for pair in entry["comparisons"]:
        assert pair["panel"]["p"] == pytest.approx(pair["paired_t"]["p"])
    ranks = {name: found["panel"] for name, found in entry["systems"].items()}
    assert ranks["best"] == ranks["twin"] == {"rank_range": [1, 2], "cluster": 1}
    assert ranks["worst"] == {"rank_range": [3, 3], "cluster": 2}

    errors = entry_of(rows, criteria=(Criterion("q", "slider", lower_is_better=True),))
    assert errors["systems"]["worst"]["panel"] == {"rank_range": [1, 1], "cluster": 1}
    assert errors["comparisons"] == entry["comparisons"]


def test_a_panels_ranks_allow_for_documents_of_uneven_length():
    design, random = replace(IN_DOCUMENTS, document_unevenness=1.3), np.random.default_rng(0)
    studies = [simulate(design, random) for _ in range(300)]
    fooled = [both for both in studies if compare_for_panel(*both).p < 0.05]
    entries = (systems_entry(dict(zip("ab", both, strict=True)), Rules()) for both in fooled)
    ranked = sum(entry["systems"]["a"]["panel"]["rank_range"] != [1, 2] for entry in entries)
    assert ranked / 300 < 0.07 < 0.1 < len(fooled) / 300


def test_no_panel_compares_systems_that_had_different_annotators():
    first, second = draw(Design(items=20))
    apart = {"a": first, "b": replace(second, annotator=second.annotator + 10)}
    entry = systems_entry(apart, Rules())
    assert entry["comparisons"][0]["panel"]["reason"] == comparison.NO_COMMON_ANNOTATOR
    assert entry["systems"]["a"]["panel"]["cluster"] is None


def test_only_a_small_p_is_raised_and_it_stays_in_order_and_below_five_percent():
    found = compare(*draw(Design(items=50, taste_sd=0.1)))
    earlier = 1
    for t in (1, 2.5, 3, 4, 6, 12, 1000):
        plain = 2 * stats.t.sf(t, found.df)
        p = replace(found, estimate=t * found.standard_error).p
        assert (p == pytest.approx(plain)) if plain > 0.05 else (plain < p < 0.05)
        assert p < earlier
        earlier = p
    assert compare_for_panel(*draw(Design(items=50, difference=9, scale=None))).p < 1e-30


def test_the_boundary_holds_however_often_one_looks_and_meets_the_ordinary_test():
    shares = np.arange(1, 101) / 100
    steps = np.random.default_rng(0).normal(size=(40_000, 100))
    p = 2 * stats.norm.sf(np.abs(steps.cumsum(axis=1)) / np.sqrt(100 * shares))
    for level in (0.05, 0.01):
        crossed = (p < [boundary(share, level) for share in shares]).any(axis=1)
        assert 1 < crossed.sum() / (p[:, -1] < level).sum() < 1.15
    for share in (0.1, 0.5, 0.95, 1):
        assert interim_p(boundary(share), share) == pytest.approx(0.05)
    assert boundary(0.5) < 0.001 < 0.03 < boundary(0.995)
    assert interim_p(1, 0.5) == interim_p(1e-9, 0) == 1


def test_an_interim_report_keeps_its_p_and_ranks_by_the_boundary():
    ratings = dict(zip("ab", draw(Design(items=60, difference=0.3), seed=1), strict=True))
    final = systems_entry(ratings, Rules())
    early = systems_entry(ratings, Rules(progress=Progress({"a": 0.9, "b": 0.2})))
    (pair,), (same,) = early["comparisons"], final["comparisons"]
    assert (pair["p"], pair["p_holm"], pair["ci"]) == (same["p"], same["p_holm"], same["ci"])
    assert pair["p_holm"] < 0.05 < pair["interim"]["p_holm"] and pair["interim"]["share"] == 0.2
    assert final["systems"]["a"]["rank_range"] == [1, 1]
    assert early["systems"]["a"]["rank_range"] == early["systems"]["a"]["panel"]["rank_range"]
    assert early["systems"]["a"]["rank_range"] == [1, 2]


def test_intervals_cover_piled_ratings_and_annotators_never_narrow_them():
    design = Design(items=40, annotators=6, mean=5.9, scale=(1, 5), leniency_sd=0.4)
    random, truth, covered = np.random.default_rng(0), design.expected_means()[0], []
    for _ in range(300):
        found = describe(simulate(design, random)[0], design.scale)
        if found["ci"]:
            (low, high), (inner_low, inner_high) = found["ci"], found["ci_items"]
            assert 1 <= low <= inner_low < inner_high <= high <= 5
            covered.append(low <= truth <= high)
    assert len(covered) > 280 and np.mean(covered) > 0.93


def test_an_interval_stops_at_the_pile_where_the_scale_is_not_known():
    ratings = draw(Design(items=20, annotators=3, mean=-0.8, scale=(0, 9), leniency_sd=0.6))[0]
    assert system_mean(ratings).ci[0] < describe(ratings)["ci"][0] == 0


def test_two_units_give_no_interval():
    found = describe(draw(Design(items=2, scale=None))[0])
    assert (found["ci"], found["ci_items"], found["reason"]) == (None, None, TOO_FEW_UNITS)
