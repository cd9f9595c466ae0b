"""Every figure of a study, as data ready for JSON. docs/reports.md describes each key."""

from collections.abc import Callable
from dataclasses import asdict, replace

import pandas as pd

from annotation.stats import agreement, copies
from annotation.stats.answers import distribution, with_bins
from annotation.stats.best_worst import best_worst_entry
from annotation.stats.correlation.report import correlation_report
from annotation.stats.documents import INDEPENDENT, document_field, looks_like_grouping
from annotation.stats.estimate import NOT_NUMBERS, Json
from annotation.stats.judges import add_judges
from annotation.stats.options import ReportOptions
from annotation.stats.preferences import preferences_entry
from annotation.stats.ratings import (
    as_ratings,
    by_system,
    given_once,
    has_mean,
    judgments_of,
    output_means,
    with_documents,
)
from annotation.stats.repetition import repetition_entry
from annotation.stats.sets import sets_entry
from annotation.stats.spans import spans_entry
from annotation.stats.study import OUTPUT_KEY, Criterion, Metric, Study
from annotation.stats.systems import UNBOUNDED, Bounds, Rules, describe, systems_entry
from annotation.stats.threads import one_blas_thread
from annotation.stats.variation import variation_entry
from metaphorum import __version__
from metaphorum.errors import InputError
from metaphorum.wording import gettext, gettext_noop

FORMAT_VERSION = 1
METHOD = "crossed-items-annotators-1"
REVISION = 2
"""Raised by a release that corrects a method; `bundles.verifying.CORRECTIONS` says which."""
MAX_SYSTEMS = 100
MAX_SYSTEMS_IN_VOTES = 500
MAX_CRITERIA = 200
MAX_GROUPS = 50

FREE_TEXT = gettext_noop("The answers are free text.")


@one_blas_thread()
def build_report(
    study: Study,
    options: ReportOptions | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Json:
    """The same study and options always give the same report."""
    options = options or ReportOptions()
    _check(study, options)
    if options.document:
        chosen = document_field(options.document, list(study.item_fields))
        study = replace(study, document=chosen or INDEPENDENT)
    criteria, analysed = {}, []
    for done, criterion in enumerate(study.criteria):
        if progress:
            progress(done, len(study.criteria))
        if options.level and criterion.is_numeric:
            criterion = replace(criterion, level=options.level)
        question = criterion.option_of or study.span_criteria.get(criterion.name)
        if {criterion.name, question} & set(options.lower_is_better):
            criterion = replace(criterion, lower_is_better=True)
        criteria[criterion.name] = _criterion_entry(study, criterion, options)
        analysed.append((criterion, _rules(study, criterion)))
    report: Json = {
        "format_version": FORMAT_VERSION,
        "name": study.name,
        "simulated": study.simulated,
        "version": __version__,
        "method": METHOD,
        "revision": REVISION,
        "options": options.model_dump(mode="json"),
        "criteria": criteria,
        "preferences": preferences_entry(study, options),
        "best_worst": best_worst_entry(study, options),
        "sets": sets_entry(study),
        "copies": copies.copies_entry(study),
        "metrics": _metrics(study),
        "repetition": repetition_entry(study, criteria),
        "breakdown_fields": _breakdown_fields(study),
        "documents": _documents(study),
        "document_fields": [
            name for name, own in study.item_fields.items() if 1 < own.nunique() < len(own)
        ],
        "groupings": _groupings(study),
        "interim": _interim(study),
        "additions": study.interim.additions if study.interim else 0,
        "spans": spans_entry(study),
        "planned_pairs": [list(pair) for pair in study.planned_pairs],
        "exclusions": [asdict(exclusion) for exclusion in study.exclusions],
        "amendments": [asdict(amendment) for amendment in study.amendments],
        "agreement_sample": None if study.agreement_units is None else len(study.agreement_units),
    }
    add_judges(report, study, analysed, options.epsilon)
    return report


def _breakdown_fields(study: Study) -> list[str]:
    """The fields that have few enough values to break results down by."""
    return [name for name, count in _group_counts(study).items() if 1 < count <= MAX_GROUPS]


def _group_counts(study: Study) -> dict[str, int]:
    of_items = {name: study.item_fields[name].nunique() for name in study.item_fields}
    return of_items | {name: len(set(own.values())) for name, own in study.annotator_fields.items()}


def _interim(study: Study) -> Json | None:
    if study.interim is None or study.interim.done == study.interim.planned:
        return None
    entry = asdict(study.interim)
    del entry["additions"]
    systems = {system for shares in entry.pop("shares").values() for system in shares}
    return entry | {"systems": sorted(systems)}


def _documents(study: Study) -> Json | None:
    if study.document not in study.item_fields:
        return None
    judged = study.item_fields[study.document].reindex(list(study.named("item"))).fillna("")
    alone = int((judged == "").sum())
    return {"field": study.document, "count": judged[judged != ""].nunique() + alone}


def _groupings(study: Study) -> dict[str, int]:
    """The fields that may name documents, with their numbers of values, until somebody has said."""
    return {
        name: values.nunique()
        for name, values in study.item_fields.items()
        if study.document is None and looks_like_grouping(name, values)
    }


def _check(study: Study, options: ReportOptions) -> None:
    for what, count, limit in (
        ("systems", study.judgments["system"].nunique(), MAX_SYSTEMS),
        ("systems", len(study.systems), MAX_SYSTEMS_IN_VOTES),
        ("criteria", max(len(study.criteria), len(study.named("criterion"))), MAX_CRITERIA),
    ):
        if count > limit:
            raise InputError(
                gettext(
                    "There are {count:,} {what}, and a report takes at most {limit}. Check that "
                    "the right column names them, or analyse fewer at a time.",
                    count=count,
                    what=what,
                    limit=limit,
                )
            )
    names = {name for each in study.criteria for name in (each.name, each.option_of) if name}
    names |= study.named("criterion")
    if unknown := set(options.lower_is_better) - names:
        raise InputError(
            gettext(
                "There is no criterion “{name}” in which lower could be better. The criteria: "
                "{known}.",
                name=min(unknown),
                known=", ".join(sorted(names)),
            )
        )
    for name in options.by:
        if (count := _group_counts(study).get(name)) is None:
            known = ", ".join(_breakdown_fields(study)) or "none"
            if name.startswith("questionnaire:") and not study.annotator_fields:
                raise InputError(
                    gettext(
                        "“{name}” needs each annotator's answers to a questionnaire. A bundle "
                        "holds only their counts, so ask for this breakdown in the report of the "
                        "round that has the questionnaire. Fields to break down by here: {known}.",
                        name=name,
                        known=known,
                    )
                )
            raise InputError(
                gettext(
                    "The items have no field “{name}”. Fields to break down by: {known}.",
                    name=name,
                    known=known,
                )
            )
        if count > MAX_GROUPS:
            raise InputError(
                gettext(
                    "The field “{name}” has {count:,} values, and a breakdown takes at most "
                    "{most}. Choose a field that puts the items into groups.",
                    name=name,
                    count=count,
                    most=MAX_GROUPS,
                )
            )


def _criterion_entry(study: Study, criterion: Criterion, options: ReportOptions) -> Json:
    rows = judgments_of(study, criterion)
    entry: Json = {
        "type": criterion.type,
        "minimum": criterion.minimum,
        "maximum": criterion.maximum,
        "answer_labels": dict(criterion.labels),
        "positive": criterion.positive,
        "copy_value": criterion.copy_value,
        "lower_is_better": criterion.lower_is_better,
        # Spans without severities may be errors or metaphors, so nobody is called the best.
        "has_direction": criterion.lower_is_better or criterion.name not in study.span_criteria,
        "correlations": {},
    }
    if criterion.type == "text":
        alpha = {"level": criterion.level, "value": None, "ci": None, "reason": FREE_TEXT}
        nothing = {"systems": {}, "comparisons": [], "comparisons_reason": FREE_TEXT}
        return _counts(rows) | {"alpha": alpha} | nothing | entry

    rows = with_documents(study, with_bins(criterion, rows))
    entry = _results(study, criterion, rows, options) | entry
    entry["agreement"] = agreement.agreement_entry(study, criterion, rows, options)
    entry |= agreement.annotator_entries(study, criterion, rows, options)
    entry["breakdowns"] = {
        name: _breakdown(study, criterion, rows, name, options) for name in options.by
    }
    if study.exclusions:
        everyone = with_bins(criterion, judgments_of(study, criterion, excluded=True))
        entry["with_excluded"] = _results(
            study, criterion, with_documents(study, everyone), options
        )
    if not has_mean(criterion):
        return entry

    entry["variation"] = variation_entry(
        {name: as_ratings(group) for name, group in by_system(rows).items()},
        study.planned_pairs,
        _bounds(criterion),
    )
    entry["copy_treatments"] = {
        name: systems_entry(ratings, _rules(study, criterion))
        for name, ratings in copies.treatments(study, criterion, rows).items()
    }
    if options.z_scores:
        for name, group in by_system(_with_z_scores(rows)).items():
            found = describe(as_ratings(group, "z"))
            entry["systems"][name]["z"] = {
                k: found[k] for k in ("mean", "ci", "reason") if k in found
            }
    if not study.scores.empty or study.system_scores:
        means, progress = output_means(study, criterion), study.progress(criterion.name)
        entry |= correlation_report(study, means, seed=options.seed, progress=progress)
    return entry


def _results(
    study: Study, criterion: Criterion, rows: pd.DataFrame, options: ReportOptions
) -> Json:
    """Counts, alpha, systems and comparisons: the figures that are repeated for any subset."""
    groups = by_system(rows)
    if has_mean(criterion):
        ratings = {name: as_ratings(group) for name, group in groups.items()}
        compared = systems_entry(ratings, _rules(study, criterion))
    else:
        no_mean = {"mean": None, "ci": None, "mean_of_ratings": None, "reason": NOT_NUMBERS}
        systems = {
            name: no_mean
            | {
                "items": group["item"].nunique(),
                "units": group["unit"].nunique(),
                "ratings": len(group),
            }
            for name, group in groups.items()
        }
        compared = {"systems": systems, "comparisons": [], "comparisons_reason": NOT_NUMBERS}
    for name, group in groups.items():
        compared["systems"][name] |= {
            "distribution": distribution(group),
            "alpha": agreement.alpha_entry(study, criterion, group, options),
        }
    return (
        _counts(rows)
        | {"alpha": agreement.alpha_entry(study, criterion, rows, options)}
        | compared
        | {"distribution": distribution(given_once(rows))}
    )


def _counts(rows: pd.DataFrame) -> Json:
    return {
        "judgments": len(given_once(rows)),
        "units": rows["unit"].nunique(),
        "annotators": rows["annotator"].nunique(),
    }


def _rules(study: Study, criterion: Criterion) -> Rules:
    progress = study.progress(criterion.name)
    return Rules(study.planned_pairs, _bounds(criterion), criterion.lower_is_better, progress)


def _bounds(criterion: Criterion) -> Bounds:
    if not criterion.is_numeric:
        return 0.0, 1.0
    if criterion.minimum is None:
        return UNBOUNDED
    return criterion.minimum, UNBOUNDED[1] if criterion.maximum is None else criterion.maximum


def _breakdown(
    study: Study, criterion: Criterion, rows: pd.DataFrame, field: str, options: ReportOptions
) -> Json:
    results = {}
    for name, group in study.groups(rows, field):
        if "document_code" in group and group["document_code"].nunique() == 1:
            # The results of a group that is one document are about that document.
            group = group.drop(columns="document_code")
        results[name] = _results(study, criterion, group, options)
    return results


def _with_z_scores(rows: pd.DataFrame) -> pd.DataFrame:
    """Standardise by each annotator's own mean and SD; one who never varies gives zeros."""
    habits = given_once(rows).groupby("annotator", observed=False)["score"].agg(["mean", "std"])
    mean, sd = habits.to_numpy()[rows["annotator"].cat.codes].T
    return rows.assign(z=((rows["score"] - mean) / pd.Series(sd).where(sd > 1e-12)).fillna(0))


def _metrics(study: Study) -> Json:
    """Each automatic metric's figure for each system: its own, or else the mean over outputs."""
    columns = [name for name in study.scores if name not in OUTPUT_KEY]
    means = study.scores.sort_values(OUTPUT_KEY).groupby("system")[columns].mean()
    figures = {name: means[name].dropna().to_dict() for name in columns} | dict(study.system_scores)
    if not figures:
        return {}
    excluded = study.judgments["annotator"].isin([each.annotator for each in study.exclusions])
    rated = study.judgments.loc[~excluded, OUTPUT_KEY].drop_duplicates()
    described = {name: study.metrics.get(name, Metric()) for name in figures}
    return {
        name: {
            "signature": described[name].signature,
            "higher_is_better": described[name].higher_is_better,
            "systems": {
                system: float(value)
                for system, value in values.items()
                if system and system not in described[name].stale
            },
            "stale": list(described[name].stale),
            "outputs": None if name in study.system_scores else _overlap(study, name, rated),
        }
        for name, values in figures.items()
    }


def _overlap(study: Study, metric: str, rated: pd.DataFrame) -> Json:
    """For each system, how far the outputs that a metric scored are those that people rated."""
    scored = study.scores.loc[study.scores[metric].notna(), [*OUTPUT_KEY, metric]]
    is_rated = pd.MultiIndex.from_frame(scored[OUTPUT_KEY]).isin(pd.MultiIndex.from_frame(rated))
    both = scored[is_rated].sort_values(OUTPUT_KEY).groupby("system")[metric]
    counts, means, rated_counts = both.size(), both.mean(), rated["system"].value_counts()
    return {
        system: {
            "scored": int(count),
            "rated": int(rated_counts.get(system, 0)),
            "both": int(counts.get(system, 0)),
            "mean_of_rated": float(means[system]) if system in means else None,
        }
        for system, count in scored.groupby("system").size().items()
        if system
    }
