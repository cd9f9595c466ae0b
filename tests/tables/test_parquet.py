"""Parquet, saved Hugging Face datasets and DataFrames give the table that a clean file gives."""

import io
import shutil
import zipfile
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions, limits, open_table, read_items, write_table
from metaphorum.tables.formats.frames import write_frame

# Written by `DatasetDict.save_to_disk` of datasets 5.2.0, with two shards for `train`.
SAVED = Path(__file__).with_name("saved_dataset.zip")
TRAIN = ReadOptions(sheet="train")


def rows_of(source, options=None):
    return list(open_table(source, options).dicts())


def from_frame(frame):
    write_frame(stream := io.BytesIO(), frame)
    return rows_of(stream)


def from_pandas_file(frame):
    return rows_of(io.BytesIO(frame.to_parquet()))


both_ways = pytest.mark.parametrize("read", [from_frame, from_pandas_file])


@both_ways
@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (pd.Series([3, None, 4]), ["3", "", "4"]),
        (pd.Series([3, None, 4.5], dtype="Float64"), ["3", "", "4.5"]),
        (pd.Series([2**60 + 1, None, 4], dtype="Int64"), [str(2**60 + 1), "", "4"]),
        (pd.Series([0.1, None, 3], dtype="float32"), ["0.1", "", "3"]),
        (pd.Series([0.1, None, 3], dtype="Float32"), ["0.1", "", "3"]),
        (pd.Series([True, None, False], dtype="boolean"), ["true", "", "false"]),
        (pd.Series(["NA", None, " 007\r\n"], dtype="string"), ["NA", "", " 007\r\n"]),
        (pd.Series(["b", None, "a"], dtype="category"), ["b", "", "a"]),
        (pd.Series([2.0, None, 1.0], dtype="category"), ["2", "", "1"]),
        (pd.Series([Decimal("3.00"), None, Decimal("0.25")]), ["3", "", "0.25"]),
        (pd.Series(["牛".encode(), None, b"a"]), ["牛", "", "a"]),
        (pd.Series(pd.to_timedelta([90, None, 0.5], unit="s")), ["90", "", "0.5"]),
        (
            pd.Series(pd.to_datetime(["2026-03-01 09:30", None, "2026-03-02 00:00"])),
            ["2026-03-01T09:30:00", "", "2026-03-02"],
        ),
        (
            pd.Series(pd.to_datetime(["2026-03-01", None, None]).tz_localize("Asia/Tokyo")),
            ["2026-03-01T00:00:00+09:00", "", ""],
        ),
        (pd.Series([np.array(["b", "a"]), None, []]), ['["b", "a"]', "", "[]"]),
        (pd.Series([[1.0, 2.0], None, [np.nan]]), ["[1, 2]", "", "[null]"]),
    ],
)
def test_a_column_of_any_type_is_read_as_it_would_be_typed(read, column, cells):
    assert [row["x"] for row in read(pd.DataFrame({"item": range(3), "x": column}))] == cells


def test_a_frame_may_mix_types_and_repeat_a_name():
    frame = pd.DataFrame([[3.0, {"b", "a"}], ["unsure", ("c",)], [pd.NA, 1]], columns=["x", "x"])
    assert from_frame(frame) == [
        {"x": "3", "x (2)": '["a", "b"]'},
        {"x": "unsure", "x (2)": '["c"]'},
        {"x": "", "x (2)": "1"},
    ]


LONG = pd.DataFrame({"item": [5, 5, 6], "annotator": ["al", "bo", "al"], "value": [1, 2, 3]})


@both_ways
@pytest.mark.parametrize(
    "frame",
    [
        LONG.set_index("item"),
        LONG.set_index(["item", "annotator"]),
        LONG.set_index("item", drop=False),
        LONG.set_axis([9, 2, 9]),
        LONG.pivot(index="item", columns="annotator", values="value"),
        LONG.pivot(index="item", columns="annotator"),
        LONG.pivot(index="annotator", columns="item", values="value"),
    ],
)
def test_an_index_and_a_pivot_table_give_their_columns_back(read, frame):
    rows = sorted(read(frame), key=lambda row: row["value"])
    assert rows == LONG.astype(str).to_dict("records")


@both_ways
def test_a_range_with_a_name_is_a_column(read):
    frame = pd.DataFrame({"text": ["a", "b"]}, pd.RangeIndex(10, 30, 10, name="item"))
    assert read(frame) == [{"item": "10", "text": "a"}, {"item": "20", "text": "b"}]


@both_ways
@pytest.mark.parametrize(
    ("index", "first"),
    [
        (["s1", "s2"], {"index": "s1"}),
        ([7, 7], {"index": "7"}),
        ([7, 3], {}),
        (["rater1", "rater2"], {"annotator": "rater1"}),
    ],
)
def test_an_index_with_no_name_is_kept_unless_it_numbers_rows(read, index, first):
    assert read(pd.DataFrame({"score": [1, 2]}, index))[0] == first | {"score": "1"}


def test_a_total_is_not_made_an_annotator():
    frame = LONG.pivot(index="item", columns="annotator", values="value").assign(mean=2)
    assert from_frame(frame)[0] == {"item": "5", "al": "1", "bo": "2", "mean": "2"}


@pytest.mark.parametrize(
    ("cell", "cause"), [("他".encode("gbk"), "“x” holds binary data"), ("\ud800", "half of a char")]
)
def test_what_is_not_text_is_refused(cell, cause):
    with pytest.raises(InputError, match=cause):
        from_frame(pd.DataFrame({"x": [cell]}, dtype=object))


def test_an_export_has_typed_columns_whichever_row_decides():
    now = datetime(2026, 3, 1, tzinfo=UTC)
    rows = [(n, n, n, None, now, True, [n]) for n in range(25_000)]
    rows.append((np.int64(1), 0.5, "007", None, None, None, {}))
    write_table(stream := io.BytesIO(), list("abcdefg"), iter(rows), "parquet")
    table = pq.read_table(stream)
    kinds = ["int64", "double", "string", "string", "timestamp[us, tz=UTC]", "bool"]
    kinds.append("extension<arrow.json>")
    assert list(map(str, table.schema.types)) == kinds
    assert list(table.to_pylist()[3].values()) == [3, 3.0, "3", None, now, True, "[3]"]
    assert table["c"][-1].as_py() == "007"


def test_a_file_with_no_rows_keeps_its_columns_and_is_refused_as_empty():
    write_table(stream := io.BytesIO(), ["item"], [], "parquet")
    assert pq.read_table(stream).column_names == ["item"]
    with pytest.raises(InputError, match="is empty"):
        open_table(stream)


def test_a_cut_off_file_is_refused():
    with pytest.raises(InputError, match=r"x\.parquet is damaged or cut off"):
        open_table(io.BytesIO(LONG.to_parquet()[:-20]), name="x.parquet")


@pytest.mark.parametrize("as_category", [False, True])
def test_a_text_that_is_stored_once_counts_each_time(monkeypatch, as_category):
    column = pa.array(["x" * 1000] * 2000)
    table = pa.table({"text": column.dictionary_encode() if as_category else column})
    pq.write_table(table, stream := io.BytesIO())
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MEGABYTE)
    with pytest.raises(InputError, match="unpacks to more than"):
        open_table(stream)


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(SAVED, tmp_path)
    return tmp_path / "saved"


def test_a_saved_dataset_has_its_shards_in_order_and_its_classes_by_name():
    rows = rows_of(SAVED, TRAIN)
    assert [(row["id"], row["text"], row["label"], row["weight"]) for row in rows] == [
        ("1", "Time is money.", "metaphor", "0.1"),
        ("2", "他像一头牛。", "metaphor", "0.2"),
        ("3", "NA", "literal", "0.3"),
        ("4", "Unlabelled.", "", "0.4"),
    ]
    assert (rows[0]["tags"], rows[0]["votes"]) == ('["joy", "irony"]', '{"first": "yes"}')
    assert rows[2]["messages"] == '[{"role": "user", "content": "NA"}]'


def test_a_folder_is_read_like_its_archive_and_without_its_caches(folder):
    shutil.copy(next(folder.glob("test/*.arrow")), folder / "train" / "cache-1.arrow")
    assert rows_of(folder, TRAIN) == rows_of(folder / "train") == rows_of(SAVED, TRAIN)
    assert [item.key for item in read_items(folder / "test")] == ["4", "1"]


def test_one_split_may_be_zipped_with_or_without_its_folder(folder, tmp_path):
    for name, root, base in [("bare", folder / "test", "."), ("within", folder, "test")]:
        archive = shutil.make_archive(tmp_path / name, "zip", root, base)
        assert rows_of(archive) == rows_of(folder / "test")


@pytest.mark.parametrize("sheet", [None, "validation"])
def test_one_of_several_splits_must_be_chosen(folder, sheet):
    with pytest.raises(InputError, match=r"splits “test”, “train”\. Choose one with --sheet"):
        open_table(folder, ReadOptions(sheet=sheet))


def test_a_missing_or_cut_off_shard_is_refused(folder):
    shard = folder / "train" / "data-00001-of-00002.arrow"
    shard.write_bytes(shard.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged or cut off"):
        open_table(folder, TRAIN)
    shard.unlink()
    with pytest.raises(InputError, match="data-00001-of-00002"):
        open_table(folder, TRAIN)


def test_the_hubs_parquet_has_its_classes_by_name():
    with zipfile.ZipFile(SAVED) as archive:
        shard = archive.read("saved/test/data-00000-of-00001.arrow")
    pq.write_table(pa.ipc.open_stream(shard).read_all(), stream := io.BytesIO())
    assert [row["label"] for row in rows_of(stream)] == ["", "metaphor"]
