"""Answers that come in groups: on several sheets, under headings, or under an object's keys."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from metaphorum.errors import AmbiguousError, Choice
from metaphorum.tables.findings import Findings, Summary, listing, quote
from metaphorum.tables.header import name_columns
from metaphorum.tables.judgments import kinds_of_columns as kinds
from metaphorum.tables.judgments.kinds_of_columns import ASPECT, RATER_COLUMN, RATER_NAME
from metaphorum.tables.judgments.unfolding import counts_of_votes, name_of_file
from metaphorum.tables.names import GROUP, JUDGMENTS, SHEET, TIERS, names_of, stem
from metaphorum.tables.nested import cell_of, parse_nested
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.outputs import MODEL_NAME
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

_OF_ANSWERS = re.compile(r"annot|rating|judg|label|vote|score|answer", re.IGNORECASE)
_BESIDE_SYSTEMS = re.compile(r"confiden|difficult|length|prefer|winner", re.IGNORECASE)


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


def with_keys_as_rows(table: Table, options: ReadOptions) -> Table:
    """A row for each entry of an object such as `ratings: {worker: value}`."""
    if (index := _column_of_objects(table, options)) is None:
        return table
    column = table.header[index]
    objects = [parse_nested(cells[index]) or {} for _, cells in table.rows()]
    keys = list({str(key): None for own in objects for key in own})
    if kinds.are_options(keys):
        raise counts_of_votes(table.summary.file, keys)
    if column not in options.mapping.values():
        is_deep = any(isinstance(answer, dict) for own in objects for answer in own.values())
        choices = choices_for(column, ["criterion"] if is_deep else [])
        # Keys that change from row to row are the people who happened to get the item.
        is_fixed = all(len(own) in (0, len(keys)) for own in objects)
        alone: dict[str, str | list[str]] = {"annotator": [name_of_file(table)]}
        raise AmbiguousError(
            gettext(
                "{file} has answers under each of {labels}. Say what those are:",
                file=table.summary.file,
                labels=listing(keys),
            ),
            choices[:1] + [c._replace(options=c.options | alone) for c in choices[1:] if is_fixed],
        )

    def parts(answer: object) -> dict[str, object]:
        return answer if isinstance(answer, dict) else {"value": answer}

    below = list({name: None for own in objects for each in own.values() for name in parts(each)})

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.nested = [name for name in summary.nested if name != column]
        for (number, cells), own in zip(table.rows(), objects, strict=True):
            for key, answer in own.items():
                given = [cell_of(parts(answer).get(name)) for name in below]
                yield number, [*cells[:index], str(key), *cells[index + 1 :], *given]

    return table.derive(name_columns([*table.header, *map(str, below)]), rows)


def _column_of_objects(table: Table, options: ReadOptions) -> int | None:
    """One that --map gives a role, or else the answers of a table that names no annotator."""
    mapped = [options.mapping.get(role) for role in ("annotator", "system", "criterion")]
    is_anonymous = not (
        options.mapping.get("annotator")
        or options.annotators
        or options.criteria
        or options.mapping.get("value")
        or _column(table, "annotator") is not None
        or sum(bool(RATER_COLUMN.fullmatch(name[:200])) for name in table.header) > 1
    )
    for index, name in enumerate(table.header):
        if _OF_ANSWERS.search(name) and (name in mapped or is_anonymous):
            cells = (cells[index] for _, cells in table.rows() if cells[index].strip())
            if stem(name) not in names_of(JUDGMENTS, "annotator") and _are_objects(cells):
                return index
    return None


def _are_objects(cells: Iterator[str]) -> bool:
    values = map(parse_nested, cells)
    return isinstance(next(values, None), dict) and all(isinstance(v, dict) for v in values)


def with_systems_as_rows(table: Table, options: ReadOptions) -> Table:
    """Columns such as `baseline` and `ours` would otherwise be criteria, and nothing compared."""
    mapped = options.mapping.get("system")
    if options.criteria or options.rows or (mapped and table.locate(mapped) is not None):
        return table
    is_chosen = bool(mapped)
    if not (found := _headed_by_systems(table, options, is_chosen)):
        return table
    header = [TIERS.join(found[name]) if name in found else name for name in table.header]
    whole = _unpivoted(table.derive(header, lambda summary, findings: table.rows()))
    if is_chosen:
        return whole
    systems = listing(dict.fromkeys(system for system, _criterion in found.values()))
    raise AmbiguousError(
        gettext(
            "{file} has answers under each of {labels}. Say what those are:",
            file=table.summary.file,
            labels=listing(found),
        ),
        [
            Choice(
                gettext("The systems are {names}", names=systems),
                {"map": [f"system={whole.header[-1]}"]},
            ),
            Choice(
                gettext("The criteria are {names}", names=listing(found)),
                {"criterion": list(found)},
            ),
        ],
    )


def _headed_by_systems(
    table: Table, options: ReadOptions, is_chosen: bool
) -> dict[str, tuple[str, str]]:
    """The system and the criterion of each column of answers, as in `ours` or `fluency_ours`."""
    known = names_of(JUDGMENTS, *JUDGMENTS).union(map(stem, options.named_columns))
    parts = {}
    for name in table.header:
        system = ASPECT.sub("", name, count=1).strip(" _.:-")
        is_other = kinds.keeps_records(name) or _BESIDE_SYSTEMS.search(name)
        if system and not is_other and stem(name) not in known:
            parts[name] = (system, aspect[0] if (aspect := ASPECT.search(name)) else "value")
    if len(parts) < 2 or any(options.annotators.values()) or len(options.annotators) > 1:
        return {}
    has = {role for role in JUDGMENTS if role != "system" and _column(table, role) is not None}
    if (
        "value" in has
        or not has & {"item", "input"}
        or not ("annotator" in has or options.annotators)
    ):
        return {}
    if not is_chosen and ("system" in options.mapping or _column(table, "system") is not None):
        return {}
    samples = {name: kinds.sample_of(table, table.header.index(name)) for name in parts}
    samples = {name: cells for name, cells in samples.items() if kinds.holds_answers(cells)}
    likely = {name for name in samples if is_chosen or kinds.names_a_system(parts[name][0])}
    # Systems are rated on one scale: numbers, or words that they share.
    scales: dict[str, set[object]] = {}
    for name, cells in samples.items():
        numbers = kinds.numbers_in(cells)
        # Without a telling name, a year or a count of words must not pass for a rating.
        digits = 0 if likely else len(f"{max([2, *map(abs, numbers)]) - 1:.0f}")
        scales[name] = {digits} if numbers else {*cells}
    # A system may be called anything, so only names that are known as criteria settle the matter.
    if not likely and "annotator" in has and not has & {"output", "unit"}:
        likely = set() if _names_criteria(table, [parts[name] for name in samples]) else {*samples}
    found = {
        name: parts[name]
        for name, own in scales.items()
        if any(own & other for at, other in scales.items() if at != name and {at, name} & likely)
    }
    return found if len({system for system, _criterion in found.values()}) > 1 else {}


def _names_criteria(table: Table, parts: list[tuple[str, str]]) -> bool:
    """One such name is enough. An aspect that comes twice, as in `fluency_old`, tells nothing."""
    aspects = Counter(
        found[0].casefold() for name in table.header if (found := ASPECT.search(name))
    )
    return 1 in aspects.values() or any(kinds.names_a_criterion(rest) for rest, _aspect in parts)
