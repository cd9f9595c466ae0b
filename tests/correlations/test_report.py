"""From judgments and scores to the report, the Metrics tab and the API."""

import json
import random
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annotation.bundles.study_files import files_of, study_of
from annotation.reports.loading import study_of_round
from annotation.reports.metrics import page
from annotation.reports.scores import scores_stamp
from annotation.reports.sections.correlations import combination_blocks, comparisons_table
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.correlation import reasons
from annotation.stats.correlation.inquiry import Inquiry
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from annotation.stats.sequential import interim_p
from annotation.stats.study import JUDGMENT_COLUMNS, OUTPUT_KEY, Criterion, Interim, Metric, Study
from metaphorum.corpora.models import Output, System
from metaphorum.corpora.writing import writing_to

PAGE = "/p/study/rounds/pilot/metrics/"
API = "/api/v1/projects/study/rounds/pilot/correlations/"

# Item, system, unit, two ratings, score. Systems a and b gave item 1 the same text.
OUTPUTS = [
    ("1", "a", "shared", (1, 2), 0.1),
    ("1", "b", "shared", (1, 2), 0.1),
    ("1", "c", "1c", (4, 4), 0.7),
    ("2", "a", "2a", (2, 3), 0.6),
    ("2", "b", "2b", (4, 3), 0.5),
    ("2", "c", "2c", (1, 1), None),
]


def small_study(outputs):
    judgments = [
        (item, system, 1, unit, "quality", f"annotator {n}", str(value))
        for item, system, unit, values, _ in outputs
        for n, value in enumerate(values)
    ]
    scores = [(item, system, 1, score) for item, system, _, _, score in outputs]
    return Study(
        pd.DataFrame(judgments, columns=JUDGMENT_COLUMNS),
        (Criterion("quality"),),
        scores=pd.DataFrame([*scores, ("9", "a", 1, 5.0)], columns=[*OUTPUT_KEY, "mine"]),
        system_scores={"dist_1": {"a": 0.2, "b": 0.4, "c": 0.9}},
    )


def test_a_shared_text_counts_once_by_output_and_for_each_of_its_systems():
    report = build_report(small_study(OUTPUTS))
    found = report["criteria"]["quality"]["correlations"]
    assert found["mine"]["n"] == 4
    expected = stats.pearsonr([0.1, 0.7, 0.6, 0.5], [1.5, 4, 2.5, 3.5])[0]
    assert found["mine"]["pearson"] == pytest.approx(expected)
    expected = stats.pearsonr([0.35, 0.3, 0.7], [2, 2.5, 4])[0]
    assert found["mine"]["by_system"]["pearson"] == pytest.approx(expected)
    assert found["dist_1"]["reason"] == reasons.CORPUS_LEVEL
    expected = stats.pearsonr([0.2, 0.4, 0.9], [2, 2.5, 2.5])[0]
    assert found["dist_1"]["by_system"]["pearson"] == pytest.approx(expected)
    assert json.dumps(report, allow_nan=False, sort_keys=True) == json.dumps(
        build_report(small_study(OUTPUTS[::-1])), sort_keys=True
    )


def in_documents(count):
    """Scores and ratings that both vary by document, and have nothing to do with each other."""
    rng, document = np.random.default_rng(3), np.arange(60) % count
    mine, other, rating = rng.normal(size=(3, count))[:, document] + rng.normal(0, 0.3, (3, 60))
    study = small_study([(str(n), "a", f"u{n}", [rating[n]], mine[n]) for n in range(60)])
    study = replace(
        study,
        criteria=(Criterion("quality", "slider", "interval"),),
        scores=study.scores.iloc[:60].assign(other=other),
        item_fields=pd.DataFrame({"talk": document.astype(str)}, index=map(str, range(60))),
    )
    report = build_report(study, ReportOptions(document="talk", resamples=100))
    return report["criteria"]["quality"], mine, rating, document


def test_correlations_count_documents():
    entry, scores, ratings, document = in_documents(6)
    for method, of in (
        ("pearson", stats.pearsonr),
        ("spearman", stats.spearmanr),
        ("kendall", stats.kendalltau),
    ):
        whole = of(scores, ratings)[0]
        without = [of(scores[document != n], ratings[document != n])[0] for n in range(6)]
        margin = stats.t.ppf(0.975, 5) * np.sqrt(5 * np.var(without)) / (1 - whole**2)
        expected = np.tanh(np.arctanh(whole) + np.array([-margin, margin]))
        assert entry["correlations"]["mine"][f"{method}_ci"] == pytest.approx(expected)
    assert entry["metric_combination"]["folds"] == 6


def test_too_few_documents_give_a_correlation_and_no_claim():
    entry = in_documents(4)[0]
    found = entry["correlations"]["mine"]
    assert found["pearson"] and found["reason"] == reasons.NO_DOCUMENT_INTERVAL
    for untested in (entry["metric_comparisons"][0], entry["metric_combination"]):
        assert untested["reason"] == reasons.FEW_DOCUMENTS


def quality(text):
    return random.Random(text).random()


def add_scores(dataset, name, higher_is_better, score):
    with writing_to(dataset.project, dataset.name, lane="scores") as writer:
        metric = writer.metric(name, "made up", higher_is_better)
        outputs = Output.objects.filter(system__dataset=dataset)
        writer.add_scores((metric.pk, o.system_id, o.pk, score(o.text)) for o in outputs)


@pytest.fixture
def scored_round(make_round):
    round = make_round(20, ["a", "b"], annotators_per_unit=1)
    simulate_annotators(
        round=round, count=2, opinion=lambda shown, _: quality(shown.text), noise=0.05
    )
    add_scores(round.dataset, "errors", False, lambda text: -quality(text))
    add_scores(round.dataset, "<i>chance", None, lambda text: quality(text[::-1]))
    return round


def test_the_tab_and_the_api_find_the_metric_that_tracks_the_ratings(
    scored_round, researcher, client_of, api_of
):
    answer = api_of(researcher).get(API).json()
    [points, _] = answer["scatter"]
    r = np.corrcoef(points["scores"], points["ratings"])[0, 1]
    assert answer["correlations"]["errors"]["pearson"] == pytest.approx(r) and r < -0.85
    assert (answer["comparison"]["a"], answer["comparison"]["n"]) == ("errors", 40)
    assert answer["combination"]["pearson"] > 0.85

    page = client_of(researcher).get(PAGE, {"a": "<i>chance", "method": "kendall"}).text
    assert "errors tracks the ratings more closely than &lt;i&gt;chance." in page
    assert "errors ↓" in page and f"−{-r:.2f}" in page and "<i>" not in page
    assert len(re.findall("data:image/svg", page)) == 3

    assert api_of(researcher).get(API, {"a": "gone"}).status_code == 400
    assert "Select a valid choice" in client_of(researcher).get(PAGE, {"a": "gone"}).text
    alone = api_of(researcher).get(API, {"combine": ["errors"]}).json()["combination"]
    assert alone["reason"] == reasons.FEW_METRICS


def test_new_scores_reach_the_exported_report(scored_round, manager, client_of):
    def exported():
        address = "/p/study/rounds/pilot/results/export/?format=html"
        return client_of(manager).get(address).getvalue().decode()

    stamp, before = scores_stamp(scored_round.dataset), exported()
    for part in ("between metrics and ratings", "against errors", "beat another", "combined"):
        assert part in before
    add_scores(scored_round.dataset, "latecomer", True, len)
    assert scores_stamp(scored_round.dataset) != stamp
    assert "latecomer ↑" in exported()


def test_stale_figures_are_withheld_and_named_in_the_report_the_tab_and_a_bundle(
    scored_round, manager, client_of
):
    dataset, client = scored_round.dataset, client_of(manager)
    systems = dict(System.objects.filter(dataset=dataset).values_list("name", "id"))
    with writing_to(dataset.project, dataset.name, lane="scores") as writer:
        whole = writer.metric("dist_1", "made up", True).pk
        writer.add_computed_scores((whole, id, None, 0.5, "", 20) for id in systems.values())
    address = "/p/study/rounds/pilot/results/export/?format=html"
    assert b"out of date" not in client.get(address).getvalue()

    with writing_to(dataset.project, dataset.name) as writer:
        writer.add_outputs([(systems["a"], Output.objects.first().item_id, 2, "One more.")])
    assert b"dist_1 is out of date for a," in client.get(address).getvalue()
    assert "errors is out of date for a," in client.get(PAGE).text
    study = study_of_round(scored_round)
    for each in (study, study_of(files_of(study, lambda value: value))):
        metrics = build_report(each)["metrics"]
        for name in ("dist_1", "errors"):
            assert (list(metrics[name]["systems"]), metrics[name]["stale"]) == (["b"], ["a"])


def test_an_empty_tab_says_what_to_do_and_is_for_staff(
    make_round, manager, annotator_user, outsider, client_of, api_of
):
    round = make_round(2, ["a"])
    assert "have no scores yet" in client_of(manager).get(PAGE).text
    add_scores(round.dataset, "length", True, len)
    assert "no ratings yet" in client_of(manager).get(PAGE).text
    assert api_of(manager).get(API).status_code == 400
    for user, status in [(annotator_user, 403), (outsider, 404)]:
        assert client_of(user).get(PAGE).status_code == api_of(user).get(API).status_code == status


def test_a_test_between_metrics_must_cross_the_boundary_of_an_unfinished_round():
    rng = np.random.default_rng(0)
    rating, near, far = rng.normal(size=(3, 60))
    study = small_study(
        [(str(n), "a", f"u{n}", [rating[n]], rating[n] + near[n]) for n in range(60)]
    )
    study = replace(
        study,
        criteria=(Criterion("quality", "slider", "interval"),),
        scores=study.scores.iloc[:60].assign(other=rating + 4 * far),
        metrics={"mine": Metric(), "other": Metric()},
    )
    early = replace(study, interim=Interim(True, 60, 600, {"quality": {"a": 0.1}}))
    final, entry = (build_report(each)["criteria"]["quality"] for each in (study, early))
    assert "interim" not in final["metric_comparisons"][0]
    (test,), gain = entry["metric_comparisons"], entry["metric_combination"]["gain"]
    assert test["p"] < 0.05 < test["interim"]["p_adjusted"]
    assert test["interim"]["p"] == interim_p(test["p"], 0.1)
    assert gain["interim"]["p"] == interim_p(gain["p"], 0.1)
    assert "Sequential p" in comparisons_table("quality", [test]).header
    assert "Sequential p" in combination_blocks("quality", entry["metric_combination"])[0].header
    for each, said in ((study, "more closely than"), (early, "do not show whether")):
        assert said in page._verdict(Inquiry(each).answer()["comparison"])[0].text
