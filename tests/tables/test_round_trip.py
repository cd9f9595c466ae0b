import csv
import io
import zipfile
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphorum.errors import InputError
from metaphorum.tables import (
    JUDGMENT_COLUMNS,
    WRITE_FORMATS,
    JudgmentRecord,
    open_table,
    read_judgments,
    write_table,
)
from tests.tables.strategies import seeded, texts


def written(header, rows, format, **options):
    stream = io.BytesIO()
    write_table(stream, header, rows, format, **options)
    return stream


@pytest.mark.parametrize("format", WRITE_FORMATS)
@seeded(100)
@given(cells=st.lists(st.tuples(texts, texts), min_size=1, max_size=5), bom=st.booleans())
def test_any_text_reads_back_unchanged(format, cells, bom):
    header = ["text", "item", "note"]
    rows = [[first, str(number), last] for number, (first, last) in enumerate(cells)]
    table = open_table(written(header, rows, format, bom=bom), name=f"export.{format}")
    assert table.header == header
    assert [cells for _, cells in table.rows()] == rows


@pytest.mark.parametrize("format", WRITE_FORMATS)
@seeded(30)
@given(
    comment=texts,
    input=texts,
    output=texts,
    time=st.none() | st.datetimes(timezones=st.just(UTC)),
    seconds=st.none() | st.floats(0, 1e6),
)
def test_judgments_read_back_unchanged(format, comment, input, output, time, seconds):
    base = JudgmentRecord("007", "a", 1, "fluency", "A001", "3", "u1", "counted", 2, time, seconds)
    base = base._replace(input=input, output=output)
    records = [
        base,
        base._replace(system="b", rank=2),
        base._replace(value="4", status="superseded"),
        base._replace(criterion="why", value="", applicable=False),
        base._replace(criterion="comment", value=comment),
        base._replace(criterion="comment", value="Fine.", annotator="A002", simulated=True),
    ]
    table = open_table(written(JUDGMENT_COLUMNS, records, format), name=f"export.{format}")
    assert list(read_judgments(table, everything=True)) == records


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "a;=1"]


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_no_cell_of_a_text_export_runs_as_a_formula(format, separator):
    content = written(["=name", "n"], [[text, -3] for text in FORMULAS], format).getvalue().decode()
    header, *rows = csv.reader(io.StringIO(content, newline=""), delimiter=separator)
    assert header[0] == "'=name"
    assert rows == [[text if text == "a;=1" else f"'{text}", "-3"] for text in FORMULAS]


def test_no_cell_of_an_xlsx_export_is_a_formula():
    with zipfile.ZipFile(written(["=name"], [[text] for text in FORMULAS], "xlsx")) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"<t>=1+1</t>" in sheet


def test_text_too_long_for_excel_is_refused_and_not_cut():
    with pytest.raises(InputError, match=r"Row 2.*32,767"):
        written(["text"], [["x" * 40_000]], "xlsx")
