import pytest

from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions, parse_number, read_judgments


def said(records):
    return [(r.item, r.criterion, r.annotator, r.value) for r in records]


def long(*values):
    rows = (f'{item},ann,"{value}"\n' for item, value in enumerate(values, 1))
    return "item,annotator,value\n" + "".join(rows)


def test_usual_names_are_recognised_and_the_summary_says_how(read):
    [record], summary = read(read_judgments, "id,Model,Rater,Score,mood\n5,gpt,ann,4,glad\n")
    assert record[:6] == ("5", "gpt", 1, "label", "ann", "4")
    assert summary.columns == {
        "id": "item",
        "Model": "system",
        "Rater": "annotator",
        "Score": "value",
        "mood": "not used",
    }


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "item,text,R1,R2,mean\n1,A river.,3,,3\n2,A road.,NA,2,2\n3,A sea.,1,4,2.5\n",
            [
                ("1", "label", "R1", "3"),
                ("2", "label", "R2", "2"),
                ("3", "label", "R1", "1"),
                ("3", "label", "R2", "4"),
            ],
        ),
        (
            "sentence,label,rater1,rater2\nA river.,yes,yes,no\n",
            [("1", "label", "rater1", "yes"), ("1", "label", "rater2", "no")],
        ),
        (
            "item,annotator,fluency,novelty,comment\n1,ann,3,2,fine\n",
            [("1", "fluency", "ann", "3"), ("1", "novelty", "ann", "2")],
        ),
        (
            "item,fluency_rater1,fluency_rater2,novelty_rater1\n1,3,4,2\n",
            [
                ("1", "fluency", "rater1", "3"),
                ("1", "fluency", "rater2", "4"),
                ("1", "novelty", "rater1", "2"),
            ],
        ),
        (
            "participant,age,s1,s2\nann,30,3,4\n",
            [("s1", "label", "ann", "3"), ("s2", "label", "ann", "4")],
        ),
    ],
    ids=["by annotator", "named raters", "by criterion", "by both", "by item"],
)
def test_wide_forms_need_no_option(read, content, expected):
    assert said(read(read_judgments, content)[0]) == expected


def test_options_name_the_columns_or_the_one_annotator(read):
    content = "item,Q1,Q2\n1,3,4\n"
    records, _ = read(read_judgments, content, criteria={"fluency": "q2"}, annotators={"ann": ""})
    assert said(records) == [("1", "fluency", "ann", "4")]
    records, _ = read(read_judgments, content, criteria={"fluency": ""}, annotators={"bo": "Q1"})
    assert said(records) == [("1", "fluency", "bo", "3")]


@pytest.mark.parametrize(
    "content",
    [
        "1,w1,3\n1,w2,4\n2,w1,3\n",
        "3,4,2\n1,2,2\n4,4,3\n",
        "item,who,value\n1,ann,3\n",
        "item,who,mark\n1,ann,3\n2,bo,4\n",
        "item,fluency,coherence\n1,3,4\n2,2,2\n",
    ],
)
def test_columns_are_not_taken_for_annotators_without_reason(read, content):
    with pytest.raises(InputError, match="--map annotator=COLUMN"):
        read(read_judgments, content)


REPEATED = "item,annotator,value\n1,ann,3\n2,ann,1\n1,ann,4\n"


def test_a_repeated_answer_is_refused_with_both_rows(read):
    with pytest.raises(InputError, match=r"Row 4: “ann” already .* in row 2.*--repeats"):
        read(read_judgments, REPEATED)


@pytest.mark.parametrize(
    ("rule", "values", "units"), [("first", "31", 2), ("last", "14", 2), ("separate", "314", 3)]
)
def test_a_rule_settles_repeats_and_they_are_reported(read, rule, values, units):
    records, summary = read(read_judgments, REPEATED, repeats=rule)
    assert ("".join(r.value for r in records), len({r.unit for r in records})) == (values, units)
    assert ": 1 (row" in summary.notes[0]


def test_a_shared_unit_is_no_repeat_but_must_have_one_answer(read):
    content = "item,system,annotator,value,unit\n1,a,ann,3,u1\n1,b,ann,3,u1\n"
    assert [r.unit for r in read(read_judgments, content)[0]] == ["u1", "u1"]
    with pytest.raises(InputError, match="Row 3: it shares the unit"):
        read(read_judgments, content.replace("b,ann,3", "b,ann,4"))
    with pytest.raises(InputError, match="Row 4: “ann” already"):
        read(read_judgments, content + "1,b,ann,3,u1\n")


def test_a_value_off_the_scale_is_refused_or_pointed_out(read):
    content = long(1, 2, 3, 4, 2, 44)
    with pytest.raises(InputError, match="Row 7: “44” is off the scale"):
        read(read_judgments, content, scale=(1, 4))
    records, summary = read(read_judgments, content)
    assert (len(records), "44 (row 7)" in summary.notes[0]) == (6, True)
    records, summary = read(read_judgments, content, missing=("44",))
    assert (len(records), "“44” taken as no answer: 1" in summary.notes[0]) == (5, True)


def test_a_word_among_ratings_is_refused_unless_they_are_categories(read):
    content = long(1, 2, 3, 4, 2, 3, "four")
    with pytest.raises(InputError, match=r"Row 8: “four” is not a number.*--values-as-text"):
        read(read_judgments, content)
    assert read(read_judgments, content, values_as_text=True)[0][-1].value == "four"


def test_categories_stay_as_typed(read):
    values = ["NA", "null", "007", "1-4", "None"]
    assert [r.value for r in read(read_judgments, long(*values))[0]] == values


def test_a_comma_that_could_go_either_way_is_not_guessed(read):
    with pytest.raises(InputError, match=r"Row 3.*“1,250”.*--decimal"):
        read(read_judgments, long(2, "1,250"))
    assert read(read_judgments, long(2, "1,250"), decimal="comma")[0][1].value == "1.25"
    assert read(read_judgments, long(2, "1,250"), decimal="point")[0][1].value == "1250"
    assert read(read_judgments, long("2,5", "1,250"))[0][1].value == "1.25"


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *[(" 3 ", 3), ("３", 3), ("−1,5", -1.5), ("1e-3", 0.001), ("1.234,5", 1234.5)],
        *[("1,234.5", 1234.5), ("007", None), ("1-4", None), ("nan", None), ("1e999", None)],
    ],
)
def test_numbers_as_spreadsheets_write_them(cell, number):
    assert parse_number(cell) == number


def test_only_counted_answers_are_read_unless_all_are_asked_for(saved):
    path = saved("item,annotator,value,status\n1,a,3,counted\n1,b,4,surplus\n1,c,1,Rejected\n")
    reading = read_judgments(path)
    assert [r.annotator for r in reading] == ["a"]
    assert len(reading.summary.notes) == 2
    assert [r.status for r in read_judgments(path, everything=True)] == ["counted", "surplus"]


def test_an_unknown_status_is_not_counted_by_guess(saved):
    path = saved("item,annotator,value,status\n1,a,3,spam\n")
    with pytest.raises(InputError, match="--map status="):
        list(read_judgments(path))
    assert len(list(read_judgments(path, ReadOptions(mapping={"status": ""})))) == 1


@pytest.mark.parametrize("key", ["12", "12.0", "１２", "1.200000E+01", " 12 "])
def test_a_whole_number_is_one_key_however_it_is_written(read, key):
    records, _ = read(read_judgments, f"item,rater,score\n12,a,1\n{key},b,2\n")
    assert [record.unit for record in records] == ["12", "12"]


def test_a_key_that_excel_has_rounded_is_refused(read):
    with pytest.raises(InputError, match=r"Row 2: the item “1.23457E\+11”.*rounded"):
        read(read_judgments, "item,rater,score\n1.23457E+11,a,1\n1.23457E+11,b,2\n")


@pytest.mark.parametrize("cell", ["2024-03-04 09:05", "2024/3/4 9:05", "04.03.2024 09:05:00"])
def test_times_as_spreadsheets_save_them(read, cell):
    content = f"item,rater,score,timestamp\n1,a,1,{cell}\n1,b,1,3/4/2024 9:05\n"
    (known, doubtful), summary = read(read_judgments, content)
    assert (str(known.submitted_at), doubtful.submitted_at) == ("2024-03-04 09:05:00+00:00", None)
    assert "left blank: 1 (row 3)" in summary.notes[-1]


def test_names_that_look_alike_are_pointed_out(read):
    content = "item,system,rater,label\n1,GPT,ann,yes\n1,gpt,ａｎｎ,yes.\n"
    notes = " ".join(read(read_judgments, content)[1].notes)
    assert all(pair in notes for pair in ("“yes”, “yes.”", "“ann”, “ａｎｎ”", "“GPT”, “gpt”"))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "id,label,rater,metaphoricity\n1,0,a,2\n1,0,b,3\n",
            [("metaphoricity", "a", "2"), ("metaphoricity", "b", "3")],
        ),
        (
            "item,annotator1,score1,annotator2,score2\n1,ann,3,bo,4\n2,cy,1,,\n",
            [("label", "ann", "3"), ("label", "bo", "4"), ("label", "cy", "1")],
        ),
        (
            "item,rater1,rater2\n1,3,4\nMean,3,4\nSD,0.5,0.5\n",
            [("label", "rater1", "3"), ("label", "rater2", "4")],
        ),
        (
            "item,rater,word_order,gender_bias,rater_age\n1,a,3,1,40\n",
            [("word_order", "a", "3"), ("gender_bias", "a", "1")],
        ),
    ],
    ids=["gold label", "names beside answers", "two rows of totals", "criteria like attributes"],
)
def test_only_the_real_answers_are_read(read, content, expected):
    records, _ = read(read_judgments, content)
    assert [(record.criterion, record.annotator, record.value) for record in records] == expected


def test_further_columns_of_answers_are_pointed_out(read):
    _, summary = read(read_judgments, "item,genre,rater,score,style\n1,news,a,3,1\n1,news,b,4,2\n")
    assert summary.notes[0].startswith("Not read as answers: “style”.")


def test_a_slider_that_many_skipped_does_not_become_categories(read):
    rows = "".join(f"{n},a,{n if n % 3 else 'skip'}\n" for n in range(90))
    with pytest.raises(InputError, match="“skip” is not a number"):
        read(read_judgments, f"item,rater,score\n{rows}")


def test_a_surveys_own_columns_are_no_items(read):
    content = "participant,Q1,Q2,Q3,Finished,Timer\na,1,2,5,1,310\nb,2,4,3,1,95\n"
    records, summary = read(read_judgments, content)
    assert {record.item for record in records} == {"Q1", "Q2", "Q3"}
    assert "Not read as answers: “Finished”, “Timer”" in summary.notes[0]


def test_an_annotators_own_ranking_is_not_taken_for_the_outputs_rank(read):
    content = "item,system,rater,rank,score\n1,x,a,1,3\n1,x,b,2,4\n"
    with pytest.raises(InputError, match="differs between annotators"):
        read(read_judgments, content)
    for column, units in (("", 1), ("rank", 2)):
        records, _ = read(read_judgments, content, mapping={"rank": column})
        assert len({record.unit for record in records}) == units


def test_a_missing_number_is_left_out_however_it_is_spelt(read):
    records, _ = read(read_judgments, long("1.0", "99.0", "99,0", "99", "3.0"), missing=("99",))
    assert [record.value for record in records] == ["1", "3"]


@pytest.mark.parametrize(
    "content",
    [
        "item,label,wit_rater1,wit_rater2,pace_rater1,pace_rater2\n1,x,1,2,3,4\n2,y,2,2,3,3\n",
        "item,annotator1,score1,annotator2,score2\n1,ann,1,bo,2\n2,bo,2,cy,3\n",
    ],
)
def test_saying_that_no_column_is_the_value_keeps_a_wide_layout(read, content):
    # The upload page says so whenever any column's role is changed.
    assert (
        read(read_judgments, content, mapping={"value": ""})[0]
        == (read(read_judgments, content)[0])
    )


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("participant,s1,s2\nann,1,2\n", [("b-s1", "b-s1"), ("b-s2", "b-s2")]),
        ("item,annotator,value,unit\n1,ann,3,u1\n", [("b-1", "b-u1")]),
    ],
)
def test_a_key_prefix_sets_items_and_units_apart_in_every_layout(read, content, keys):
    records, _ = read(read_judgments, content, key_prefix="b-")
    assert [(record.item, record.unit) for record in records] == keys


def test_rows_with_neither_a_key_nor_a_text_do_not_become_one_item(read):
    content = "text,rater,score\nRain.,ann,1\n,bo,2\nSun.,ann,3\n,cy,4\n"
    with pytest.raises(InputError, match=r"Row 3: the text is empty.*\n.*Row 5"):
        read(read_judgments, content)


def test_a_stray_space_does_not_split_an_item_that_is_known_by_its_text(read):
    records, _ = read(read_judgments, "text,rater,score\nRain.,ann,1\nRain. ,bo,2\n")
    assert [record.item for record in records] == ["1", "1"]
