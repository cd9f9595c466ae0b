"""A study read from files, for the commands that need no database."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from annotation.protocol.adaptive import Adaptive, exported_rule
from annotation.reports import span_tables
from annotation.stats.criteria import Criterion, option_answers, option_criteria
from annotation.stats.documents import DOCUMENT, grouping_columns
from annotation.stats.inferring import StatedWeights, infer_criterion, stated_lower, stated_weights
from annotation.stats.sequential import ExportedProgress
from annotation.stats.span_criteria import SpanScoring
from annotation.stats.study import (
    ANSWER_TABLES,
    OUTPUT_KEY,
    Exclusion,
    Interim,
    Metric,
    Study,
    answer_table,
)
from metaphorum.errors import InputError
from metaphorum.tables import (
    JUDGMENT_COLUMNS,
    Reading,
    ReadOptions,
    ScoreRecord,
    open_table,
    read_outputs,
    read_scores,
)
from metaphorum.tables.answer_tables import read_answers
from metaphorum.tables.columns import Columns
from metaphorum.tables.findings import NOT_USED, Findings, listing
from metaphorum.tables.lists import labels_in, parse_list
from metaphorum.tables.marks import holds_spans
from metaphorum.tables.names import JUDGMENTS
from metaphorum.text import CopyRule, is_copy, normalised, trimmed

Notes = Callable[[str], None]
_BATCH = 2000
_INTERIM = "interim"


def study_of_file(
    path: Path, options: ReadOptions, note: Notes, copy_rule: CopyRule = "normalised"
) -> Study:
    kind, reading = read_answers(path, options)
    progress, lower = _exported_progress(reading), stated_lower(reading)
    if kind in ANSWER_TABLES:
        study = _study_of_answers(kind, reading, path, note)
    else:
        study = _study_of_judgments(reading, path, options, note, copy_rule)
    study = _with_directions(study, lower)
    if progress is None:
        return study
    shares = dict.fromkeys(sorted(study.systems), progress.share)
    by_criterion = dict.fromkeys(sorted(study.named("criterion")), shares)
    interim = Interim(shares=by_criterion, **progress.model_dump(exclude={"share"}))
    return replace(study, interim=interim)


def _with_directions(study: Study, lower: set[str]) -> Study:
    criteria = tuple(
        replace(each, lower_is_better=True)
        if lower & {each.name, each.option_of, study.span_criteria.get(each.name)}
        else each
        for each in study.criteria
    )
    of_votes = sorted(lower & set(study.preferences["criterion"]))
    return replace(study, criteria=criteria, lower_is_better=tuple(of_votes))


def _exported_progress(reading: Reading[Any]) -> ExportedProgress | None:
    """Of several exports in one file, the least advanced. Another tool's column is left alone."""
    if reading.summary.columns.get(_INTERIM) != NOT_USED:
        return None
    place, found = reading.table.header.index(_INTERIM), []
    for cell in sorted({cells[place] for _number, cells in reading.table.rows()}):
        with suppress(ValidationError):
            found.append(ExportedProgress.model_validate_json(cell))
    if found:
        reading.summary.columns[_INTERIM] = _INTERIM
    return min(found, key=lambda each: (each.share, -each.additions), default=None)


def _study_of_judgments(
    reading: Reading[Any], path: Path, options: ReadOptions, note: Notes, copy_rule: CopyRule
) -> Study:
    every_row = pd.DataFrame(list(reading), columns=JUDGMENT_COLUMNS, dtype=object)
    for line in reading.summary.lines():
        note(line)
    every_row = every_row[every_row["applicable"].astype(bool)].astype({"rank": int})
    rows, exclusions = _that_count(every_row, path, note)
    _require_one_text_each(rows, path)

    answers = rows
    rows, criteria, scorings = _by_criterion(answers, options, stated_weights(reading))
    marked = answers[answers["criterion"].isin([scoring.name for scoring in scorings])]
    units = rows.drop_duplicates("unit")
    # Where the file gives outputs, an empty one is what its system wrote.
    written = units["output"] != ""
    has_outputs = units["unit"].isin(marked["unit"]) | written.any()
    is_output = written | ((units["system"] != "") & has_outputs)
    study = Study(
        rows,
        tuple(criteria),
        name=path.name,
        texts=dict(
            zip(units["unit"], units["output"].where(is_output, units["input"]), strict=True)
        ),
        exclusions=exclusions,
        simulated=bool(rows["simulated"].any()),
        spans=span_tables.one_row_each(marked),
        span_scorings=tuple(scorings),
    )
    named = rows[rows[DOCUMENT] != ""].drop_duplicates("item").set_index("item")[[DOCUMENT]]
    if not named.empty:
        study = replace(study, item_fields=named.rename_axis(None), document=DOCUMENT)
    elif rows["system"].any() and (groupings := grouping_columns(reading)):
        study = replace(study, item_fields=pd.DataFrame(groupings))
    if adaptive := exported_rule(set(rows["adaptive_labelling"]), units["unit"]):
        study = _as_adaptive(study, adaptive, note)
    shown = rows[rows["system"] != ""].drop_duplicates(OUTPUT_KEY)
    known = _with_copies(study, shown, copy_rule)
    # Copies are often left unrated, so finding none among the rated outputs proves nothing.
    return known if known.outputs["copy"].any() else study


def _that_count(
    every_row: pd.DataFrame, path: Path, note: Notes
) -> tuple[pd.DataFrame, tuple[Exclusion, ...]]:
    """With the rows of excluded annotators, which a report also has a use for."""
    counted, excluded = (every_row["status"] == status for status in ("counted", "excluded"))
    excluded &= ~every_row["annotator"].isin(every_row["annotator"][counted])
    rows = every_row if counted.all() else every_row[counted | excluded]
    if not counted.any():
        raise InputError(f"{path.name} holds no judgments that count: see its column “status”.")
    if left_out := len(every_row) - len(rows):
        note(f"Answers left out because their status is not “counted”: {left_out:,}.")
    names = sorted(set(every_row["annotator"][excluded]))
    return rows, tuple(Exclusion(name, "Marked as excluded in the file.") for name in names)


def _study_of_answers(kind: str, reading: Reading[Any], path: Path, note: Notes) -> Study:
    wanted = {**ANSWER_TABLES[kind], "status": object, "simulated": bool, DOCUMENT: object}
    every_row = _as_frame(iter(reading), wanted)
    for line in reading.summary.lines():
        note(line)
    rows, exclusions = _that_count(every_row, path, note)
    if kind == "best_worst":
        rows = rows.assign(member=rows["item"], unit=rows["item"], system="")
    table: dict[str, Any] = {kind: answer_table(kind, rows)}
    study = Study(
        pd.DataFrame(columns=JUDGMENT_COLUMNS),
        (),
        name=path.name,
        exclusions=exclusions,
        simulated=bool(rows["simulated"].any()),
        **table,
    )
    named = rows.loc[rows[DOCUMENT] != "", ["item", DOCUMENT]].drop_duplicates()
    if kind != "best_worst" and len(twice := named["item"][named.duplicated("item")]):
        raise InputError(
            f"Item “{twice.iloc[0]}” of {path.name} is in two documents. If the numbers start "
            "again in each document, give each item a key of its own."
        )
    if named.empty:
        groupings = grouping_columns(reading) if study.systems else {}
        return replace(study, item_fields=pd.DataFrame(groupings))
    fields = named.drop_duplicates("item").set_index("item").rename_axis(None)
    return replace(study, item_fields=fields, document=DOCUMENT)


def _as_frame(records: Iterator[Any], types: Mapping[str, type]) -> pd.DataFrame:
    """In batches, as a million records take four times the room of their table."""
    parts: dict[str, list[Any]] = {}
    while batch := list(islice(records, _BATCH)):
        for name, values in zip(batch[0]._fields, zip(*batch, strict=True), strict=True):
            if name in types:
                parts.setdefault(name, []).append(np.array(values, dtype=types[name]))
    columns = {
        name: pd.Series(np.concatenate(parts.pop(name)), dtype=types[name], copy=False)
        for name in list(parts)
    }
    return pd.DataFrame(columns, copy=False)


def _as_adaptive(study: Study, adaptive: Adaptive, note: Notes) -> Study:
    rows = study.judgments
    full = frozenset(filter(adaptive.gets_full_count, rows["unit"].unique()))
    note(f"The round was adaptive, so agreement comes from its {len(full):,} full-count units.")
    # Such a round has no scales, so numbers are the names of options.
    criteria = tuple(
        Criterion(each.name, "choice", "nominal") if each.is_numeric else each
        for each in study.criteria
    )
    return replace(
        study, criteria=criteria, agreement_units=full, label_method=adaptive.label_method
    )


def _by_criterion(
    rows: pd.DataFrame, read_options: ReadOptions, stated: Mapping[str, StatedWeights]
) -> tuple[pd.DataFrame, list[Criterion], list[SpanScoring]]:
    """Lists give a row and a criterion for each option, and spans for each of their figures."""
    criteria, parts, scorings = [], [], []
    for name, own in rows.groupby("criterion", sort=False):
        answers = set(own["value"])
        if holds_spans(answers):
            scoring, figures = span_tables.scored(name, own, read_options.weights, stated.get(name))
            scorings.append(scoring)
            criteria += scoring.criteria()
            parts += figures
            continue
        if not (options := labels_in(answers)):
            criteria.append(infer_criterion(name, answers, read_options.scale, given=len(own)))
            parts.append(own)
            continue
        criteria += option_criteria(name, options)
        said = {
            each: dict(option_answers(name, options, parse_list(each) or ())) for each in answers
        }
        for part, values in pd.DataFrame(said).T.items():
            parts.append(own.assign(criterion=part, value=own["value"].map(values)))
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True), criteria, scorings


def with_outputs(
    study: Study, path: Path, options: ReadOptions, copy_rule: CopyRule, note: Notes
) -> Study:
    """Take the texts, and so the copies, from a file of outputs that has their inputs too."""
    reading = read_outputs(path, options)
    records = [(r.item, r.system, r.rank, r.input or "", r.text) for r in reading]
    note(reading.summary.lines()[0])
    outputs = pd.DataFrame(records, columns=[*OUTPUT_KEY, "input", "output"])
    if len(study.preferences):
        return _with_lengths(study, outputs, path, note)
    matched = _matching(study, outputs, OUTPUT_KEY, path, note)
    if not outputs["input"].any():
        raise InputError(f"{path.name} needs a column “input”, to tell which outputs copy it.")
    texts = dict(zip(matched["unit"], matched["output"], strict=True))
    return _with_copies(replace(study, texts={**study.texts, **texts}), outputs, copy_rule)


def _with_lengths(study: Study, outputs: pd.DataFrame, path: Path, note: Notes) -> Study:
    """A vote does not say which of a system's outputs it saw, so several give no length."""
    only = outputs.drop_duplicates(["item", "system"], keep=False).set_index(["item", "system"])
    votes, lengths = study.preferences.copy(), only["output"].str.len()
    for side in "ab":
        wanted = pd.MultiIndex.from_frame(votes[["item", f"system_{side}"]])
        votes[f"length_{side}"] = lengths.reindex(wanted).to_numpy(dtype=float)
    unknown = int(votes[["length_a", "length_b"]].isna().any(axis=1).sum())
    if unknown == len(votes):
        raise InputError(
            f"No vote has both its outputs in {path.name}, by item and system. Use the same names "
            "in both files, with one output for each."
        )
    if unknown:
        note(f"{path.name} lacks an output of {unknown:,} votes, which count as of equal length.")
    return replace(study, preferences=votes)


def with_scores(
    study: Study,
    path: Path,
    options: ReadOptions,
    direction: Callable[[str], bool | None],
    note: Notes,
) -> Study:
    reading = read_scores(path, options)
    records = pd.DataFrame(list(reading), columns=ScoreRecord._fields)
    for line in reading.summary.lines():
        note(line)
    names = list(records["metric"].unique())
    scores = records.pivot(index=OUTPUT_KEY, columns="metric", values="value")[names].reset_index()
    _matching(study, scores, OUTPUT_KEY, path, note)
    metrics = {name: Metric(f"from {path.name}", direction(name)) for name in names}
    return replace(study, scores=scores.rename_axis(columns=None), metrics=metrics)


def with_fields(
    study: Study,
    fields: Sequence[str],
    judgments: Path,
    options: ReadOptions,
    items: Path | None,
    note: Notes,
) -> Study:
    """Take item fields from `items`, or else from the judgments' file, keyed as they were."""
    keys: dict[int, str] = {}
    if items:
        table, key = open_table(items, ReadOptions(encoding=options.encoding)), {}
    else:
        kind, reading = read_answers(judgments, options)
        table, key = reading.table, {"item": reading.mapping.get("item", "")}
        if kind == "preferences":
            # Their items may be known by a text, or by the row alone.
            keys, key = {each.row: each.item for each in reading}, {"item": table.header[0]}
    path = items or judgments
    keyed = ReadOptions(mapping=key, key_prefix=options.key_prefix)
    columns = Columns(table, keyed, {"item": JUDGMENTS["item"]})
    columns.recognise()
    places = {name: table.locate(name) for name in fields}
    for name, place in {"item": columns.roles.get("item"), **places}.items():
        if place is None:
            raise InputError(
                f"{path.name} has no column “{name}”. Its columns: {listing(table.header, 20)}. "
                "A file with the items’ fields can be given with --items."
            )
    read_key, findings = columns.key_reader("item"), Findings(columns.summary)
    keys = keys or {number: read_key(number, cells, findings) for number, cells in table.rows()}
    rows = pd.DataFrame(
        [cells for number, cells in table.rows() if number in keys],
        columns=range(len(table.header)),
    )
    values = pd.DataFrame(
        {name: rows[place].str.strip().to_numpy() for name, place in places.items()},
        index=list(keys.values()),
    )
    findings.conclude()
    varying = values.groupby(level=0).nunique().gt(1)
    for name in varying.columns[varying.any()]:
        raise InputError(
            f"“{name}” is not a field of items: item “{varying[name].idxmax()}” has several "
            "values of it. Choose a column that is the same in all of an item’s rows."
        )
    _matching(study, pd.DataFrame({"item": values.index.unique()}), ["item"], path, note)
    values = values[~values.index.duplicated() & values.index.isin(study.named("item"))]
    kept = study.item_fields.drop(columns=list(fields), errors="ignore")
    return replace(study, item_fields=values.join(kept, how="outer").fillna(""))


def _require_one_text_each(rows: pd.DataFrame, path: Path) -> None:
    """Ratings of different texts must not be taken for disagreement about one."""
    for column, plain in (("output", trimmed), ("input", normalised)):
        texts = rows.loc[rows[column] != "", ["unit", "item", column]].drop_duplicates()
        texts = texts[texts.duplicated("unit", keep=False)]
        distinct = texts.assign(text=texts[column].map(plain)).drop_duplicates(["unit", "text"])
        if len(items := distinct["item"][distinct.duplicated("unit")]):
            raise InputError(
                f"Item “{items.iloc[0]}” of {path.name} has two different {column}s that nothing "
                "tells apart. Give each its own item, system or rank. If they are one text, "
                f"ignore the column with --map {column}="
            )


def _with_copies(study: Study, outputs: pd.DataFrame, rule: CopyRule) -> Study:
    texts = zip(outputs["input"], outputs["output"], strict=True)
    copies = [bool(given) and is_copy(given, output, rule) for given, output in texts]
    return replace(study, outputs=outputs[OUTPUT_KEY].assign(copy=copies), copy_rule=rule)


def _matching(
    study: Study, table: pd.DataFrame, key: list[str], path: Path, note: Notes
) -> pd.DataFrame:
    """The table's rows that were judged. Those of outputs gain their `unit`."""
    if key == ["item"]:
        judged = pd.DataFrame({"item": sorted(study.named("item"))}, dtype=object)
    elif (judged := study.judgments[[*key, "unit"]].drop_duplicates(key)).empty:
        raise InputError(f"{path.name} can only be set beside ratings or labels of single outputs.")
    matched = judged.merge(table, on=key, suffixes=("", " in the table"))
    if matched.empty:
        theirs, ours = (listing(map(str, rows[key].iloc[0])) for rows in (table, judged))
        raise InputError(
            f"No row of {path.name} matches a judgment by {', '.join(key)}: it starts with "
            f"{theirs}, and the judgments with {ours}. Use the same names in both files."
        )
    known = pd.MultiIndex.from_frame(judged[key]).isin(pd.MultiIndex.from_frame(matched[key]))
    if not known.all():
        first = listing(map(str, judged.loc[~known, key].iloc[0]))
        note(
            f"{path.name} has no row for {(~known).sum():,} of the {len(judged):,} that were "
            f"judged, by {', '.join(key)}. The first is {first}."
        )
    return matched
