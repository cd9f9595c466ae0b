"""Which columns hold answers: one (long form), or one for each annotator, criterion or item."""

import re
from itertools import islice
from typing import NamedTuple

from metaphorum.errors import InputError
from metaphorum.tables.columns import Columns, check_names, split_wide
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.names import JUDGMENTS, TEXTS, names_of, stem
from metaphorum.tables.numbers import MISSING, parse_number
from metaphorum.wording import gettext


class AnswerColumn(NamedTuple):
    """A column of answers, and whatever its name settles for them."""

    index: int  # type: ignore[assignment]
    criterion: str = ""
    annotator: str = ""
    item: str = ""
    # The column that says, row by row, whose answers these are.
    given_by: int | None = None


_RATER = (
    r"(?:annotator|annot|ann|rater|coder|judge|worker|evaluator|labell?er|reviewer|participant|"
    r"observer|标注员|标注者|评分者)(?:[ _.-]?[0-9]+|[ _.-][^\W_]+|(?-i:[A-Z]))"
)
_RATER_COLUMN = re.compile(rf"(?:(.+?)[ _.:-]+)?({_RATER})(?:[ _.:-]+(.+))?", re.IGNORECASE)
_NUMBERED = re.compile(r"(.+?)[ _.-]?([0-9]+)")
_NOT_ANSWERS = re.compile(
    r"(?:^|[ _.-])(?:ids?|time|date|at|duration|comments?|notes?|remarks?|feedback|email|batch|"
    r"split|gold|truth|majority|mean|average|avg|total|sum|median|sd|std|count|consensus|final|"
    r"reference)(?:$|[ _.-])|备注|时间|日期|平均|总分"
    # These can also be part of a criterion's name, as in word_order.
    r"|^(?:(?:annotator|rater|worker|coder|judge|participant|user|native|first|last|presentation|"
    r"display|trial|item)[0-9]*[ _.-]?)?"
    r"(?:age|gender|name|country|language|order|position|agreement)$"
    # What survey tools add.
    r"|^(?:finished|progress|consent|attention.*|distribution.?channel|ip.?address|last.?page|"
    r"location.*|recipient.*|(?:start|end|recorded|submit).?date|response.?id)$",
    re.IGNORECASE,
)
_CRITERIA = {
    *("fluency", "adequacy", "coherence", "consistency", "relevance", "naturalness", "quality"),
    *("informativeness", "grammaticality", "metaphoricity", "creativity", "similarity", "novelty"),
}
_SAMPLE_ROWS = 2000
_COMPARED_ROWS = 50_000
_MOST_CATEGORIES = 30


def find_layout(columns: Columns) -> list[AnswerColumn]:
    table, options, roles = columns.table, columns.options, columns.roles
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
    return [
        column._replace(
            criterion=column.criterion or only_criterion,
            annotator=column.annotator or only_annotator,
        )
        for column in found
    ]


def _use_wide(columns: Columns, noun: str, named: dict[str, int]) -> None:
    check_names(gettext("the header"), dict.fromkeys(named, ""))
    columns.use_wide(noun, named)


def _sample(columns: Columns, index: int) -> list[str]:
    cells = (cells[index].strip() for _, cells in columns.table.rows())
    return list(islice((c for c in cells if c and c.casefold() not in MISSING), _SAMPLE_ROWS))


def _release_misfits(columns: Columns) -> None:
    """Some names mean different things in different files; the cells tell which."""
    roles, header = columns.roles, columns.table.header

    def guessed(role: str, *names: str) -> bool:
        return role in roles and not columns.is_mapped(role) and stem(header[roles[role]]) in names

    if guessed("criterion", "question") and (
        len(set(_sample(columns, roles["criterion"]))) > _MOST_CATEGORIES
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
    """Whether the cells are numbers, or a few short categories."""
    cells = _sample(columns, index)
    distinct = set(cells)
    if sum(parse_number(cell) is not None for cell in cells) > len(cells) / 2:
        return True
    return 0 < len(distinct) <= _MOST_CATEGORIES and max(map(len, distinct)) <= 40


def _candidates(columns: Columns) -> list[int]:
    header = columns.table.header
    return [
        index
        for index in columns.free_and_named()
        if not _NOT_ANSWERS.search(header[index])
        and stem(header[index]) not in TEXTS | names_of(JUDGMENTS, "item")
        and _holds_answers(columns, index)
    ]


def _varying(columns: Columns, indexes: list[int]) -> list[int]:
    """Those that differ between the rows of one unit, as answers do and an item's fields do not."""
    roles = columns.roles
    texts = () if "item" in roles else ("input", "output")
    naming = [roles[r] for r in ("item", "system", "rank", "criterion", *texts) if r in roles]
    firsts: dict[tuple[str, ...], list[str]] = {}
    found: set[int] = set()
    for _, cells in islice(columns.table.rows(), _COMPARED_ROWS if indexes else 0):
        first = firsts.setdefault(tuple(cells[index] for index in naming), cells)
        found.update(index for index in indexes if cells[index] != first[index])
    return sorted(found)


def _value_describes_the_item(columns: Columns) -> bool:
    """A column called “label” or “category” may be the gold label, beside the real answers."""
    index, roles = columns.roles["value"], columns.roles
    if columns.is_mapped("value") or "criterion" in roles or columns.table.header[index] == "value":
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
    people, answers = names_of(JUDGMENTS, "annotator"), names_of(JUDGMENTS, "value") | _CRITERIA
    naming = {found[2]: i for i, found in numbered.items() if stem(found[1]) in people}
    pairs = [
        AnswerColumn(index, _criterion_in(found[1]), given_by=naming[found[2]])
        for index, found in numbered.items()
        if found[2] in naming and stem(found[1]) in answers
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
    named = {header[index]: index for index in _candidates(columns)}
    if "value" in roles:
        columns.release("value")
    names_units = {"item", "input", "output"} & set(roles)
    if not names_units and "annotator" in roles and len(named) > 1:
        annotators = _sample(columns, roles["annotator"])
        if len(set(annotators)) == len(annotators) or "criterion" in roles:
            named = _on_one_scale(columns, named)
            _use_wide(columns, "item", named)
            return [AnswerColumn(index, item=name) for name, index in named.items()]
    if not named or "criterion" in roles:
        raise columns.missing(
            "value",
            "item,annotator,value",
            gettext(", or name each criterion's column with --criterion"),
        )
    _use_wide(columns, "criterion", named)
    return [AnswerColumn(index, criterion=name) for name, index in named.items()]


def _on_one_scale(columns: Columns, named: dict[str, int]) -> dict[str, int]:
    """Without the columns whose numbers all lie far above the others', such as a survey's timer."""
    numbers = {
        name: [n for cell in _sample(columns, index) if (n := parse_number(cell)) is not None]
        for name, index in named.items()
    }
    tops = sorted(max(own) for own in numbers.values() if own)
    limit = 3 * max(tops[len(tops) // 2], 3) if tops else 0
    return {name: i for name, i in named.items() if min(numbers[name], default=0) <= limit}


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
        if (match := _RATER_COLUMN.fullmatch(header[index][:200]))
        and not _NOT_ANSWERS.search(header[index])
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
    _take_first_column_as_item(columns)
    answers = {index: _kinds(_sample(columns, index)) for index in _candidates(columns)}
    is_data = _kinds(header).intersection(set().union(*answers.values())) and "item" not in roles
    # Annotators share a scale, so a column with nothing in common with the rest is something else.
    alike = all(
        any(own & other for index, other in answers.items() if index != own_index)
        for own_index, own in answers.items()
    )
    if (
        len(answers) < 2
        or is_data
        or not alike
        or any(stem(header[i]) in _CRITERIA for i in answers)
    ):
        raise _no_annotator(columns)
    _use_wide(columns, "annotator", {header[index]: index for index in answers})
    columns.summary.notes.append(
        gettext(
            "No column names the annotator, so {columns} were taken as annotators. Choose other "
            "columns with --annotator or --criterion.",
            columns=listing(header[i] for i in answers),
        )
    )
    return [AnswerColumn(index, annotator=header[index]) for index in answers]


def _kinds(cells: list[str]) -> set[str]:
    return {cell if parse_number(cell) is None else "a number" for cell in cells}


def _criterion_in(name: str) -> str:
    return "" if stem(name) in names_of(JUDGMENTS, "value") else name


def _take_first_column_as_item(columns: Columns) -> None:
    """In a matrix the first column names the rows, whatever it is called."""
    if "item" not in columns.roles and not columns.is_mapped("item") and 0 in columns.free():
        cells = _sample(columns, 0)
        is_name = parse_number(columns.table.header[0]) is None
        if is_name and len(set(cells)) == len(cells) > 2 and not _looks_like_ratings(cells):
            columns.assign("item", 0)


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
