"""Reading Parquet files, and the Arrow files of a saved dataset, as records like those of JSON."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.tables.findings import Summary
from metaphorum.tables.formats import frames, saved_datasets
from metaphorum.tables.formats.documents import Record
from metaphorum.tables.formats.packing import check_unpacked
from metaphorum.tables.header import name_columns
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import check_size
from metaphorum.wording import gettext

_BATCH_ROWS = 500
_DAMAGE = (
    *(pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError, OSError),
    *(LookupError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError),
)


def read_records(stream: IO[bytes], options: ReadOptions, summary: Summary) -> Iterator[Record]:
    """Of the format that `summary` names."""
    try:
        stream.seek(0)
        if summary.format == "parquet":
            batches = _parquet_batches(stream, summary.file)
        else:
            batches = _arrow_batches(saved_datasets.data_files(stream, options, summary))
        yield from enumerate(_records(_bounded(batches, summary.file), options.columns), 1)
    except _DAMAGE as error:
        raise InputError(
            gettext(
                "{file} is damaged or cut off, and cannot be read as {format} ({cause}). Save or "
                "copy it again.",
                file=summary.file,
                format=summary.form,
                cause=str(error)[:100],
            )
        ) from error


def _parquet_batches(stream: IO[bytes], name: str) -> Iterator[pa.RecordBatch]:
    file = pq.ParquetFile(stream)
    about = file.metadata
    check_size(about.num_rows, about.num_rows * len(file.schema_arrow))
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    check_unpacked(name, packed=stream.seek(0, 2), unpacked=size)
    yield from file.iter_batches(_BATCH_ROWS, use_threads=False)


def _arrow_batches(files: Iterable[IO[bytes]]) -> Iterator[pa.RecordBatch]:
    for file in files:
        for batch in pa.ipc.open_stream(file):
            batch.validate(full=True)
            yield batch


def _bounded(batches: Iterable[pa.RecordBatch], name: str) -> Iterator[pa.RecordBatch]:
    """A repeated text is stored once, so a file's stated size says little about its table's."""
    size = 0
    for batch in batches:
        size += batch.nbytes + sum(map(_size_of_repeats, batch.columns))
        check_unpacked(name, packed=limits.UNPACKED_BYTES, unpacked=size)
        yield batch


def _size_of_repeats(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type) or not len(column.dictionary):
        return 0
    return int(len(column) * column.dictionary.nbytes // len(column.dictionary))


def _records(batches: Iterator[pa.RecordBatch], names: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    if (first := next(batches, None)) is None:
        return
    batches, schema = chain([first], batches), first.schema
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = about.get("info", {}).get("features", {})
    if not features and _has_axes(schema.pandas_metadata):
        frame = pa.Table.from_batches(batches).to_pandas(integer_object_nulls=True)
        header, rows = frames.table_of(frame)
    else:
        header = name_columns(schema.names)
        rows = chain.from_iterable(_rows(batch, features) for batch in batches)
    # `Dataset.from_pandas` keeps a frame's old row numbers under this name.
    header = ["Unnamed: 0" if name == "__index_level_0__" else name for name in header]
    header = name_columns([*names, *header[len(names) :]][: len(header)])
    yield from (dict(zip(header, row, strict=True)) for row in rows)


def _has_axes(about: dict[str, Any] | None) -> bool:
    """Whether pandas saved an index or levels of columns, which only it can put back."""
    if not about:
        return False
    levels = about.get("column_indexes", [])
    axes = [*about["index_columns"], *levels]
    return len(levels) > 1 or any(isinstance(axis, str) or axis["name"] for axis in axes)


def _rows(batch: pa.RecordBatch, features: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    columns = []
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        values: Iterable[Any] = column.to_pylist(maps_as_pydicts="strict")
        if column.type == pa.float32():
            values = np.array(values, dtype=np.float32)
        elif isinstance(column.type, pa.JsonType):
            values = (text and json.loads(text) for text in values)
        if decode := _decoder(features.get(name)):
            values = map(decode, values)
        columns.append(frames.plain_column(name, values))
    return zip(*columns, strict=True)


def _decoder(feature: Any) -> Callable[[Any], Any] | None:
    """Hugging Face stores a class as its place among the names, and -1 where there is none."""
    if isinstance(feature, list):
        feature = {"_type": "List", "feature": feature[0]}
    if not isinstance(feature, dict):
        return None
    kind = feature.get("_type")
    if kind == "ClassLabel":
        return lambda place: None if place is None or place < 0 else feature["names"][place]
    if kind in ("Image", "Audio", "Video", "Pdf"):
        return lambda medium: medium and medium["path"]
    if kind in ("List", "LargeList", "Sequence"):
        inner = _decoder(feature["feature"])
        return inner and (lambda values: _each(inner, values))
    parts = {name: decode for name, own in feature.items() if (decode := _decoder(own))}

    def of_object(value: dict[str, Any] | None) -> Any:
        return value and value | {name: _each(own, value[name]) for name, own in parts.items()}

    return of_object if parts else None


def _each(decode: Callable[[Any], Any], value: Any) -> Any:
    """Older versions store a sequence of objects as one object of lists."""
    return [_each(decode, own) for own in value] if isinstance(value, list) else decode(value)
