"""Model judges' verdicts from a file, for a study that was read from another."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from annotation.reports.from_files import Notes, study_of_file, with_fields
from annotation.stats.criteria import NO, YES, Criterion
from annotation.stats.study import OUTPUT_KEY, Study, answer_table
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions, names, open_table, parse_number
from metaphorum.tables.answer_tables import read_answers
from metaphorum.tables.findings import listing
from metaphorum.tables.lists import parse_list
from metaphorum.tables.marks import Span

MAX_JUDGES = 50
# A judge answers twice only where a column tells the answers apart.
_TELL_REPEATS_APART = {names.stem(name) for name in ("sample", "position", "shown_order", "order")}


def with_verdicts(
    study: Study,
    path: Path,
    options: ReadOptions,
    note: Notes,
    *,
    document: str | None = None,
    items: Path | None = None,
) -> Study:
    """`options` are those of people's file. `document` is a field to replace the study's."""
    options = _options_for(path, options)
    _kind, reading = read_answers(path, options)
    if reading.summary.keyed_by_position:
        raise InputError(
            f"{path.name} has no column “item”, so its verdicts cannot be set beside people’s "
            "answers. Give both files one, with the same keys."
        )
    judged = study_of_file(path, options, note)
    renamed = {}
    if "criterion" not in reading.mapping and len(theirs := _questions(judged)) == 1:
        ours = _questions(study)
        renamed = {theirs.pop(): ours.pop()} if len(ours) == 1 else {}

    def own(rows: pd.DataFrame) -> pd.DataFrame:
        rows = judged.counted(rows)
        judge = rows["annotator"].replace("", path.stem)
        return rows.assign(judge=judge, criterion=rows["criterion"].replace(renamed))

    choices = own(judged.best_worst)
    choices = choices.assign(unit=choices["lineup"], value=choices["choice"].astype(str), rank=1)
    rows = pd.concat(
        [_as_peoples(study, own(_with_spans_scored(study, judged)), path, note), choices],
        ignore_index=True,
    )
    lengths = _lengths(study) | _lengths(judged)
    rows = rows.assign(
        sample=rows.groupby([*OUTPUT_KEY, "criterion", "judge"]).cumcount(),
        position=None,
        length=list(map(lengths.get, rows[OUTPUT_KEY].itertuples(index=False, name=None))),
    )
    found: dict[str, Any] = {
        "verdicts": answer_table("verdicts", rows),
        "verdict_votes": answer_table("verdict_votes", own(judged.preferences)),
    }
    result = replace(study, **found)
    _check(result, path, note)
    if (field := document or study.document or "") not in study.item_fields:
        return result
    if field != judged.document:
        with suppress(InputError):
            judged = with_fields(judged, [field], path, options, items, note)
    if field not in judged.item_fields:
        note(f"{path.name} has no column “{field}”, so only the rated items’ documents are known.")
        return result
    unrated = sorted(judged.named("item") - study.named("item"))
    return replace(result, unrated_fields=judged.item_fields[[field]].reindex(unrated).fillna(""))


def _options_for(path: Path, theirs: ReadOptions) -> ReadOptions:
    """What people's options say of meaning holds here too, and what they say of layout does not."""
    layout: dict[str, Any] = dict.fromkeys(
        ("format", "separator", "quoting", "header_row", "sheet")
    )
    options = replace(theirs, mapping={}, columns=(), annotators={}, weights={}, **layout)
    header = open_table(path, options).header
    stems = {names.stem(name): name for name in header}
    mapping = {role: name for role, name in theirs.mapping.items() if name in ("", *header)}

    def has(role: str) -> bool:
        return bool(mapping.get(role) or stems.keys() & names.names_of(names.JUDGMENTS, role))

    def present(named: dict[str, str]) -> dict[str, str]:
        return {name: column for name, column in named.items() if column in ("", *header)}

    if not has("annotator") and "model" in stems and stems.keys() & {"system", "winner"}:
        mapping["annotator"] = stems["model"]
    criteria = {} if has("criterion") else present(theirs.criteria)
    is_unnamed = not has("annotator") and (has("value") or any(criteria.values()))
    return replace(
        options,
        mapping=mapping,
        criteria=criteria,
        annotators={path.stem: ""} if is_unnamed else {},
        repeats="separate" if stems.keys() & _TELL_REPEATS_APART else theirs.repeats,
    )


def _lengths(study: Study) -> dict[tuple[str, str, int], int]:
    """By output. Where a file has inputs alone, they stand in as texts but are no outputs."""
    rows = study.judgments[[*OUTPUT_KEY, "unit", "input"]].drop_duplicates(OUTPUT_KEY)
    return {
        (item, system, rank): len(text)
        for item, system, rank, unit, given in rows.itertuples(index=False)
        if (text := study.texts.get(unit)) and (text != given or not system)
    }


def _questions(study: Study) -> set[str]:
    return study.named("criterion")


def _with_spans_scored(study: Study, judged: Study) -> pd.DataFrame:
    """The judges' judgments, with spans counted under people's categories and weights."""
    rows, scored = judged.judgments, []
    key = [*OUTPUT_KEY, "unit", "annotator"]
    for scoring in study.span_scorings:
        answers: dict[tuple[Any, ...], list[Span]] = {}
        marks = judged.spans.loc[judged.spans["criterion"] == scoring.name]
        for *about, start, category, severity in marks[
            [*key, "start", "category", "severity"]
        ].values:
            spans = answers.setdefault(tuple(about), [])
            if pd.notna(start) or category:
                spans.append(Span(None, None, category, severity))
        given = {span.severity for spans in answers.values() for span in spans}
        if scoring.severities and (unknown := given - {*scoring.severities, ""}):
            # A severity that no person chose keeps the weight that its own file gives it.
            (own,) = (each for each in judged.span_scorings if each.name == scoring.name)
            more = {severity: own.severities[severity] for severity in unknown}
            scoring = replace(scoring, severities={**scoring.severities, **more})
        scored += [
            (*about, *said)
            for about, spans in answers.items()
            for said in scoring.observations(spans)
        ]
    others = rows[~rows["criterion"].isin(list(judged.span_criteria))]
    return pd.concat(
        [others, pd.DataFrame(scored, columns=[*key, "criterion", "value"])], ignore_index=True
    )


def _as_peoples(study: Study, rows: pd.DataFrame, path: Path, note: Notes) -> pd.DataFrame:
    """The answers on people's criteria, written as people's are."""
    parts, given = [rows.iloc[:0]], set(rows["criterion"])
    for criterion in study.criteria:
        if criterion.name in given and criterion.is_measured:
            own = rows[rows["criterion"] == criterion.name]
            parts.append(own.assign(value=_values(study, criterion, own["value"], path, note)))
        elif criterion.option_of in given:
            # The judge never chose two options, so its answers were not read as lists.
            own = rows[rows["criterion"] == criterion.option_of]
            option = criterion.name.removeprefix(f"{criterion.option_of}:")
            chosen = [YES if option in (parse_list(v) or [v]) else NO for v in own["value"]]
            parts.append(own.assign(criterion=criterion.name, value=chosen))
        elif criterion.option_of:
            # No list of the judge's had this option, so it was never chosen.
            siblings = sorted(name for name in given if name.startswith(f"{criterion.option_of}:"))
            own = rows[rows["criterion"].isin(siblings[:1])]
            parts.append(own.assign(criterion=criterion.name, value=NO))
    if unknown := given - _questions(study) - {each.option_of for each in study.criteria}:
        note(f"People did not answer these criteria of {path.name}: {listing(sorted(unknown))}.")
    return pd.concat(parts, ignore_index=True)


def _values(
    study: Study, criterion: Criterion, values: pd.Series, path: Path, note: Notes
) -> pd.Series:
    theirs = set(study.judgments["value"][study.judgments["criterion"] == criterion.name])
    about = f"{path.name} answers {criterion.name} with"
    if not criterion.is_numeric:
        spelt = {answer.casefold(): answer for answer in sorted(theirs)}
        values = values.map(lambda own: own if own in theirs else spelt.get(own.casefold(), own))
        if strangers := sorted(set(values) - theirs):
            said = f"{about} {listing(strangers)}, and people with {listing(sorted(theirs))}."
            if theirs.isdisjoint(values):
                raise InputError(f"{said} Use the same answers in both files.")
            note(said)
        return values
    numbers = {own: parse_number(own) for own in values.unique()}
    if words := sorted(own for own, number in numbers.items() if number is None):
        raise InputError(
            f"{about} {listing(words)}, where people gave numbers. If that means “no answer”, "
            "name it with --missing."
        )
    values, people = values.map(numbers), sorted(map(float, theirs))
    low, high, span = values.min(), values.max(), people[-1] - people[0]
    if low < people[0] - span / 2 or high > people[-1] + span / 2:
        note(
            f"{about} {low:g} to {high:g}, and people with {people[0]:g} to {people[-1]:g}. "
            "Agreement and bias suppose one scale."
        )
    return values.astype(str)


def _check(study: Study, path: Path, note: Notes) -> None:
    judges = study.judge_names
    if len(judges) > MAX_JUDGES:
        raise InputError(
            f"{path.name} has {len(judges):,} judges, and a report takes at most {MAX_JUDGES}. "
            "Check that its column “judge” or “annotator” names the models."
        )
    excluded = {exclusion.annotator for exclusion in study.exclusions}
    if both := sorted(set(judges) & study.named("annotator") - excluded):
        raise InputError(
            f"“{both[0]}” is a judge in {path.name} and also an annotator in {study.name}, where "
            "its answers would count as a person’s. Remove them there, or rename one of the two."
        )
    votes = study.verdict_votes
    swapped = votes.rename(columns={"system_a": "system_b", "system_b": "system_a"})
    choices = study.best_worst.assign(unit=study.best_worst["lineup"])
    shared = set()
    for ours, theirs, key in (
        (study.judgments, study.verdicts, OUTPUT_KEY),
        (choices, study.verdicts, ["unit", "item"]),
        (study.preferences, pd.concat([votes, swapped]), ["item", "system_a", "system_b"]),
    ):
        if len(ours) and len(theirs):
            answered = ours[[*key, "criterion"]].drop_duplicates()
            shared |= set(theirs.merge(answered)["judge"])
    if not shared:
        raise InputError(
            f"No verdict in {path.name} is about something that people answered in {study.name}. "
            "The two must hold the same kind of answers, with the same names for items, systems "
            "and criteria."
        )
    if apart := sorted(set(judges) - shared):
        note(f"These judges answered nothing that people did: {listing(apart)}.")
