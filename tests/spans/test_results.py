"""What becomes of stored spans: reports, files, imports, bundles and write-ups."""

import csv
import io
import json
import re
import zipfile

import pytest
from django.urls import reverse

from annotation.reports.formats import FORMATS, write_report
from annotation.reports.loading import study_of_round
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Round
from annotation.rounds.prefills import prefill_sources
from annotation.rounds.simulation import simulate_annotators
from tests.bundles.claims import Record, check, check_sheet
from tests.bundles.test_statements import write_up
from tests.stats.studies import report_of

ERRORS = {
    "name": "errors",
    "type": "spans",
    "prompt": "Mark.",
    "categories": ["fact/number", "fact/name", "style"],
    "severities": {"minor": 1, "major": 5},
    "notes": True,
    "omissions": True,
}
TEXTS = {
    "first": ["=A red cat,\r\nsat.", "Same 😀 text.", "时间是河流。"],
    "second": ["A big dog ran.", "Same 😀 text.", "مرحبا بكم"],
}
NOTE = "ask Jo Bloggs"
HEADER = "item,system,annotator,output,start,end,category,severity\n"


@pytest.fixture
def marked(make_dataset, make_round, mark, cli, tmp_path):
    """Pre-filled, and judged by three, of whom one is excluded."""
    dataset = make_dataset(3, TEXTS)
    round = make_round(
        dataset=dataset, questions=[ERRORS], annotators_per_unit=3, detokenise=False, launch=False
    )
    (tmp_path / "tagger.csv").write_text(
        "item,system,start,end,category,severity\n1,first,0,2,style,minor\n"
    )
    cli("round", "prefill", "study/pilot", "tagger.csv")
    cli("round", "launch", "study/pilot")
    round.refresh_from_db()
    mark(round, lambda text: [[0, 2, "style", "minor"], [3, 5, "fact/name", "major", NOTE]])
    mark(
        round,
        lambda text: (
            [[1, 5, "style", "major"], [None, None, "fact/number", "minor"]]
            if "A" in text
            else "[]"
        ),
    )
    careless = mark(round, lambda text: [[0, len(text), "style", "major"]])
    close_round(round=round)
    exclude_annotator(round=round, pseudonym=careless, reason="All")
    return Round.objects.get(pk=round.pk)


def figures(report):
    spans = report["spans"]["errors"]
    penalties = report["criteria"]["errors:penalty"]["systems"]
    keys = ("character_alpha", "character_f1", "categories", "systems", "judgments")
    return [spans[key] for key in keys], {name: own["mean"] for name, own in penalties.items()}


def test_a_round_its_exports_and_their_imports_give_the_same_figures(marked, cli):
    report = report_of(study_of_round(marked))
    spans = report["spans"]["errors"]
    # Five texts, one of them shared. On two of them both marked three characters of four each.
    assert (spans["judgments"], spans["spans"], spans["omissions"]) == (10, 14, 2)
    assert spans["character_f1"] == pytest.approx(2 * 6 / (20 + 8))
    assert figures(report)[1] == {"first": 4, "second": 4}
    assert spans["categories"]["fact"]["systems"]["first"]["penalty"] == pytest.approx(16 / 6)
    for table in ("spans", "judgments"):
        cli("export", table, "study/pilot", "--output", f"{table}.csv")
        cli("import", "judgments", f"study/{table}", f"{table}.csv")
        imported = report_of(study_of_round(Round.objects.get(name=table)))
        analysed = json.loads(cli("analyze", f"{table}.csv", "--resamples", "100").stdout)
        assert figures(imported) == figures(analysed) == figures(report)
    for format in FORMATS:
        write_report(stream := io.BytesIO(), report, format)
        assert stream.getvalue()


def test_the_page_says_first_that_spans_were_prefilled(marked, client_of, manager):
    client = client_of(manager)
    page = client.get("/p/study/rounds/pilot/results/").text
    said = "Annotators kept 1, changed 1, removed 0 and added 2, and left 0 of 2 answers"
    assert page.index(said) < page.index("What was marked in each system’s texts")
    assert "another marked it too 43% of the time" in page and NOTE not in page
    assert "fact/number" in client.get("/p/study/rounds/pilot/results/spans/").text
    labels = client.get(reverse("reports:labels", args=["study", "pilot"]), follow=True)
    assert "Export the settled spans" in labels.text
    behind = client.get("/p/study/rounds/pilot/results/judgments/?criterion=errors:penalty:fact")
    assert "Criterion: errors penalty in fact" in behind.text
    assert "fact/name" in behind.text and "[[" not in behind.text


def test_pages_name_the_figures_of_spans_in_words(marked, client_of, manager):
    client = client_of(manager)
    assert "errors penalty (lower is better)" in client.get("/p/study/rounds/pilot/results/").text
    for page in ("", "results/export/?format=md"):
        shown = client.get(f"/p/study/rounds/pilot/{page}").getvalue().decode()
        assert "errors count" in shown and not re.search("errors:(penalty|count)", shown)


def test_a_bundle_has_the_spans_without_their_notes_and_is_repeated_prefilled(
    marked, cli, tmp_path
):
    def files(*options):
        cli("export", "bundle", "study/pilot", "--output", "bundle.zip", *options)
        cli("verify", "bundle.zip")
        with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
            return {name: bundle.read(name) for name in bundle.namelist()}

    assert NOTE.encode() in files("--comments")["spans.csv"]
    bundle = files()
    assert not any(b"Bloggs" in data for data in bundle.values())
    report = report_of(study_of_round(marked))
    assert figures(json.loads(bundle["report.json"])) == figures(report)
    (tmp_path / "spans.csv").write_bytes(bundle["spans.csv"])
    assert figures(json.loads(cli("analyze", "spans.csv").stdout)) == figures(report)

    cli("import", "bundle", "study/again", "bundle.zip")
    cli("round", "launch", "study/again")
    again = Round.objects.get(name="again")
    assert prefill_sources(again) == prefill_sources(marked)
    simulate_annotators(round=again, count=3)
    repeated = report_of(study_of_round(again))
    assert repeated["spans"]["errors"]["prefilled"]["answers"] == 3
    assert "errors:penalty" in repeated["repetition"]["criteria"]


def checked_methods(round):
    report, methods, sheet = write_up(round)
    check(methods, record := Record(round, report))
    check_sheet(sheet, record)
    return methods


def test_the_write_up_of_prefilled_spans(marked):
    methods = checked_methods(marked)
    assert "pre-filled from tagger.csv on 1 text; annotators kept 1, changed 1" in methods
    assert "With each character of 5 texts as a unit" in methods


@pytest.mark.parametrize("annotators", [0, 3])
def test_words_marked_in_items_have_no_label_by_their_count(make_dataset, make_round, annotators):
    question = {"name": "words", "type": "spans", "prompt": "Mark."}
    round = make_round(dataset=make_dataset(6, {}), questions=[question])
    if annotators:
        simulate_annotators(round=round, count=annotators)
    assert "Labels come from" not in checked_methods(round)
    write_report(stream := io.BytesIO(), report_of(study_of_round(round)), "md")
    assert b"labels by" not in stream.getvalue()


def test_spans_on_each_text_of_a_line_up(make_dataset, make_round):
    round = make_round(
        dataset=make_dataset(3, TEXTS), questions=[ERRORS | {"each": True}], lineup={"size": 2}
    )
    simulate_annotators(round=round, count=3)
    report = report_of(study_of_round(round))
    spans, penalty = report["spans"]["errors"], report["criteria"]["errors:penalty"]
    assert spans["judgments"] == penalty["judgments"] > 0
    for name, system in penalty["systems"].items():
        parts = [own["systems"][name]["penalty"] for own in spans["severities"].values()]
        assert sum(parts) == pytest.approx(system["mean"])


def test_a_further_file_adds_categories_and_keeps_the_weights(project, cli, tmp_path):
    def add(row, *options, ok=True):
        (tmp_path / "spans.csv").write_text(HEADER + row)
        return cli("import", "judgments", "study/old", "spans.csv", *options, ok=ok).stderr

    add("1,a,w,a red cat,2,5,fact,major", "--weight", "major=10")
    add("1,a,v,a red cat,2,5,style,minor")
    assert "offsets" in add("1,a,u, a red cat,3,6,fact,major", ok=False)
    round = Round.objects.get()
    report = report_of(study_of_round(round))
    assert report["criteria"]["spans:penalty"]["systems"]["a"]["mean"] == 5.5
    assert report["spans"]["spans"]["character_f1"] == 1
    assert "The judgments are about spans (mark spans" in checked_methods(round)


def test_aggregate_gives_the_majoritys_spans_as_a_table_of_spans(cli, tmp_path):
    rows = ["1,a,u,a red cat,2,9,x,", "1,a,v,a red cat,0,5,x,", "1,a,w,a red cat,,,,"]
    (tmp_path / "spans.csv").write_text(HEADER + "\n".join([*rows, "2,a,u,a dog,,,,"]))

    def table(*options):
        return list(csv.reader(io.StringIO(cli("aggregate", "spans.csv", *options).stdout)))

    assert [row[:7] for row in table()[1:]] == [
        ["1", "a", "majority", "a red cat", "2", "5", "x"],
        ["2", "a", "majority", "a dog", "", "", ""],
    ]
    assert {row[0]: float(row[2]) for row in table("--competence")[1:]} == pytest.approx(
        {"u": 6 / 19, "v": 6 / 17, "w": 0}
    )
    assert "majority alone" in cli("aggregate", "spans.csv", "--method", "mace", ok=False).stderr


@pytest.mark.parametrize("each", [False, True])
def test_a_rounds_exports_bring_its_own_weights(each, make_round, mark, cli, tmp_path):
    question = ERRORS | {
        "categories": ["Fluency/Punctuation", "fact/name", "unused"],
        "severities": {"minor": 2, "major": 10},
        "weights": {"fact": {"major": 30}, "unused": {"minor": 3}},
        "each": each,
    }
    round = make_round(2, list(TEXTS), questions=[question])
    spans = [[0, 1, "Fluency/Punctuation", "minor"], [2, 3, "fact/name", "major"]]
    mark(round, lambda text: [spans, spans] if each else spans)
    close_round(round=round)

    def analysed(*arguments):
        return set(figures(json.loads(cli("analyze", *arguments).stdout))[1].values())

    def imported(file):
        cli("import", "judgments", "study/again", file)
        return set(figures(report_of(study_of_round(Round.objects.get(name="again"))))[1].values())

    cli("export", "bundle", "study/pilot", "--output", "bundle.zip")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        (tmp_path / "bundled.csv").write_bytes(bundle.read("spans.csv"))
    for table in ("spans", "judgments"):
        cli("export", table, "study/pilot", "--output", f"{table}.csv")
    assert analysed("spans.csv") == analysed("judgments.csv") == analysed("bundled.csv") == {32}
    assert analysed("spans.csv", "--weight", "minor=1") == {31}
    assert imported("spans.csv") == {32}

    with (tmp_path / "spans.csv").open(newline="", encoding="utf-8-sig") as stream:
        header, *rows = csv.reader(stream)
    with (tmp_path / "bare.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(row[:-1] for row in [header, *rows])
    assert analysed("bare.csv") == {5.1} and imported("bare.csv") == {32}
    rows[-2][-1] = rows[-1][-1] = '{"severities": {"minor": 1}}'
    with (tmp_path / "mixed.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
    assert "one set of weights" in cli("analyze", "mixed.csv", ok=False).stderr
