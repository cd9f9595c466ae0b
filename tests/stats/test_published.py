"""Figures that others published or computed independently, from their real judgments."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from annotation.stats.estimate import ONE_ANNOTATOR
from tests.stats.studies import entry_of, read_study, report_of


def test_all_thirteen_textbook_values(shared_data):
    folder = shared_data / "judgments/textbook"
    checked = 0
    for name, figures in json.loads((folder / "expected.json").read_text()).items():
        for figure in figures:
            kind, _, level = figure["what"].partition(" ")
            report = report_of(read_study(folder / name), level=level if kind == "alpha" else None)
            entry = report["criteria"]["label"]
            agreement = entry["agreement"]
            found = {
                "alpha": entry["alpha"],
                "Fleiss": agreement["fleiss_kappa"],
                **agreement["icc"],
            }
            assert found[kind]["value"] == pytest.approx(figure["computed"])
            assert round(found[kind]["value"], 2 if "ICC" in kind else 3) == figure["published"]
            checked += 1
    assert checked == 13


@pytest.mark.parametrize(
    ("name", "file", "key"),
    [
        ("reprohum-definitions", "long.csv", None),
        ("rankme-e2e", "long.csv", None),
        ("rankme-e2e", "long_setup2.csv", "setup2"),
    ],
)
def test_alphas_means_and_paired_tests(shared_data, name, file, key):
    folder = shared_data / "judgments" / name
    expected = json.loads((folder / "expected.json").read_text())
    study = read_study(folder / file)
    reports = {level: report_of(study, level=level) for level in ("nominal", "interval")}
    reports["ordinal"] = report_of(study)
    for criterion, figures in (expected[key] if key else expected)["criteria"].items():
        for level, value in figures["alpha"].items():
            assert reports[level]["criteria"][criterion]["alpha"]["value"] == pytest.approx(value)
        entry = reports["ordinal"]["criteria"][criterion]
        for system, wanted in figures["systems"].items():
            keys = ("ratings", "mean_of_ratings", "sd_of_ratings", "mean", "sd")
            assert [entry["systems"][system][k] for k in keys] == pytest.approx(
                list(wanted.values())
            )
        for test in figures["paired_tests"]:
            (pair,) = (
                p for p in entry["comparisons"] if {p["a"], p["b"]} == {test["a"], test["b"]}
            )
            sign = 1 if pair["a"] == test["a"] else -1
            t, w = pair["paired_t"], pair["wilcoxon"]
            found = [t["n"], sign * pair["difference"], sign * t["t"], t["p"], w["w"], w["p"]]
            assert found == pytest.approx(list(test.values())[2:], rel=1e-6)


@pytest.mark.parametrize(
    ("raters", "alpha", "means"),
    [(None, 0.549, [2.25, 3.05, 3.42]), (["p001", "p002"], 0.519, [2.275, 2.57, 3.125])],
)
def test_reprohum_with_news_and_journal_pooled(shared_data, raters, alpha, means):
    study = read_study(shared_data / "judgments/reprohum-definitions/long.csv")
    rows = study.judgments[study.judgments["annotator"].isin(raters)] if raters else study.judgments
    rows = rows.assign(system=rows["system"].str.rpartition("-")[0])
    entry = report_of(replace(study, judgments=rows))["criteria"]["fluency"]
    assert round(entry["alpha"]["value"], 3) == alpha
    assert [s["mean_of_ratings"] for s in entry["systems"].values()] == pytest.approx(
        means, abs=0.005
    )


@pytest.mark.parametrize(
    ("column", "t"), [("fluency", -4.398), ("ss", -3.857), ("metaphoricity", 2.984)]
)
def test_unit_means_of_stowe_et_al(shared_data, column, t):
    files = sorted((shared_data / "metaphor/conll2021_test").glob("eval_pairs_*_50.tsv"))
    table = pd.concat([pd.read_csv(file, sep="\t") for file in files], ignore_index=True)
    entry = entry_of(
        (item, system, "mean", f"{value:.15g}")
        for system in ("controlled", "free")
        for item, value in table[f"{column}_{system}"].dropna().items()
    )
    (pair,) = entry["comparisons"]
    assert (pair["a"], round(pair["paired_t"]["t"], 3), pair["paired_t"]["n"]) == (
        "controlled",
        t,
        79,
    )
    assert (pair["p"], pair["ci"], pair["reason"]) == (None, None, ONE_ANNOTATOR)
    assert (entry["alpha"]["value"], entry["alpha"]["reason"]) == (None, ONE_ANNOTATOR)
