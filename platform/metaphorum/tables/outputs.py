"""Tables of outputs: a row for each, or a row for each item with a column for each system."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.tables import names
from metaphorum.tables.columns import CellReader, Columns, Reading, as_table, split_wide
from metaphorum.tables.findings import Findings, listing, quote
from metaphorum.tables.generations import plain_outputs
from metaphorum.tables.items import ITEM_COLUMNS
from metaphorum.tables.numbers import FLAGS, parse_number
from metaphorum.tables.opening import Source
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.records import OutputRecord
from metaphorum.tables.table import Table
from metaphorum.wording import gettext, gettext_noop

OUTPUT_COLUMNS = ("item", "system", "rank", "output", "input", "reference", "cut")

# Each takes a pass through the table.
_MOST_FIELDS = 50
_WORDS = "out[ _-]?pred|output|prediction|pred|hypothesis|hyp|generation|输出"
_SYSTEM_COLUMN = re.compile(
    rf"(?:{_WORDS}|system|model)[ _.:-]+(.+)|(.+?)[ _.:-]+(?:{_WORDS})", re.IGNORECASE
)
MODEL_NAME = re.compile(
    r"gpt|llama|claude|gemini|gemma|mi[sx]tral|qwen|deepseek|falcon|vicuna|olmo|glm|grok|\bphi-?\d",
    re.IGNORECASE,
)
OWN_SYSTEM = re.compile(r"(?:ours|baseline)(?:[ _.(-].*)?", re.IGNORECASE)
_ABOUT_ANSWERS = re.compile(
    r"(?<![a-z])(?:topic|category|domain|genre|difficulty|language|split|tag|note|comment|remark|"
    r"score|rating|grade|correct|winner|explanation|rationale|token|length|latency|cost|date)s?$",
    re.IGNORECASE,
)
_ROWS_LOOKED_AT = 50
_MOST_LEFT_OUT = 4


def systems_in_header(header: list[str]) -> dict[str, int]:
    """Systems named by columns such as `out_pred_free` or `gpt2_output`."""
    return {
        found[1] or found[2]: index
        for index, name in enumerate(header)
        if names.stem(name) not in names.KNOWN and (found := _SYSTEM_COLUMN.fullmatch(name[:200]))
    }


def read_outputs(
    source: Source | Table, options: ReadOptions | None = None
) -> Reading[OutputRecord]:
    table, options = as_table(source, options)
    table, options = plain_outputs(table, options, roles=OUTPUT_COLUMNS)
    columns = Columns(table, options, names.OUTPUTS)
    wide, only_system = _find_outputs(columns)
    roles = columns.roles
    read_system = columns.name_reader("system", only_system)
    read_rank = columns.rank_reader()
    key_reader = _key_reader(columns)
    read_input, read_reference = map(columns.text_reader, ("input", "reference"))
    read_text = {i: columns.text_reader("output", i) for i in wide.values() or [roles["output"]]}
    about_items = _about_items(columns) if "input" in roles else []
    read_fields = columns.field_reader(ITEM_COLUMNS, about_items)

    def records(findings: Findings) -> Iterator[OutputRecord]:
        read_key = key_reader()
        seen: dict[int, int] = {}
        for number, cells in table.rows():
            key = read_key(number, cells, findings)
            given_rank = read_rank(number, cells, findings)
            cut = "cut" in roles and _read_mark("cut", number, cells[roles["cut"]], findings)
            refused = "refused" in roles and _read_mark(
                "refused", number, cells[roles["refused"]], findings
            )
            given = read_input(number, cells, findings)
            item = (
                given if given.strip() else None,
                read_reference(number, cells, findings),
                read_fields(number, cells, findings),
            )
            outputs = wide or {read_system(number, cells, findings): roles["output"]}
            for system, index in outputs.items():
                text, rank = read_text[index](number, cells, findings), given_rank
                if not text.strip():
                    if wide:
                        findings.remark(number, gettext("Empty cells, taken as no output"))
                        continue
                    findings.remark(number, gettext("Empty outputs, kept"))
                place = hash((key, system, rank))
                if "rank" not in roles:
                    rank = seen[place] = seen.get(place, 0) + 1
                    if rank > 1:
                        findings.remark(
                            number, gettext("Further outputs for an item, ranked in file order")
                        )
                elif seen.setdefault(place, number) != number:
                    findings.fault(
                        number,
                        gettext(
                            "item {key} already has an output of rank {rank} from {system}, in "
                            "row {first_row}. Remove one, or change its rank.",
                            key=quote(key),
                            rank=rank,
                            system=quote(system),
                            first_row=seen[place],
                        ),
                    )
                    continue
                yield OutputRecord(key, system, text, rank, *item, cut, refused)

    return Reading(columns, records)


# For each column of true or false: the fault if a cell is neither, and the remark if it is true.
_MARKS = {
    "cut": (
        gettext_noop(
            "“cut” says whether a limit cut the output short, but {cell} is neither true nor "
            "false. Correct it, or ignore the column with --map cut="
        ),
        gettext_noop("Outputs marked as cut short"),
    ),
    "refused": (
        gettext_noop(
            "“refused” says whether the model declined to answer, but {cell} is neither true "
            "nor false. Correct it, or ignore the column with --map refused="
        ),
        gettext_noop("Outputs marked as refusals"),
    ),
}


def _read_mark(column: str, number: int, cell: str, findings: Findings) -> bool:
    marked, (fault, remark) = FLAGS.get(cell.strip().casefold() or "false"), _MARKS[column]
    if marked is None:
        findings.fault(number, gettext(fault, cell=quote(cell)))
    elif marked:
        findings.remark(number, gettext(remark))
    return bool(marked)


def _about_items(columns: Columns) -> list[int]:
    """The free columns, without those that differ between the outputs of one item."""
    roles, free = columns.roles, columns.free()
    if not free or not {"system", "rank"} & set(roles):
        return free
    item = roles.get("item", roles["input"])
    steady = []
    for index in free[:_MOST_FIELDS]:
        firsts: dict[int, int] = {}
        cells = ((hash(row[item]), hash(row[index])) for _, row in columns.table.rows())
        if all(firsts.setdefault(key, cell) == cell for key, cell in cells):
            steady.append(index)
    return steady


def _find_outputs(columns: Columns) -> tuple[dict[str, int], str]:
    """The column of each system in a wide file, and the name of the system in a file of one."""
    table, roles = columns.table, columns.roles
    systems = columns.options.systems
    wide, only_system = split_wide(table, "--system", systems)
    if (
        wide
        and len(systems) == 1
        and not any(systems.values())
        and table.find("output") is not None
    ):
        wide, only_system = {}, next(iter(systems))
    if wide:
        columns.use_wide("system", wide)
        columns.recognise("item", "rank", "input", "reference")
        # The references are often rated as one more system.
        columns.recognise_among("reference", wide.values())
    else:
        columns.recognise()
        found = {s: i for s, i in systems_in_header(table.header).items() if i in columns.free()}
        is_unnamed = not {"system", "output"} & set(roles) and not only_system
        if is_unnamed and (wide := found or _answers_of_models(columns)):
            columns.use_wide("system", wide)
    if wide:
        return wide, ""
    if "output" not in roles:
        _take_text_as_output(columns)
    if only_system and "system" in roles:
        raise InputError(
            gettext(
                "{file} names its systems in {column}. Leave out --system, or ignore that column "
                "with --map system=",
                file=table.summary.file,
                column=quote(table.header[roles["system"]]),
            )
        )
    if not only_system and "system" not in roles:
        raise columns.missing(
            "system",
            "item,system,output",
            gettext(", or name the file's one system with --system NAME"),
        )
    return {}, only_system


def _answers_of_models(columns: Columns) -> dict[str, int]:
    """A sheet of prompts with a column for each chat model, such as `gpt-4o` and `ours`.

    Only a column's name can tell: a model may answer in a word, and a remark may fill a page.
    """
    table, free = columns.table, columns.free_and_named()
    prompt = columns.roles.get("input", table.find("question", "instruction"))
    if prompt is None:
        return {}
    known, doubtful = [], []
    for index in free:
        name = table.header[index][:200]
        if index == prompt or _ABOUT_ANSWERS.search(name):
            continue
        cells = (cell for _number, row in table.rows() if (cell := row[index].strip()))
        sample = list(islice(cells, _ROWS_LOOKED_AT))
        if sample and (MODEL_NAME.search(name) or OWN_SYSTEM.fullmatch(name)):
            known.append(index)
        elif any(parse_number(cell) is None for cell in sample):
            doubtful.append(index)
    if doubtful and len(known + doubtful) > 1:
        raise _which_systems(columns, prompt, known, doubtful)
    if not known:
        return {}
    if prompt in free:
        columns.assign("input", prompt)
    found = {table.header[index]: index for index in known}
    columns.summary.notes.append(
        gettext(
            "These columns were taken for systems: {columns}. If that is wrong, choose them "
            "with --system.",
            columns=listing(found, 30),
        )
    )
    return found


def _which_systems(
    columns: Columns, prompt: int, known: list[int], doubtful: list[int]
) -> AmbiguousError:
    header, every = columns.table.header, sorted(known + doubtful)
    ways = [every, *([i for i in every if i != out] for out in doubtful[:_MOST_LEFT_OUT]), known]
    choices = []
    for way in dict.fromkeys(tuple(header[index] for index in way) for way in ways if way):
        systems = [f"{name.replace('=', ' ')}={name}" for name in way]
        description = gettext("The systems are {names}", names=listing(way, 30))
        options: dict[str, str | list[str]] = {"system": systems}
        if "input" not in columns.roles:
            options["map"] = [f"input={header[prompt]}"]
        choices.append(Choice(description, options))
    return AmbiguousError(
        gettext(
            "{file} does not say whether these columns hold outputs: {columns}. Name each "
            "system's column with --system NAME=COLUMN, or choose what fits:",
            file=columns.summary.file,
            columns=listing(header[index] for index in doubtful),
        ),
        choices,
    )


def _take_text_as_output(columns: Columns) -> None:
    """A column called “text” is the output if nothing else could be."""
    text = columns.table.find("text", "sentence")
    is_input = columns.roles.get("input") == text and not columns.is_mapped("input")
    is_named = "system" in columns.roles or columns.options.systems
    if (
        text is None
        or not is_named
        or not (text in columns.free() or (is_input and not _free_texts(columns)))
    ):
        raise columns.missing(
            "output",
            "item,system,output",
            gettext(", or give each system's column with --system NAME=COLUMN"),
        )
    if is_input:
        columns.release("input")
    columns.assign("output", text)


def _free_texts(columns: Columns) -> bool:
    _, cells = next(columns.table.rows())
    return any(
        len(cells[index]) > 15 and parse_number(cells[index]) is None for index in columns.free()
    )


def _key_reader(columns: Columns) -> Callable[[], CellReader[str]]:
    """Makes a reader of item keys for one pass through the table."""
    roles, prefix = columns.roles, columns.options.key_prefix
    if "item" in roles:
        read_key = columns.key_reader("item")
        return lambda: read_key
    repeats_inputs = "input" in roles and bool({"system", "rank"} & set(roles))
    if "rank" in roles and not repeats_inputs:
        raise columns.missing("item", "item,system,rank,output")
    columns.key_by_position(
        gettext("distinct input")
        if repeats_inputs
        else gettext("row within each system")
        if "system" in roles
        else gettext("row")
    )

    def fresh_reader() -> CellReader[str]:
        inputs: dict[str, int] = {}
        rows: Counter[str] = Counter()

        def read(number: int, cells: list[str], findings: Findings) -> str:
            if repeats_inputs:
                return f"{prefix}{inputs.setdefault(cells[roles['input']], len(inputs) + 1)}"
            system = cells[roles["system"]].strip() if "system" in roles else ""
            rows[system] += 1
            return f"{prefix}{rows[system]}"

        return read

    return fresh_reader
