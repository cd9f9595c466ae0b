import gzip
import io
import zipfile

import pytest

from metaphorum.errors import InputError
from metaphorum.tables import limits, open_table, write_table


def test_a_gzip_bomb_is_refused_before_it_is_unpacked(saved):
    member = gzip.compress(b"a,b,c\n" * 2_000_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        open_table(saved(member * 400, "bomb.csv.gz"))


def test_an_xlsx_bomb_is_refused_by_its_stated_size(saved):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(60 * limits.MEGABYTE))
    with pytest.raises(InputError, match="unpacks to more than"):
        open_table(saved(stream.getvalue(), "bomb.xlsx"))


def with_sheet(change):
    written, changed = io.BytesIO(), io.BytesIO()
    write_table(written, ["text"], [["first"]], "xlsx")
    with zipfile.ZipFile(written) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, change(content) if "worksheets/" in name else content)
    return changed.getvalue()


def test_xml_entities_in_a_sheet_are_not_expanded(saved):
    entities = b'<!DOCTYPE worksheet [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><worksheet'
    content = with_sheet(lambda xml: xml.replace(b"<worksheet", entities).replace(b"first", b"&b;"))
    with pytest.raises(InputError, match="not a sound xlsx"):
        open_table(saved(content, "entities.xlsx"))


def test_a_row_far_down_a_sheet_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 1000)
    content = with_sheet(lambda xml: xml.replace(b'<row r="2"', b'<row r="2000000000"'))
    with pytest.raises(InputError, match="1,000 rows"):
        open_table(saved(content, "far.xlsx"))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1,000 MB"):
        open_table(path)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("t.csv", "item,text\n1,{}\n"), ("t.txt", "{}\n"), ("t.jsonl", '{{"text": "{}"}}\n')],
)
def test_a_cell_may_reach_the_limit_but_not_pass_it(saved, name, pattern):
    longest = "x" * limits.CELL_CHARACTERS
    assert next(open_table(saved(pattern.format(longest), name)).dicts())["text"] == longest
    with pytest.raises(InputError, match="limit of 1,000,000 characters"):
        open_table(saved(pattern.format(longest + "xx"), name))


def test_too_many_rows_are_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        open_table(saved("text\na\nb\nc\nd\n"))
