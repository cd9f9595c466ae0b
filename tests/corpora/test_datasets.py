"""Importing items, outputs and scores, and exporting them again."""

import csv
import io
from datetime import timedelta

import pytest
from django.db.models import F
from hypothesis import given
from hypothesis import strategies as st

from metaphorum.corpora.bulk import CHUNK
from metaphorum.corpora.exports import EXPORTS
from metaphorum.corpora.models import Batch, Dataset, Item, Metric, Output, Score
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError
from metaphorum.tables import WRITE_FORMATS, ItemRecord, write_table
from tests.tables.strategies import filled_texts, seeded, texts

OUTPUTS = "item,system,output,input\n1,a,One a,One\n1,b,One b,One\n2,a,Two a,Two\n2,b,Two b,Two\n"


def rows_of(table, name="test"):
    header, rows = EXPORTS[table](Dataset.objects.get(name=name))
    return [dict(zip(header, row, strict=True)) for row in rows]


def exported(table, format, name="test"):
    stream = io.BytesIO()
    write_table(stream, *EXPORTS[table](Dataset.objects.get(name=name)), format, bom=True)
    return stream.getvalue()


def test_cmc_is_stored_as_6256_unchanged_items(bring, shared_data):
    path = shared_data / "metaphor/cmc/zh_train.tsv"
    lines = path.read_bytes().decode().removesuffix("\n").split("\n")
    assert bring("items", path).added == len(lines) == 6256
    stored = Item.objects.values_list("label", "text")
    assert [f"{label}\t{text}" for label, text in stored] == [s.removesuffix("\r") for s in lines]
    again = bring("items", path)
    assert (again.added, again.unchanged) == (0, 6256)


def test_the_conll_test_set_is_249_items_with_two_systems_and_the_gold(bring, shared_data):
    expected = {}
    for path in sorted((shared_data / "metaphor/conll2021_test").glob("eval_pairs_*.tsv")):
        bring("outputs", path)
        with path.open(newline="") as stream:
            for row in csv.DictReader(stream, delimiter="\t"):
                for system in ("free", "controlled"):
                    own = (row[f"out_pred_{system}"], row["in_sent"], row["out_sent"])
                    expected[row["id"], system] = own
    assert Item.objects.count() == 249
    assert expected == {
        (row["item"], row["system"]): (row["output"], row["input"], row["reference"])
        for row in rows_of("outputs")
    }
    rated = shared_data / "metaphor/conll2021_test/eval_pairs_GENERAL_50.tsv"
    bring("scores", rated)
    fluency = Score.objects.filter(metric__name="fluency", output__item__key="165426")
    assert dict(fluency.values_list("system__name", "value")) == {"controlled": 2.6, "free": 2.2}


@pytest.mark.parametrize("format", WRITE_FORMATS)
@seeded(12)
@given(text=filled_texts, other=texts, score=st.floats(-1e9, 1e9))
def test_every_export_imports_back_to_the_same_data(bring, project, format, text, other, score):
    Dataset.objects.all().delete()
    with writing_to(project, "test") as writer:
        fields = {"note": other} if other else {}
        writer.add_items([ItemRecord("007", text, other, "NA", fields), ItemRecord("1-4", "null")])
        system, metric = writer.system("=a b"), writer.metric("bleu", "imported", None)
        item = writer.visible(Item).first()
        writer.add_outputs([(system.pk, item.pk, 1, other), (system.pk, item.pk, 3, text, True)])
        writer.add_scores([(metric.pk, system.pk, writer.visible(Output).last().pk, score)])
    for table in EXPORTS:
        content = exported(table, format)
        bring(table, content, "copy", file=f"export.{format}")
        assert rows_of(table, "copy") == rows_of(table)
        assert bring(table, content, "test", file=f"export.{format}").added == 0


def test_an_output_that_was_cut_short_is_marked_everywhere(bring, manager, client_of, api_of):
    header = "item,system,input,output,cut\n"
    with pytest.raises(InputError, match="“Ideal” is neither true nor false"):
        bring("outputs", f"{header}1,a,Why?,Because,Ideal\n")
    bring("outputs", f"{header}1,a,Why?,Because of,\n")
    bring("outputs", f"{header}1,a,Why?,Because of,TRUE\n2,a,How?,So.,\n3,a,Who?,Me.,false\n")
    assert list(Output.objects.values_list("cut", flat=True)) == [True, False, False]
    assert [row["cut"] for row in rows_of("outputs")] == [True, False, False]
    page = client_of(manager).get(Dataset.objects.get().get_absolute_url()).text
    assert (page.count(">Cut short<"), page.count(">1 cut short<")) == (1, 1)
    api, url = api_of(manager), "/api/v1/projects/study/datasets/test"
    outputs, systems = (api.get(f"{url}/{rows}/").json() for rows in ("outputs", "systems"))
    assert [row["cut"] for row in outputs["results"]] == [True, False, False]
    assert systems["results"][0]["cut"] == 1


def test_refusals_import_back_from_an_export(bring):
    header = "item,system,input,output,refused\n"
    with pytest.raises(InputError, match="“partly” is neither true nor false"):
        bring("outputs", f"{header}1,a,Why?,No.,partly\n")
    bring("outputs", f"{header}1,a,Why?,No.,true\n1,b,Why?,So.,false\n2,a,How?,Never.,\n")
    bring("outputs", f"{header}2,a,How?,Never.,TRUE\n")
    rows, export = rows_of("outputs"), exported("outputs", "csv")
    assert [row["refused"] for row in rows] == [True, False, True]
    bring("outputs", export, "copy")
    assert rows_of("outputs", "copy") == rows
    assert [item.fields for item in Item.objects.all()] == [{}] * 4


def test_a_fault_in_the_last_row_stores_nothing(bring):
    rows = "".join(f"{n},Sentence {n}\n" for n in range(2 * CHUNK))
    with pytest.raises(InputError, match=f"Row {2 * CHUNK + 2}: the key “7” is also in row 9"):
        bring("items", f"item,text\n{rows}7,Again\n")
    assert not (Item.with_hidden.exists() or Dataset.with_hidden.exists())


def test_rows_are_hidden_until_the_last_is_stored(bring):
    seen = []
    rows = "".join(f"Sentence {n}\n" for n in range(CHUNK + 1))

    def look(done):
        seen.append((Item.with_hidden.count(), Item.objects.count(), Dataset.objects.count()))

    bring("items", f"text\n{rows}", progress=look)
    assert seen == [(CHUNK, 0, 0), (CHUNK + 1, 0, 0)]
    assert Item.objects.count() == CHUNK + 1


def test_what_a_crashed_import_left_is_cleared_by_the_next(bring, project):
    crashed = writing_to(project, "test")
    crashed.__enter__().add_items([ItemRecord("1", "Half written")])
    with pytest.raises(InputError, match="Another import"):
        bring("items", "text\nWhole\n")
    Batch.objects.update(touched_at=F("touched_at") - timedelta(minutes=1))
    bring("items", "text\nWhole\n")
    with pytest.raises(InputError, match="took this one's place"):
        crashed.__exit__(None, None, None)
    assert list(Item.with_hidden.values_list("text", flat=True)) == ["Whole"]


def test_a_second_file_with_no_keys_neither_replaces_nor_vanishes(bring):
    bring("items", "text\nOne\nTwo\n")
    with pytest.raises(InputError, match=r"(?s)“One”.*“Three”.*“Two”.*“Four”.*--key-prefix"):
        bring("items", "text\nThree\nFour\nFive\n")
    assert Item.objects.count() == 2
    bring("items", "text\nThree\n", key_prefix="b")
    assert list(Item.objects.values_list("key", flat=True)) == ["1", "2", "b1"]


def test_outputs_create_their_items_once(bring):
    assert bring("outputs", OUTPUTS).added == 4
    more = bring("outputs", OUTPUTS + "2,c,Two c,Two\n")
    assert (more.added, more.unchanged, Item.objects.count()) == (1, 4, 2)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,a,Changed,One", "“a” has “One a”, but the file has “Changed”"),
        ("1,c,One c,Another input", "reads “One”"),
        ("9,a,Nine a,", "no item “9”"),
    ],
)
def test_outputs_that_contradict_the_dataset_change_nothing(bring, row, cause):
    bring("outputs", OUTPUTS)
    before = rows_of("outputs")
    with pytest.raises(InputError, match=cause):
        bring("outputs", f"item,system,output,input\n3,d,Three d,Three\n{row}\n")
    assert (rows_of("outputs"), Item.with_hidden.count()) == (before, 2)


def test_outputs_with_no_keys_find_their_items_by_text_or_by_order(bring):
    bring("items", "item,text\nx,One\ny,Two\n")
    bring("outputs", "input,output\nTwo,Two a\nOne,One a\n", system=["a"])
    bring("outputs", "One b\nTwo b\n", file="b.txt", system=["b"])
    assert [(row["item"], row["output"]) for row in rows_of("outputs")] == [
        *(("x", "One a"), ("x", "One b"), ("y", "Two a"), ("y", "Two b"))
    ]
    with pytest.raises(InputError, match="1 rows, but the dataset has 2 items"):
        bring("outputs", "Two c\n", file="c.txt", system=["c"])


def test_outputs_with_no_keys_and_new_inputs_become_further_items(bring):
    bring("outputs", "input,system,output\nOne,a,One a\nTwo,a,Two a\n")
    second = "input,system,output\nThree,a,Three a\nOne,b,One b\nThree,b,Three b\n"
    assert [bring("outputs", second).added for _ in range(2)] == [3, 0]
    assert [(row["input"], row["output"]) for row in rows_of("outputs")] == [
        *(("One", "One a"), ("One", "One b"), ("Two", "Two a")),
        *(("Three", "Three a"), ("Three", "Three b")),
    ]


def test_scores_go_to_their_outputs_and_do_not_change(bring):
    bring("outputs", OUTPUTS)
    bring("scores", "item;system;ppl\n1;a;10,5\n2;b;7\n", lower_is_better=["ppl"])
    assert Metric.objects.get().higher_is_better is False
    for row, cause in [("1,a,11", "is 10.5"), ("1,z,1", "no system “z”"), ("9,a,1", "no output")]:
        with pytest.raises(InputError, match=cause):
            bring("scores", f"item,system,ppl\n1,b,3\n{row}\n")
    stored = Score.with_hidden.values_list("output__text", "value")
    assert list(stored) == [("One a", 10.5), ("Two b", 7)]


def test_the_commands_import_and_export(cli, tmp_path):
    (tmp_path / "in.csv").write_bytes("Nr;Satz\r\n1;月亮像一只小船。\r\n".encode("gb18030"))
    refused = cli("import", "items", "p/d", "in.csv", "--map", "text=Wort", ok=False)
    assert "no column “Wort”" in refused.stderr
    done = cli("import", "items", "p/d", "in.csv", "--encoding", "gb18030")
    assert ("GB18030" in done.stderr, done.stdout) == (True, "Items added to “d”: 1.\n")
    assert cli("export", "items", "p/d").stdout.splitlines()[1] == "1,月亮像一只小船。,,"
