"""Penalties and agreement by character, against published figures and the krippendorff package."""

import csv
import io
import json
from dataclasses import replace
from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest

from annotation.reports.formats import write_report
from annotation.reports.from_files import study_of_file
from annotation.reports.outline import document_of
from annotation.stats import span_agreement
from annotation.stats.span_agreement import Marks, Texts, character_agreement, f1_with_others
from annotation.stats.study import Exclusion
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions
from tests.stats.span_simulation import Design
from tests.stats.studies import read_study, report_of

HEADER = "item,system,annotator,output,start,end,category,severity\n"


@pytest.fixture
def published(shared_data):
    def read(name):
        folder = shared_data / "spans" / name
        expected = json.loads((folder / "expected.json").read_text())
        return folder / "spans.csv", {key: each["value"] for key, each in expected.items()}

    return read


@pytest.fixture
def study_with(tmp_path):
    def read(*rows, **options):
        (tmp_path / "spans.csv").write_text(HEADER + "\n".join(rows))
        return study_of_file(tmp_path / "spans.csv", ReadOptions(**options), lambda line: None)

    return read


def means(entry, key="mean"):
    return {name: system[key] for name, system in entry["systems"].items()}


def markdown(report):
    write_report(stream := io.BytesIO(), report, "md")
    return stream.getvalue().decode()


def with_tags(path, target):
    """The table as Google publishes it."""
    with target.open("w") as file:
        file.write("system\tdoc\tdoc_id\tseg_id\trater\tsource\ttarget\tcategory\tseverity\n")
        for row in csv.DictReader(path.open(newline="")):
            text = row["output"]
            if row["start"]:
                start, end = int(row["start"]), int(row["end"])
                text = f"{text[:start]}<v>{text[start:end]}</v>{text[end:]}"
            names = row["system"], row["document"], "1", row["item"], row["annotator"]
            labels = (row["category"] or "No-error", row["severity"].title() or "No-error")
            file.write("\t".join([*names, row["input"], text, *labels]) + "\n")
    return target


@pytest.mark.parametrize("name", ["mqm-ted-ende", "mqm-wmt23-ende-3raters"])
def test_mqm_scores_and_their_clustered_errors(published, tmp_path, name):
    path, expected = published(name)
    study, tagged = read_study(path), read_study(with_tags(path, tmp_path / "mqm.tsv"))
    pd.testing.assert_frame_equal(study.spans, tagged.spans)
    assert study.texts == tagged.texts and study.item_fields.equals(tagged.item_fields)
    study = replace(tagged, criteria=tagged.criteria[:1])
    for over, document in (("documents", None), ("items", "none")):
        report = report_of(study, document=document)
        entry = report["criteria"]["spans:penalty"]
        panels = {frozenset((p["a"], p["b"])): p["panel"] for p in entry["comparisons"]}
        for pair in expected["differences"]:
            found = panels.pop(frozenset((pair["better"], pair["worse"])))
            assert abs(found["difference"]) == pytest.approx(pair["difference"], abs=1e-6)
            assert found["standard_error"] == pytest.approx(pair[f"se_{over}"], abs=1e-6)
            assert found["p"] == pytest.approx(pair[f"p_{over}"], rel=1e-3)
        assert not panels
        assert not report["documents"] or report["documents"]["count"] == expected["counts"][over]
    assert means(entry) == pytest.approx(expected["scores"], abs=1e-6) and entry["lower_is_better"]
    best, *_, worst = expected["scores"]
    assert [entry["systems"][each]["panel"]["rank_range"][0] > 1 for each in (best, worst)] == [
        False,
        True,
    ]
    spans, counts = report["spans"]["spans"], expected["counts"]
    assert spans["judgments"] == counts["ratings"]
    assert spans["omissions"] == counts["errors_without_span"]
    main = [own for category, own in spans["categories"].items() if "/" not in category]
    for system, score in expected["scores"].items():
        assert sum(own["systems"][system]["penalty"] for own in main) == pytest.approx(
            score, abs=1e-6
        )
    agreement = expected.get("span_agreement", dict.fromkeys(["character_alpha", "character_f1"]))
    assert {key: spans[key] for key in agreement} == pytest.approx(agreement, abs=1e-6)
    assert entry["alpha"]["value"] == pytest.approx(expected.get("penalty_alpha"), abs=1e-6)


def test_agreement_on_errors_in_texts_made_from_data(published):
    path, expected = published("d2t-spans")
    report = report_of(read_study(path))
    spans = report["spans"]["spans"]
    for key, value in expected["span_agreement"].items():
        assert spans[key] == pytest.approx(value, abs=1e-6)
        assert spans[f"{key}_ci"][0] < value < spans[f"{key}_ci"][1]
    for key, wanted in (("character_alpha", "alpha_by_category"), ("spans", "categories")):
        found = {name: own[key] for name, own in spans["categories"].items()}
        assert found == pytest.approx(expected[wanted], abs=1e-6)
    counts = report["criteria"]["spans:count"]
    assert means(counts, "mean_of_ratings") == pytest.approx(expected["spans_per_rating"], abs=1e-6)
    assert spans["nothing_marked"] == expected["counts"]["clean_ratings"]
    assert min(low for low, _high in means(counts, "ci").values()) == 0
    # Nothing in the file says that spans are bad, and the system with most must not be "best".
    assert counts["systems"]["phi3-5"]["rank_range"] == [1, 1] and "**8.68" not in markdown(report)


@pytest.mark.parametrize("seed", range(5))
def test_the_sweep_gives_what_a_matrix_of_characters_does(seed):
    random = np.random.default_rng(seed)
    length, judged = random.integers(1, 30, 12), random.random((12, 4)) < 0.7
    text, annotator = random.choice(np.argwhere(judged), 60).T
    start, end = np.sort(random.integers(0, length[text] + 1, (2, len(text))), axis=0)
    inside = [np.where(judged[n, :, None], np.zeros(size), np.nan) for n, size in enumerate(length)]
    for n, who, first, last in zip(text, annotator, start, end, strict=True):
        inside[n][who, first:last] = 1
    matrix = np.hstack(inside)

    def f1(pairs):
        both = sum(np.nansum(matrix[a] * matrix[b]) for a, b in pairs)
        return 2 * both / sum(np.nansum(matrix[a] + matrix[b]) for a, b in pairs)

    texts, marks = (
        Texts(length, judged.sum(axis=1), np.arange(12)),
        Marks(text, annotator, start, end),
    )
    alpha, pooled = character_agreement(texts, marks)
    pairs = list(combinations(range(4), 2))
    assert alpha.value == pytest.approx(krippendorff.alpha(matrix, level_of_measurement="nominal"))
    assert pooled.value == pytest.approx(f1(pairs))
    own = [f1([pair for pair in pairs if who in pair]) for who in range(4)]
    assert f1_with_others(texts, marks, np.nonzero(judged)) == pytest.approx(own)


def test_intervals_hold_the_truth_where_outputs_of_an_item_share_faults():
    random, design = np.random.default_rng(7), Design(items=30, systems=4)
    truth = character_agreement(*replace(design, items=5000).draw(random))[0].value
    low, high = np.array([character_agreement(*design.draw(random))[0].ci for _ in range(200)]).T
    assert np.mean((low < truth) & (truth < high)) >= 0.92 and np.median(high - low) < 0.4


@pytest.mark.parametrize(
    ("rows", "f1", "reason"),
    [
        (["1,a,w,cat,,,,", "1,a,v,cat,,,,"], None, span_agreement.NOTHING_MARKED),
        (["1,a,w,cat,,,x,major", "1,a,v,cat,,,,"], None, span_agreement.NOTHING_MARKED),
        (["1,a,w,cat,0,1,,", "1,b,v,cat,0,1,,"], None, span_agreement.NO_OVERLAP),
        (["1,a,w,cat,0,3,,", "1,a,v,cat,0,3,,"], 1, span_agreement.ALL_MARKED),
        (["1,a,w,,0,3,,", "1,a,v,,0,1,,"], 0.5, span_agreement.NO_TEXTS),
    ],
)
def test_an_undefined_alpha_has_its_reason_in_words(study_with, rows, f1, reason):
    report = report_of(study_with(*rows))
    spans = report["spans"]["spans"]
    assert (spans["character_alpha"], spans["character_f1"], spans["reason"]) == (None, f1, reason)
    assert reason in markdown(report)


@pytest.mark.parametrize(
    ("labels", "weights", "penalty"),
    [
        (["Fluency/Punctuation,Minor", "Fluency/Punctuation,Major", "Style,Neutral"], {}, 5.1),
        (["Non-translation!,major", "Source issue,major", "x,critical"], {}, 50),
        (["x,Major", "Fluency/Punctuation,minor"], {"major": 10}, 10.1),
        (["x,major", "x,odd"], {}, 6),
        (["x,2", "x,0.5"], {}, 2.5),
        (["x,low", "x,high"], {"high": 3}, 4),
    ],
)
def test_weights(study_with, labels, weights, penalty):
    study = study_with(*(f"1,a,w,cat,0,1,{each}" for each in labels), weights=weights)
    assert means(report_of(study)["criteria"]["spans:penalty"]) == {"a": penalty}


def test_an_inputs_length_is_not_taken_for_its_outputs(tmp_path):
    rows = "1,a,w,a long source,0,3,x,\n1,a,v,a long source,0,1,x,"
    (tmp_path / "spans.csv").write_text(HEADER.replace("output", "input") + rows)
    spans = report_of(read_study(tmp_path / "spans.csv"))["spans"]["spans"]
    assert (spans["character_alpha"], spans["character_f1"]) == (None, 0.5)


def test_a_weight_for_no_severity_is_refused(study_with):
    with pytest.raises(InputError, match="No span has the severity “mayor”"):
        study_with("1,a,w,cat,0,1,x,major", weights={"mayor": 3})


def test_exclusions_direction_and_the_order_of_rows(study_with):
    rows = [
        f"{item},{system},{who},a red cat,{span}"
        for item in range(12)
        for who, at in {"w": "0,3", "v": "0,3", "careless": "2,9"}.items()
        for system, span in (("a", f"{at},{'xy'[item % 2]},"), ("b", ",,,"))
    ]
    study = study_with(*rows)
    report = report_of(study, lower_is_better=["spans"])
    assert all(entry["lower_is_better"] for entry in report["criteria"].values())
    assert report["spans"] == report_of(study_with(*reversed(rows)))["spans"]
    assert report["spans"]["spans"]["by_annotator"]["careless"]["character_f1"] == 0.2
    assert report["spans"]["spans"]["interval_over"] == "items"
    keys = [block.key for block in document_of(report).blocks() if hasattr(block, "key")]
    assert len(keys) == len(set(keys)) and not any("spans:count:x" in key for key in keys)
    without = report_of(replace(study, exclusions=(Exclusion("careless", "why"),)))["spans"][
        "spans"
    ]
    assert without["character_alpha"] == 1 and without["character_alpha_ci"][0] < 0.95
