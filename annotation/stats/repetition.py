"""A study's results beside those of the run that it repeats."""

import math

import numpy as np
import pandas as pd
from scipy.stats import pearsonr, spearmanr

from annotation.stats.best_worst import item_scores
from annotation.stats.estimate import SIGNIFICANCE, Json
from annotation.stats.ratings import judgments_of
from annotation.stats.study import OUTPUT_KEY, Criterion, Run, Study
from annotation.stats.systems import claimable
from metaphorum.wording import gettext_noop

TOO_FEW_PAIRS = gettext_noop("A correlation needs three values that vary in both runs.")
NO_SHARED_LABEL = gettext_noop("No unit has a majority label in both runs.")
NO_MEANS = gettext_noop("It needs a mean from both runs, and one above the scale's lowest point.")


def summarise_run(study: Study, report: Json, fingerprint: str) -> Run:
    criteria = {}
    for criterion in study.criteria:
        if criterion.type != "text":
            values = _unit_values(study, criterion)[[*OUTPUT_KEY, "value"]]
            criteria[criterion.name] = _headlines(report["criteria"][criterion.name]) | {
                "outputs": values.astype(object).to_numpy().tolist()
            }
    leaderboards = {
        name: {key: entry[key] for key in ("systems", "comparisons")}
        for name, entry in report["preferences"].items()
    }
    scores = {
        name: {item: found["score"] for item, found in entry["items"].items()}
        for name, entry in report["best_worst"].items()
    }
    return Run(study.name, fingerprint, study.simulated, criteria, leaderboards, scores)


def repetition_entry(study: Study, entries: Json) -> Json | None:
    """`entries` are the report's criteria."""
    if (original := study.original) is None:
        return None
    criteria = {
        criterion.name: _compared(study, criterion, before, _headlines(entries[criterion.name]))
        for criterion in study.criteria
        if criterion.type != "text" and (before := original.criteria.get(criterion.name))
    }
    scores = {}
    for name, own in item_scores(study).groupby("criterion"):
        both = own.assign(before=own["item"].map(original.item_scores.get(name, {}))).dropna()
        scores[name] = _correlations(list(both[["before", "score"]].itertuples(index=False)))
    return vars(original) | {"criteria": criteria, "item_scores": scores}


def small_sample_cv(first: float, second: float) -> float:
    """CV*, in percent, of two measurements on a scale that starts at 0.

    The coefficient of variation with an unbiased SD (s / c4, where c4 is sqrt(2 / pi) for two
    values) and the small-sample factor 1 + 1 / 4n, as in Belz's reproducibility assessment.
    """
    deviation = abs(first - second) / math.sqrt(2) / math.sqrt(2 / math.pi)
    return 100 * (1 + 1 / 8) * deviation / ((first + second) / 2)


def _headlines(entry: Json) -> Json:
    pair_keys = ("a", "b", "difference", "adjusted_difference")
    return {
        "annotators": entry["annotators"],
        "judgments": entry["judgments"],
        "alpha": entry["alpha"],
        "systems": {
            name: {"mean": system["mean"], "ci": system["ci"]}
            for name, system in entry["systems"].items()
            if system["mean"] is not None
        },
        "comparisons": [
            {key: pair[key] for key in pair_keys} | {"p_holm": claimable(pair)["p_holm"]}
            for pair in entry["comparisons"]
        ],
    }


def _compared(study: Study, criterion: Criterion, before: Json, now: Json) -> Json:
    lowest = (criterion.minimum or 0) if criterion.is_numeric else 0
    systems = {
        name: _system(system, now["systems"].get(name), lowest)
        for name, system in before["systems"].items()
    }
    means = [
        (s["original"]["mean"], s["repeated"]["mean"]) for s in systems.values() if s["repeated"]
    ]
    repeated = {(pair["a"], pair["b"]): pair for pair in now["comparisons"]}
    both = _unit_values(study, criterion).merge(
        pd.DataFrame(before["outputs"], columns=[*OUTPUT_KEY, "before"]).astype({"rank": int})
    )
    pairs = list(both.drop_duplicates("unit")[["before", "value"]].itertuples(index=False))
    return {
        key: {"original": before[key], "repeated": now[key]}
        for key in ("annotators", "judgments", "alpha")
    } | {
        "systems": systems,
        "system_correlation": _correlations(means),
        "units": _correlations(pairs) if criterion.is_numeric else _same_label(pairs),
        "comparisons": [
            _pair(pair, repeated.get((pair["a"], pair["b"]))) for pair in before["comparisons"]
        ],
    }


def _system(before: Json, now: Json | None, lowest: float) -> Json:
    entry: Json = {"original": before, "repeated": now}
    if now is None or max(before["mean"], now["mean"]) <= lowest:
        return entry | {"cv": None, "reason": NO_MEANS}
    return entry | {"cv": small_sample_cv(before["mean"] - lowest, now["mean"] - lowest)}


def _pair(before: Json, now: Json | None) -> Json:
    found = [_finding(pair) for pair in (before, now)]
    return {
        "a": before["a"],
        "b": before["b"],
        "original": before,
        "repeated": now,
        "same_finding": None if None in found else found[0] == found[1],
    }


def _finding(pair: Json | None) -> int | None:
    """The sign of a significant difference, or 0 for none; None where there was no test."""
    if pair is None or pair["p_holm"] is None:
        return None
    return int(np.sign(pair["adjusted_difference"])) if pair["p_holm"] < SIGNIFICANCE else 0


def _correlations(pairs: list[tuple[float, float]]) -> Json:
    first, second = np.array(pairs, dtype=float).reshape(-1, 2).T
    if len(pairs) < 3 or min(np.ptp(first), np.ptp(second)) < 1e-12:
        return {"n": len(pairs), "pearson": None, "spearman": None, "reason": TOO_FEW_PAIRS}
    return {
        "n": len(pairs),
        "pearson": float(pearsonr(first, second).statistic),
        "spearman": float(spearmanr(first.round(12), second.round(12)).statistic),
    }


def _same_label(pairs: list[tuple[str, str]]) -> Json:
    if not pairs:
        return {"n": 0, "same_label": None, "reason": NO_SHARED_LABEL}
    return {"n": len(pairs), "same_label": sum(a == b for a, b in pairs) / len(pairs)}


def _unit_values(study: Study, criterion: Criterion) -> pd.DataFrame:
    """Each output's unit, and its mean rating or its majority label. Ties are left out."""
    rows, keys = judgments_of(study, criterion), [*OUTPUT_KEY, "unit"]
    if criterion.is_numeric:
        values = rows.groupby(keys, observed=True)["score"].mean().rename("value").reset_index()
    else:
        votes = rows.groupby([*keys, "value"], observed=True).size().rename("votes").reset_index()
        most = votes.groupby(keys, observed=True)["votes"].transform("max")
        values = votes[votes["votes"] == most].drop_duplicates(keys, keep=False)
        values = values.astype({"value": object})
    return values.astype({"item": object, "system": object, "unit": object, "rank": int})
