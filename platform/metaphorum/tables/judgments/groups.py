"""Answers that come in groups: on several sheets, or under the upper of two header rows."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from metaphorum.errors import AmbiguousError, Choice
from metaphorum.tables.findings import Findings, Summary, listing, quote
from metaphorum.tables.header import name_columns
from metaphorum.tables.judgments.kinds_of_columns import ASPECT, RATER_COLUMN, RATER_NAME
from metaphorum.tables.names import GROUP, JUDGMENTS, SHEET, TIERS, names_of
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.outputs import MODEL_NAME
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext


def choices_for(column: str, settled: Collection[str]) -> list[Choice]:
    """The roles that a column of a few names may still take."""
    descriptions = {
        "annotator": gettext("{column} names the annotator", column=quote(column)),
        "system": gettext("{column} names the system", column=quote(column)),
        "criterion": gettext("{column} names the criterion", column=quote(column)),
    }
    return [
        Choice(description, {"map": [f"{role}={column}"]})
        for role, description in descriptions.items()
        if role not in settled
    ]


def ungrouped(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """One table, with a column that names each row's group and a role for that column."""
    if table.summary.header_rows == 2 and not set(options.named_columns) & set(_grouped(table)):
        whole = _unpivoted(table)
    elif table.with_other_sheets:
        whole = table.with_other_sheets
    else:
        return table, options
    column, are_sheets = whole.header[-1], whole is table.with_other_sheets
    if column in options.mapping.values():
        return whole, options
    labels = list(dict.fromkeys(cells[-1] for _, cells in whole.rows()))
    has = {role for role in JUDGMENTS if _column(whole, role) is not None}
    is_wide = sum(bool(RATER_COLUMN.fullmatch(name[:200])) for name in whole.header) > 1
    if is_wide or options.annotators or options.rows:
        has.add("annotator")
    if "criterion" not in has and all(map(ASPECT.match, labels)):
        role = "criterion"
    elif "system" not in has and any(map(MODEL_NAME.search, labels)):
        role = "system"
    elif are_sheets and options.annotators:
        return table, options
    elif "annotator" not in has and (all(map(RATER_NAME.fullmatch, labels)) or _same_texts(whole)):
        role = "annotator"
    elif "annotator" in has and are_sheets and ("item" in has or (not is_wide and "input" in has)):
        # Further rows. If they turn out to repeat the others, the refusal asks about the sheets.
        return whole, options
    elif not are_sheets and _column(whole, "annotator") is not None and not has & {"item", "input"}:
        role = "item"
    else:
        choices = choices_for(column, has)
        if are_sheets:
            choices += [
                Choice(gettext("The sheets hold further rows"), {"sheet": "*"}),
                Choice(
                    gettext("Only {value} counts", value=quote(labels[0])), {"sheet": labels[0]}
                ),
            ]
        raise AmbiguousError(
            gettext(
                "{file} has answers under each of {labels}. Say what those are:",
                file=table.summary.file,
                labels=listing(labels),
            ),
            choices,
        )
    return whole, replace(options, mapping=options.mapping | {role: column})


def _column(table: Table, role: str) -> int | None:
    return table.find(role, *names_of(JUDGMENTS, role))


def _same_texts(table: Table) -> bool:
    """Sheets with the same texts to judge can only differ in who judged them."""
    text = _column(table, "output")
    text = _column(table, "input") if text is None else text
    if text is None or table.header[-1] != SHEET:
        return False
    sheets = defaultdict(set)
    for _, cells in table.rows():
        sheets[cells[text].strip()].add(cells[-1])
    # Any further long text may be what each sheet's system wrote.
    others = (cell for _, cells in table.rows() for at, cell in enumerate(cells) if at != text)
    is_alone = sum(len(cell) > 40 for cell in others) < table.row_count / 2
    is_shared = sum(len(own) > 1 for own in sheets.values()) > len(sheets) / 2
    return is_shared and (is_alone or text == _column(table, "output"))


def _grouped(table: Table) -> dict[str, tuple[str, str]]:
    parts = {name: name.rpartition(TIERS) for name in table.header}
    return {name: (group, below) for name, (group, _joint, below) in parts.items() if group}


def _unpivoted(table: Table) -> Table:
    grouped = _grouped(table)
    plain = [name for name in table.header if name not in grouped]
    groups, below = (list(dict.fromkeys(names)) for names in zip(*grouped.values(), strict=True))
    # Rows that nothing names are still the same item in every group.
    is_named = any(_column(table, role) is not None for role in ("item", "input", "annotator"))
    key = [] if is_named else ["item"]

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        for place, ((number, _), row) in enumerate(
            zip(table.rows(), table.dicts(), strict=True), 1
        ):
            shared = [str(place) for _name in key] + [row[name] for name in plain]
            for group in groups:
                own = [row.get(f"{group}{TIERS}{name}", "") for name in below]
                yield number, [*shared, *own, group]

    return table.derive(name_columns([*key, *plain, *below, GROUP]), rows)
