"""From a round's stored answers to its report, bundle and write-up."""

import json
import random
import zipfile
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.bundles.exporting import account_of
from annotation.bundles.writeup import document_of
from annotation.reports.loading import study_of_round
from annotation.reports.sections.vote_findings import cautions
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.lifecycle import close_round, launch_round
from annotation.rounds.models import Judgment, Round
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.report import build_report
from tests.bundles.claims import Record, check, check_sheet
from tests.lineups.rounds import BETTER, ENDS, RANKING, REASON, SYSTEMS, exported

DESIGNS = {
    "pairs": (SYSTEMS, [BETTER, REASON]),
    "ranking": (SYSTEMS, [RANKING]),
    "best-worst of outputs": (SYSTEMS, [ENDS]),
    "best-worst of items": ([], [ENDS]),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=DESIGNS)
def answered(request, make_round):
    systems, questions = DESIGNS[request.param]
    round = make_round(12, systems, questions=questions, annotators_per_unit=2)
    simulate_annotators(round=round, count=4, noise=0.3)
    close_round(round=round)
    annotator = round.participants.first().annotator.pseudonym
    exclude_annotator(round=round, pseudonym=annotator, reason="Careless.", user=None)
    return round


def report_of(cli, round="pilot"):
    return json.loads(cli("export", "report", f"study/{round}", "--format", "json").stdout)


def figures(report):
    """Of the one question that compares."""
    if votes := next(iter(report["preferences"].values()), None):
        own = [n for each in votes["systems"].values() for n in (each["strength"], *each["ci"])]
        return [votes["votes"], votes["effects"]["position"]["value"], *own]
    (scores,) = report["best_worst"].values()
    return {item: found["score"] for item, found in scores["items"].items()}


def test_a_round_is_reported_bundled_and_written_up(answered, cli, client_of, manager):
    report, name = report_of(cli), answered.protocol.questions[0].name
    assert name not in report["criteria"]
    assert (name in report["preferences"]) == bool(answered.protocol.systems)
    if name == "ends":
        assert set(report["best_worst"][name]["systems"]) == set(answered.protocol.systems)
    table = "preferences" if report["preferences"] else "best-worst"
    cli("export", table, "study/pilot", "--output", "votes.csv")
    assert figures(json.loads(cli("analyze", "votes.csv").stdout)) == pytest.approx(figures(report))

    client, address = client_of(manager), f"{answered.get_absolute_url()}results/"
    assert ("Leaderboard" if report["preferences"] else "Split-half") in client.get(address).text
    assert "Careless." in client.get(f"{address}changes/").text

    cli("export", "bundle", "study/pilot", "--output", "bundle.zip")
    cli("verify", "bundle.zip")
    with zipfile.ZipFile("bundle.zip") as bundle:
        assert json.loads(bundle.read("manifest.json"))["format_version"] == 2
        assert figures(json.loads(bundle.read("report.json"))) == pytest.approx(figures(report))
    (paragraph,) = document_of(account_of(answered, report), "methods").blocks()
    assert "line-up" in paragraph.text
    check(paragraph.text, Record(answered, report))
    sheet = list(document_of(account_of(answered, report), "datasheet").blocks())
    check_sheet(sheet, Record(answered, report))
    assert (f"vote for {name} (6 comparisons)" in str(sheet)) == bool(report["preferences"])

    cli("import", "bundle", "study/again", "bundle.zip")
    launch_round(round=Round.objects.get(name="again"))
    simulate_annotators(round=Round.objects.get(name="again"), count=4, noise=0.3)
    both = cli("export", "report", "study/again", "--format", "md", "--only", "repetition").stdout
    assert ("Strengths in both runs" if report["preferences"] else "correlate at 0.") in both


def test_an_open_round_claims_only_what_the_boundary_allows(make_round):
    round = make_round(40, SYSTEMS[:3], questions=[BETTER], max_tasks_per_annotator=30)
    simulate_annotators(round=round, count=6, noise=0.5)
    report = build_report(study_of_round(round))
    pairs = report["preferences"]["better"]["comparisons"]
    assert [pair["interim"]["share"] for pair in pairs] == pytest.approx([0.5] * 3, abs=0.03)
    assert all(pair["interim"]["p_holm"] >= pair["p_holm"] for pair in pairs)
    entry = report["preferences"]["better"]
    position = entry["effects"]["position"]
    assert position["interim"]["p"] > position["p"]
    for sequential, is_claimed in ((0.2, False), (0.04, True)):
        seen = position | {"p": 0.0001, "interim": {"p": sequential}}
        said = cautions(entry | {"effects": entry["effects"] | {"position": seen}})
        assert any("the one shown" in each for each in said) == is_claimed
    (paragraph,) = document_of(account_of(round, report), "methods").blocks()
    assert "sequential boundary" in paragraph.text
    check(paragraph.text, Record(round, report))


def test_a_draft_is_planned_from_its_own_draw_and_a_pilot_of_votes(make_round, cli):
    pilot = make_round(20, SYSTEMS, questions=[BETTER])
    simulate_annotators(round=pilot, count=6, noise=0.5)
    lineup = {"design": "pairs", "pairs_per_item": 2}
    make_round(30, SYSTEMS, name="next", questions=[BETTER], lineup=lineup, launch=False)
    ran = cli("plan", "--draft", "study/next", "--pilot", "study/pilot", "--format", "json")
    plan = json.loads(ran.stdout)
    assert (plan["options"]["meetings"], plan["sources"]["noise_sd"]) == (1, "pilot")
    assert plan["design"]["tasks"] == 30 * 2 * 3
    (found,) = json.loads(cli("round", "check", "study/next", "--format", "json").stdout)["power"]
    assert found["criterion"] == "better"
    assert 0.1 < found["smallest"][-1]["difference"] < 0.5
    assert "six votes in ten" in cli("plan", "--set", "lineup_size=2", "--set", "systems=4").stdout


def test_an_export_imports_with_the_same_figures_and_only_once(answered, cli):
    report = report_of(cli)
    table = "preferences" if report["preferences"] else "best-worst"
    cli("export", table, "study/pilot", "--output", "votes.csv")
    texts = ["--dataset", answered.dataset.name] if report["preferences"] else []
    cli("import", "judgments", "study/again", "votes.csv", *texts)
    again = report_of(cli, "again")
    assert figures(again) == pytest.approx(figures(report))
    stored = Judgment.objects.count()
    cli("import", "judgments", "study/again", "votes.csv")
    assert Judgment.objects.count() == stored
    imported = Round.objects.get(name="again")
    (paragraph,) = document_of(account_of(imported, again), "methods").blocks()
    check(paragraph.text, Record(imported, again))


def test_every_row_of_an_arena_is_a_vote_and_a_further_file_adds_to_them(project, cli, tmp_path):
    header = "question_id,judge,model_a,model_b,winner,response_a,response_b\n"
    first = "1,ann,x,y,model_a,Yes.,No\n1,ann,y,x,model_b,No,Yes.\n2,,x,y,tie (bothbad),Hm,Eh\n"
    further = "1,ann,x,y,model_b,Yes!!,No\n1,bob,x,y,model_b,Yes.,No\n1,bob,z,x,model_a,So,Yes.\n"
    for name, rows in (("first.csv", first), ("all.csv", first + further)):
        (tmp_path / name).write_text(header + rows)
        cli("import", "judgments", "study/arena", name)
    columns = ("item", "system_a", "system_b", "winner", "position_a", "length_a")
    found = [
        " ".join(row[c] for c in columns) for row in exported(cli, "preferences", round="arena")
    ]
    assert sorted(found) == [
        "1 x y a 1 4",
        "1 x y a 2 4",
        "1 x y b 1 4",
        "1 x y b 1 5",
        "1 x z b 2 4",
        "2 x y tie 1 2",
    ]
    (tmp_path / "ratings.csv").write_text("item,annotator,value\n1,ann,3")
    refused = cli("import", "judgments", "study/arena", "ratings.csv", ok=False)
    assert "another kind of answers" in refused.stderr


def test_an_uploaded_table_of_votes_is_previewed_and_imported(project, client_of, manager):
    client = client_of(manager)
    file = SimpleUploadedFile("arena.csv", b"model_a,model_b,winner\nx,y,model_a\ny,x,tie\n")
    address = reverse("corpora:upload", args=[project.name])
    preview = client.post(address, {"kind": "judgments", "file": file}).url
    assert "System A" in client.get(preview).text
    client.post(preview, {"name": "arena", "action": "import"})
    assert list(study_of_round(Round.objects.get()).preferences["winner"]) == ["a", "tie"]


@pytest.mark.parametrize("people", [[""], ["", "ann", "", "bob", "cem"], ["ann", "bob", "cem"]])
@pytest.mark.parametrize("kind", ["preferences", "best_worst"])
def test_an_import_has_the_figures_of_its_file_whoever_is_named(kind, people, project, cli):
    """Few items, so that people meet the same line-up again."""
    draw = random.Random(1)
    header, rows = "item,annotator,system_a,system_b,winner", []
    for n in range(150):
        if kind == "preferences":
            cells = [*draw.sample("xyz", 2), draw.choice(["a", "a", "b", "tie"])]
        else:
            header = "tuple,annotator,item_1,item_2,item_3,best,worst"
            shown = [f"w{(n + place) % 8}" for place in range(3)]
            cells = [*shown, *sorted(shown, key=lambda w: int(w[1]) + draw.gauss(0, 2))[::2]]
        rows.append(",".join([str(n % 8), draw.choice(people), *cells]))
    Path("votes.csv").write_text("\n".join([header, *rows]))
    cli("import", "judgments", "study/pilot", "votes.csv")

    def summary(report):
        (entry,) = report[kind].values()
        if kind == "best_worst":
            return [entry["annotators"], entry["tuples"], entry["split_half"]["pearson"]]
        agreement = entry["agreement"]
        return [
            entry["annotators"],
            agreement["units"],
            agreement["raw"]["value"],
            *figures(report),
        ]

    # The halves are drawn at random, in the order of the tuples' names.
    close = 0.02 if kind == "best_worst" else 1e-9
    analysed = summary(json.loads(cli("analyze", "votes.csv").stdout))
    assert summary(report_of(cli)) == pytest.approx(analysed, abs=close)
    assert analysed[0] == len(set(people) - {""})
    methods = cli("export", "methods", "study/pilot").stdout
    assert ("name no annotator" in methods) == ("" in people) == ("took part" not in methods)


def test_best_worst_tables_rank_items_and_follow_the_direction(make_round, cli):
    def table(round, key):
        text = cli("export", "report", f"study/{round}", "--format", "md", "--only", key).stdout
        return [line.split(" | ") for line in text.splitlines() if line.startswith("| ")][2:]

    simulate_annotators(round=make_round(12, [], name="items", questions=[ENDS]), count=3)
    ranks = [int(row[2]) for row in table("items", "extremes-ends")]
    assert ranks == sorted(ranks) and (ranks[0], len(ranks)) == (1, 10) and ranks[5] > 6
    simulate_annotators(
        round=make_round(6, SYSTEMS, questions=[ENDS | {"lower_is_better": True}]), count=3
    )
    scores = [row[1].split()[0].replace("−", "-") for row in table("pilot", "system-scores-ends")]
    assert len(scores) == 4 and scores == sorted(scores, key=float)
