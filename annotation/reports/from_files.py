"""A study read from files, for the commands that need no database."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from annotation.protocol.adaptive import Adaptive, exported_rule
from annotation.stats.criteria import Criterion, option_answers, option_criteria
from annotation.stats.documents import DOCUMENT, grouping_columns
from annotation.stats.inferring import infer_criterion
from annotation.stats.study import OUTPUT_KEY, Exclusion, Metric, Study
from metaphorum.errors import InputError
from metaphorum.tables import (
    JUDGMENT_COLUMNS,
    ReadOptions,
    ScoreRecord,
    open_table,
    read_judgments,
    read_outputs,
    read_scores,
)
from metaphorum.tables.columns import Columns
from metaphorum.tables.findings import Findings, listing
from metaphorum.tables.lists import labels_in, parse_list
from metaphorum.tables.names import JUDGMENTS
from metaphorum.text import CopyRule, is_copy, normalised, trimmed

Notes = Callable[[str], None]


def study_of_file(
    path: Path, options: ReadOptions, note: Notes, copy_rule: CopyRule = "normalised"
) -> Study:
    reading = read_judgments(path, options, everything=True)
    every_row = pd.DataFrame(list(reading), columns=JUDGMENT_COLUMNS, dtype=object)
    for line in reading.summary.lines():
        note(line)
    every_row = every_row[every_row["applicable"].astype(bool)].astype({"rank": int})
    counted, excluded = (every_row["status"] == status for status in ("counted", "excluded"))
    excluded &= ~every_row["annotator"].isin(every_row["annotator"][counted])
    rows = every_row[counted | excluded]
    if not counted.any():
        raise InputError(f"{path.name} holds no judgments that count: see its column “status”.")
    if left_out := len(every_row) - len(rows):
        note(f"Answers left out because their status is not “counted”: {left_out:,}.")

    _require_one_text_each(rows, path)

    rows, criteria = _by_criterion(rows, options.scale)
    units = rows.drop_duplicates("unit")
    study = Study(
        rows,
        tuple(criteria),
        name=path.name,
        texts=dict(
            zip(
                units["unit"],
                units["output"].where(units["output"] != "", units["input"]),
                strict=True,
            )
        ),
        exclusions=tuple(
            Exclusion(name, "Marked as excluded in the file.")
            for name in sorted(set(every_row["annotator"][excluded]))
        ),
        simulated=bool(rows["simulated"].any()),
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
    rows: pd.DataFrame, scale: tuple[float, float] | None
) -> tuple[pd.DataFrame, list[Criterion]]:
    """Answers that are lists become a row and a criterion for each option."""
    criteria, parts = [], []
    for name, own in rows.groupby("criterion", sort=False):
        answers = set(own["value"])
        if not (options := labels_in(answers)):
            criteria.append(infer_criterion(name, answers, scale, given=len(own)))
            parts.append(own)
            continue
        criteria += option_criteria(name, options)
        said = {
            each: dict(option_answers(name, options, parse_list(each) or ())) for each in answers
        }
        for part, values in pd.DataFrame(said).T.items():
            parts.append(own.assign(criterion=part, value=own["value"].map(values)))
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True), criteria


def with_outputs(
    study: Study, path: Path, options: ReadOptions, copy_rule: CopyRule, note: Notes
) -> Study:
    """Take the texts, and so the copies, from a file of outputs that has their inputs too."""
    reading = read_outputs(path, options)
    records = [(r.item, r.system, r.rank, r.input or "", r.text) for r in reading]
    note(reading.summary.lines()[0])
    outputs = pd.DataFrame(records, columns=[*OUTPUT_KEY, "input", "output"])
    matched = _matching(study, outputs, OUTPUT_KEY, path, note)
    if not outputs["input"].any():
        raise InputError(f"{path.name} needs a column “input”, to tell which outputs copy it.")
    texts = dict(zip(matched["unit"], matched["output"], strict=True))
    return _with_copies(replace(study, texts={**study.texts, **texts}), outputs, copy_rule)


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
    if items:
        table, key = open_table(items, ReadOptions(encoding=options.encoding)), {}
    else:
        reading = read_judgments(judgments, options)
        table, key = reading.table, {"item": reading.mapping.get("item", "")}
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
    rows = pd.DataFrame([cells for _, cells in table.rows()], columns=range(len(table.header)))
    values = pd.DataFrame(
        {name: rows[place].str.strip().to_numpy() for name, place in places.items()},
        index=[read_key(number, cells, findings) for number, cells in table.rows()],
    )
    findings.conclude()
    varying = values.groupby(level=0).nunique().gt(1)
    for name in varying.columns[varying.any()]:
        raise InputError(
            f"“{name}” is not a field of items: item “{varying[name].idxmax()}” has several "
            "values of it. Choose a column that is the same in all of an item’s rows."
        )
    _matching(study, pd.DataFrame({"item": values.index.unique()}), ["item"], path, note)
    values = values[~values.index.duplicated() & values.index.isin(study.judgments["item"])]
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
    """The table's rows that were judged, each with its `unit`."""
    judged = study.judgments[[*key, "unit"]].drop_duplicates(key)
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
