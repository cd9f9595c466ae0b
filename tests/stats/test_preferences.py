"""Leaderboards and best-worst scores, from files as `analyze` reads them."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from annotation.planning.model import model_of
from annotation.planning.pilots import pilot_of
from annotation.reports.formats import FORMATS, write_report
from annotation.reports.from_files import study_of_file
from annotation.stats import preferences
from annotation.stats.bradley_terry import fit
from annotation.stats.report import build_report
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions
from tests.stats.vote_simulation import Arena, as_rows, simulate, win_chances

HEADER = "item,annotator,system_a,system_b,winner"


@pytest.fixture
def study_of(tmp_path):
    def read(*lines, **options):
        (path := tmp_path / "votes.csv").write_text("\n".join(lines))
        return study_of_file(path, ReadOptions(**options), lambda _note: None)

    return read


def markdown(report, only=""):
    write_report(
        stream := io.BytesIO(), json.loads(json.dumps(report, allow_nan=False)), "md", only=only
    )
    return stream.getvalue().decode()


def simulated(**settings):
    return as_rows(simulate(Arena(**settings), np.random.default_rng(0)))


def meetings(*pairs):
    """For each pair of letters, twelve votes with those winners in turn."""
    votes = [(n, a, b, winners[n % len(winners)]) for (a, b), *winners in pairs for n in range(12)]
    return [HEADER, *(f"i{n % 5},w{n % 4},{a},{b},{winner}" for n, a, b, winner in votes)]


def test_llmfao_gives_the_published_strengths_and_effects(cli, shared_data):
    folder = shared_data / "preferences" / "llmfao"
    expected = {
        k: v["value"] for k, v in json.loads((folder / "expected.json").read_text()).items()
    }
    ran = cli("analyze", folder / "preferences.csv", "--outputs", folder / "texts.csv")
    found = json.loads(ran.stdout)["preferences"]["preference"]

    def strengths(entry):
        return {name: system["strength"] for name, system in entry["systems"].items()}

    assert (found["votes"], found["ties"], len(found["comparisons"])) == (8931, 3471, 1711)
    assert strengths(found) == pytest.approx(expected["strength"], abs=1e-5)
    controlled = expected["controlled"]
    assert strengths(found["controlled"]) == pytest.approx(controlled["strength"], abs=1e-5)
    effects = [found["effects"][name]["value"] for name in ("position", "length")]
    assert effects == pytest.approx([controlled["left_position"], controlled["length"]], abs=1e-5)
    # The reference errors have no correction for small samples, and two of its pairs have none.
    plain = expected["standard_error"]["two_way"]
    ratios = [system["standard_error"] / plain[name] for name, system in found["systems"].items()]
    assert 1 < np.median(ratios) < 1.15
    assert all(pair["p"] is not None for pair in found["comparisons"])


def test_fifty_shades_gives_the_published_scores_and_reliability(cli, shared_data):
    folder = shared_data / "preferences" / "fifty-shades-bws"
    found = list(csv.reader(io.StringIO(cli("aggregate", folder / "best_worst.csv").stdout)))
    published = pd.read_csv(folder / "published_scores.csv", dtype={"item": str})
    assert (found[0], len(found)) == (["item", "score"], 1001)
    assert {item: float(score) for item, score in found[1:]} == pytest.approx(
        dict(published.to_numpy()), abs=0.0005
    )
    report = json.loads(cli("analyze", folder / "best_worst.csv").stdout)
    halves = report["best_worst"]["best_worst"]["split_half"]
    assert [halves["pearson"], halves["spearman"]] == pytest.approx([0.8725, 0.8776], abs=0.003)
    assert "correlate at 0.87" in markdown(report)


def test_a_leaderboard_is_written_in_every_format_and_leads_with_words(cli, tmp_path):
    rows = simulated(strengths=(-1, 0, 0, 2), annotators=20)
    rows["genre"] = rows["item"].map(lambda item: "odd" if int(item[1:]) % 2 else "even")
    rows["document"] = rows["item"].map(lambda item: int(item[1:]) // 2)
    rows.to_csv(path := tmp_path / "votes.csv", index=False)
    ran = cli("analyze", path, "--by", "genre", "--exclude", "w3", "--pair", "s02,s01")
    report = json.loads(ran.stdout)
    entry = report["preferences"]["preference"]
    ranks = [system["rank_range"] for system in entry["systems"].values()]
    assert ranks == [[4, 4], [2, 3], [2, 3], [1, 1]]
    assert entry["clustered_by"] == ["document", "annotator"]
    assert entry["votes"] == (rows["annotator"] != "w3").sum() < entry["with_excluded"]["votes"]
    assert sum(group["votes"] for group in entry["breakdowns"]["genre"].values()) == entry["votes"]
    assert entry["effects"]["position"]["reason"] == preferences.SIDES_FIXED
    text = markdown(report)
    assert text.index("Primary comparison: No difference") < text.index("s03 is first")
    assert text.index("s03 is first") < text.index("### Leaderboard")
    assert "| **s03** | 1 |" in markdown(report, "leaderboard")
    for format in FORMATS:
        write_report(stream := io.BytesIO(), report, format)
        assert len(stream.getvalue()) > 2000
    lowest = json.loads(cli("analyze", path, "--lower-is-better", "preference").stdout)
    assert lowest["preferences"]["preference"]["systems"]["s00"]["rank_range"] == [1, 1]


def test_neither_the_order_of_rows_nor_sides_nor_names_change_a_figure(study_of):
    rows = simulated(strengths=(0, 0.5, 1), tie_width=0.5, items=30)
    other = rows.sample(frac=1, random_state=1).replace({"s00": "z"})
    other = other.rename(columns={"system_a": "system_b", "system_b": "system_a"})
    other["winner"] = other["winner"].replace({"a": "b", "b": "a"})
    first, second = (
        build_report(study_of(each.to_csv(index=False)))["preferences"]["preference"]
        for each in (rows, other)
    )
    assert second["systems"]["z"]["ci"] == pytest.approx(first["systems"]["s00"]["ci"])
    alphas = [each["agreement"]["alpha"]["value"] for each in (first, second)]
    assert alphas[0] == pytest.approx(alphas[1])


def test_a_lead_that_is_only_length_goes_when_length_is_controlled(study_of):
    random, rows = np.random.default_rng(0), simulated(strengths=(0, 0), items=600)
    rows["length_a"], rows["length_b"] = (random.integers(1, top, len(rows)) for top in (900, 300))
    longer = (rows["length_a"] - rows["length_b"]) / (rows["length_a"] + rows["length_b"])
    rows["winner"] = np.where(2 * longer + random.logistic(size=len(rows)) > 0, "a", "b")
    report = build_report(study_of(rows.to_csv(index=False)))
    entry = report["preferences"]["preference"]
    assert entry["effects"]["length"]["ci"][0] < 2 < entry["effects"]["length"]["ci"][1]
    assert entry["comparisons"][0]["p"] < 0.001 < 0.05 < entry["controlled"]["comparisons"][0]["p"]
    assert "Controlling for length changes the conclusion for s00 and s01." in markdown(report)


@pytest.mark.parametrize(
    ("pairs", "reasons"),
    [
        ([("XY", "a", "b"), ("ZX", "a")], {"Z": preferences.ALWAYS_WINS}),
        ([("XY", "a")], {"X": preferences.ALWAYS_WINS, "Y": preferences.ALWAYS_LOSES}),
        ([("XY", "a", "b"), ("VW", "a", "b")], dict.fromkeys("VWXY", preferences.NEVER_MEET)),
        (
            [("XY", "a", "b"), ("YZ", "a", "b"), ("VW", "a", "b"), ("VX", "a")],
            dict.fromkeys("VW", preferences.ONE_SIDED),
        ),
    ],
)
def test_a_system_without_a_finite_strength_gets_a_reason(study_of, pairs, reasons):
    report = build_report(study_of(*meetings(*pairs)))
    systems = report["preferences"]["preference"]["systems"]
    assert {name: s["reason"] for name, s in systems.items() if s["strength"] is None} == reasons
    assert all(systems[name]["ci"] is systems[name]["rank_range"] is None for name in reasons)
    assert all(reason in markdown(report) for reason in reasons.values())


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, "1,w1,x,y,tie"],
        [HEADER, "1,w1,x,y,tie", "2,w2,x,y,tie", "2,w1,y,x,tie"],
        [HEADER, "1,w1,x,y,a", "1,w2,x,y,b", "2,w1,z,y,tie"],
        [HEADER, "1,,x,y,a", "2,,y,x,a", "3,,y,x,a"],
        ["item_1,item_2,item_3,best,worst", "p,q,r,p,q"],
    ],
)
def test_too_few_votes_give_reasons_and_no_finding(study_of, lines):
    text = markdown(build_report(study_of(*lines)))
    assert "undefined" in text
    assert "is preferred" not in text


def test_excluding_every_voter_leaves_an_empty_leaderboard(cli, tmp_path):
    (path := tmp_path / "votes.csv").write_text(f"{HEADER}\n1,w1,x,y,a\n2,w1,x,y,b")
    assert "no votes that count" in cli("analyze", path, "--exclude", "w1", "--format", "md").stdout


@pytest.mark.parametrize(
    "lines",
    [
        ["model_a,model_b,winner", "x,y,model_a", "x,y,model_b", "x,y,tie (bothbad)", "x,x,tie"],
        ["left,right,label", "x,y,x", "x,y,y", "x,y,Draw", "x,y,"],
        [
            "model_a,model_b,winner_model_a,winner_model_b,winner_tie",
            "x,y,1,0,0",
            "x,y,0,1,0",
            "x,y,0,0,1",
        ],
        ["Model A;Model B;Verdict", "x;y;A>>B", "x;y;B>A", "x;y;A=B"],
        [HEADER, "1,w1,b,a,a", "1,w1,b,a,b", "1,w1,b,a,tie"],
        [HEADER, "1,w1,tie-7b,y,tie-7b", "1,w1,tie-7b,y,y", "1,w1,tie-7b,y,tie"],
    ],
)
def test_winners_are_read_as_arenas_write_them(study_of, lines):
    assert list(study_of(*lines).preferences["winner"]) == ["a", "b", "tie"]


def test_votes_that_share_a_prompt_share_an_item_whatever_their_id(study_of):
    header = "id,prompt,model_a,model_b,response_a,response_b,winner"
    votes = study_of(header, "1,Why?,x,y,Because.,,a", "2,Why?,y,x,,So.,b").preferences
    assert votes[["item", "length_a", "length_b"]].to_numpy().tolist() == [
        ["Why?", 8, 0],
        ["Why?", 0, 3],
    ]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([HEADER, "1,w1,x,y,1"], "Row 2: the winner “1” is not a, b, tie"),
        (["model_a,model_b,winner", "B,A,A"], "could be a side or a system"),
        ([HEADER, "1,w1,,y,a"], "system_a"),
        ([f"{HEADER},length_a", "1,w1,x,y,a,long"], "“long” cannot be read as “length_a”"),
        ([f"{HEADER},document", "1,w1,x,y,a,d1", "1,w2,x,y,a,d2"], "is in two documents"),
        (["item_1,item_2,item_3,best,worst", "p,q,r,p,p"], "both the best and the worst"),
        (["item_1,item_2,item_3,best,worst", "p,q,r,1,3"], "none of the row’s items"),
    ],
)
def test_a_row_that_cannot_be_read_is_refused_with_the_cause(study_of, lines, cause):
    with pytest.raises(InputError, match=cause):
        study_of(*lines)


def test_aggregate_gives_each_pair_its_winner_whichever_side_it_was_on(cli, tmp_path):
    votes = ["1,w1,x,y,a", "1,w2,y,x,b", "1,w3,y,x,tie", "1,w4,x,y,a", "2,w1,x,y,a", "2,w2,x,y,b"]
    (path := tmp_path / "votes.csv").write_text("\n".join([HEADER, *votes]))
    assert cli("aggregate", path).stdout.splitlines() == [
        "item,system_a,system_b,winner,confidence,votes",
        "1,x,y,a,0.75,4",
        "2,x,y,,0.5,2",
    ]


@pytest.mark.parametrize("rankings", [False, True])
def test_a_plan_from_a_pilot_has_the_power_that_simulation_finds(study_of, rankings):
    arena, random = Arena((0.5, 0, 0.2, 0.3), rankings=rankings), np.random.default_rng(0)
    large = as_rows(simulate(replace(arena, items=1000, annotators=60), random))
    pilot = pilot_of(build_report(study_of(large.to_csv(index=False))))
    design = {"items": 100, "annotators": 15, "ratings_per_unit": 2, "comparisons": 1}
    model = model_of(design | {"lineup_size": 4 if rankings else 2}, pilot=pilot)
    found = []
    for _ in range(200):
        fitted = fit(simulate(arena, random))
        errors = fitted.variance.errors(np.array([0]), np.array([1]))
        found.append(errors.tests(fitted.estimates[:1] - fitted.estimates[1])[0]["p"] < 0.05)
    planned = model.power(model.mix, win_chances(arena)[0, 1] - 0.5)
    assert planned == pytest.approx(np.mean(found), abs=0.1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_lengths_that_differ_on_one_item_alone_give_no_interval(study_of):
    votes = [(item, who, winner) for item in "12" for who, winner in zip("pqr", "aab", strict=True)]
    lines = [f"{i},{who},x,y,{won},{10 if i == '1' else 500},10" for i, who, won in votes]
    entry = build_report(study_of(f"{HEADER},length_a,length_b", *lines))["preferences"]
    effect = entry["preference"]["effects"]["length"]
    assert effect["ci"] is None and "one item" in effect["reason"]
