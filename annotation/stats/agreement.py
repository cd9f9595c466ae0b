"""The part of a report that says how far annotators agree on one criterion."""

import numpy as np
import pandas as pd
from scipy import sparse

from annotation.stats import coefficients
from annotation.stats.aggregation import aggregate
from annotation.stats.alpha import alpha, alpha_without_each
from annotation.stats.answers import confusion, distribution
from annotation.stats.estimate import (
    NO_JUDGMENTS,
    NO_OVERLAP,
    NOT_NUMBERS,
    ONE_ANNOTATOR,
    Json,
    undefined,
)
from annotation.stats.options import ReportOptions
from annotation.stats.ratings import codes, for_agreement, given_once, has_mean
from annotation.stats.study import Criterion, Study

MAX_ANNOTATOR_PAIRS = 500
MAX_DISPUTED_UNITS = 20


def alpha_entry(
    study: Study, criterion: Criterion, rows: pd.DataFrame, options: ReportOptions
) -> Json:
    rows = for_agreement(study, rows)
    if rows["annotator"].nunique() < 2:
        found = undefined(ONE_ANNOTATOR if len(rows) else NO_JUDGMENTS)
    else:
        found = alpha(
            codes(rows, "unit"),
            rows["position"],
            criterion.level,
            resamples=options.resamples,
            seed=options.seed,
        )
    return {"level": criterion.level, "value": None, "ci": None} | found.as_json()


def agreement_entry(
    study: Study, criterion: Criterion, rows: pd.DataFrame, options: ReportOptions
) -> Json:
    counted = for_agreement(study, rows)
    unit, position = codes(counted, "unit"), counted["position"].to_numpy()
    counts = distribution(counted)
    if criterion.is_numeric:
        icc = coefficients.intraclass_correlations(unit, codes(counted, "annotator"), position)
    else:
        icc = dict.fromkeys(coefficients.ICC_FORMS, undefined(NOT_NUMBERS))
    return {
        "units": int(np.count_nonzero(np.bincount(unit) > 1)),
        "raw": coefficients.raw_agreement(unit, position).as_json(),
        "prevalence": {name: n / len(counted) for name, n in counts.items() if len(counted)},
        "fleiss_kappa": coefficients.fleiss_kappa(unit, position).as_json(),
        "gwet_ac1": coefficients.gwet_ac1(unit, position, _answers(criterion)).as_json(),
        "icc": {form: value.as_json() for form, value in icc.items()},
        **_annotator_pairs(criterion, counted),
        "by_week": _alpha_by(study, criterion, counted, _weeks(counted), options),
        "by_guidelines_version": _alpha_by(
            study, criterion, counted, counted.get("guidelines_version"), options
        ),
        "confusion": confusion(counted),
        "disputed": _disputed(study, criterion, rows),
    }


def annotator_entries(
    study: Study, criterion: Criterion, rows: pd.DataFrame, options: ReportOptions
) -> Json:
    """`labels`, a summary of the aggregated labels, and `by_annotator`."""
    once, counted = given_once(rows), for_agreement(study, rows)
    unit, annotator = codes(once, "unit"), codes(once, "annotator")
    method = options.aggregation or study.label_method
    chosen = aggregate(unit, annotator, codes(once, "bin"), method, seed=options.seed)
    agreeing = chosen.competence
    if method != "majority" or study.agreement_units is not None:
        votes = codes(counted, "unit"), codes(counted, "annotator"), codes(counted, "bin")
        agreeing = aggregate(*votes).competence
    without = alpha_without_each(
        codes(counted, "unit"), codes(counted, "annotator"), counted["position"], criterion.level
    )
    loads = np.bincount(annotator)
    sums = np.bincount(annotator, once["score"])
    entries = {
        name: {
            "judgments": int(loads[n]),
            "mean": float(sums[n] / loads[n]) if has_mean(criterion) else None,
            "agreement": _share(agreeing.get(n, np.nan)),
            "competence": _share(chosen.competence[n]),
            "alpha_without": without.get(n, undefined(NO_OVERLAP)).as_json(),
        }
        for n, name in enumerate(once["annotator"].cat.categories)
    }
    labels = chosen.labels["label"]
    won = labels.value_counts()
    summary = {
        "method": method,
        "counts": {name: int(won.get(n, 0)) for n, name in enumerate(once["bin"].cat.categories)},
        "ties": int(labels.isna().sum()),
    }
    return {"labels": summary, "by_annotator": entries}


def _share(value: float) -> Json:
    return undefined(NO_OVERLAP).as_json() if np.isnan(value) else {"value": float(value)}


def _answers(criterion: Criterion) -> int:
    """How many answers were possible; 0 where only those given are known."""
    if (
        criterion.type == "scale"
        and criterion.minimum is not None
        and criterion.maximum is not None
    ):
        return int(criterion.maximum - criterion.minimum) + 1
    return len(criterion.options)


def _annotator_pairs(criterion: Criterion, rows: pd.DataFrame) -> Json:
    """Kappa for the pairs of annotators who share most units."""
    unit, annotator = codes(rows, "unit"), codes(rows, "annotator")
    names, position = rows["annotator"].cat.categories, rows["position"].to_numpy()
    shape = (len(names), unit.max(initial=0) + 1)
    row_of = sparse.csr_array((np.arange(1, len(unit) + 1), (annotator, unit)), shape=shape)
    judged = row_of.astype(bool).astype(np.int32)
    shared = sparse.triu(judged @ judged.T, k=1, format="coo")
    pairs = []
    for n in np.lexsort((shared.col, shared.row, -shared.data))[:MAX_ANNOTATOR_PAIRS]:
        a, b = (slice(*row_of.indptr[who : who + 2]) for who in (shared.row[n], shared.col[n]))
        _, in_a, in_b = np.intersect1d(
            row_of.indices[a], row_of.indices[b], assume_unique=True, return_indices=True
        )
        first, second = position[row_of.data[a][in_a] - 1], position[row_of.data[b][in_b] - 1]
        pair = {
            "a": names[shared.row[n]],
            "b": names[shared.col[n]],
            "units": len(first),
            "raw": float(np.mean(first == second)),
            "kappa": coefficients.cohen_kappa(first, second).as_json(),
        }
        if criterion.level != "nominal":
            pair["linear_kappa"] = coefficients.cohen_kappa(first, second, "linear").as_json()
            pair["quadratic_kappa"] = coefficients.cohen_kappa(first, second, "quadratic").as_json()
        pairs.append(pair)
    return {"pairs": pairs, "pair_count": int(shared.nnz)}


def _weeks(rows: pd.DataFrame) -> pd.Series | None:
    """The ISO week of each unit's last judgment, so that a unit is never split between weeks."""
    if "submitted_at" not in rows:
        return None
    times = pd.to_datetime(rows["submitted_at"], utc=True, format="ISO8601")
    days = times.groupby(codes(rows, "unit")).transform("max").dt.floor("D")
    return days.map({day: day.strftime("%G-W%V") for day in days.dropna().unique()})


def _alpha_by(
    study: Study,
    criterion: Criterion,
    rows: pd.DataFrame,
    groups: pd.Series | None,
    options: ReportOptions,
) -> Json:
    if groups is None:
        return {}
    return {
        f"{name:g}" if isinstance(name, float) else str(name): {
            "judgments": len(group),
            "alpha": alpha_entry(study, criterion, group, options),
        }
        for name, group in rows.groupby(groups)
        if name != ""
    }


def _disputed(study: Study, criterion: Criterion, rows: pd.DataFrame) -> list[Json]:
    """By the share of pairs that disagree for categories, and by SD for ordered answers."""
    once = given_once(rows)
    unit = codes(once, "unit")
    if criterion.level == "nominal":
        alike = once.groupby([unit, "position"])["position"].transform("size")
        size = np.bincount(unit)[unit]
        spread = ((size - alike) / np.maximum(size - 1, 1)).groupby(unit).mean()
    else:
        spread = once["position"].groupby(unit).std()
    worst = spread[spread > 0].round(9).nlargest(MAX_DISPUTED_UNITS)
    chosen = rows[np.isin(codes(rows, "unit"), worst.index)]
    groups = dict(list(chosen.groupby(codes(chosen, "unit"))))
    return [
        {
            "unit": groups[n]["unit"].iloc[0],
            "item": groups[n]["item"].iloc[0],
            "systems": sorted(set(groups[n]["system"]) - {""}),
            "text": study.texts.get(groups[n]["unit"].iloc[0], ""),
            "values": given_once(groups[n]).sort_values("position")["value"].tolist(),
            "disagreement": float(disagreement),
        }
        for n, disagreement in worst.items()
    ]
