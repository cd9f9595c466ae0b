"""Reading tables as people save them, and writing tables that read back unchanged."""

from metaphorum.tables.columns import Reading
from metaphorum.tables.findings import Summary
from metaphorum.tables.items import ITEM_COLUMNS, read_items
from metaphorum.tables.judgments.reading import read_judgments
from metaphorum.tables.numbers import format_number, parse_number
from metaphorum.tables.opening import format_of, open_table
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.outputs import OUTPUT_COLUMNS, read_outputs
from metaphorum.tables.records import (
    JUDGMENT_COLUMNS,
    ItemRecord,
    JudgmentRecord,
    OutputRecord,
    ScoreRecord,
)
from metaphorum.tables.scores import read_scores
from metaphorum.tables.table import Table
from metaphorum.tables.writing import (
    CONTENT_TYPES,
    WRITE_FORMATS,
    check_format,
    write_table,
    write_workbook,
)

__all__ = [
    "CONTENT_TYPES",
    "ITEM_COLUMNS",
    "JUDGMENT_COLUMNS",
    "OUTPUT_COLUMNS",
    "WRITE_FORMATS",
    "ItemRecord",
    "JudgmentRecord",
    "OutputRecord",
    "ReadOptions",
    "Reading",
    "ScoreRecord",
    "Summary",
    "Table",
    "check_format",
    "format_number",
    "format_of",
    "open_table",
    "parse_number",
    "read_items",
    "read_judgments",
    "read_outputs",
    "read_scores",
    "write_table",
    "write_workbook",
]
