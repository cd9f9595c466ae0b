"""Exports of Qualtrics, Google Forms and Microsoft Forms: a row for each respondent."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from metaphorum.errors import InputError
from metaphorum.tables.findings import NOT_USED, Findings, Summary, listing, quote
from metaphorum.tables.judgments.kinds_of_columns import sample_of
from metaphorum.tables.judgments.questionnaires import Questions, sort_questions
from metaphorum.tables.judgments.unfolding import long_table
from metaphorum.tables.names import JUDGMENTS, names_of, normalise, stem
from metaphorum.tables.nested import cell_of, follow, parse_nested
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext


def _names(text: str) -> frozenset[str]:
    return frozenset(map(normalise, text.split(",")))


_TIMESTAMP = _names(
    "Timestamp,Zeitstempel,Horodateur,Marca temporal,Carimbo de data/hora,Tijdstempel,"
    "Informazioni cronologiche,Sygnatura czasowa,Отметка времени,时间戳记,時間戳記,タイムスタンプ,"
    "타임스탬프"
)
_STARTED = _names(
    "Start time,Startzeit,Heure de début,Hora de inicio,Hora de início,开始时间,開始時刻"
)
_OF_FORMS = _names(
    "Email,Email Address,Username,Name,Nom,Nombre,Nome,名称,名前,Last modified time,Language"
)
_OF_QUALTRICS = _names(
    "StartDate,EndDate,Status,IPAddress,Progress,Duration,Finished,RecordedDate,ResponseId,"
    "RecipientLastName,RecipientFirstName,RecipientEmail,ExternalReference,LocationLatitude,"
    "LocationLongitude,LocationAccuracy,DistributionChannel,UserLanguage"
)
# Timers, the order of display, the browser, and the box beside “Other”.
_NO_QUESTION = re.compile(
    r"_(?:DO|ADO)(?:_|$)|_(?:First.Click|Last.Click|Page.Submit|Click.Count|Browser|Version|"
    r"Operating.System|OS|Resolution|NPS_GROUP)$|_[0-9]+_TEXT$",
    re.IGNORECASE,
)
# Previews, test responses and spam, in words or as Qualtrics numbers them.
_NOT_REAL = re.compile(r"1|2|8|9|12|17|.*(?:preview|test|spam).*", re.IGNORECASE)
_OF_A_QUIZ = re.compile(r"(?:Points|Feedback) - .*|.* \[(?:Score|Feedback)\]", re.DOTALL)
_SEEN_AND_UNANSWERED = "-99"


class _Survey(NamedTuple):
    layout: str
    questions: Questions
    # The columns that together name a respondent.
    respondent: list[int]
    more_header_rows: int = 0
    is_real: Callable[[list[str]], bool] = lambda cells: True


def _qualtrics(table: Table) -> _Survey | None:
    """Below the names come the questions' texts and, in a CSV file, their IDs as JSON."""
    header, rows = table.header, [cells for _, cells in islice(table.rows(), 2)]
    is_old = header[0] == "V1" and normalise(rows[0][0]) == "responseid"
    ids = [cell_of(follow(parse_nested(cell), "ImportId")) for cell in rows[-1]]
    names = [
        stem(rows[0][at] if is_old and name[0] == "V" else name) for at, name in enumerate(header)
    ]
    if not (any(ids) or is_old or ("responseid" in names and len(_OF_QUALTRICS & set(names)) > 3)):
        return None
    key = [at for at, name in enumerate(names) if name == "responseid" or ids[at] == "_recordId"]
    # Somebody may have deleted the row of texts.
    has_texts = any(ids) or not rows[0][key[0]].startswith("R_")
    questions = {}
    for at, name in enumerate(header):
        title = rows[0][at] if has_texts else name
        # Embedded data has its name for its text.
        is_question = "QID" in ids[at] if any(ids) else title != name or not has_texts
        is_own = names[at] in _OF_QUALTRICS or (is_old and re.fullmatch(r"V[0-9]+", name))
        if ids[at].endswith("_TEXT") and _are_comments(sample_of(table, at)[2:]):
            continue
        if is_question and not (
            is_own or _NO_QUESTION.search(name) or _NO_QUESTION.search(ids[at])
        ):
            questions[at] = title.removesuffix(" - Selected Choice")
    kinds = [at for at, name in enumerate(names) if name in ("status", "distributionchannel")]
    return _Survey(
        gettext("Qualtrics export"),
        questions,
        key,
        has_texts + any(ids),
        lambda cells: not any(_NOT_REAL.fullmatch(cells[at].strip()) for at in kinds),
    )


def _are_comments(cells: list[str]) -> bool:
    """A text box may also take a number or a label, but those are short or come again."""
    return len(set(cells)) == len(cells) and any(" " in cell for cell in cells)


def _forms(table: Table) -> _Survey | None:
    header, stems = table.header, list(map(stem, table.header))
    if stems[0] == "id" and len(stems) > 3 and stems[1] in _STARTED:
        layout, first, respondent = gettext("Microsoft Forms export"), 4, [0, 1]
    elif stems[0] in _TIMESTAMP:
        layout, first, respondent = gettext("Google Forms export"), 1, [0]
    else:
        return None
    # A table of ratings may begin with a time as well. “Score” is also a quiz's total.
    about_units = names_of(JUDGMENTS, "item", "system", "criterion", "input", "output", "value")
    if (about_units - {"score"}).intersection(stems[first:]):
        return None
    named = [at for at, name in enumerate(stems) if name in names_of(JUDGMENTS, "annotator")]
    if named and len(set(people := sample_of(table, named[0]))) < 0.8 * len(people):
        return None
    questions = {
        at: name.removesuffix(f" ({at + 1})")
        for at, name in enumerate(header)
        if at >= first and at not in named and stems[at] not in _OF_FORMS
        if not _OF_A_QUIZ.fullmatch(name)
    }
    return _Survey(layout, questions, named[:1] or respondent)


def is_export(table: Table, options: ReadOptions) -> bool:
    is_mapped = any(options.mapping.get(role) for role in ("item", "value", "input", "output"))
    return bool(_qualtrics(table) or (not is_mapped and _forms(table)))


def to_long_table(table: Table, options: ReadOptions) -> Table:
    survey = _qualtrics(table) or _forms(table)
    assert survey is not None
    mapped = {role: table.require(name) for role, name in options.mapping.items() if name}
    if unknown := mapped.keys() - {"annotator", "system"}:
        raise InputError(
            gettext(
                "In {file}, --map can name {known}; not {role}. Choose among the answers "
                "with --criterion.",
                file=table.summary.file,
                known="annotator, system",
                role=quote(min(unknown)),
            )
        )
    naming = [mapped["annotator"]] if "annotator" in mapped else survey.respondent

    def responses(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.rows -= survey.more_header_rows
        for number, cells in islice(table.rows(), survey.more_header_rows, None):
            if survey.is_real(cells):
                yield number, ["" if cell == _SEEN_AND_UNANSWERED else cell for cell in cells]
            else:
                findings.remark(number, gettext("Previews, tests and spam, left out"))

    real = table.derive(table.header, responses)
    questions = {at: text for at, text in survey.questions.items() if at not in mapped.values()}
    asked = sort_questions(real, questions, options)

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout = survey.layout
        summary.columns = dict.fromkeys(table.header, NOT_USED)
        summary.columns |= {table.header[at]: "annotator" for at in naming}
        summary.columns |= {table.header[at]: role for role, at in mapped.items()}
        for at, criterion, _item in asked:
            summary.columns[table.header[at]] = gettext("criterion {given}", given=quote(criterion))
        if unread := sorted(questions.keys() - {each.column for each in asked}):
            summary.notes.append(
                gettext(
                    "Questions not read as items: {columns}. To choose the items yourself, list "
                    "their columns as in --criterion fluency=Q1,Q2.",
                    columns=listing(table.header[at] for at in unread),
                )
            )
        seen: Counter[str] = Counter()
        for number, cells in real.rows():
            name = " ".join(cells[at].strip() for at in naming).strip() or f"row {number}"
            seen[name] += 1
            # Two people may have answered in the same second.
            if seen[name] > 1 and stem(table.header[naming[0]]) in _TIMESTAMP:
                name = f"{name} ({seen[name]})"
            system = cells[mapped["system"]] if "system" in mapped else ""
            for at, criterion, item in asked:
                if cells[at].strip():
                    yield number, [item, system, criterion, name, cells[at]]

    return long_table(real, options, rows, ["item", "system", "criterion", "annotator", "value"])
