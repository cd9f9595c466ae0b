"""Spans as other tools write them. Each test says which words must come out."""

import json

import pytest

from metaphorum.errors import InputError
from metaphorum.tables import read_judgments
from metaphorum.tables.marks import read_spans

HEADER = "item,system,annotator,output,start,end,category,severity\n"
MQM = "system\tdoc\tdoc_id\tseg_id\trater\tsource\ttarget\tcategory\tseverity\tcomment\n"
EMOJI = "😀😀 a red cat"


def marked(record):
    text = record.output or record.input
    return [
        (None if span.is_omission else span.words_in(text), *filter(None, span[2:]))
        for span in read_spans(record.value)
    ]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_a_persons_rows_about_a_text_are_one_answer(read):
    rows = [
        f"1,a,w1,{EMOJI},9.0,12.0,fact,major",
        f"1,a,w2,{EMOJI},,,,",
        "1,a,w1,,5,8,style,minor",
        f"1,a,w1,{EMOJI},NA,NA,fact,minor",
        f"1,a,w1,{EMOJI},,,fact,minor",
        "1,b,w1,,,,fact,major",
    ]
    records, summary = read(read_judgments, HEADER + "\n".join(rows))
    assert [(r.system, r.annotator, r.criterion, marked(r)) for r in records] == [
        (
            "a",
            "w1",
            "spans",
            [("red", "style", "minor"), ("cat", "fact", "major")] + [(None, "fact", "minor")] * 2,
        ),
        ("a", "w2", "spans", []),
        ("b", "w1", "spans", [(None, "fact", "major")]),
    ]
    assert summary.columns["start"] == "start" and not summary.notes


def test_other_names_a_prefix_and_one_annotator(read):
    table = "sentence_id,text,start_offset,end_offset,label\n7,A red cat,2,5,colour\n7,,6,9,pet\n"
    options = {"annotators": {"bo": ""}, "criteria": {"words": ""}, "key_prefix": "x"}
    (record,), _ = read(read_judgments, table, **options)
    assert (record.item, record.annotator, record.criterion) == ("x7", "bo", "words")
    assert marked(record) == [("red", "colour"), ("cat", "pet")]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("1,a,w,cat,0,1,x,\n1,a,w,cat,1,4,x,", "Row 3: a span ends at 4, but its text has 3"),
        ("1,a,w,cat,2,1,x,", "Row 2: “2” to “1” is no span"),
        ("1,a,w,cat,1,,x,", "Row 2: “1” to “” is no span"),
        ("1,a,w,cat,-1,1,x,", "is no span"),
        ("1,a,w,cat,0,1,x,\n1,a,v, cat,0,1,x,", "Row 3: an earlier row has another text"),
        ("1,a,,cat,0,1,x,", "Row 2: the annotator"),
    ],
)
def test_offsets_that_cannot_be_right_are_refused(read, rows, said):
    with pytest.raises(InputError, match=said):
        read(read_judgments, HEADER + rows)


@pytest.mark.parametrize("times", ["3,9", "1700000000,1700000005", "10:00,10:01"])
def test_ratings_with_a_start_and_an_end_are_not_spans(read, times):
    records, _ = read(read_judgments, f"item,annotator,text,score,start,end\n1,w,cat,4,{times}\n")
    assert records[0].value == "4"


def test_labels_of_a_given_word_are_not_spans(read):
    rows = "1,w,a red cat,2,5,literal\n1,v,a red cat,2,5,metaphor\n"
    records, _ = read(read_judgments, "item,annotator,text,start,end,label\n" + rows)
    assert [record.value for record in records] == ["literal", "metaphor"]


def test_spans_in_a_table_of_judgments_are_put_in_order_and_checked(read):
    table = 'item,annotator,output,value\n1,w,a red cat,"[[6, 9], [2, {}]]"\n'
    assert read(read_judgments, table.format(5))[0][0].value == "[[2,5],[6,9]]"
    with pytest.raises(InputError, match="ends at 50"):
        read(read_judgments, table.format(50))


def test_googles_tags_become_offsets(read):
    rows = [
        ('"Hi", he said.', '"Hallo", <v>sagte</v> er. ', "Style/Awkward", "Minor", "stiff"),
        ('<v>"Hi"</v>, he said.', '"Hallo", sagte er.', "Accuracy/Omission", "Major", ""),
        ('"Hi", he said.', '"Hallo", sagte <v>er. ', "Other", "Neutral", '{"note": "n"}'),
        ('"Hi", he said.', '"Hallo" ,  <v>sagte</v> er.', "Fluency/Grammar", "minor", "{}"),
        ('"Hi", he said.', '"Hallo", <v>etgas</v> er.', "Found", "HOTW-test", ""),
    ]
    content = "".join("\t".join(["a", "talk", "1", "9", "r1", *row]) + "\n" for row in rows)
    content += "a\ttalk\t2\t10\tr1\tYes.\tJa.\tNo-error\tno-error\t\n"
    (first, clean), summary = read(read_judgments, MQM + content, "mqm.tsv")
    assert (first.item, first.document, first.input) == ("9", "talk", '"Hi", he said.')
    assert marked(first) == [
        ("sagte", "Fluency/Grammar", "minor"),
        ("sagte", "Style/Awkward", "minor", "stiff"),
        ("er.", "Other", "neutral", "n"),
        (None, "Accuracy/Omission", "major"),
    ]
    assert (clean.item, clean.value) == ("10", "[]")
    assert "Attention checks, left out: 1 (row 6)." in summary.notes


def test_segments_that_are_numbered_in_each_document_stay_apart(read):
    header = "system\tdoc\tdocSegId\trater\tsource\ttarget\tcategory\tseverity\n"
    rows = "".join(f"a\t{doc}\t1\tr\t{doc}\t{doc}\tNo-error\tNo-error\n" for doc in "xy")
    assert [r.item for r in read(read_judgments, header + rows, "m.tsv")[0]] == ["x 1", "y 1"]


def error(first, last, severity="minor"):
    return {"start_i": first, "end_i": last, "severity": severity, "error_type": None}


def test_appraises_file_has_no_header_and_keeps_a_last_answer(read):
    def row(item, kind, score, document, errors, time):
        spans = json.dumps(errors).replace('"', '""')
        return f'u1,a,{item},{kind},eng,jpn,{score},{document},False,"{spans}",{time},{time}\n'

    content = [
        row(1000001, "TGT", 0, "ende-tutorial1", [], 1),
        row(5, "TGT", 80, "news", [error(2, 2), error("missing", "missing", "major")], 9),
        row(5, "TGT", 10, "news", [], 3),
        row(5, "BAD", 20, "news#bad", [error(0, 9)], 12),
        row(6, "TGT", 90, "news#dup", [], 13),
    ]
    records, _ = read(read_judgments, "".join(content))
    assert [(r.item, r.document, r.criterion, r.value) for r in records] == [
        ("eng-jpn news 5", "news", "spans", '[[2,3,"","minor"],[null,null,"","major"]]'),
        ("eng-jpn news 5", "news", "score", "80"),
    ]


def test_wmts_lines_count_utf16_and_include_their_ends(read):
    rating = {"langs": "en-de", "line_id": 3, "src": "s", "tgt": EMOJI, "doc_id": "d"}
    rating |= {"esa_score": "70", "system": "a", "annotator": "u", "times": ["1", "2"]}
    content = lines(rating | {"esa_spans": [error(7, 9), error(2, 3), error(13, 11)]})
    (spans, score), _ = read(read_judgments, content, "esa.jsonl")
    assert [words for words, _ in marked(spans)] == ["😀", "red", "cat"] and score.value == "70"


def test_each_language_pair_of_wmt_has_its_own_criteria(read):
    def segment(pair):
        ratings = [{"score": s, "annotator": "u", "errors": [error(2, 4)]} for s in (90, 85.0)]
        texts = {"src_text": "s", "tgt_text": {"a": "a red cat", "b": "unrated"}}
        return {"scores": {"a": ratings}, "doc_id": f"{pair}_#_news_#_story_#_0"} | texts

    content = lines(segment("cs-de"), segment("en-is"))
    records, _ = read(read_judgments, content, "wmt.jsonl")
    assert len(records) == 8 and len({r.unit for r in records}) == 4
    records, _ = read(read_judgments, content, "wmt.jsonl", criteria={"spans en-is": ""})
    assert [(r.document, marked(r)) for r in records] == [
        ("en-is_#_news_#_story", [("red", "minor")])
    ] * 2


@pytest.mark.parametrize("start", [7, 5], ids=["UTF-16", "code points"])
@pytest.mark.parametrize("column", ["label", "entities"])
def test_doccano_names_a_file_after_its_annotator(read, start, column):
    entity = {"id": 1, "label": "colour", "start_offset": start, "end_offset": start + 3}
    spans = [entity] if column == "entities" else [[start, start + 3, "colour"]]
    content = lines({"id": 1, "text": "A dog", column: []}, {"id": 2, "text": EMOJI, column: spans})
    records, summary = read(read_judgments, content, "bo.jsonl")
    assert [(r.item, r.annotator, marked(r)) for r in records] == [
        ("1", "bo", []),
        ("2", "bo", [("red", "colour")]),
    ]
    assert "--missing []" in summary.notes[0]
    records, _ = read(read_judgments, content, "bo.jsonl", missing=("[]",), annotators={"al": ""})
    assert [(r.item, r.annotator) for r in records] == [("2", "al")]


def region(start, words="red"):
    return {"start": start, "end": start + 3, "text": words, "labels": ["colour"]}


def studio(*results):
    tasks = [{"id": 1, "data": {"source": "a red dog, a red cat", "mt": EMOJI, "model": "a"}}]
    tasks[0]["annotations"] = [{"completed_by": n, "result": r} for n, r in enumerate(results, 1)]
    return json.dumps(tasks)


def test_label_studios_quoted_words_say_how_it_counts(read):
    def result(value, kind="labels", name="errors"):
        return {"id": "r", "from_name": name, "to_name": "shown", "type": kind, "value": value}

    details = [
        result({"start": 7, "end": 10, "choices": ["Major"]}, "choices", "severity"),
        result({"start": 7, "end": 10, "text": ["too red"]}, "textarea", "why"),
    ]
    content = studio([result(region(5))], [result(region(7)), *details], [])
    records, _ = read(read_judgments, content, "export.json")
    assert {(r.criterion, r.output) for r in records} == {("errors", EMOJI)}
    assert list(map(marked, records)) == [
        [("red", "colour")],
        [("red", "colour", "Major", "too red")],
        [],
    ]
    with pytest.raises(InputError, match="does not have “big” from 5 to 8"):
        read(read_judgments, studio([result(region(5, "big"))]), "export.json")


def test_label_studios_flat_export(read):
    task = {"id": 4, "text": EMOJI, "lead_time": 2.5}
    rows = [task | {"annotator": n, "annotation_id": n} for n in (1, 2)]
    rows[1]["label"] = [region(7)]
    records, _ = read(read_judgments, json.dumps(rows), "min.json")
    assert [(r.item, r.annotator, r.seconds, marked(r)) for r in records] == [
        ("4", "1", 2.5, []),
        ("4", "2", 2.5, [("red", "colour")]),
    ]


def test_googles_later_files_have_no_header(read):
    rows = [
        'a\tnews.1\t1\t7\tr1\tA cat.\t<v>Ein</v> Hund.\tOther\tMajor\t{"side":1,"prefix":""}',
        'a\tnews.1\t1\t7\tr2\tA <v>cat</v>.\tEin Hund.\tSource issue\tMinor\t{"side":0}',
    ]
    records, _ = read(read_judgments, "\n".join(rows), "mqm.tsv")
    assert [(r.item, r.annotator, marked(r)) for r in records] == [
        ("7", "r1", [("Ein", "Other", "major")]),
        ("7", "r2", [(None, "Source issue", "minor")]),
    ]
