"""Tables that no tool's signature settles: the choices offered, and the options that select."""

import io
import json

import openpyxl
import pytest

from metaphorum.errors import AmbiguousError, InputError
from metaphorum.tables import open_table, read_items, read_judgments, read_outputs
from metaphorum.tables.options import options_from_arguments


@pytest.fixture
def said(saved):
    def answers(content, name="t.csv", **given):
        reading = read_judgments(saved(content, name), options_from_arguments(given))
        return [" ".join(filter(None, (r.item, r.system, *r[3:6]))) for r in reading]

    return answers


@pytest.fixture
def readings(said):
    """What each offered choice gives, by its options."""

    def tried(content, name="t.csv"):
        with pytest.raises(AmbiguousError) as refusal:
            said(content, name)
        return {c.arguments: said(content, name, **c.options) for c in refusal.value.choices}

    return tried


def lines(*records):
    return "\n".join(map(json.dumps, records))


def workbook(merged=(), **sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(stream)
    return stream.getvalue()


def test_a_bare_matrix_has_three_readings(readings):
    assert readings("id,Ann,Bo\nx,1,2\n") == {
        "--rows items": ["x label Ann 1", "x label Bo 2"],
        "--rows annotators": ["Ann label x 1", "Bo label x 2"],
        "--annotator t": ["x Ann t 1", "x Bo t 2"],
    }


def test_criteria_are_not_offered_as_annotators(readings):
    assert list(readings("id,fluency,wit\n1,1,2\n")) == ["--annotator t"]


def test_repeats_that_a_column_tells_apart_are_no_repeats(readings):
    rows = (f"{n},{doc},{who},{n}\n" for doc in "xy" for n in (1, 2) for who in "ab")
    found = readings("item,talk,rater,score\n" + "".join(rows))
    assert list(found) == [
        "--map item=item+talk",
        "--map system=talk",
        "--map criterion=talk",
        "--where talk=x",
    ]
    assert found["--map item=item+talk"][-1] == "2 y label b 2"
    assert [len(answers) for answers in found.values()] == [8, 8, 8, 4]


def test_many_repeats_are_not_for_dropping(said):
    with pytest.raises(InputError, match="too many for slips") as refusal:
        said("item,rater,score\n" + "1,a,1\n1,b,2\n" * 3)
    assert "--repeats" not in str(refusal.value)


def test_records_and_fields_are_no_criteria(said):
    header = "item,rater,wit,genre,I agree to take part,taskHash,n_words,serial\n"
    rows = (
        f"{n},{who},{n + (who == 'a')},{'news' if n % 2 else 'poem'},Yes,{n},{n},{n + 10**8}\n"
        for n in range(4)
        for who in "ab"
    )
    assert {answer.split()[1] for answer in said(header + "".join(rows))} == {"wit"}


def test_items_need_not_share_an_answer(said):
    assert said("participant,s1,s2\na,cat,dog\n") == ["s1 label a cat", "s2 label a dog"]


def test_a_list_of_ratings_is_no_set_of_labels(said):
    assert said('id,ratings\n1,"[2, 5]"\n') == [
        "1 ratings annotator 1 2",
        "1 ratings annotator 2 5",
    ]


def test_a_row_for_each_respondent_may_have_several_criteria(said):
    content = "participant,s1_fluency,s1_adequacy,s2_fluency,s2_adequacy\nann,1,2,3,4\n"
    assert said(content) == [
        "1 fluency ann 1",
        "2 fluency ann 3",
        "1 adequacy ann 2",
        "2 adequacy ann 4",
    ]


@pytest.mark.parametrize(
    ("where", "items"),
    [
        (["pair=de"], "12"),
        (["pair!=de"], "34"),
        (["pair=de", "pair=he"], "123"),
        (["pair=de", "item=2.0"], "2"),
        (["meta.ok=TRUE"], "13"),
    ],
)
def test_where_keeps_some_rows_for_every_reader(saved, where, items):
    pairs = enumerate(["de", "de", "he", "zh"], 1)
    path = saved(
        lines(*({"item": n, "text": "T", "pair": p, "meta": {"ok": n % 2 == 1}} for n, p in pairs)),
        "t.jsonl",
    )
    options = options_from_arguments({"where": where})
    assert "".join(item.key for item in read_items(path, options)) == items
    # A preview's first rows are the first that are kept.
    assert next(open_table(path, options, first_rows=1).dicts())["item"] == items[0]


def test_a_value_that_no_row_has_is_refused(said):
    with pytest.raises(InputError, match=r"has “DE” in “pair”\. It has “de”"):
        said("item,rater,score,pair\n1,a,1,de\n", where=["pair=DE"])


def test_an_object_is_never_a_category(said):
    content = lines({"item": 1, "rater": "a", "score": {"wit": 2, "pace": [3]}})
    with pytest.raises(InputError, match=r"several values.*--map value=COLUMN\.wit"):
        said(content, "t.jsonl")
    assert said(content, "t.jsonl", map=["value=score.pace[0]"]) == ["1 label a 3"]
    assert said(content, "t.jsonl", criterion=["wit=score.wit"]) == ["1 wit a 2"]


def test_a_list_is_never_stored_as_json_but_a_text_that_is_json_stays(read):
    record = {"input": ["In."], "system": "s", "output": '{"a": 1}', "meta": {"tags": ["x", "y"]}}
    [output], _ = read(read_outputs, lines(record), "t.jsonl")
    assert (output.input, output.text) == ("In.", '{"a": 1}')
    assert output.fields == {"meta.tags[0]": "x", "meta.tags[1]": "y"}
    with pytest.raises(InputError, match=r"“Two.”: --map 'output=output\[1\]'"):
        read(read_outputs, lines(record | {"output": ["One.", "Two."]}), "t.jsonl")


def column(*values):
    return "item,rater,score\n" + "".join(f'{n},a,"{v}"\n' for n, v in enumerate(values))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1 - Poor", "2", "3 (Good)", "4: Very good", "5. Best", "NA"], list("12345")),
        (["Poor (1)", "Good (3)"], list("13")),
        (["['3 - Good']", "['1 - Poor']"], list("31")),
        (["2 cats", "2 dogs"], ["cats", "dogs"]),
        (["a;b", "b;a", "c"], ['["a","b"]', '["a","b"]', '["c"]']),
        (["['a', 'b']", "a"], ['["a","b"]', '["a"]']),
        (["3 is too high", "nice"], ["high", "nice"]),
        (["C#", "C"], ["C#", "C"]),
        (["e\u0301", "é"], ["é", "é"]),
    ],
)
def test_answers_as_forms_write_them(said, cells, values):
    assert [answer.split()[-1] for answer in said(column(*cells))] == values


def test_words_get_the_order_that_is_given(said):
    answers = said(column("good", "No, bad"), order=['"No, bad",Fair,Good'])
    assert [answer[-1] for answer in answers] == ["3", "1"]
    assert said(column("Good"), order=["Poor", "Good"]) == ["0 label a 2"]
    with pytest.raises(InputError, match="“Great” is not in --order"):
        said(column("Good", "Great"), order=["Poor,Good"])
    with pytest.raises(InputError, match="No answer is one of the words"):
        said(column("Good", "Great"), order=["low,high"])


def test_a_merged_cell_holds_for_each_of_its_rows(said):
    rows = [["Pilot"], ["item", "rater", "score"], [7, "a", 1], [None, "b", 2]]
    content = workbook(["A1:C1", "A3:A4"], Sheet=rows)
    assert said(content, "t.xlsx") == ["7 label a 1", "7 label b 2"]


def test_sheets_are_what_their_names_say_or_a_choice(said, readings):
    sheet = [["item", "rater1", "rater2"], [1, 3, 4]]
    assert said(workbook(Fluency=sheet, Adequacy=sheet), "t.xlsx")[1:3] == [
        "1 Fluency rater2 4",
        "1 Adequacy rater1 3",
    ]
    found = readings(workbook(ours=sheet, theirs=sheet), "t.xlsx")
    assert found["--map system=sheet"][-1] == "1 theirs label rater2 4"
    further = workbook(first=sheet, second=[sheet[0], [2, 1, 1]], notes=[["Read me"]])
    assert len(said(further, "t.xlsx")) == 4


def test_a_sheet_for_each_system(read):
    content = workbook(a=[["item", "output"], [1, "x"]], b=[["output", "item"], ["y", 1]])
    outputs, _ = read(read_outputs, content, "t.xlsx", mapping={"system": "sheet"})
    assert [(each.system, each.text) for each in outputs] == [("a", "x"), ("b", "y")]


def test_two_header_rows_of_a_csv_file(said, readings):
    content = "id,Ann,,Bo,\n,wit,pace,wit,pace\n1,1,2,3,4\n"
    with pytest.raises(AmbiguousError, match="“Ann”, “Bo”"):
        said(content)
    assert said(content, map=["annotator=group"])[-1] == "1 pace Bo 4"
    content = "id,fluency,fluency,adequacy,adequacy\n,rater1,rater2,rater1,rater2\n1,1,2,3,4\n"
    assert said(content)[-1] == "1 adequacy rater2 4"


@pytest.mark.parametrize(
    ("first", "who", "stray"),
    [("participant", "p", "english_level"), ("Timestamp", "1/2/2024", "How hard was this?")],
)
def test_a_question_that_breaks_the_pattern_is_asked_about(readings, first, who, stray):
    items = [f"t{n} label {who} {n}" for n in (1, 2, 3)]
    found = readings(f"{first},t1,t2,t3,{stray}\n{who},1,2,3,4\n")
    assert list(found.values()) == [items, [*items, f"{stray} label {who} 4"]]


def test_a_metric_beside_the_answers_is_no_criterion(said):
    rows = "".join(f"{n},{a},{a + n % 2},0.{n}5,{n}7\n" for n in range(1, 5) for a in (1, 2))
    found = said(f"item,annotator,fluency,bleu,words\n{rows}")
    assert {answer.split()[1] for answer in found} == {"fluency"}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["4/5", "5 / 5"], ["4", "5"]),
        (["1/2", "2/3"], ["1/2", "2/3"]),
        (["−1 - Worse", "+1 - Better"], ["-1", "1"]),
    ],
)
def test_ratings_out_of_a_total_or_with_a_true_minus_are_numbers(said, cells, values):
    found = said("item,annotator,value\n1,a,{}\n2,a,{}\n".format(*cells))
    assert [answer.split()[-1] for answer in found] == values


def test_a_scale_in_words_is_pointed_out(read):
    table = "item,annotator,value\n1,a,Agree\n1,b,Strongly agree\n2,a,Disagree\n"
    assert "--order" in " ".join(read(read_judgments, table)[1].notes)
    ordered = read(read_judgments, table, orders=(("Disagree", "Agree", "Strongly agree"),))
    assert "--order" not in " ".join(ordered[1].notes)


@pytest.mark.parametrize(
    ("mark", "good", "bad"), [("rejected", False, True), ("status", "approved", "Rejected")]
)
def test_an_entry_says_who_made_it_and_whether_it_counts(said, mark, good, bad):
    entries = [{"by": "bo", "fluency": 1, mark: bad}, {"by": "cy", "fluency": 4, mark: good}]
    assert said(lines({"id": 7, "annotations": entries}), "t.jsonl") == ["7 fluency cy 4"]


def test_rows_marked_as_attention_checks_are_no_ratings(said, read):
    table = "item,annotator,value,is_attention_check\n1,a,4,False\nc,a,1,True\n2,a,5,\n"
    records, summary = read(read_judgments, table)
    assert [record.value for record in records] == ["4", "5"]
    assert "Attention checks, left out: 1 (row 3)." in summary.notes
    assert said(table.replace("value", "wit")) == ["1 wit a 4", "2 wit a 5"]
    assert said(table, where=["is_attention_check=True"]) == ["c label a 1"]
    with pytest.raises(InputError, match="Row 3: “Ture”"):
        said(table.replace("True", "Ture"))


def test_attention_check_alone_may_say_who_passed(said, readings):
    header = "item,annotator,value,attention_check\n"
    assert len(said(header + "1,a,4,True\n2,a,5,True\n1,b,2,False\n")) == 3
    assert list(readings(header + "1,a,4,0\nc,a,1,1\n").values()) == [
        ["1 label a 4"],
        ["c label a 1"],
        ["1 label a 4", "c label a 1"],
    ]


def test_columns_named_like_systems_may_be_systems(readings):
    assert readings("item,annotator,baseline,ours,genre\n1,a,2,4,news\n") == {
        "--map system=group": ["1 baseline label a 2", "1 ours label a 4"],
        "--criterion baseline --criterion ours": ["1 baseline a 2", "1 ours a 4"],
    }
    both = "item,annotator,fluency_t5,fluency_ours,adequacy_t5,adequacy_ours\n1,a,1,2,3,4\n"
    assert readings(both)["--map system=group"] == [
        "1 t5 fluency a 1",
        "1 t5 adequacy a 3",
        "1 ours fluency a 2",
        "1 ours adequacy a 4",
    ]


@pytest.mark.parametrize("names", ["t5,bart", "greedy,beam", "human,mine", "甲,乙"])
def test_columns_that_are_no_known_criteria_may_be_systems(readings, names):
    first, second = names.split(",")
    as_systems, as_criteria = readings(f"item,annotator,{names}\n1,a,2,4\n").values()
    assert as_systems == [f"1 {first} label a 2", f"1 {second} label a 4"]
    assert as_criteria == [f"1 {first} a 2", f"1 {second} a 4"]


def test_an_aspect_under_two_names_may_be_of_two_systems(readings):
    found = readings("item,annotator,fluency_old,fluency_new\n1,a,2,4\n")
    assert found["--map system=group"] == ["1 old fluency a 2", "1 new fluency a 4"]


def test_one_persons_columns_may_be_systems(readings):
    found = readings("item,t5,bart\n1,2,4\n2,3,3\n3,1,5\n")
    assert found["--annotator t --map system=group"][:2] == ["1 t5 label t 2", "1 bart label t 4"]
    assert found["--annotator t --criterion t5 --criterion bart"][:2] == ["1 t5 t 2", "1 bart t 4"]


@pytest.mark.parametrize(
    "names",
    ["fluency,adequacy", "fluency,zing", "aptness,zing", "wit,style", "Q1,Q2", "清晰度,新意"],
)
def test_columns_of_known_criteria_are_read_as_criteria(said, names):
    first, second = names.split(",")
    assert said(f"item,annotator,{names}\n1,a,2,4\n") == [f"1 {first} a 2", f"1 {second} a 4"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("item,yes,no\n1,3,1\n2,0,5\n", "t.csv"),
        ("item,cat,dog\n1,3,0\n2,1,2\n3,2,1\n4,0,3\n5,3,0\n", "t.csv"),
        (lines({"id": 1, "votes": {"yes": 3, "no": 1}}), "t.jsonl"),
    ],
)
def test_counts_of_votes_are_refused_without_a_reading(said, content, name):
    with pytest.raises(InputError, match="counts of votes") as refusal:
        said(content, name)
    assert "--" not in str(refusal.value)


def test_an_objects_keys_may_be_the_annotators(readings):
    crowd = lines({"id": 1, "ratings": {"ann": 3, "bo": 4}}, {"id": 2, "ratings": {"cy": 5}})
    assert readings(crowd, "t.jsonl") == {
        "--map annotator=ratings": ["1 label ann 3", "1 label bo 4", "2 label cy 5"]
    }
    fixed = readings(lines({"id": 1, "ratings": {"wit": 3, "style": 4}}), "t.jsonl")
    assert fixed["--map criterion=ratings --annotator t"] == ["1 wit t 3", "1 style t 4"]
    deep = readings(lines({"id": 1, "ratings": {"ann": {"wit": 3, "style": 4}}}), "t.jsonl")
    assert deep["--map annotator=ratings"] == ["1 wit ann 3", "1 style ann 4"]


def test_two_questions_about_each_of_several_things_may_be_two_criteria(readings):
    asked = (f"How clear is {x}?,Would you read {x}?" for x in ("Emma", "Ulysses", "Dune"))
    by_opening, as_one = readings(f"Timestamp,{','.join(asked)}\nt,1,2,3,4,5,1\n").values()
    assert by_opening[::3] == ["1 How clear t 1", "1 Would you t 2"]
    assert len(as_one) == len(by_opening) == 6
