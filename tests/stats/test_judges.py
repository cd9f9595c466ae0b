"""Model judges in a report, from tables: published figures, known biases, and bad files."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annotation.planning.model import model_of
from annotation.planning.pilots import pilot_of
from annotation.planning.plan import build_plan
from annotation.reports.document import Paragraph
from annotation.reports.outline import document_of
from annotation.reports.verdict_files import with_verdicts
from annotation.stats.judge_samples import ALL_RATED, FEW_RATED, UNKNOWN_DOCUMENTS
from annotation.stats.study import Criterion, Study, answer_table
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions
from tests.stats.judge_simulation import Design, World, without_judges
from tests.stats.studies import read_study, report_of


@pytest.fixture
def judged(tmp_path):
    """The study of two tables, as `analyze --judges` reads it."""

    def read(people, verdicts, note=lambda line: None):
        people.to_csv(tmp_path / "people.csv", index=False)
        verdicts.to_csv(tmp_path / "model.csv", index=False)
        study = read_study(tmp_path / "people.csv")
        return with_verdicts(study, tmp_path / "model.csv", ReadOptions(), note)

    return read


def words(report):
    blocks = document_of(report).only("judges").blocks()
    return " ".join(block.text for block in blocks if isinstance(block, Paragraph))


def table(sides, who):
    parts = [
        pd.DataFrame(
            {"item": own.item, "system": name, "criterion": "q", "value": own.value.astype(int)}
            | {"annotator": who or [f"A{n}" for n in own.annotator]}
            | ({} if own.document is None else {"document": own.document})
        )
        for name, own in zip("abcd", sides, strict=False)
    ]
    return pd.concat(parts, ignore_index=True)


def tables(judge="good", seed=0, **design):
    world = World(Design(**{"rated": 60, "items": 200} | design), np.random.default_rng(seed))
    return table(world.ratings(), ""), table(world.verdicts(judge), "model")


def entry(study, **options):
    return report_of(study, **options)["criteria"]["q"]["judges"]["model"]


def published(folder):
    expected = json.loads((folder / "expected.json").read_text())
    people, verdicts = (pd.read_csv(folder / name) for name in ("humans.csv", "judges.csv"))
    return {key: own["value"] for key, own in expected.items()}, people, verdicts


def a_fifth(people):
    return people[people["item"].str[1:].astype(int) % 5 == 0]


@pytest.mark.parametrize(
    ("name", "epsilon"), [("cebab-stars-judges", 0.1), ("summeval-judges", 0.2)]
)
def test_the_alternative_annotator_test_gives_the_published_figures(
    shared_data, judged, name, epsilon
):
    expected, *both = published(shared_data / "judges" / name)
    report = report_of(judged(*both), epsilon=epsilon)
    for judge, figures in expected["alt_test"].items():
        found = {key: report["judges"][judge]["alt_test"][key] for key in figures}
        assert found == pytest.approx(figures, abs=1e-6)
        assert found == pytest.approx(expected["published_alt_test"][judge], abs=0.005)
    by_criterion = expected.get("alt_test_by_criterion") or {"stars": expected["alt_test"]}
    for criterion, judges in by_criterion.items():
        for judge, figures in judges.items():
            own = report["criteria"][criterion]["judges"][judge]
            assert {key: own["alt_test"][key] for key in figures} == pytest.approx(
                figures, abs=1e-6
            )
            assert own["correction_reason"] == ALL_RATED


def test_corrected_means_are_ppi_pys_on_cebab(shared_data, judged):
    expected, people, verdicts = published(shared_data / "judges" / "cebab-stars-judges")
    judges = report_of(judged(a_fifth(people), verdicts))["criteria"]["stars"]["judges"]
    for judge, reference in expected["ppi"].items():
        found = judges[judge]["systems"]["review"]
        assert found["estimate"] == pytest.approx(reference["estimate"], abs=1e-6)
        # ppi_py takes a normal quantile, trusts its weight, and holds the annotators fixed.
        assert found["ci_items"] == pytest.approx([reference["low"], reference["high"]], abs=0.007)
        assert found["ci"][0] < reference["low"] < reference["high"] < found["ci"][1]
    assert 0.55 < judges["gpt-4o"]["saved"]["means"]["share"] < 0.65


def test_corrected_means_and_differences_are_ppi_pys_on_summeval(shared_data, judged):
    expected, people, verdicts = published(shared_data / "judges" / "summeval-judges")
    report = report_of(judged(a_fifth(people), verdicts[verdicts["annotator"] == "gpt-4o"]))
    for criterion, systems in expected["ppi_gpt-4o"].items():
        found = report["criteria"][criterion]["judges"]["gpt-4o"]["systems"]
        assert {name: own["estimate"] for name, own in found.items()} == pytest.approx(
            {name: own["estimate"] for name, own in systems.items()}, abs=1e-6
        )
    pairs = report["criteria"]["coherence"]["judges"]["gpt-4o"]["comparisons"]
    found = {f"{p['a']} - {p['b']}": p["difference"] for p in pairs}
    found |= {f"{p['b']} - {p['a']}": -p["difference"] for p in pairs}
    for name, reference in expected["ppi_gpt-4o_coherence_differences"].items():
        assert found[name] == pytest.approx(reference["estimate"], abs=1e-6)


@pytest.mark.parametrize("design", [{}, {"documents": 20, "document_sd": 0.3}])
def test_a_judge_changes_no_human_figure_and_row_order_changes_nothing(judged, tmp_path, design):
    study = judged(*tables("biased", **design))
    report = report_of(study)
    assert without_judges(report) == report_of(read_study(tmp_path / "people.csv"))
    shuffled = replace(study, verdicts=study.verdicts.sample(frac=1, random_state=1))
    assert report_of(shuffled) == report
    json.dumps(report, allow_nan=False)


def test_a_biased_judge_is_named_and_its_bias_is_taken_out(judged):
    report = report_of(judged(*tables("biased", difference=-0.4, rated=100, items=600)))
    found = report["criteria"]["q"]["judges"]["model"]
    (pair,) = found["comparisons"]
    assert pair["judge_only"]["difference"] > 0 > pair["ci"][1]
    assert np.ptp(pair["ci"]) < 0.9 * np.ptp(pair["human_only"]["ci"])
    favour = found["systems"]["a"]["favour"]
    assert favour["ci"][0] < 0.68 < favour["ci"][1]
    assert "it reverses 1 of the differences" in words(report)
    assert "higher or lower than people do: a +0." in words(report)


def test_a_judge_that_goes_against_people_leaves_their_figures(judged):
    people, verdicts = tables()
    report = report_of(judged(people, verdicts.assign(value=6 - verdicts["value"])))
    human = report["criteria"]["q"]
    found = human["judges"]["model"]
    for name, own in found["systems"].items():
        assert (own["estimate"], own["ci"]) == tuple(
            human["systems"][name][k] for k in ("mean", "ci")
        )
    assert found["comparisons"][0]["ci"] == human["comparisons"][0]["ci"]
    assert "saves no human answers" in words(report)


def test_a_flawless_judge_still_leaves_an_interval(judged):
    _people, verdicts = tables()
    rated = verdicts[verdicts["item"] < 30]
    found = entry(judged(pd.concat(rated.assign(annotator=who) for who in "AB"), verdicts))
    assert found["agreement"]["judge"]["alpha"]["value"] == 1
    for own in found["systems"].values():
        assert 0.1 < np.ptp(own["ci"]) < np.ptp(own["human_only"]["ci"])


def test_one_annotator_gives_intervals_for_that_annotator(judged):
    report = report_of(judged(*tables(annotators=1, ratings_per_unit=1)))
    found = report["criteria"]["q"]["judges"]["model"]
    assert found["systems"]["a"]["ci"] is None
    assert np.ptp(found["systems"]["a"]["ci_items"]) > 0
    panel = found["comparisons"][0]["panel"]
    assert np.ptp(panel["ci"]) < np.ptp(panel["human_only"]["ci"])
    assert "Too few units" in words(report)


def test_a_sample_that_is_not_known_to_be_random_is_said_to_be_so(judged):
    people, verdicts = tables(rated=200)
    study = judged(people[people["item"] % 4 == 0], verdicts)
    assert "that is not known here" in words(report_of(study))
    assert "random sample" not in words(report_of(replace(study, random_sample=True)))
    best = verdicts.groupby("item")["value"].mean().nlargest(50).index
    assert "do not rely" in words(report_of(judged(people[people["item"].isin(best)], verdicts)))


def test_nothing_is_corrected_from_few_items_or_unknown_documents(judged):
    assert entry(judged(*tables(rated=9)))["correction_reason"] == FEW_RATED
    people, verdicts = tables(documents=20, document_sd=0.3)
    assert entry(judged(people, verdicts))["systems"]["a"]["weight"] > 0
    found = entry(judged(people, verdicts.drop(columns="document")))
    assert (found["correction_reason"], found["systems"]["a"]["weight"]) == (UNKNOWN_DOCUMENTS, 0)


def test_the_length_bias_is_a_regression_within_systems(judged):
    people, verdicts = tables()
    length = np.random.default_rng(1).integers(10, 400, len(verdicts))
    verdicts = verdicts.assign(
        output=["x" * n for n in length], value=verdicts["value"] + 0.3 * np.log2(length) - 2
    )
    found = entry(judged(people, verdicts))["bias"]["length"]
    both = people.merge(verdicts.assign(x=np.log2(length)), on=["item", "system"])
    design = pd.get_dummies(both["system"], dtype=float).assign(x=both["x"])
    slope = np.linalg.lstsq(design, both["value_y"] - both["value_x"])[0][-1]
    assert found["value"] == pytest.approx(slope)
    assert 0 < found["ci"][0] < 0.3 < found["ci"][1]
    inputs = verdicts.drop(columns="output").assign(input=["x" * (n + 1) for n in verdicts["item"]])
    assert entry(judged(people, inputs))["bias"]["length"]["value"] is None


def test_labels_are_tested_by_accuracy_and_get_a_corrected_share(judged):
    random = np.random.default_rng(2)
    truth = random.random(300) < 0.4
    said = {who: truth ^ (random.random(300) < 0.15) for who in ("A", "B", "C", "model")}
    rows = pd.concat(
        pd.DataFrame({"item": range(300), "annotator": who, "value": np.where(own, "yes", "no")})
        for who, own in said.items()
    ).assign(criterion="q")
    is_model = rows["annotator"] == "model"
    verdicts = rows[is_model].assign(value=rows["value"][is_model].str.title())
    found = entry(study := judged(rows[~is_model & (rows["item"] < 100)], verdicts))
    adaptive = entry(replace(study, agreement_units=frozenset(map(str, range(40)))))["overall"]
    assert (adaptive["rated_items"], adaptive["unrated_items"]) == (40, 260)
    ps, advantages = [], []
    for who in "ABC":
        others = [said[other][:100] for other in "ABC" if other != who]
        its, theirs = (sum(said[own][:100] == each for each in others) for own in ("model", who))
        lead = 1.0 * (theirs >= its) - (its >= theirs)
        ps.append(stats.ttest_1samp(lead, 0.1, alternative="less").pvalue)
        advantages.append(np.mean(its >= theirs))
    assert found["alt_test"]["advantage_probability"] == pytest.approx(np.mean(advantages))
    rejected = stats.false_discovery_control(ps, method="by") <= 0.05
    assert found["alt_test"]["winning_rate"] == pytest.approx(rejected.mean())
    assert found["overall"]["ci"][0] < 0.43 < found["overall"]["ci"][1]
    assert found["overall"]["weight"] > 0.2
    assert found["distribution"]["yes"]["judge"] == pytest.approx(said["model"][:100].mean())


def vote_tables(lean):
    """People vote on a quarter of the items, and a judge on all, in both orders."""
    random = np.random.default_rng(3)
    quality = random.normal([0.4, 0, -0.4], 1, (240, 3))
    people, verdicts = [], []
    for item, own in enumerate(quality):
        for a, b in ((0, 1), (1, 2), (2, 0)):
            for who in random.choice(6, 3 * (item < 60), replace=False):
                won = own[a] - own[b] + random.normal(0, 0.7) > 0
                people.append((item, f"A{who}", "xyz"[a], "xyz"[b], "a" if won else "b"))
            for first, second in ((a, b), (b, a)):
                won = own[first] - own[second] + lean + 0.8 * ((first == 2) - (second == 2)) > 0
                verdicts.append((item, "model", "xyz"[first], "xyz"[second], "a" if won else "b"))
    columns = ["item", "annotator", "system_a", "system_b", "winner"]
    return pd.DataFrame(people, columns=columns), pd.DataFrame(verdicts, columns=columns)


def test_votes_give_corrected_win_rates_and_a_position_bias(judged, tmp_path):
    people, verdicts = vote_tables(lean=0.5)
    report = report_of(judged(people, verdicts))
    assert without_judges(report) == report_of(read_study(tmp_path / "people.csv"))
    found = report["preferences"]["preference"]["judges"]["model"]
    position, first_wins = found["bias"]["position"], np.mean(verdicts["winner"] == "a")
    assert position["value"] == pytest.approx(2 * first_wins - 1)
    assert position["consistent"] == pytest.approx(1 - position["value"])
    own = found["systems"]["z"]
    truth = stats.norm.cdf([-0.4, -0.8], scale=2.49**0.5).mean()
    assert own["ci"][0] < truth < own["ci"][1] < own["judge_only"]["estimate"]
    assert np.ptp(own["ci"]) < np.ptp(own["human_only"]["ci"])
    assert own["favour"]["p_holm"] < 0.05 < own["favour"]["value"]

    def share(rows):
        rows = rows[(rows["system_a"] == "z") | (rows["system_b"] == "z")]
        return np.mean((rows["system_a"] == "z") == (rows["winner"] == "a"))

    shift = share(verdicts[verdicts["item"] < 60]) - share(verdicts[verdicts["item"] >= 60])
    assert own["estimate"] == pytest.approx(share(people) - own["weight"] * shift)
    assert "same answer in both orders" in words(report)
    assert pilot_of(report).values["judge_correlation"] > 0.5


def test_best_and_worst_are_compared_member_by_member(judged):
    lineups = [[f"w{(n + step) % 50}" for step in (0, 7, 19, 31)] for n in range(40)]
    rows = pd.DataFrame(lineups, columns=[f"item_{n}" for n in range(1, 5)])
    rows = rows.assign(tuple=range(40), best=rows["item_1"], worst=rows["item_2"])
    verdicts = rows.assign(
        annotator="model", worst=rows["item_2"].mask(rows.index < 2, rows["item_3"])
    )
    report = report_of(judged(pd.concat(rows.assign(annotator=who) for who in "ABC"), verdicts))
    found = report["best_worst"]["best_worst"]["judges"]["model"]
    assert found["agreement"]["judge"]["raw"]["value"] == pytest.approx(1 - 4 / 160)
    assert found["alt_test"]["advantage_probability"] == pytest.approx(38 / 40)
    assert len(found["disagreements"]) == 4
    assert "agrees with a person" in words(report)


def test_a_judges_spans_and_lists_are_counted_under_peoples_categories(judged):
    marks = pd.DataFrame({"item": range(12), "system": "a", "output": "Some text.", "start": 0})
    marks = marks.assign(end=4, category=["style", "facts"] * 6, severity="major", annotator="A")
    verdicts = marks.assign(annotator="model", category="style", severity="minor")
    criteria = report_of(judged(marks, verdicts))["criteria"]
    means = {n: c["judges"]["model"]["systems"]["a"]["judge_only"] for n, c in criteria.items()}
    assert {name: own["estimate"] for name, own in means.items()} == {
        "spans:penalty": 1,
        "spans:count": 1,
        "spans:penalty:facts": 0,
        "spans:penalty:style": 1,
    }

    lists = marks[["item", "annotator"]].assign(criterion="q", value=['["x"]', '["x", "y"]'] * 6)
    for said in ('["x"]', '["x", "z"]'):
        criteria = report_of(judged(lists, lists.assign(annotator="model", value=said)))["criteria"]
        shares = {name: own["judges"]["model"]["distribution"] for name, own in criteria.items()}
        assert shares["q:x"] == {"yes": {"people": 1, "judge": 1}}
        assert shares["q:y"]["no"] == {"people": 0.5, "judge": 1}


def test_samples_are_averaged_and_a_model_column_names_the_judges(judged):
    people, verdicts = tables()
    verdicts = verdicts.rename(columns={"annotator": "model"})
    twice = pd.concat([verdicts.assign(sample=0), verdicts.assign(sample=1, value=3)])
    found = entry(judged(people, twice))["systems"]["a"]["judge_only"]["estimate"]
    assert found == pytest.approx(twice["value"][twice["system"] == "a"].mean())
    assert judged(people, verdicts.drop(columns="model")).judge_names == ["model"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(system="other" + rows["system"]), "No verdict in model.csv"),
        (lambda rows: rows.assign(annotator="A1"), "would count as a person’s"),
        (lambda rows: rows.assign(value="good"), "where people gave numbers"),
        (lambda rows: pd.concat([rows, rows.head(1)]), "already answered"),
        (lambda rows: rows.assign(annotator=[f"m{n}" for n in rows["item"]]), "at most 50"),
    ],
)
def test_verdicts_that_cannot_be_set_beside_people_are_refused(judged, spoil, message):
    people, verdicts = tables()
    with pytest.raises(InputError, match=message):
        judged(people, spoil(verdicts))


def test_the_planner_uses_a_pilots_judge_only_when_told_how_much_it_scores(judged):
    pilot = pilot_of(report_of(judged(*tables(rated=150, items=150))))
    assert pilot.judge == "model"
    assert 0.75 < pilot.values["judge_correlation"] <= 1
    given = {"items": 60, "difference": 0.3, "max_annotators": 12, "annotators": 10}
    alone = build_plan(model_of(given, pilot=pilot))
    helped = build_plan(model_of(given | {"judged_items": 2000}, pilot=pilot))
    assert helped["without_judge"]["design"] == alone["design"]
    assert helped["design"]["power"] > alone["design"]["power"] + 0.1
    assert helped["cheapest"]["cost"] < alone["cheapest"]["cost"]
    with pytest.raises(InputError, match="needs a judge_correlation"):
        model_of({"judged_items": 2000})


@pytest.mark.parametrize("format", ["json", "md", "html", "latex", "xlsx", "svg", "pdf"])
def test_the_command_writes_the_section_in_every_format(cli, judged, tmp_path, format):
    judged(*tables(rated=20, items=40))
    files = [tmp_path / "people.csv", "--judges", tmp_path / "model.csv", "--epsilon", "0.2"]
    only = [] if format == "json" else ["--only", "judges"]
    cli(
        "analyze",
        *files,
        "--resamples",
        "100",
        "--format",
        format,
        *only,
        "--output",
        tmp_path / "o",
    )
    signs = {"json": b'"epsilon": 0.2', "xlsx": b"PK", "pdf": b"%PDF", "svg": b"<svg"}
    assert signs.get(format, b"Agreement with people") in (tmp_path / "o").read_bytes()


def test_any_small_or_ragged_study_gives_a_report_that_can_be_shown():
    random = np.random.default_rng(4)
    for trial in range(40):
        items, systems, people = (random.choice(own) for own in ([1, 3, 30], [1, 2, 3], [1, 2, 4]))
        grid = pd.MultiIndex.from_product(
            [map(str, range(items)), list("abc"[:systems]), [1, 2], [*"ABCD"[:people], "model"]],
            names=["item", "system", "rank", "annotator"],
        ).to_frame(index=False)
        shared = np.where(grid["item"] == "1", "", grid["system"] + grid["rank"].astype(str))
        grid = grid.assign(unit=grid["item"] + shared, criterion="q", judge="model", sample=0)
        seen = grid.groupby("unit").ngroup() * 7 % random.choice([1, 2, 5])
        grid = grid.assign(value=(seen + (grid["annotator"] == "B") * (trial % 2)).astype(str))
        grid = grid.assign(
            system_a=grid["system"],
            system_b="z",
            winner=(seen % 3).map(dict(enumerate(["a", "b", "tie"]))),
            lineup=grid["unit"],
            unpaid=grid["item"] == "2",
            **dict.fromkeys(("position", "position_a", "position_b", "grade", "length_b")),
            **dict.fromkeys(("length", "length_a"), seen),
        ).sample(frac=random.choice([0.4, 1]), random_state=trial)
        said = grid[grid["annotator"] == "model"]
        rated = grid[(grid["annotator"] != "model") & (grid["item"].astype(int) < 12 + trial % 20)]
        documents = pd.DataFrame({"d": [str(n % (1 + trial % 5)) for n in range(30)]}).rename(str)
        study = Study(
            rated,
            (Criterion("q"),),
            preferences=answer_table("preferences", rated.assign(criterion="v")),
            verdicts=answer_table("verdicts", said),
            verdict_votes=answer_table("verdict_votes", said.assign(criterion="v")),
            item_fields=documents,
            document="d" if trial % 3 == 0 else "none",
        )
        report = json.loads(json.dumps(report_of(study), allow_nan=False))
        assert ("judges" in report) == bool(len(said))
        if len(said):
            assert "model" in words(report)
