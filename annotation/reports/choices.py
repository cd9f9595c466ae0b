"""What a command's options change in a study that was read from files."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from annotation.stats.study import Exclusion, Study
from metaphorum.errors import InputError
from metaphorum.tables import parse_number
from metaphorum.tables.findings import listing

_PSEUDONYM = re.compile(
    r"[A-Za-z]{1,2}[-_ ]?\d{1,5}|(annotator|rater|simulated)[-_ ]?\d+|\d{1,5}|[A-Z]"
)


def with_choices(
    study: Study, *, exclude: Sequence[str], pairs: Sequence[str], copy_scores: Sequence[str]
) -> Study:
    """Apply `NAME[=REASON]` exclusions, `A,B` planned pairs and `CRITERION=NUMBER` copy scores."""
    exclusions = {exclusion.annotator: exclusion for exclusion in study.exclusions}
    for name, _, reason in (given.partition("=") for given in exclude):
        _require_known(name, study.named("annotator"), "annotator")
        exclusions[name] = Exclusion(name, reason or "No reason was given.")
    planned = []
    for first, _, second in (given.partition(",") for given in pairs):
        if not second or first == second:
            raise InputError(
                "Give a planned pair as two systems and a comma: --pair free,controlled."
            )
        for system in (first, second):
            _require_known(system, study.systems, "system")
        planned.append((first, second))
    criteria = {criterion.name: criterion for criterion in study.criteria}
    for name, _, score in (given.rpartition("=") for given in copy_scores):
        if (value := parse_number(score)) is None:
            raise InputError("Give a copy’s score as CRITERION=NUMBER: --copy-score fluency=4.")
        _require_known(name, criteria, "criterion")
        criteria[name] = replace(criteria[name], copy_value=value)
    return replace(
        study,
        criteria=tuple(criteria.values()),
        exclusions=tuple(exclusions.values()),
        planned_pairs=tuple(planned),
    )


def pseudonymised(study: Study, note: Callable[[str], None]) -> Study:
    """Reports get published, so names, addresses and marketplace IDs give way to numbers."""
    names = sorted(study.named("annotator"))
    if all(_PSEUDONYM.fullmatch(name) for name in names):
        return study
    pseudonyms = {name: f"A{n:0{len(str(len(names)))}}" for n, name in enumerate(names, 1)}
    note(
        "Annotators appear by pseudonym, numbered in alphabetical order; --keep-names keeps theirs."
    )
    tables: dict[str, Any] = {
        name: rows.assign(annotator=rows["annotator"].map(pseudonyms | {"": ""}).astype(object))
        for name, rows in study.answer_tables.items()
    }
    return replace(
        study,
        **tables,
        exclusions=tuple(replace(e, annotator=pseudonyms[e.annotator]) for e in study.exclusions),
    )


def _require_known(name: str, known: Collection[str], noun: str) -> None:
    if name not in known:
        raise InputError(f"The file has no {noun} “{name}”. It has: {listing(sorted(known))}.")
