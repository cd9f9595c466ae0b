"""Tables of items."""

from collections.abc import Iterator

from metaphorum.tables import names
from metaphorum.tables.columns import Columns, Reading, as_table
from metaphorum.tables.findings import Findings, quote
from metaphorum.tables.generations import plain_outputs
from metaphorum.tables.opening import Source
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.records import ItemRecord
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

ITEM_COLUMNS = tuple(names.ITEMS)


def read_items(source: Source | Table, options: ReadOptions | None = None) -> Reading[ItemRecord]:
    table, options = as_table(source, options)
    table, options = plain_outputs(table, options, roles=ITEM_COLUMNS)
    columns = Columns(table, options, names.ITEMS)
    columns.recognise()
    if "text" not in columns.roles:
        raise columns.missing("text", "label,text" if len(table.header) > 1 else "text")
    read_text, read_reference, read_cell = map(columns.text_reader, ITEM_COLUMNS[1:])
    read_key = columns.key_reader("item") if "item" in columns.roles else None
    if read_key is None:
        columns.key_by_position()
    read_label = columns.label_reader()
    read_fields = columns.field_reader(ITEM_COLUMNS, columns.free())
    prefix, is_lines = options.key_prefix, table.summary.format == "lines"

    def records(findings: Findings) -> Iterator[ItemRecord]:
        first_rows: dict[str, int] = {}
        for position, (number, cells) in enumerate(table.rows(), 1):
            key = read_key(number, cells, findings) if read_key else f"{prefix}{position}"
            text = read_text(number, cells, findings)
            if read_key and key and first_rows.setdefault(key, number) != number:
                findings.fault(
                    number,
                    gettext(
                        "the key {key} is also in row {first_row}. Make the keys differ, or "
                        "number the items by position with --map item=",
                        key=quote(key),
                        first_row=first_rows[key],
                    ),
                )
            elif not text.strip():
                if is_lines:
                    findings.remark(number, gettext("Blank lines, whose numbers no item has"))
                elif options.skip_empty:
                    findings.remark(number, gettext("Rows left out because their text is empty"))
                else:
                    findings.fault(
                        number, gettext("the text is empty. Fill it in, or use --skip-empty.")
                    )
            else:
                yield ItemRecord(
                    key,
                    text,
                    read_reference(number, cells, findings),
                    read_label(read_cell(number, cells, findings)),
                    read_fields(number, cells, findings),
                )

    return Reading(columns, records)
