import csv
import gzip
import io
import json

import openpyxl
import pytest

from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions, open_table, read_items, read_judgments

CLEAN = "item,annotator,value\n1,ann,3\n1,bo,2.5\n2,ann,1\n2,bo,4\n"
ROWS = [["1", "ann", "3"], ["1", "bo", "2.5"], ["2", "ann", "1"], ["2", "bo", "4"]]
OBJECTS = [{"item": int(i), "annotator": a, "value": float(v)} for i, a, v in ROWS]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


SHEET = [["item", "annotator", "value"], *(list(o.values()) for o in OBJECTS)]
SAME_AS_CLEAN = {
    "tabs.csv": CLEAN.replace(",", "\t"),
    "bars.txt": CLEAN.replace(",", "|"),
    "european.csv": CLEAN.replace(",", ";").replace(".", ","),
    "quoted-decimal-comma.csv": CLEAN.replace("2.5", '"2,5"'),
    "excel-hint.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "spaces.csv": CLEAN.replace(",", ", "),
    "header.csv": CLEAN.replace("item,annotator,value", " Item ID ,Worker_Id,Score (1-4)"),
    "chinese.csv": CLEAN.replace("item,annotator,value", "编号,标注员,评分"),
    "title.csv": "Ratings, pilot\nExported:,2024-05-01,\n\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("\n", "\n,,\n\n"),
    "trailing-separators.csv": CLEAN.replace("\n", ",,\n"),
    "floats.csv": "item,annotator,value\n1.0,ann,3.0\n1.0,bo,2.50\n2.0,ann,1.0\n2.0,bo,4.0",
    "joined-files.csv": CLEAN.replace("2,ann", "item,annotator,value\n2,ann"),
    "totals.csv": CLEAN + "Total,,10.5\n",
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "no-extension": CLEAN,
    "list.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"count": 4, "results": OBJECTS}),
    "columns.json": json.dumps({k: [o[k] for o in OBJECTS] for k in OBJECTS[0]}),
    "lists.json": json.dumps(SHEET),
    "lines.jsonl": "\n".join(map(json.dumps, OBJECTS)),
    "lines.txt": "\n\n".join(map(json.dumps, OBJECTS)),
    "book.xlsx": workbook(Ratings=SHEET),
    "notes-first.xlsx": workbook(Notes=[["Read me"]], Ratings=[["Pilot"], [], *SHEET]),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, name):
    records, _ = read(read_judgments, SAME_AS_CLEAN[name], name)
    assert [[r.item, r.annotator, r.value] for r in records] == ROWS


@pytest.mark.parametrize(
    ("encoding", "text", "named"),
    [
        ("gb18030", "母亲是避风的港湾。", "GB18030"),
        ("cp1252", "Müller findet die Größe schön – für uns.", "Windows-1252"),
        ("utf-16", "时间是河 🌊", "UTF-16"),
        ("utf-8", "Größe", "UTF-8"),
        ("ascii", "plain", "UTF-8"),
    ],
)
def test_the_encoding_is_found_and_named(read, encoding, text, named):
    [item], summary = read(read_items, f"item,text\n1,{text}\n".encode(encoding))
    assert (item.text, summary.encoding) == (text, named)
    assert named in summary.lines()[0]


def test_too_few_words_to_tell_the_encoding_give_a_choice(read):
    content = "item,text\n1,Déjà vu – it’s “naïve”\n".encode("cp1252")
    with pytest.raises(InputError, match="Déjà vu – it’s “naïve””: --encoding cp125"):
        read(read_items, content)


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman", "cp1251"])
def test_words_far_into_a_file_are_not_taken_for_the_likeliest_encoding(read, encoding):
    words = "Тихая река" if encoding == "cp1251" else "Très bien à Noël"
    content = ("text\n" + "An ordinary sentence\n" * 60_000 + f"{words}\n").encode(encoding)
    with pytest.raises(InputError, match="too little to tell its encoding"):
        read(read_items, content)
    assert read(read_items, content, encoding=encoding)[0][-1].text == words


def test_the_encoding_option_overrides_and_a_wrong_one_names_the_line(read):
    content = "item,text\n1,a\n2,Время\n".encode("cp1251")
    assert read(read_items, content, encoding="cp1251")[0][1].text == "Время"
    with pytest.raises(InputError, match=r"at line 3.*--encoding"):
        read(read_items, content, encoding="utf-8")


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_text_stays_as_typed(read, separator):
    texts = ["NA", "null", "007", "1-4", "3.0", "🙂", 'a "b"', "a\tb", "a\nb", " a ", "=1+1", "'=x"]
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([["item", "text"], *enumerate(texts)])
    assert [item.text for item in read(read_items, stream.getvalue())[0]] == texts


@pytest.mark.parametrize(
    "texts",
    [
        ['"Opens here', "plain", 'closes here"'],
        ['"Hello," she said.', "plain"],
        ['"Wholly quoted."', 'He said "no".'],
        ['"Wholly quoted."', "plain"],
        ["a\ttab", "plain", "plain"],
    ],
)
def test_quotes_in_unquoted_tsv_are_text(read, texts):
    content = "".join(f"1\t{text}\n" for text in texts)
    items, _ = read(read_items, content, "t.tsv", columns=("label", "text"))
    assert [item.text for item in items] == texts


def test_a_line_break_in_quoted_tsv_stays_in_its_cell(read):
    items, _ = read(read_items, 'item\ttext\n1\t"two\nlines"\n2\tplain\n', "t.tsv")
    assert [item.text for item in items] == ["two\nlines", "plain"]


def test_plain_lines_keep_their_commas_and_quotes(read):
    texts = ["Time, they say, is a river.", '"Yes', "text", 'No, not "that".']
    items, summary = read(read_items, "\n\n".join(texts), "poems.txt")
    assert [(item.key, item.text) for item in items] == [
        (str(2 * n + 1), t) for n, t in enumerate(texts)
    ]
    assert summary.format == "lines"


def test_a_number_that_a_sheet_shows_with_zeros_keeps_them(saved):
    book = openpyxl.Workbook()
    book.active.append(["item", "text"])
    book.active.append([7, "Bond"])
    book.active["A2"].number_format = "000"
    stream = io.BytesIO()
    book.save(stream)
    assert [item.key for item in read_items(saved(stream.getvalue(), "b.xlsx"))] == ["007"]


def test_other_sheets_are_named_and_can_be_chosen(saved):
    path = saved(workbook(A=[["text"], ["first"]], B=[["text"], ["second"]]), "b.xlsx")
    assert "“B”" in open_table(path).summary.notes[0]
    assert list(open_table(path, ReadOptions(sheet="b")).dicts()) == [{"text": "second"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "item,text\n", "no rows"),
        ("t.csv", 'item,text\n1,a\n2,"cut o', r"Row 3.*never closed.*--quoting none"),
        ("t.tsv", 'item\ttext\n1\t"a ""b"""\n2\t"c ""d"""\n3\t"cut o', r"Row 4.*never closed"),
        ("t.csv", "item,text\n1,Time, a river\n", r"Row 2.*river.*double quotes"),
        ("t.tsv", "text\tlabel\na\tb\t1\nc\t0\nd\t1\n", "Row 2"),
        ("t.tsv", "1\tTime is a river.\n0\tIt rains.\n", "--columns label,text"),
        ("t.csv", "item,sentence,utterance\n1,a,b\n", r'--map "text=sentence"'),
        ("t.csv", "item,text,text\n1,a,b\n", "could be the column “text”"),
        ("t.csv", 'text\n"one\ntwo"\n', "--quoting double"),
        ("t.jsonl", '{"text": "a"}\n{"text": \n', "Line 2"),
        ("t.json", '[{"text": "a"},\n{"text": }]', "line 2"),
        ("t.json", '[{"text": "\\ud83d"}]', "half of a character"),
        ("t.json", '[{"text": "a\\u0000"}]', "NUL"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("t.xlsx", workbook(A=SHEET)[:-200], "not a sound xlsx"),
        ("t.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "old xls"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cut-off gzip"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        read(read_items, content, name)


def test_the_first_faults_are_listed_together(read):
    content = "item,text\n1,a\n1,b\n2,\n,c\n" + "".join(f"k{n},\n" for n in range(50))
    with pytest.raises(InputError) as refusal:
        read(read_items, content)
    lines = str(refusal.value).splitlines()
    assert "Row 3: the key “1” is also in row 2" in lines[1]
    assert "Row 4: the text is empty" in lines[2]
    assert "Row 5: the item" in lines[3]
    assert len(lines) == 12
