from collections import Counter

import pytest

from annotation.judges.models import Judge
from annotation.judges.verdicts import Observation
from annotation.rounds.comparisons import BestWorstRow, Vote
from annotation.rounds.models import Annotator, Round, Unit
from metaphorum.corpora.corrections import Edit, correct_texts
from tests.judges.test_runs import BETTER, ENDS, JUDGE, by_length, found


@pytest.fixture
def load(cli, tmp_path):
    def run(text, *options, ok=True):
        (tmp_path / "verdicts.csv").write_text(text)
        return cli("import", "verdicts", "study/pilot", "verdicts.csv", *options, ok=ok)

    return run


def test_each_annotator_becomes_a_judge_and_none_a_person(make_round, load):
    round = make_round(2, ["x"], sample_items=1)
    load("item,system,judge,score\n1,x,gpt-4.1,3.5\n2,x,gpt-4.1,2\n2,x,gpt-4.1,3\n1,x,llama,1\n")
    rows = {(o.judge, o.item, o.sample): (o.value, o.length) for o in found(round, Observation)}
    assert rows == {
        ("gpt-4.1", "1", 0): ("3.5", 24),
        ("gpt-4.1", "2", 0): ("2", 24),
        ("gpt-4.1", "2", 1): ("3", 24),
        ("llama", "1", 0): ("1", 24),
    }
    assert not Annotator.objects.exists()


def test_a_further_file_adds_to_a_judge_and_corrects_it(make_round, load):
    round = make_round(3)
    load("item,judge,quality\n1,m,1\n2,m,2\n")
    load("item,judge,quality\n2,m,4\n3,m,3\n")
    assert sorted((o.item, o.value) for o in found(round, Observation)) == [
        ("1", "1"),
        ("2", "4"),
        ("3", "3"),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,x,m,quality,7,", "which takes 1–4"),
        ("2,z,m,quality,3,", "no system “z”"),
        ("9,x,m,quality,3,", "no output of “x” for item “9”"),
        ("2,x,m,fluency,3,", "no question “fluency”"),
        ("2,x,m,quality,3,Something else.", "another text for item “2”"),
    ],
)
def test_a_file_that_does_not_fit_the_round_is_refused_whole(make_round, load, row, cause):
    make_round(2, ["x", "y"])
    text = f"item,system,judge,criterion,value,output\n1,x,m,quality,3,\n{row}\n"
    assert cause in load(text, ok=False).stderr and not Judge.objects.exists()


def test_an_imported_round_takes_verdicts_on_more_items_than_people_rated(db, cli, load, tmp_path):
    (tmp_path / "people.csv").write_text("item,annotator,quality\n1,a,1\n1,b,2\n2,a,5\n2,b,4\n")
    cli("import", "judgments", "study/pilot", "people.csv")
    assert "Check the items' keys" in load("item,judge,quality\n8,m,2\n", ok=False).stderr
    load("item,judge,quality\n1,m,2\n3,m,4\n")
    assert [o.unit for o in found(Round.objects.get(), Observation)] == ["1", "unseen/3"]


def test_a_round_without_texts_cannot_be_put_to_a_model(endpoint, db, cli, tmp_path):
    (tmp_path / "people.csv").write_text("item,annotator,quality\n1,a,1\n1,b,2\n2,a,5\n2,b,4\n")
    cli("import", "judgments", "study/pilot", "people.csv")
    assert "without its texts" in cli(*JUDGE, ok=False).stderr


@pytest.mark.parametrize(
    ("question", "table", "kind"),
    [(BETTER, "preferences", Vote), (ENDS, "best-worst", BestWorstRow)],
)
def test_exported_comparisons_import_as_they_were(
    endpoint, make_round, cli, load, question, table, kind
):
    systems = {"s": ["a", "b"], "m": ["aa", "b"], "l": ["aaa", "bbb"]}
    round = make_round(2, systems, questions=[question], sample_items=1)
    keys = set(Unit.objects.of(round).values_list("key", flat=True))

    def answers():
        """Only the round's own line-ups have keys that must hold."""
        rows = found(round, kind)
        return Counter(row if row.lineup in keys else row._replace(lineup="") for row in rows)

    endpoint.answer = by_length
    cli(*JUDGE)
    before = answers()
    exported = cli("export", "verdicts", "study/pilot", "--table", table).stdout
    assert "was run here" in load(exported, ok=False).stderr
    cli("round", "judges", "study/pilot", "--remove", "model")
    load(exported)
    assert before and answers() == before


@pytest.mark.parametrize(
    ("people", "kind", "count"),
    [
        ("item,system,annotator,quality\n1,s,a,1\n1,l,a,4\n1,s,b,2\n1,l,b,3\n", Observation, 4),
        ("item,annotator,system_a,system_b,winner\n1,a,s,l,b\n1,a,s,l,b\n1,b,l,s,a\n", Vote, 4),
    ],
)
def test_a_model_judges_an_imported_round_and_the_rest_of_its_dataset(
    endpoint, make_dataset, cli, tmp_path, people, kind, count
):
    make_dataset(2, {"s": ["a", "b"], "l": ["aaa", "bbb"]})
    (tmp_path / "people.csv").write_text(people)
    cli("import", "judgments", "study/pilot", "people.csv", "--dataset", "test")
    endpoint.answer = lambda request: {"quality": 2, "preference": "A"}
    cli(*JUDGE)
    rows = found(Round.objects.get(), kind)
    assert len(rows) == len(endpoint.requests) == count and {row.item for row in rows} == {"1", "2"}


def test_a_table_of_spans_is_scored_by_the_rounds_weights(make_round, load):
    errors = {"name": "errors", "type": "spans", "prompt": "Mark.", "categories": ["fact"]}
    round = make_round(
        2, {"x": ["one two", "three"]}, questions=[errors | {"severities": {"major": 7}}]
    )
    header = "item,system,annotator,output,start,end,category,severity"
    load(f"{header}\n1,x,m,one two,4,7,fact,major\n2,x,m,three,,,,\n")
    penalties = {
        o.item: o.value for o in found(round, Observation) if o.criterion == "errors:penalty"
    }
    assert penalties == {"1": "7", "2": "0"}


@pytest.mark.parametrize(
    ("edit", "column"), [(Edit("1", "x", text="New."), "output"), (Edit("1", text="New."), "input")]
)
def test_a_verdict_on_a_corrected_text_must_be_known_to_be_on_the_new_one(
    make_round, load, edit, column
):
    round = make_round(2, ["x"])
    load(old := "item,system,judge,score\n1,x,m,1\n2,x,m,2\n")
    correct_texts(dataset=round.dataset, edits=[edit])
    round.refresh_from_db()

    def values():
        return sorted(each.value for each in found(round, Observation))

    assert "may be about the old ones: “1”" in load(old, ok=False).stderr
    assert "left out" in load(old, "--made", "before").stderr and values() == ["2"]
    with_text = f"item,system,judge,score,{column}\n1,x,m,3,"
    assert "another text" in load(f"{with_text}Old.\n", "--made", "after", ok=False).stderr
    load(f"{with_text}New.\n")
    assert values() == ["2", "3"]
    load(old, "--made", "after")
    assert values() == ["1", "2"]


@pytest.mark.parametrize(
    ("question", "table"),
    [
        (BETTER, "item,judge,system_a,system_b,winner\n1,m,x,y,a\n2,m,x,y,b\n"),
        (
            ENDS,
            "judge,item_1,item_2,item_3,best,worst\nm,1/x,1/y,1/z,1/x,1/y\nm,2/x,2/y,2/z,2/x,2/z\n",
        ),
    ],
)
def test_a_comparison_with_a_corrected_text_is_left_out_whole(make_round, load, question, table):
    round = make_round(2, ["x", "y", "z"], questions=[question])
    correct_texts(dataset=round.dataset, edits=[Edit("1", "y", text="New.")])
    assert "--made before" in load(table, ok=False).stderr and not Judge.objects.exists()
    load(table, "--made", "before")
    assert [subject.item_key for subject in Judge.objects.get().subjects.all()] == ["2"]
