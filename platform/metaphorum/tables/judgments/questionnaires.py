"""Tables with a row for each respondent: which item and criterion each column asks about."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from fnmatch import fnmatchcase
from itertools import chain, takewhile
from statistics import median
from typing import NamedTuple

from metaphorum.errors import AmbiguousError, Choice
from metaphorum.tables.findings import listing
from metaphorum.tables.judgments.kinds_of_columns import (
    ASPECT,
    holds_answers,
    is_about_the_respondent,
    is_answer_key,
    numbers_in,
    sample_of,
)
from metaphorum.tables.judgments.unfolding import chosen_criteria
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

# A grid's question and row, as Google and as Qualtrics write them.
_GRID = re.compile(r"(.+) \[(.+)\]|(.+) - (.+)", re.DOTALL)
_DIGITS = re.compile(r"[0-9]+")
_WORD = re.compile(r"[^\W\d_]+")
_LOOPED = re.compile(r"[0-9]+_(Q.+)")
_PLACE = re.compile(r"#([0-9]{1,5})")
_ABOUT_THE_SURVEY = re.compile(
    r"\b(?:this|the|our) (?:survey|study|questionnaire|task|experiment|instructions)\b|问卷|本次",
    re.IGNORECASE,
)
_ASKS = re.compile(rf"[?？؟]|^(?:please|rate|overall)\b|{_ABOUT_THE_SURVEY.pattern}", re.IGNORECASE)

# Columns by their places, each with the text of its question.
Questions = dict[int, str]


class Asked(NamedTuple):
    column: int
    criterion: str
    item: str


def sort_questions(table: Table, questions: Questions, options: ReadOptions) -> list[Asked]:
    """Columns that share a scale are items, unless their texts show several criteria."""
    titles = {at: title for at, title in questions.items() if not is_about_the_respondent(title)}
    scales = _by_scale({at: sample_of(table, at) for at in titles}, titles)
    if any(options.criteria.values()):
        usual = sorted(at for scale in scales for at in scale)
        named = {n: _columns_in(table, text or n, usual) for n, text in options.criteria.items()}
        return _numbered(table, named, questions)
    found: list[Asked] = []
    strays: list[int] = []
    for scale in scales:
        criteria = _criteria(table, {at: titles[at] for at in scale})
        if len(criteria) == 1 and len(scales) > 1:
            ends = dict.fromkeys(table.header[at][:60] for at in (scale[0], scale[-1]))
            criteria = {" – ".join(ends): scale}
        if len(criteria) == 1:
            strays += _strays({at: titles[at] for at in scale})
        found += _numbered(table, criteria, titles)
    names = list(dict.fromkeys(each.criterion for each in found))
    chosen = chosen_criteria(names, options, table.summary.file) if names else {}
    chosen = chosen or {name: name for name in names}
    found = [
        each._replace(criterion=chosen[each.criterion])
        for each in found
        if each.criterion in chosen
    ]
    if strays := [each.column for each in found if each.column in strays]:
        raise _are_they_items(table, found, {at: titles[at] for at in strays})
    return found


def _strays(titles: Questions) -> list[int]:
    """The few that break the others' pattern, as “How hard was it?” does after “Sentence 9”."""
    patterns: defaultdict[str, set[int]] = defaultdict(set)
    for at, title in titles.items():
        words = _DIGITS.sub("#", title.casefold()).split()
        for pattern in (words[:2], ["…", *words[-3:]]):
            patterns[" ".join(pattern)].add(at)
    usual = max(patterns.values(), key=len)
    if len(usual) < max(3, 2 * len(titles) / 3):
        return _asides(titles)
    return [at for at, title in titles.items() if at not in usual and not is_answer_key(title)]


def _asides(titles: Questions) -> list[int]:
    """Where the headings are the rated texts, the few questions that come before or after them."""
    asking = {at for at, title in titles.items() if _ASKS.search(title[:2000])}
    if len(asking) > len(titles) / 3:
        asking = {at for at in asking if _ABOUT_THE_SURVEY.search(titles[at][:2000])}
    if len(asking) > len(titles) / 3:
        return []
    ends = (takewhile(asking.__contains__, way) for way in (titles, reversed(titles)))
    return sorted(chain(*ends))


def _are_they_items(table: Table, found: list[Asked], strays: Questions) -> AmbiguousError:
    def options(without: Collection[int]) -> dict[str, str | list[str]]:
        criteria = defaultdict(list)
        for at, criterion, _item in found:
            if at not in without:
                criteria[criterion].append(at)
        return {"criterion": [_option(table, name, own) for name, own in criteria.items()]}

    return AmbiguousError(
        gettext(
            "In {file}, these questions are unlike the others: {columns}. Choose what fits:",
            file=table.summary.file,
            columns=listing(strays.values()),
        ),
        [
            Choice(gettext("They are no items"), options(strays)),
            Choice(gettext("They are items too"), options(())),
        ],
    )


def _columns_in(table: Table, text: str, usual: list[int]) -> list[int]:
    """A list such as `Q1,Q2_*,#7`: names, patterns and places."""
    found = []
    for part in [text] if text in table.header else map(str.strip, text.split(",")):
        if (place := _PLACE.fullmatch(part)) and 0 < int(place[1]) <= len(table.header):
            found.append(int(place[1]) - 1)
        else:
            fitting = [at for at in usual if "*" in part and fnmatchcase(table.header[at], part)]
            found += fitting or [table.require(part)]
    return found


def _by_scale(samples: dict[int, list[str]], titles: Questions) -> list[list[int]]:
    """Groups of columns with like answers. One that is like no other asks about something else."""
    numbers = {at: own for at, cells in samples.items() if (own := numbers_in(cells))}
    # A timer's or a code's numbers lie far above the ratings.
    limit = 3 * max(median(map(max, numbers.values())), 3) if numbers else 0
    rated = [
        at for at, own in numbers.items() if median(own) <= limit and holds_answers(samples[at])
    ]
    words = {at: cells for at, cells in samples.items() if cells and at not in numbers}
    seen = Counter(cell for cells in words.values() for cell in cells)
    groups: list[tuple[set[str], list[int]]] = []
    for at, cells in words.items():
        # Comments share a word such as “no” at most.
        is_shared = sum(seen[cell] > 1 for cell in cells) >= len(cells) / 3
        are_labels = holds_answers(cells) and all(cell.count(" ") < 2 for cell in cells)
        if is_shared or (are_labels and len(cells) < 3):
            # Questions that differ only in a number are alike, whatever was answered.
            said = {*cells, _DIGITS.sub("#", titles[at])}
            alike = [group for group in groups if group[0] & said]
            groups = [group for group in groups if not group[0] & said]
            columns = sorted([at, *(column for group in alike for column in group[1])])
            groups.append((said.union(*(group[0] for group in alike)), columns))
    scales = sorted(filter(None, [rated, *(columns for _answers, columns in groups)]))
    return [scale for scale in scales if len(scale) > 1] or scales


def _grouped(keys: dict[int, str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for at, key in keys.items():
        groups[key.strip(" _.:-")[:150] or "label"].append(at)
    return groups


def _is_even(groups: dict[str, list[int]]) -> bool:
    sizes = set(map(len, groups.values()))
    return len(groups) > 1 and len(sizes) == 1 and min(sizes) > 1


def _criteria(table: Table, titles: Questions) -> dict[str, list[int]]:
    aspects = {at: {w.casefold() for w in ASPECT.findall(title)} for at, title in titles.items()}
    shared = set.intersection(*aspects.values())
    if all(len(own - shared) == 1 for own in aspects.values()):
        return _grouped({at: min(own - shared) for at, own in aspects.items()})
    # Qualtrics names a question `3_Q5` in the third turn of a loop.
    looped = {at: f[1] for at in titles if (f := _LOOPED.fullmatch(table.header[at]))}
    if len(looped) == len(titles) and _is_even(_grouped(looped)):
        return _grouped(looped)
    repeated = _grouped({at: _DIGITS.sub("", title) for at, title in titles.items()})
    if _is_even(repeated) and (
        len(_grouped(titles)) == len(repeated) or all(" " in t for t in repeated)
    ):
        return repeated
    # Two questions about each of several things, as “How clear is X?” and “How true is X?”.
    openings = _grouped({at: " ".join(_WORD.findall(t[:200])[:2]) for at, t in titles.items()})
    recur = _is_even(openings) and len(titles) >= 3 * len(openings)
    ways = [openings if recur and not _is_even(repeated) else repeated]
    if len(grid := {at: f for at, t in titles.items() if (f := _GRID.fullmatch(t[:2000]))}) == len(
        titles
    ):
        ways = [_grouped({at: f[n] or f[n + 2] for at, f in grid.items()}) for n in (2, 1)]
    if not all(map(_is_even, ways)):
        return {"label": list(titles)}
    raise AmbiguousError(
        gettext("The questions of {file} may ask about several criteria.", file=table.summary.file),
        (
            Choice(
                gettext("The criteria are {names}", names=listing(way))
                if len(way) > 1
                else gettext("Each column is an item, and there is one criterion"),
                {"criterion": [_option(table, name, columns) for name, columns in way.items()]},
            )
            for way in [*ways, {"label": list(titles)}]
        ),
    )


def _option(table: Table, criterion: str, columns: list[int]) -> str:
    names = (name if (name := table.header[at]).isidentifier() else f"#{at + 1}" for at in columns)
    return f"{' '.join(criterion.replace('=', ' ').split())}={','.join(names)}"


def _numbered(table: Table, criteria: dict[str, list[int]], titles: Questions) -> list[Asked]:
    """Several criteria meet in an item by the numbers in their questions, or else by order."""
    if len(criteria) == 1:
        [(name, columns)] = criteria.items()
        keys = (
            table.header[at] if len(table.header[at]) <= 200 else f"#{at + 1}" for at in columns
        )
        return [Asked(at, name, key) for at, key in zip(columns, keys, strict=True)]
    items = {
        name: ["-".join(_DIGITS.findall(titles.get(at, "")[:200])) for at in columns]
        for name, columns in criteria.items()
    }
    first = set(next(iter(items.values())))
    if "" in first or any(set(own) != first or len(own) > len(first) for own in items.values()):
        items = {name: [str(n + 1) for n in range(len(own))] for name, own in criteria.items()}
    return [
        Asked(at, name, item)
        for name, columns in criteria.items()
        for at, item in zip(columns, items[name], strict=True)
    ]
