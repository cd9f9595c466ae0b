"""Which columns hold answers: one (long form), or one for each annotator, criterion or item."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.tables.columns import Columns, check_names, split_wide
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.judgments import kinds_of_columns as kinds
from metaphorum.tables.judgments.questionnaires import sort_questions
from metaphorum.tables.judgments.unfolding import counts_of_votes, name_of_file
from metaphorum.tables.names import GROUP, JUDGMENTS, TEXTS, names_of, stem
from metaphorum.tables.numbers import parse_number
from metaphorum.wording import gettext


class AnswerColumn(NamedTuple):
    """A column of answers, and whatever its name settles for them."""

    index: int  # type: ignore[assignment]
    criterion: str = ""
    annotator: str = ""
    item: str = ""
    # The column that says, row by row, whose answers these are.
    given_by: int | None = None


_NUMBERED = re.compile(r"(.+?)[ _.-]?([0-9]+)")
_SHORT_FOR_A_RATER = re.compile(r"[ajr][ _]?[0-9]+", re.IGNORECASE)
_YES_OR_NO = re.compile(r"(?:is|has|contains)[ _].+", re.IGNORECASE)
_COMPARED_ROWS = 50_000
# Over so many units, a column on which everybody agrees describes the units.
_UNANIMOUS_WORDS, _UNANIMOUS_NUMBERS = 4, 20
# Fewer rows of ratings may have one total by chance.
_EVEN_TOTALS = 5


def find_layout(columns: Columns) -> list[AnswerColumn]:
    table, options, roles = columns.table, columns.options, columns.roles
    if options.rows == "annotators":
        columns.recognise()
        return _noting_the_rest(columns, _by_item(columns))
    criteria, only_criterion = split_wide(table, "--criterion", options.criteria)
    annotators, only_annotator = split_wide(table, "--annotator", options.annotators)
    if criteria and annotators:
        raise InputError(
            gettext(
                "Columns can be named with --criterion or with --annotator, not both. For a "
                "column for each criterion and annotator, name the columns as in fluency_rater1."
            )
        )
    if criteria or annotators:
        _use_wide(columns, "criterion" if criteria else "annotator", criteria or annotators)
    told = {"criterion": criteria or only_criterion, "annotator": annotators or only_annotator}
    told["value"] = criteria or annotators
    columns.recognise(*(role for role in JUDGMENTS if not told.get(role)))
    _release_misfits(columns)
    _check_ranks(columns)
    has_annotator = "annotator" in roles or only_annotator
    if criteria:
        if not has_annotator:
            raise _no_annotator(columns)
        return [AnswerColumn(index, name, only_annotator) for name, index in criteria.items()]
    if annotators:
        return [AnswerColumn(index, only_criterion, name) for name, index in annotators.items()]
    if not has_annotator:
        found = _in_pairs(columns) or _by_annotator(columns)
    elif "value" in roles and not _value_describes_the_item(columns):
        found = [AnswerColumn(roles["value"])]
    else:
        found = _by_criterion_or_item(columns)
    return [
        column._replace(
            criterion=column.criterion or only_criterion,
            annotator=column.annotator or only_annotator,
        )
        for column in _noting_the_rest(columns, found)
    ]


def _noting_the_rest(columns: Columns, found: list[AnswerColumn]) -> list[AnswerColumn]:
    table, roles = columns.table, columns.roles
    is_wide = "value" not in roles
    unread = [i for i in columns.free_and_named() if _holds_answers(columns, i)] if is_wide else []
    if unread := unread or _varying(columns, _candidates(columns)):
        columns.summary.notes.append(
            gettext(
                "Not read as answers: {columns}. Choose the columns of answers with --criterion "
                "or --annotator.",
                columns=listing(table.header[index] for index in unread),
            )
        )
    return found


def _use_wide(columns: Columns, noun: str, named: dict[str, int]) -> None:
    check_names(gettext("the header"), dict.fromkeys(named, ""))
    columns.use_wide(noun, named)


def _sample(columns: Columns, index: int) -> list[str]:
    return kinds.sample_of(columns.table, index)


def _release_misfits(columns: Columns) -> None:
    """Some names mean different things in different files; the cells tell which."""
    roles, header = columns.roles, columns.table.header

    def guessed(role: str, *names: str) -> bool:
        return role in roles and not columns.is_mapped(role) and stem(header[roles[role]]) in names

    if guessed("criterion", "question") and (
        len(set(_sample(columns, roles["criterion"]))) > kinds.MOST_CATEGORIES
    ):
        columns.release("criterion")
    if guessed("value", "response", "answer") and not _holds_answers(columns, roles["value"]):
        columns.release("value")
    names_items = {"item", "unit", "input", "output"} & set(roles)
    if "document" in roles and not names_items and not columns.is_mapped("document"):
        columns.release("document")
    if "unit" in roles and "item" not in roles:
        index = roles["unit"]
        columns.release("unit")
        columns.assign("item", index)


def _holds_answers(columns: Columns, index: int) -> bool:
    return kinds.holds_answers(_sample(columns, index))


def _candidates(columns: Columns) -> list[int]:
    header = columns.table.header
    return [
        index
        for index in columns.free_and_named()
        if not (kinds.keeps_records(header[index]) or kinds.is_answer_key(header[index]))
        and stem(header[index]) not in TEXTS | names_of(JUDGMENTS, "item")
        and _holds_answers(columns, index)
    ]


def unit_columns(columns: Columns) -> list[int]:
    """Those that tell which unit and question a row is about."""
    roles = columns.roles
    texts = () if "item" in roles else ("input", "output")
    return [roles[r] for r in ("item", "system", "rank", "criterion", "unit", *texts) if r in roles]


def _shared_units(columns: Columns) -> int:
    """How many units have several rows."""
    naming, rows = unit_columns(columns), islice(columns.table.rows(), _COMPARED_ROWS)
    sizes = Counter(tuple(cells[index] for index in naming) for _, cells in rows)
    return sum(size > 1 for size in sizes.values()) if naming else 0


def _varying(columns: Columns, indexes: list[int]) -> list[int]:
    """Those that differ between the rows of one unit, as answers do and an item's fields do not."""
    naming = unit_columns(columns)
    firsts: dict[tuple[str, ...], list[str]] = {}
    found: set[int] = set()
    for _, cells in islice(columns.table.rows(), _COMPARED_ROWS if indexes else 0):
        first = firsts.setdefault(tuple(cells[index] for index in naming), cells)
        found.update(index for index in indexes if cells[index] != first[index])
    return sorted(found)


def _value_describes_the_item(columns: Columns) -> bool:
    """A column called “label” or “category” may be the gold label, beside the real answers."""
    index, roles = columns.roles["value"], columns.roles
    if (
        columns.is_mapped("value")
        or "criterion" in roles
        or stem(columns.table.header[index]) in ("value", "score", "rating")
    ):
        return False
    varying = _varying(columns, [index, *_candidates(columns)])
    return bool(varying) and index not in varying


def _value_was_chosen(columns: Columns) -> bool:
    """`--map value=` chooses nothing: it says that no one column holds the answers."""
    return columns.is_mapped("value") and "value" in columns.roles


def _in_pairs(columns: Columns) -> list[AnswerColumn]:
    """Columns such as annotator1, score1, annotator2, score2, of which the first holds names."""
    header = columns.table.header
    numbered = {i: found for i in columns.free() if (found := _NUMBERED.fullmatch(header[i][:200]))}
    people, answers = names_of(JUDGMENTS, "annotator"), names_of(JUDGMENTS, "value")
    naming = {found[2]: i for i, found in numbered.items() if stem(found[1]) in people}
    pairs = [
        AnswerColumn(index, _criterion_in(found[1]), given_by=naming[found[2]])
        for index, found in numbered.items()
        if found[2] in naming and (stem(found[1]) in answers or kinds.ASPECT.fullmatch(found[1]))
    ]
    if not pairs or _value_was_chosen(columns):
        return []
    if "value" in columns.roles:
        columns.release("value")
    for index in naming.values():
        columns.use(index, "annotator")
    for pair in pairs:
        columns.use(
            pair.index, gettext("criterion {criterion}", criterion=quote(pair.criterion or "label"))
        )
    return pairs


def _by_criterion_or_item(columns: Columns) -> list[AnswerColumn]:
    header, roles = columns.table.header, columns.roles
    candidates = _candidates(columns)
    if "value" in roles:
        columns.release("value")
    names_units = {"item", "input", "output"} & set(roles)
    if not names_units and "annotator" in roles and len(columns.free()) > 1:
        annotators = _sample(columns, roles["annotator"])
        is_survey = len(set(annotators)) == len(annotators) or "criterion" in roles
        if is_survey and not all(
            kinds.ASPECT.fullmatch(header[index]) for index in candidates or [0]
        ):
            return _by_item(columns)
    if not candidates or "criterion" in roles:
        raise _no_value(columns)
    return _by_criterion(columns, _without_fields(columns, candidates))


def _by_criterion(columns: Columns, indexes: list[int], annotator: str = "") -> list[AnswerColumn]:
    named = {columns.table.header[index]: index for index in indexes}
    _use_wide(columns, "criterion", named)
    return [AnswerColumn(index, name, annotator) for name, index in named.items()]


def _without_fields(columns: Columns, indexes: list[int]) -> list[int]:
    """A genre or a length would otherwise be a criterion with perfect agreement."""
    varying = _varying(columns, indexes)
    shared = _shared_units(columns) if 0 < len(varying) < len(indexes) else 0

    def is_field(index: int) -> bool:
        cells = _sample(columns, index)
        numbers = kinds.numbers_in(cells)
        # People agree by chance on a short scale, but not on a metric's decimals or a length.
        is_scale = numbers and all(n.is_integer() and abs(n) <= 10 for n in numbers)
        enough = _UNANIMOUS_NUMBERS if is_scale else _UNANIMOUS_WORDS
        is_named = kinds.ASPECT.search(name := columns.table.header[index]) or _YES_OR_NO.match(
            name
        )
        return shared >= enough and len(set(cells)) > 1 and not is_named

    return [index for index in indexes if index in varying or not is_field(index)]


def _by_item(columns: Columns) -> list[AnswerColumn]:
    """A row for each annotator. Here a column such as “gold” is one more thing that was rated."""
    header, roles = columns.table.header, columns.roles
    for role in ("item", "value"):
        if role in roles and not columns.is_mapped(role):
            columns.release(role)
    if "annotator" not in roles and not columns.is_mapped("annotator") and _names_rows(columns):
        columns.assign("annotator", 0)
    # Words such as “time” mean nothing in a heading that is a whole question.
    questions = {
        index: header[index]
        for index in columns.free_and_named()
        if header[index].count(" ") > 3 or not kinds.keeps_records(header[index])
    }
    try:
        asked = sort_questions(columns.table, questions, columns.options)
    except AmbiguousError as error:
        # Alone, --criterion would name one column for each criterion.
        choices = (c._replace(options={"rows": "annotators", **c.options}) for c in error.choices)
        raise AmbiguousError(error.question, choices) from None
    if not asked:
        raise _no_value(columns)
    columns.use_wide("item", {header[each.column]: each.column for each in asked})
    return [
        AnswerColumn(index, "" if "criterion" in roles else criterion, item=item)
        for index, criterion, item in asked
    ]


def _no_value(columns: Columns) -> InputError:
    also = gettext(", or name each criterion's column with --criterion")
    return columns.missing("value", "item,annotator,value", also)


def _check_ranks(columns: Columns) -> None:
    """An annotator's own ranking would split each output into units whose raters all agree."""
    roles = columns.roles
    if (
        columns.is_mapped("rank")
        or not {"item", "rank", "annotator"} <= set(roles)
        or {"unit", "output"} & set(roles)
    ):
        return
    naming = [roles[role] for role in ("item", "system") if role in roles]
    ranks: dict[tuple[str, ...], dict[str, str]] = {}
    for _, cells in islice(columns.table.rows(), _COMPARED_ROWS):
        given = ranks.setdefault(tuple(cells[index] for index in naming), {})
        rank = cells[roles["rank"]]
        if given.setdefault(cells[roles["annotator"]], rank) != rank:
            return
    if any(len(set(given.values())) > 1 for given in ranks.values()):
        raise InputError(
            gettext(
                "In {file}, “{column}” differs between annotators. If it is their answer, use "
                "--map rank= and name it with --criterion. If it tells a system's outputs apart, "
                'confirm that with --map "rank={column}".',
                file=columns.summary.file,
                column=columns.table.header[roles["rank"]],
            )
        )


def _by_annotator(columns: Columns) -> list[AnswerColumn]:
    header, roles = columns.table.header, columns.roles
    found = [
        AnswerColumn(index, _criterion_in(match[1] or match[3] or ""), match[2])
        for index in columns.free()
        if (match := kinds.RATER_COLUMN.fullmatch(header[index][:200]))
        and not (kinds.keeps_records(header[index]) or kinds.is_answer_key(header[index]))
    ]
    if len(found) > 1 and not _value_was_chosen(columns):
        if "value" in roles:
            columns.release("value")
        if any(column.criterion for column in found):
            columns.summary.layout = gettext("a column for each criterion and annotator")
            for index, criterion, annotator, *_ in found:
                columns.use(
                    index,
                    gettext(
                        "{criterion} by {annotator}",
                        criterion=quote(criterion or "label"),
                        annotator=quote(annotator),
                    ),
                )
        else:
            _use_wide(columns, "annotator", {column.annotator: column.index for column in found})
        _take_first_column_as_item(columns)
        return found
    if "value" in roles:
        raise _no_annotator(columns)
    names = _sample(columns, 0)
    if columns.options.rows is None and names and all(map(kinds.RATER_NAME.fullmatch, names)):
        if 0 in columns.free() and unit_columns(columns):
            columns.assign("annotator", 0)
            return _by_criterion_or_item(columns)
        if len(set(names)) == len(names) and not columns.is_mapped("item"):
            return _by_item(columns)
    _take_first_column_as_item(columns)
    return _by_unnamed_columns(columns)


def _by_unnamed_columns(columns: Columns) -> list[AnswerColumn]:
    """Nothing says who answered: the columns may be annotators, items or one person's criteria."""
    header, roles, file = columns.table.header, columns.roles, columns.summary.file
    answers = {index: _kinds(_sample(columns, index)) for index in _candidates(columns)}
    names = [header[index] for index in answers]
    is_data = _kinds(header).intersection(set().union(*answers.values())) and "item" not in roles
    if not answers or is_data:
        raise _no_annotator(columns)
    # Beside “yes”, “no” is not a row's number.
    stems = list(map(stem, header))
    counted = sorted({*answers, *(i for i, s in enumerate(stems) if s == "no" and "yes" in stems)})
    if columns.options.rows is None and _are_counts(columns, counted):
        raise counts_of_votes(file, (header[index] for index in counted))
    is_short = len(names) > 1 and all(map(_SHORT_FOR_A_RATER.fullmatch, names))
    if columns.options.rows == "items" or (is_short and {"item", "input"} & set(roles)):
        _use_wide(columns, "annotator", dict(zip(names, answers, strict=True)))
        return [AnswerColumn(index, annotator=header[index]) for index in answers]
    if _shared_units(columns):
        raise _no_annotator(columns)
    if all(map(_YES_OR_NO.fullmatch, names)):
        columns.summary.notes.append(
            gettext(
                "The file names no annotator, so its answers were taken as one person's: {name}. "
                "Give another name with --annotator.",
                name=quote(name_of_file(columns.table)),
            )
        )
        return _by_criterion(columns, list(answers), name_of_file(columns.table))
    choices = []
    # Annotators share a scale, and so do items.
    is_one_scale = all(
        any(own & other for index, other in answers.items() if index != own_index)
        for own_index, own in answers.items()
    )
    if is_one_scale and not any(kinds.ASPECT.search(n) or _YES_OR_NO.match(n) for n in names):
        choices.append(Choice(gettext("Each column is an annotator"), {"rows": "items"}))
        if not {"input", "output", "system"} & set(roles):
            description = gettext("Each row is an annotator, and each column an item")
            choices.append(Choice(description, {"rows": "annotators"}))
    alone: dict[str, str | list[str]] = {"annotator": [name_of_file(columns.table)]}
    if is_one_scale and "item" in roles and any(map(kinds.names_a_system, names)):
        if "system" not in roles:
            description = gettext("Each column is a system, and one person gave all the answers")
            choices.append(Choice(description, alone | {"map": [f"system={GROUP}"]}))
        alone = alone | {"criterion": names}
    description = gettext("Each column is a criterion, and one person gave all the answers")
    choices.append(Choice(description, alone))
    raise AmbiguousError(
        gettext(
            "{file} does not say who gave the answers in {columns}. If a column names them, use "
            "--map annotator=COLUMN. Otherwise choose what fits:",
            file=file,
            columns=listing(names),
        ),
        choices,
    )


def _are_counts(columns: Columns, indexes: list[int]) -> bool:
    """Votes are known by the options that head them, or by adding up to the same in each row."""
    rows = [
        [parse_number(cells[index].strip() or "0") for index in indexes]
        for _, cells in islice(columns.table.rows(), _COMPARED_ROWS)
    ]
    counts = [[n for n in row if n is not None and n >= 0] for row in rows]
    if len(indexes) < 2 or counts != rows:
        return False
    if kinds.are_options([columns.table.header[index] for index in indexes]):
        return True
    # Ranks add up to the same too, but have no 0.
    totals = {sum(row) for row in counts}
    is_even = len(counts) >= _EVEN_TOTALS and len(totals) == 1 and min(totals) > 1
    return is_even and any(0 in row for row in counts) and len(set(map(tuple, counts))) > 1


def _kinds(cells: list[str]) -> set[str]:
    return {cell if parse_number(cell) is None else "a number" for cell in cells}


def _criterion_in(name: str) -> str:
    return "" if stem(name) in names_of(JUDGMENTS, "value") else name


def _take_first_column_as_item(columns: Columns) -> None:
    if "item" not in columns.roles and not columns.is_mapped("item") and _names_rows(columns):
        columns.assign("item", 0)


def _names_rows(columns: Columns) -> bool:
    """In a matrix the first column may name the rows, whatever it is called."""
    header, cells = columns.table.header, _sample(columns, 0)
    if 0 not in columns.free() or len(set(cells)) < len(cells):
        return False
    if kinds.is_key_name(header[0]) or 0 not in columns.free_and_named():
        return True
    # u1 is no more a key than u2 beside it is.
    stems = [found[1] for name in header[:2] if (found := _NUMBERED.fullmatch(name[:200]))]
    is_one_of_a_run = len(stems) == 2 and stems[0] == stems[1]
    is_name = parse_number(header[0]) is None and not is_one_of_a_run
    return is_name and len(cells) > 2 and not _looks_like_ratings(cells)


def _looks_like_ratings(cells: list[str]) -> bool:
    """Numbers that name rows are in order; a slider's answers may all differ, but are not."""
    numbers = [number for cell in cells if (number := parse_number(cell)) is not None]
    return len(numbers) == len(cells) and numbers != sorted(numbers) and max(numbers) <= 100


def _no_annotator(columns: Columns) -> InputError:
    return columns.missing(
        "annotator",
        "item,annotator,value",
        gettext(
            ", name each annotator's column with --annotator COLUMN, or name the file's one "
            "annotator with --annotator NAME"
        ),
    )
