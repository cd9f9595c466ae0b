import io
import itertools
import json
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

from annotation.planning.document import plan_blocks, why_more_is_worse, write_plan
from annotation.planning.model import Mix, model_of
from annotation.planning.pilots import pilot_of
from annotation.planning.plan import OUT_OF_REACH, build_plan, mix_entry
from annotation.rounds.models import Task
from annotation.stats.comparison import compare
from annotation.stats.power import Size, Variation, power, smallest_difference
from annotation.stats.systems import UNBOUNDED
from annotation.stats.variation import variation_entry
from metaphorum.cli.main import app
from metaphorum.errors import InputError
from tests.engine.driving import people
from tests.stats.simulation import Design, simulate, take_turns
from tests.stats.studies import report_of, simulated_rows, study_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SDS = Variation(item_sd=0.4, output_sd=0.4, leniency_sd=0.3, taste_sd=0.2, noise_sd=0.6)


def test_without_annotator_effects_power_is_the_paired_t_tests():
    sds, items = Variation(0.4, 0.5, 0, 0, 1e-4), 30
    critical, shift = stats.t.ppf(0.975, items - 1), 0.3 / (2 * 0.5**2 / items) ** 0.5
    expected = stats.nct.sf(critical, items - 1, shift)
    assert power(Size(items, 10, 3), sds, 0.3) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("annotators", "each"), [(3, 3), (12, 2)])
def test_the_reports_test_finds_the_smallest_difference_as_often_as_planned(annotators, each):
    difference = smallest_difference(Size(60, annotators, each), SDS, 0.7, 10)
    design = Design(60, annotators, each, difference, taste_sd=0.2, scale=None)
    random = np.random.default_rng(0)
    found = np.mean([compare(*simulate(design, random)).p < 0.05 for _ in range(400)])
    assert found == pytest.approx(0.7, abs=0.06)


def test_items_cannot_make_up_for_too_few_annotators():
    assert power(Size(1_000_000, 3, 3), SDS, 0.3) < 0.25 < 0.8 < power(Size(200, 30, 3), SDS, 0.3)


def test_a_large_pilot_gives_back_its_sds():
    design = Design(items=4000, annotators=150, taste_sd=0.2, shared=0.2, missing=0.1, scale=None)
    ratings = dict(zip("ab", simulate(design, np.random.default_rng(0)), strict=True))
    found = variation_entry(ratings, (), UNBOUNDED)
    assert found["sds"] | {"document_sd": 0} == pytest.approx(vars(SDS), abs=0.035)
    assert found["high_taste_sd"] > found["sds"]["taste_sd"]
    assert found["evenness"] == pytest.approx(1, abs=0.02)


def test_no_mix_within_the_limits_is_cheaper_than_the_one_found():
    limits = {"max_items": 60, "max_annotators": 14, "max_tasks_per_annotator": 25}
    model = model_of({"difference": 0.75, "seconds_per_task": 10, **limits})
    every = (Mix(*mix) for mix in product(range(10, 61), range(3, 15), range(2, 7)))
    allowed = [m for m in every if m[2] <= m[1] and model.tasks(m) <= 25 * m.annotators]
    best = next(mix for mix in sorted(allowed, key=model.cost) if model.power(mix) >= 0.8)
    assert build_plan(model)["cheapest"]["cost"] == round(model.cost(best), 2)
    assert best.annotators > 5, "the limit on tasks binds"


def test_cost_counts_tasks_setup_and_fee():
    prices = {"seconds_per_task": 36, "setup_minutes": 6, "pay_per_hour": 20, "fee": 0.5}
    model = model_of({"items": 50, "systems": 4, "tasks_per_unit": 2, **prices})
    design = mix_entry(model, model.mix)
    assert (design["tasks"], design["hours"], design["cost"]) == (1200, 13, 390)
    assert model.options.comparisons == 6
    assert design["power"] < model_of({"items": 50, "systems": 4, "comparisons": 1}).power(
        model.mix
    )


def test_an_unreachable_power_is_said():
    plan = build_plan(
        model_of({"difference": 0.01, "items": 2, "annotators": 2, "ratings_per_unit": 1})
    )
    assert (plan["cheapest"], plan["cheapest_reason"]) == (None, OUT_OF_REACH)
    assert plan["design"]["smallest_difference"] is None and plan["design"]["reason"]


def test_what_is_stated_overrides_the_pilot_and_the_plan_says_which():
    rows = simulated_rows(np.random.default_rng(0), items=60, taste_sd=0.2)
    report = report_of(replace(study_of(rows), simulated=True))
    model = model_of({"noise_sd": 2}, pilot=pilot_of(report))
    plan = build_plan(model)
    assert plan["options"]["output_sd"] == report["criteria"]["q"]["variation"]["sds"]["output_sd"]
    assert [plan["sources"][name] for name in ("noise_sd", "output_sd", "fee")] == [
        "given",
        "pilot",
        "default",
    ]
    assert plan["design"]["cautious_power"] < plan["design"]["power"]
    for format in ("md", "svg"):
        write_plan(stream := io.BytesIO(), model, format)
        assert "(simulated data)" in stream.getvalue().decode()


@pytest.mark.parametrize("design", [{"items": 5}, {"ratings_per_unit": 1}, {"shared": 1}])
def test_a_pilot_that_tells_too_little_is_refused(design):
    report = report_of(study_of(simulated_rows(np.random.default_rng(0), **{"items": 30} | design)))
    with pytest.raises(InputError, match="too small to plan from"):
        pilot_of(report)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "items": st.sampled_from([2, 1_000_000]),
            "annotators": st.sampled_from([1000, 100_000]),
            "ratings_per_unit": st.sampled_from([1, 2, 1000]),
            "comparisons": st.just(500_000),
            "shared": st.just(0.99),
            "unrated": st.just(0.99),
            "evenness": st.just(0.01),
            "noise_sd": st.sampled_from([1e-5, 1e9]),
            **{name: st.sampled_from([0, 1e9]) for name in ("item_sd", "output_sd", "taste_sd")},
        },
    )
)
def test_extreme_assumptions_give_finite_figures(options):
    model = model_of(options)
    entry = mix_entry(model, model.mix)
    assert json.dumps(entry, allow_nan=False) and 0 <= entry["power"] <= 1


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_the_command_plans_from_a_file_of_real_ratings(shared_data):
    file = shared_data / "judgments/reprohum-definitions/long.csv"
    plan = json.loads(run(f"plan {file} --difference 0.3 --set comparisons=1 --format json"))
    shares = [
        plan["options"][f"{name}_sd"] / 3
        for name in ("item", "output", "leniency", "taste", "noise")
    ]
    assert shares == pytest.approx([0.1, 0.2, 0.1, 0.05, 0.2], abs=0.011), "the typical SDs"
    assert 0.8 <= plan["cheapest"]["power"] < 0.81 and plan["options"]["systems"] == 6


def test_the_command_plans_for_the_criterion_that_is_named(shared_data):
    file = shared_data / "judgments/rankme-e2e/long.csv"
    first, second = (
        json.loads(run(f"plan {file} --criterion {name} --format json"))["options"]["noise_sd"]
        for name in ("informativeness", "quality")
    )
    assert first != second
    with pytest.raises(InputError, match="no ratings of “wit”"):
        run(f"plan {file} --criterion wit")


def test_the_command_reads_a_criterion_from_a_named_column(tmp_path):
    rows = itertools.product(range(12), "ab", range(3))
    (tmp_path / "wide.csv").write_text(
        "item,system,annotator,q1,q2\n"
        + "".join(
            f"{i},{s},w{w},{1 + (i + w) % 5},{1 + (i * w + ord(s)) % 7}\n" for i, s, w in rows
        )
    )
    plan = json.loads(run(f"plan {tmp_path / 'wide.csv'} --criterion wit=q2 --format json"))
    assert plan["options"]["scale_max"] == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--difference 9", "no difference on a scale from 1 to 5"),
        ("--annotators 2", "need at least as many annotators"),
        ("--set noise=1", "no such setting"),
        ("--set noise_sd", "NAME=VALUE"),
        ("--set noise_sd=nan", "finite"),
        ("--power 80", "power"),
        ("--format docx", "Choose one of"),
    ],
)
def test_bad_assumptions_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        run(f"plan {options}")


def test_a_plan_says_why_where_more_annotators_have_less_power():
    def explains(**given):
        model = model_of({"items": 50, **given})
        blocks = plan_blocks(model, build_plan(model))
        return any(getattr(block, "text", "") == why_more_is_worse() for block in blocks)

    assert explains(annotators=20, taste_sd=0)
    assert not explains(annotators=4, taste_sd=0.4)


@pytest.mark.parametrize(
    ("items", "annotators", "each", "at_once", "limit", "difference"),
    [
        (20, 40, 2, None, None, 0.7),
        (20, 40, 2, 40, 2, 0.7),
        (40, 20, 1, 20, 4, 0.7),
        (30, 4, 2, 1, 30, 1.1),
    ],
)
def test_power_holds_however_thinly_the_work_is_spread(
    items, annotators, each, at_once, limit, difference
):
    design = Design(items, annotators, each, difference, taste_sd=0.2, scale=None, at_once=at_once)
    random = np.random.default_rng(0)
    found = np.mean([compare(*simulate(design, random)).p < 0.05 for _ in range(300)])
    mix = {"items": items, "annotators": annotators, "ratings_per_unit": each}
    model = model_of(mix | vars(SDS) | {"max_tasks_per_annotator": limit})
    assert model.power(model.mix, difference) == pytest.approx(found, abs=0.06)


@pytest.mark.parametrize("at_once", [1, 3, 8])
def test_simulated_annotators_get_the_tasks_that_the_engine_gives(make_round, at_once):
    round = make_round(6, ["a", "b"], annotators_per_unit=2)
    expected, asked = take_turns(12, 2, 8, at_once, np.random.default_rng(1))
    crowd, answered = people(round, max(asked) + 1), defaultdict(list)
    for number in asked:
        (offer,) = crowd[number].work(1)
        answered[offer.task_id].append(number)
    assert [answered[task.pk] for task in Task.objects.of(round).order_by("position")] == expected
