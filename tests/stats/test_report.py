import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.reports.formats import write_report
from annotation.stats.estimate import NO_OVERLAP, NOT_NUMBERS, ONE_ANNOTATOR, ONE_VALUE
from annotation.stats.inferring import infer_criterion
from annotation.stats.study import Criterion, Exclusion
from annotation.stats.systems import ONE_SYSTEM
from metaphorum.errors import InputError
from tests.stats.studies import entry_of, report_of, simulated_rows, study_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rows():
    return simulated_rows(np.random.default_rng(0), items=40, difference=1, shared=0.2, missing=0.1)


def test_the_order_of_rows_changes_nothing(rows):
    study = study_of(rows)
    shuffled = replace(study, judgments=study.judgments.sample(frac=1, random_state=1))
    assert report_of(shuffled, z_scores=True) == report_of(study, z_scores=True)


def test_a_shared_unit_counts_once_for_agreement_and_for_each_system():
    shared = [
        (1, system, who, value, "u") for system in "ab" for who, value in (("x", 1), ("y", 2))
    ]
    own = [(2, "a", "x", 4), (2, "a", "y", 4), (2, "b", "x", 2)]
    entry = entry_of(shared + own)
    assert (entry["judgments"], entry["units"], entry["annotators"]) == (5, 3, 2)
    assert entry["alpha"]["value"] == entry_of(shared[:2] + own)["alpha"]["value"]
    assert (entry["systems"]["b"]["mean"], entry["systems"]["b"]["mean_of_ratings"]) == (
        1.75,
        5 / 3,
    )
    assert entry["agreement"]["confusion"]["counts"] == [
        [0, 1, 0, 0],
        [1, 0, 0, 0],
        [0] * 4,
        [0, 0, 0, 2],
    ]
    assert [(u["systems"], u["values"]) for u in entry["agreement"]["disputed"]] == [
        (["a", "b"], ["1", "2"])
    ]


def test_kappa_pairs_ratings_by_unit_and_not_by_position():
    first = [(item, "", "x", value) for item, value in enumerate([1, 2, 3, 1, 2])]
    second = [(item, "", "y", value) for item, _, _, value in first[:0:-1]]
    (pair,) = entry_of(first + second)["agreement"]["pairs"]
    assert (pair["units"], pair["kappa"], pair["quadratic_kappa"]) == (
        4,
        {"value": 1},
        {"value": 1},
    )


def test_rank_ranges_follow_the_corrected_tests(rows):
    twin = [
        (item, "c", who, value, f"c{unit}")
        for item, system, who, value, unit in rows
        if system == "b"
    ]
    twin[0] = (*twin[0][:3], 5 - twin[0][3], twin[0][4])
    ranks = {name: s["rank_range"] for name, s in entry_of(rows + twin)["systems"].items()}
    assert ranks == {"a": [1, 1], "b": [2, 3], "c": [2, 3]}


def test_a_planned_pair_keeps_its_direction(rows):
    (pair,) = entry_of(rows, planned_pairs=(("b", "a"),))["comparisons"]
    assert (pair["a"], pair["planned"], pair["p_holm_planned"]) == ("b", True, pair["p"])
    assert pair["difference"] < 0 and pair["cohen_d"]["value"] < 0 and pair["ci"][1] < 0


def test_results_come_without_and_with_an_excluded_annotator(rows):
    entry = entry_of(rows, exclusions=(Exclusion("A0", "Too fast"),))
    without, everyone = entry_of([r for r in rows if r[2] != "A0"]), entry_of(rows)
    for key in ("judgments", "alpha", "systems", "comparisons"):
        assert entry[key] == without[key] != everyone[key] == entry["with_excluded"][key]
    assert everyone["by_annotator"]["A0"]["alpha_without"]["value"] == pytest.approx(
        entry["alpha"]["value"]
    )


def test_agreement_comes_only_from_the_named_units(rows):
    units = frozenset(str(unit) for unit in range(0, 80, 2))
    entry = entry_of(rows, agreement_units=units)
    assert entry["alpha"] == entry_of([r for r in rows if str(r[4]) in units])["alpha"]
    assert entry["comparisons"] == entry_of(rows)["comparisons"]


def test_a_breakdown_equals_the_report_of_each_group(rows):
    fields = pd.DataFrame({"half": ["early"] * 20 + ["late"] * 20}, index=list(map(str, range(40))))
    study = study_of(rows, item_fields=fields)
    late = report_of(study, by=["half"])["criteria"]["q"]["breakdowns"]["half"]["late"]
    alone = entry_of([row for row in rows if row[0] >= 20])
    assert late["comparisons"][0]["p"] == pytest.approx(alone["comparisons"][0]["p"])
    assert late["alpha"]["value"] == pytest.approx(alone["alpha"]["value"])
    with pytest.raises(InputError, match=r"no field “genre”.*half"):
        report_of(study, by=["genre"])


def test_alpha_by_week_and_by_guidelines_version():
    study = study_of(
        [
            (item, "", who, value)
            for item, values in enumerate(["11", "22", "12", "21"])
            for who, value in zip("xy", values, strict=True)
        ]
    )
    days = ["2026-12-20", "2026-12-21"] * 2 + ["2027-01-03"] * 4
    timed = study.judgments.assign(submitted_at=days, guidelines_version=[1] * 4 + [2] * 3 + [None])
    agreement = report_of(replace(study, judgments=timed))["criteria"]["q"]["agreement"]
    assert {week: g["alpha"]["value"] for week, g in agreement["by_week"].items()} == {
        "2026-W52": 1,
        "2026-W53": -0.5,
    }
    assert {v: g["judgments"] for v, g in agreement["by_guidelines_version"].items()} == {
        "1": 4,
        "2": 3,
    }


def test_z_scores_remove_each_annotators_level_and_range():
    rows = [
        (1, "a", "x", 2),
        (1, "b", "x", 1),
        (1, "a", "y", 9),
        (1, "b", "y", 3),
        (1, "a", "flat", 5),
    ]
    systems = report_of(study_of(rows), z_scores=True)["criteria"]["q"]["systems"]
    assert [s["z"]["mean"] for s in systems.values()] == pytest.approx([2**0.5 / 3, -(0.5**0.5)])


def test_the_three_treatments_of_copies():
    # On item 1 both systems changed the input, on 2 only b did, on 3 neither.
    # a's copy of 2 was rated.
    rows = [(1, "a", "x", 2), (1, "b", "x", 3), (2, "b", "x", 1), (2, "a", "x", 3)]
    copied = {("2", "a"), ("3", "a"), ("3", "b")}
    outputs = pd.DataFrame(
        [(item, system, 1, (item, system) in copied) for item in "123" for system in "ab"],
        columns=["item", "system", "rank", "copy"],
    )
    report = report_of(study_of(rows, outputs=outputs, criteria=(Criterion("q", copy_value=4),)))
    entry = report["criteria"]["q"]
    means = {
        name: [system["mean"] for system in treated["systems"].values()]
        for name, treated in {"kept": entry, **entry["copy_treatments"]}.items()
    }
    assert means == {
        "kept": [2.5, 2],
        "dropped": [2, 2],
        "common_items": [2, 3],
        "default_scores": [10 / 3, 8 / 3],
    }
    assert [s["share"] for s in report["copies"]["systems"].values()] == [2 / 3, 1 / 3]


def test_a_choice_has_a_mean_only_where_one_option_is_positive():
    rows = [(1, "a", "x", "yes"), (1, "a", "y", "no"), (2, "a", "x", "yes")]
    assert entry_of(rows)["systems"]["a"]["mean"] == 0.75
    system = entry_of([*rows, (3, "a", "x", "unsure")])["systems"]["a"]
    assert (system["mean"], system["reason"]) == (None, NOT_NUMBERS)
    assert system["distribution"] == {"no": 1, "unsure": 1, "yes": 2}


def test_a_wide_scale_is_shown_in_ten_ranges():
    counts = entry_of([(n, "a", "x", n) for n in range(101)])["distribution"]
    assert (len(counts), counts["[0, 10)"], counts["[90, 100]"]) == (10, 10, 11)


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"1", "4"}, ("scale", "ordinal")),
        ({"0", "1"}, ("scale", "nominal")),
        ({"0", "57"}, ("slider", "interval")),
        ({"1.5", "2"}, ("slider", "interval")),
        ({"007", "7"}, ("choice", "nominal")),
        ({"nan", "1"}, ("choice", "nominal")),
    ],
)
def test_the_level_follows_from_the_answers(answers, expected):
    criterion = infer_criterion("q", answers)
    assert (criterion.type, criterion.level) == expected


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([(n, s, "x", n % 3) for n in range(5) for s in "ab"], ONE_ANNOTATOR),
        ([(n, s, f"x{n}{s}", n % 3) for n in range(5) for s in "ab"], NO_OVERLAP),
        ([(n, s, who, 3) for n in range(5) for s in "ab" for who in "xy"], ONE_VALUE),
    ],
)
def test_undefined_agreement_says_why(rows, reason):
    entry = entry_of(rows)
    assert entry["alpha"] == {"level": "ordinal", "value": None, "ci": None, "reason": reason}
    assert entry["agreement"]["fleiss_kappa"]["value"] is None
    assert entry["comparisons"][0]["p"] is None


def test_one_system_has_nothing_to_compare(rows):
    entry = entry_of([row for row in rows if row[1] == "a"])
    assert (entry["comparisons"], entry["comparisons_reason"]) == ([], ONE_SYSTEM)


def test_too_many_systems_are_refused():
    with pytest.raises(InputError, match="101 systems"):
        entry_of([(1, f"s{n}", "x", 1) for n in range(101)])


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    answers=st.dictionaries(
        st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.sampled_from("xyz")),
        st.integers(1, 3),
        max_size=25,
    ),
    copied=st.sets(st.tuples(st.sampled_from("0123"), st.sampled_from("abc")), max_size=6),
    excluded=st.booleans(),
)
def test_any_small_study_gives_figures_or_reasons(answers, copied, excluded):
    outputs = pd.DataFrame(
        [(item, system, 1, (item, system) in copied) for item in "0123" for system in "abc"],
        columns=["item", "system", "rank", "copy"],
    )
    study = study_of(
        [(*key, value) for key, value in answers.items()],
        criteria=(Criterion("q", minimum=1, maximum=3, copy_value=3),),
        outputs=outputs,
        exclusions=(Exclusion("x", "Test"),) * excluded,
    )
    report = report_of(study, z_scores=True, aggregation="dawid-skene")
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    entry = report["criteria"]["q"]
    for found in (entry["alpha"], *entry["systems"].values(), *entry["comparisons"]):
        assert found["ci"] is not None or found["reason"]
    assert all(0 <= pair["p"] <= pair["p_holm"] <= 1 for pair in entry["comparisons"] if pair["ci"])
    write_report(io.BytesIO(), report, "md")
