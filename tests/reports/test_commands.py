import csv
import io
import json

import pytest
from typer.testing import CliRunner

from metaphorum.cli.main import app
from metaphorum.errors import InputError

RATINGS = "item,system,criterion,annotator,value,genre\n" + "".join(
    f"{item},{system},fluency,{who}@example.org,"
    f"{1 + (item + n + (system == 'b')) % 4},{'xy'[item % 2]}\n"
    for item in range(8)
    for system in "ab"
    for n, who in enumerate(["ann", "bo", "cy"])
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ratings.csv").write_text(RATINGS)

    def invoke(line, **files):
        for name, content in files.items():
            (tmp_path / f"{name}.csv").write_text(content)
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout

    return invoke


@pytest.mark.process
def test_analyze_gives_the_public_shape_and_needs_no_database(cli, tmp_path):
    (tmp_path / "ratings.csv").write_text(RATINGS)
    cli.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    result = cli("analyze", "ratings.csv", "--level", "interval")
    entry = json.loads(result.stdout)["criteria"]["fluency"]
    assert (entry["judgments"], entry["units"], entry["annotators"]) == (48, 16, 3)
    assert (entry["alpha"]["level"], len(entry["alpha"]["ci"])) == ("interval", 2)
    assert (entry["systems"]["a"]["mean"], entry["systems"]["a"]["items"]) == (2.5, 8)
    assert {"a", "b", "difference", "ci", "p", "p_holm", "paired_t"} <= entry["comparisons"][
        0
    ].keys()
    assert not (tmp_path / "home").exists()
    assert "django.db" not in result.stderr and "matplotlib" not in result.stderr


def test_the_encoding_holds_for_every_file_that_analyze_reads(run, tmp_path):
    keys = [(item, system) for item in range(8) for system in ("а", "б")]
    files = {
        "ratings": RATINGS.replace(",a,", ",а,").replace(",b,", ",б,"),
        "scores": "item,system,длина\n" + "".join(f"{n},{s},{n % 3}\n" for n, s in keys),
        "outputs": "item,system,input,output\n" + "".join(f"{n},{s},да,нет\n" for n, s in keys),
        "items": "item,жанр\n" + "".join(f"{n},{'юя'[n % 2]}\n" for n in range(8)),
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text, "koi8-r")
    others = "--scores scores.csv --outputs outputs.csv --items items.csv --by жанр"
    report = json.loads(run(f"analyze ratings.csv --encoding koi8-r {others}"))
    assert report["criteria"]["fluency"]["correlations"]["длина"]["n"] == 16


def test_names_give_way_to_pseudonyms_unless_kept(run):
    shown = run("analyze ratings.csv --exclude bo@example.org=fast")
    assert "example.org" not in shown
    assert json.loads(shown)["exclusions"] == [{"annotator": "A2", "reason": "fast", "at": ""}]
    assert "ann@example.org" in run("analyze ratings.csv --keep-names")


def test_scores_texts_and_fields_join_the_report(run):
    keys = [(item, system) for item in range(8) for system in "ab"]
    report = json.loads(
        run(
            "analyze ratings.csv --scores s.csv --lower-is-better cost --outputs o.csv "
            "--by genre --pair b,a",
            s="item,system,bleu,cost\n" + "".join(f"{i},{s},{i},{i % 3}\n" for i, s in keys),
            o="item,system,input,output\n"
            + "".join(
                f"{i},{s},Go on .,{'go on.' if (i, s) == (0, 'a') else 'Stop'}\n" for i, s in keys
            ),
        )
    )
    entry = report["criteria"]["fluency"]
    assert entry["correlations"]["bleu"]["n"] == 16
    assert [metric["higher_is_better"] for metric in report["metrics"].values()] == [True, False]
    assert report["copies"]["systems"]["a"] == {"outputs": 8, "copies": 1, "share": 0.125}
    assert entry["copy_treatments"]["dropped"]["systems"]["a"]["items"] == 7
    assert [group["units"] for group in entry["breakdowns"]["genre"].values()] == [8, 8]
    assert entry["comparisons"][0]["a"] == "b"


def test_the_format_follows_the_name_of_the_output(run, tmp_path):
    run("analyze ratings.csv --only stowe-4 -o table.tex")
    assert (tmp_path / "table.tex").read_text().count(r"\begin{tabular}") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--format docx", "Choose one of: json"),
        ("--by topic", "no column “topic”"),
        ("--by system", "not a field of items"),
        ("--exclude nobody", "no annotator “nobody”"),
        ("--pair a", "two systems"),
        ("--pair a,z", "no system “z”"),
        ("--copy-score fluency", "CRITERION=NUMBER"),
        ("--resamples 5", "resamples"),
        ("--scores other.csv", "No row of other.csv matches"),
    ],
)
def test_bad_options_are_explained(run, options, message):
    with pytest.raises(InputError, match=message):
        run(f"analyze ratings.csv {options}", other="item,system,bleu\n99,a,1\n")


def test_words_have_no_ordinal_level(run):
    with pytest.raises(InputError, match="needs numbers"):
        run("analyze words.csv --level ordinal", words="item,annotator,value\n1,a,cat\n1,b,dog\n")


def test_aggregate_keeps_the_files_order_and_leaves_ties_empty(run):
    votes = "item,annotator,value\nb,x,cat\nb,y,cat\n007,x,cat\n007,y,dog\n"
    rows = list(csv.reader(io.StringIO(run("aggregate votes.csv", votes=votes))))
    assert rows[0] == ["item", "label", "confidence"]
    assert [(item, label, float(share)) for item, label, share in rows[1:]] == [
        ("b", "cat", 1),
        ("007", "", 0.5),
    ]
    assert run("aggregate votes.csv --competence").splitlines()[1] == "x,0.5,2"


def test_aggregate_tells_systems_apart(run):
    rows = list(csv.DictReader(io.StringIO(run("aggregate ratings.csv --method dawid-skene"))))
    assert [(row["item"], row["system"]) for row in rows[:3]] == [
        ("0", "a"),
        ("0", "b"),
        ("1", "a"),
    ]


def test_fields_are_keyed_as_the_judgments_are(run):
    rows = [(item, who) for item in range(1, 7) for who in "AB"]
    table = "id,sentence_id,genre,rater,score\n" + "".join(
        f"{n},{item}.0,{'news' if item <= 4 else 'poem'},{who},{n % 3}\n"
        for n, (item, who) in enumerate(rows, 1)
    )
    fields = "id,genre\n1,news\n2.0,poem\n"
    for options, expected in [
        ("--key-prefix s", {"news": 4, "poem": 2}),
        ("--items fields.csv", {"": 4, "news": 1, "poem": 1}),
    ]:
        report = json.loads(run(f"analyze d.csv --by genre {options}", d=table, fields=fields))
        (entry,) = report["criteria"].values()
        assert {name: g["units"] for name, g in entry["breakdowns"]["genre"].items()} == expected


def test_judged_outputs_with_no_score_are_counted(run, tmp_path):
    rows = "".join(f"{item},{system},{item}\n" for item in range(8) for system in "aB")
    (tmp_path / "s.csv").write_text(f"item,system,bleu\n{rows}")
    notes = CliRunner().invoke(app, ["analyze", "ratings.csv", "--scores", "s.csv"]).stderr
    assert "s.csv has no row for 8 of the 16" in notes


def test_comments_are_free_text_and_get_no_alpha(run):
    rows = "".join(f"{n // 2},{'xy'[n % 2]},remark {n}\n" for n in range(30))
    (entry,) = json.loads(run("analyze c.csv", c=f"item,annotator,value\n{rows}"))[
        "criteria"
    ].values()
    assert (entry["type"], entry["alpha"]["value"]) == ("text", None)


def test_ratings_of_two_texts_are_not_merged_into_one_unit(run):
    table = "item,output,annotator,value\n1,Go on.,x,1\n1,Go on. ,y,2\n2,Stop,x,1\n"
    assert json.loads(run("analyze t.csv", t=table))["criteria"]["label"]["units"] == 2
    with pytest.raises(InputError, match=r"Item “2” of t.csv has two different outputs"):
        run("aggregate t.csv", t=f"{table}2,Halt,y,3\n")
