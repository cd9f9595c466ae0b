"""What rounds and commands claim where there are documents, directions or missing judgments."""

import io
import json
import re

import numpy as np
import pytest
from django.urls import reverse

from annotation.bundles.exporting import export_bundle
from annotation.bundles.verifying import verify_bundle
from annotation.planning.from_rounds import model_for
from annotation.planning.outlook import outlook_of
from annotation.reports.formats import write_report
from annotation.reports.storing import request_report
from annotation.rounds.amendments import add_items
from annotation.rounds.drafting import edit_draft
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.lifecycle import close_round, launch_round
from annotation.rounds.models import Round
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from metaphorum.errors import InputError
from metaphorum.tables import ItemRecord
from tests.stats.studies import simulated_rows


def report_of(round, **options):
    round.refresh_from_db()
    return request_report(round=round, options=ReportOptions(resamples=100, **options)).report


def written(report, format="md", **options):
    write_report(stream := io.BytesIO(), report, format, **options)
    return stream.getvalue().decode()


def verified(round):
    export_bundle(stream := io.BytesIO(), round=round, options=ReportOptions(resamples=100))
    return verify_bundle(stream)


def favouring_the_second(gap):
    return lambda shown, _question: 0.5 + gap * (("Version 2" in shown.text) - 0.5)


def items_with(field):
    return [ItemRecord(str(n), f"Input {n}.", fields={field: f"d{n % 6}"}) for n in range(18)]


def table(column, difference=1):
    rows = simulated_rows(np.random.default_rng(0), items=30, difference=difference)
    lines = (f"{item},{s},errors,{who},{v},d{item // 5}\n" for item, s, who, v, _unit in rows)
    return f"item,system,criterion,annotator,value,{column}\n" + "".join(lines)


def first_pair(report):
    return next(iter(report["criteria"].values()))["comparisons"][0]


def test_an_open_round_claims_only_what_the_boundary_allows_even_once_closed(
    make_round, client_of, researcher
):
    round = make_round(60, ["a", "b"])
    simulate_annotators(round=round, count=10, tasks_each=8, opinion=favouring_the_second(0.17))
    report = report_of(round)
    pair = first_pair(report)
    assert pair["p_holm"] < 0.05 < pair["interim"]["p_holm"]
    assert pair["interim"]["share"] == pytest.approx(80 / 360, abs=0.02)
    page = client_of(researcher).get(reverse("reports:results", args=["study", "pilot"])).text
    assert "still open, with 80 of 360 tasks done" in page and "So far 0 of 1 have" in page
    close_round(round=round)
    closed = report_of(round)
    assert first_pair(closed) == pair == first_pair(verified(round).report)
    assert "closed early" in written(closed) and "can stop" not in written(closed)
    for each in (report, closed):
        text = written(each)
        assert "No difference is shown" in text and "rated higher" not in text
        assert not re.search(r"\*\*[\d<]|\d[†‡]", text)
    for format in ("md", "latex", "html", "svg"):
        assert "(interim)" in written(closed, format, only="results")


def test_a_round_says_when_it_can_stop_and_a_finished_one_is_not_interim(make_round):
    round = make_round(30, ["a", "b"])
    simulate_annotators(round=round, count=15, tasks_each=9, opinion=favouring_the_second(0.7))
    text = written(report_of(round))
    assert "can stop now" in text and "That saves 45 tasks, 25% of the round" in text
    assert "b is rated higher than a" in text
    simulate_annotators(round=round, count=5, opinion=favouring_the_second(0.7))
    assert report_of(round)["interim"] is None
    close_round(round=round)
    exclude_annotator(round=round, pseudonym="simulated-001", reason="Too fast")
    assert report_of(round)["interim"] is None


def test_items_that_are_added_after_results_raise_the_bar(make_round):
    round = make_round(30, ["a", "b"], sample_items=10)
    add_items(round=round, count=2, reason="Before any answer.")
    simulate_annotators(round=round, count=6, opinion=favouring_the_second(0.1))
    assert report_of(round)["additions"] == 0 and "interim" not in first_pair(report_of(round))
    for _ in range(2):
        add_items(round=round, count=4, reason="Not significant yet.")
    assert re.search(r"in the finished round, 0\.01[23]", written(report_of(round)))
    simulate_annotators(round=round, count=6, opinion=favouring_the_second(0.1), seed=2)
    report = report_of(round)
    pair, text = first_pair(report), written(report)
    assert (report["interim"], report["additions"]) == (None, 1)
    assert pair["interim"]["p_holm"] == pytest.approx(4 * pair["p_holm"])
    assert "p counts 4 times as large" in text and "(interim)" not in text
    assert first_pair(verified(round).report) == pair


@pytest.mark.parametrize(
    "table, more", [("judgments", {}), ("preferences", {"preset": "preference"})]
)
def test_the_export_of_an_open_round_is_interim_too(make_round, cli, table, more):
    round = make_round(10, ["a", "b"], **more)

    def analysed():
        cli("export", table, "study/pilot", "--output", name := f"{round.participants.count()}.csv")
        return json.loads(cli("analyze", name, "--resamples", "100").stdout)

    simulate_annotators(round=round, count=4, tasks_each=4)
    theirs, ours = analysed(), report_of(round)
    assert theirs["interim"] == ours["interim"] and "(interim)" in written(theirs)
    (entry,) = (theirs["criteria"] or theirs["preferences"]).values()
    assert 0 < entry["comparisons"][0]["interim"]["share"] <= 16 / ours["interim"]["planned"]
    simulate_annotators(round=round, count=3)
    assert analysed()["interim"] is None


def test_another_tools_column_named_interim_means_nothing(cli, tmp_path):
    (tmp_path / "other.csv").write_text(table("interim"))
    assert json.loads(cli("analyze", "other.csv", "--resamples", "100").stdout)["interim"] is None


def test_a_question_in_which_lower_is_better_puts_the_lowest_first(make_round):
    effort = {"name": "effort", "type": "scale", "prompt": "?", "min": 1, "max": 5}
    round = make_round(12, ["z", "a"], questions=[effort | {"lower_is_better": True}])
    simulate_annotators(round=round, count=8, opinion=favouring_the_second(0.7))
    report = verified(round).report
    header, _rule, *rows = re.findall(r"^\|.*", written(report, only="means"), re.MULTILINE)
    assert header == "| System | effort (lower is better) | Rank |"
    assert re.fullmatch(r"\| z \| \*\*.*\*\* \| 1 \|\| a \| [^*]* \| 2 \|", "".join(rows))
    assert "z is rated lower than a" in written(report)
    assert re.search(r"\| z \| \*\*", written(report, only="li-4"))
    assert re.search(r"better\) \| [\d.]+‡ \| [\d.]+ \|", written(report, only="stowe-3"))


@pytest.mark.parametrize(
    ("table", "part", "question"),
    [
        ("judgments", "criteria", {"type": "scale", "min": 1, "max": 5}),
        ("preferences", "preferences", {"type": "preference"}),
    ],
)
def test_an_export_carries_each_questions_direction(make_round, cli, table, part, question):
    questions = [
        question | {"name": name, "prompt": "?", "lower_is_better": name == "effort"}
        for name in ("effort", "quality")
    ]
    simulate_annotators(round=make_round(4, ["z", "a"], questions=questions), count=3)
    cli("export", table, "study/pilot", "--output", "answers.csv")
    cli("import", "judgments", "study/again", "answers.csv")
    for command in (("analyze", "answers.csv"), ("export", "report", "study/again")):
        entries = json.loads(cli(*command, "--format", "json").stdout)[part]
        directions = {name: entry["lower_is_better"] for name, entry in entries.items()}
        assert directions == {"effort": True, "quality": False}


def test_a_field_named_document_is_used_by_the_planner_the_report_and_the_export(
    make_round, cli, tmp_path
):
    round = make_round(items_with("document"), ["a", "b"], launch=False)
    assert "few_documents" in {finding["kind"] for finding in outlook_of(round)["findings"]}
    model = model_for({}, draft=round, pilot=None)
    independent = model_for({"documents": 18, "document_sd": 0}, draft=round, pilot=None)
    assert model.options.documents == 6
    assert model.power(model.mix, 1) < independent.power(model.mix, 1)
    launch_round(round=round)
    simulate_annotators(round=round, count=5)
    report = report_of(round)
    assert report["documents"] == {"field": "document", "count": 6}
    assert first_pair(report)["panel"]["df"] == 5
    assert first_pair(report_of(round, document="none"))["panel"]["df"] == 17
    cli("export", "judgments", "study/pilot", "--output", "j.csv")
    from_file = json.loads(cli("analyze", "j.csv").stdout)
    for again in (from_file, verified(round).report):
        assert first_pair(again)["p"] == pytest.approx(first_pair(report)["p"])


def test_the_draft_and_the_report_ask_about_a_grouping(make_round, api_of, researcher):
    def kinds():
        return {finding["kind"] for finding in outlook_of(round)["findings"]}

    round = make_round(items_with("talk"), ["a", "b"], launch=False)
    with pytest.raises(InputError, match=r"no field “tlak”.*talk"):
        edit_draft(round=round, changes={"document": "tlak"})
    for answer in ("talk", "none", None):
        edit_draft(round=round, changes={"document": answer})
        assert ("grouping" in kinds()) == (answer is None)
    launch_round(round=round)
    simulate_annotators(round=round, count=5)
    assert "put them into groups: talk (6)" in written(report_of(round))
    address = "/api/v1/projects/study/rounds/pilot/report/"
    answered = api_of(researcher).get(address, {"document": "talk", "lower_is_better": "quality"})
    assert first_pair(answered.json())["panel"]["df"] == 5 and not answered.json()["groupings"]
    assert answered.json()["criteria"]["quality"]["lower_is_better"]
    assert api_of(researcher).get(address, {"document": "nothing"}).status_code == 400


def test_analyze_takes_documents_and_directions(cli, tmp_path):
    def analyze(column, *options):
        (tmp_path / "j.csv").write_text(table(column))
        return json.loads(cli("analyze", "j.csv", "--resamples", 100, *options).stdout)

    named, unasked = analyze("document"), analyze("talk")
    assert (unasked["groupings"], unasked["documents"]) == ({"talk": 6}, None)
    assert first_pair(named) != first_pair(unasked)
    assert first_pair(analyze("document", "--document", "none")) == first_pair(unasked)
    for options in (("--document", "talk"), ("--map", "document=talk", "--by", "talk")):
        assert first_pair(analyze("talk", *options)) == first_pair(named)
    systems = analyze("talk", "--lower-is-better", "errors")["criteria"]["errors"]["systems"]
    assert (systems["b"]["rank_range"], systems["a"]["rank_range"]) == ([1, 1], [2, 2])
    assert (
        "no criterion “eror”"
        in cli("analyze", "j.csv", "--lower-is-better", "eror", ok=False).stderr
    )
    (tmp_path / "j.csv").write_text(table("document") + "0,a,errors,A99,2,d3\n")
    assert "is in two documents" in cli("analyze", "j.csv", ok=False).stderr


def test_an_import_keeps_documents_and_directions(project, cli, tmp_path):
    (tmp_path / "j.csv").write_text(table("talk"))
    arguments = ("import", "judgments", "study/old", "j.csv")
    assert "--map document=COLUMN" in cli(*arguments, "--lower-is-better", "errors").stderr
    cli(*arguments, "--map", "document=talk", "--type", "scale")
    round = Round.objects.get(name="old")
    bundle = verified(round)
    assert first_pair(bundle.report)["panel"]["df"] == 5
    assert bundle.report["criteria"]["errors"]["systems"]["b"]["rank_range"] == [1, 1]
    assert json.loads(bundle.bundle.files["items.jsonl"].splitlines()[0])["fields"] == {
        "document": "d0"
    }
    (tmp_path / "j.csv").write_text(table("document").replace(",d0", ",other"))
    assert "is in the document “d0”" in cli(*arguments, ok=False).stderr
