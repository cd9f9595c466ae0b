import csv

import pytest

from metaphorum.errors import AmbiguousError, InputError
from metaphorum.tables import ReadOptions, read_items, read_outputs, read_scores


def listed(records):
    return [(r.item, r.system, r.rank, r.text) for r in records]


def test_cmc_gives_its_6256_texts_unchanged(shared_data):
    path = shared_data / "metaphor/cmc/zh_train.tsv"
    items = list(read_items(path, ReadOptions(columns=("label", "text"))))
    assert [f"{item.label}\t{item.text}" for item in items] == path.read_text().split("\n")
    assert (len(items), items[-1].key) == (6256, "6256")
    assert list(read_items(path)) == items


@pytest.mark.parametrize("name", ["GENERAL_50", "SPECIFIC_50", "STOWE2021"])
def test_the_conll_files_read_as_quoted_and_wide_with_no_option(shared_data, name):
    path = shared_data / f"metaphor/conll2021_test/eval_pairs_{name}.tsv"
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [(r.item, r.system, r.text, r.input, r.reference) for r in read_outputs(path)] == [
        (row["id"], system, row[f"out_pred_{system}"], row["in_sent"], row["out_sent"])
        for row in rows
        for system in ("controlled", "free")
    ]
    scores = {(r.item, r.system, r.metric): r.value for r in read_scores(path)}
    assert scores == {
        (row["id"], column.rpartition("_")[2], column.rpartition("_")[0]): float(cell)
        for row in rows
        for column, cell in row.items()
        if column.endswith(("_free", "_controlled")) and "pred" not in column and cell
    }


def test_each_systems_column_can_be_named(read):
    content = "source,gold,ours\nplain,vivid,\n"
    [record], summary = read(read_outputs, content, systems={"human": "Gold", "ours": ""})
    assert (record.system, record.text, record.reference) == ("human", "vivid", "vivid")
    assert "Empty cells" in summary.notes[-1]


def test_a_file_of_one_system_needs_its_name(read):
    with pytest.raises(InputError, match="--system NAME"):
        read(read_outputs, "item,output\n1,a\n")
    records, _ = read(read_outputs, "first\nsecond\n", "hyp.txt", systems={"t5": ""})
    assert listed(records) == [("1", "t5", 1, "first"), ("2", "t5", 1, "second")]


def test_an_input_is_not_taken_for_the_output(read):
    with pytest.raises(InputError, match="--map output=COLUMN"):
        read(read_outputs, "item,system,text,rewrite\n1,a,It rains.,The sky is weeping today.\n")


def test_rows_with_the_same_input_are_one_item_and_rank_in_order(read):
    content = "input,model,prediction\nx,a,x1\ny,a,y1\nx,b,x2\nx,b,x3\n"
    assert listed(read(read_outputs, content)[0]) == [
        ("1", "a", 1, "x1"),
        ("2", "a", 1, "y1"),
        ("1", "b", 1, "x2"),
        ("1", "b", 2, "x3"),
    ]


def test_ranks_from_0_are_shifted_and_a_repeated_rank_is_refused(read):
    content = "item,system,rank,output\n1,a,0,x\n1,a,1.0,y\n"
    assert [r.rank for r in read(read_outputs, content)[0]] == [1, 2]
    with pytest.raises(InputError, match=r"Row 4.*in row 3"):
        read(read_outputs, content + "1,a,1,z\n")


@pytest.mark.parametrize(
    "content",
    [
        "item;system;output;bleu;ter\n1;a;12;0,5;2\n2;a;13;NA;3\n",
        "item,system,metric,score\n1,a,bleu,0.5\n1,a,ter,2\n2,a,ter,3\n",
    ],
)
def test_scores_wide_and_long(read, content):
    assert read(read_scores, content)[0] == [
        ("1", "a", 1, "bleu", 0.5),
        ("1", "a", 1, "ter", 2),
        ("2", "a", 1, "ter", 3),
    ]


def test_a_slip_in_a_column_of_scores_is_reported(read):
    with pytest.raises(InputError, match=r"Row 3: “O.7” in “bleu” is not a number"):
        read(read_scores, "item,bleu,ter\n1,0.5,1\n2,O.7,2\n")


def test_a_missing_score_is_left_out_however_it_is_spelt(read):
    records, _ = read(read_scores, "item,bleu\n1,0.5\n2,-1.0\n", missing=("-1",))
    assert [record.value for record in records] == [0.5]


def test_metrics_are_chosen_and_renamed_where_a_column_names_them(read):
    content = "item,metric,value\n1,bleu,0.5\n1,ter,0.2\n"
    records, summary = read(read_scores, content, metrics={"bleu-2": "bleu"})
    assert [(record.metric, record.value) for record in records] == [("bleu-2", 0.5)]
    assert "Rows of other metrics, left out: 1 (row 3)." in summary.notes
    with pytest.raises(InputError, match=r"no metric “chrf”\. It has “bleu”, “ter”"):
        read(read_scores, content, metrics={"chrf": ""})


def test_a_point_among_decimal_commas_may_set_off_thousands(read):
    content = "item;perplexity\n1;87,5\n2;1.250\n"
    with pytest.raises(InputError, match=r"Row 3.*“1\.250”.*--decimal"):
        read(read_scores, content)
    records, _ = read(read_scores, content, decimal="comma")
    assert [record.value for record in records] == [87.5, 1250]


@pytest.mark.parametrize("decimal", [None, "comma"])
def test_a_number_that_the_file_holds_as_a_number_keeps_its_point(read, decimal):
    content = '[{"item": 1, "perplexity": "87,5"}, {"item": 2, "perplexity": 1.125}]'
    records, _ = read(read_scores, content, "table.json", decimal=decimal)
    assert [record.value for record in records] == [87.5, 1.125]


def test_a_terse_model_is_a_system_and_long_notes_are_not(read):
    sheet = "prompt,gpt-4o,ours,llama-3,notes\nSum?,It comes to four.,Four,4,Asked twice by Bo.\n"
    records, _ = read(read_outputs, sheet)
    assert [(r.system, r.text) for r in records] == [
        ("gpt-4o", "It comes to four."),
        ("ours", "Four"),
        ("llama-3", "4"),
    ]
    assert records[0].fields == {"notes": "Asked twice by Bo."}


@pytest.mark.parametrize(
    ("first", "readings"),
    [
        ("gpt-4o", [["gpt-4o", "Kestrel"], ["gpt-4o"]]),
        ("Wren", [["Wren", "Kestrel"], ["Kestrel"], ["Wren"]]),
    ],
)
def test_columns_that_may_be_systems_are_asked_about(read, first, readings):
    sheet = f"question,{first},Kestrel\nWhy?,Because of it.,So\n"
    with pytest.raises(AmbiguousError, match="Kestrel") as refusal:
        read(read_outputs, sheet)
    for choice, systems in zip(refusal.value.choices, readings, strict=True):
        given = {k: dict(pair.split("=") for pair in v) for k, v in choice.options.items()}
        records, _ = read(read_outputs, sheet, systems=given["system"], mapping=given["map"])
        assert [(r.system, r.input) for r in records] == [(name, "Why?") for name in systems]
