"""Best-worst scaling by counting (Orme 2009; Kiritchenko and Mohammad 2017).

    score = (times best - times worst) / times shown

Split-half reliability is the mean correlation between the scores from two random halves of each
tuple's answers. It describes half as many answers as were collected.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from annotation.stats.bradley_terry import clusters_of, named_codes
from annotation.stats.comparison import compact
from annotation.stats.estimate import Floats, Json
from annotation.stats.options import ReportOptions
from annotation.stats.study import Study
from annotation.stats.two_way import TwoWay
from metaphorum.wording import gettext_noop

TOO_FEW_ANSWERS = gettext_noop("Too few items have different scores in both halves of the answers.")

_MOST_SPLITS, _FEWEST_SPLITS, _ROWS_IN_ALL_SPLITS = 100, 10, 20_000_000


def best_worst_entry(study: Study, options: ReportOptions) -> Json:
    entries = {}
    for name, everyone in study.best_worst.groupby("criterion", sort=True):
        rows = study.counted(everyone)
        entry = entries[name] = _results(study, rows, options)
        units = dict(zip(rows["member"], rows["unit"], strict=True))
        entry["items"] = {
            member: own | {"text": study.texts.get(units[member], "")}
            for member, own in _scores(rows).to_dict("index").items()
        }
        entry["breakdowns"] = {
            field: {
                value: {"items": len(scores := _scores(own)), "mean": float(scores["score"].mean())}
                for value, own in study.groups(rows, field)
            }
            for field in options.by
            # Any group of annotators gives scores whose mean is about zero.
            if field not in study.annotator_fields
        }
        if study.exclusions:
            entry["with_excluded"] = _results(study, everyone, options)
    return entries


def item_scores(study: Study) -> pd.DataFrame:
    """A row for each item and criterion, the highest first."""
    by_criterion = study.counted(study.best_worst).groupby("criterion", sort=True)
    tables = [
        _scores(rows).reset_index(names="item").assign(criterion=name)
        for name, rows in by_criterion
    ]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["item", "score", "criterion"])


def _scores(rows: pd.DataFrame) -> pd.DataFrame:
    once = rows.drop_duplicates(["row", "member"])
    counts = pd.DataFrame({"shown": 1, "best": once["choice"] > 0, "worst": once["choice"] < 0})
    counts = counts.groupby(once["member"]).sum()
    counts.insert(0, "score", (counts["best"] - counts["worst"]) / counts["shown"])
    return counts.sort_values("score", ascending=False, kind="stable")


def _results(study: Study, rows: pd.DataFrame, options: ReportOptions) -> Json:
    return {
        "answers": rows["row"].nunique(),
        "tuples": rows["lineup"].nunique(),
        "annotators": len(set(rows["annotator"]) - {""}),
        "split_half": _split_half(rows.drop_duplicates(["row", "member"]), options.seed),
        "systems": _systems(rows[rows["system"] != ""], study.documents),
    }


def _split_half(rows: pd.DataFrame, seed: int) -> Json:
    member, names = named_codes(rows["member"])
    choice, row = rows["choice"].to_numpy(dtype=float), compact(rows["row"].to_numpy())
    # Answers are numbered by what they say, so that the order of a file's rows changes nothing.
    tuple_of, said = np.zeros((2, row.max(initial=-1) + 1), dtype=np.intp)
    tuple_of[row] = named_codes(rows["lineup"])[0]
    np.add.at(said, row, member * np.select([choice > 0, choice < 0], [len(names), 1]))
    order = np.lexsort((said, tuple_of))
    answer, tuple_of = np.argsort(order)[row], tuple_of[order]
    place = np.arange(len(order)) - np.searchsorted(tuple_of, tuple_of)
    splits = int(np.clip(_ROWS_IN_ALL_SPLITS // max(len(rows), 1), _FEWEST_SPLITS, _MOST_SPLITS))
    random, found = np.random.default_rng(seed), []
    for _split in range(splits):
        shuffled = np.argsort(tuple_of + random.random(len(order)))
        # Answers go to the halves in turn, starting with either, so an odd one goes to either.
        half = (place + random.integers(2, size=len(order))[tuple_of]) % 2
        cell = member * 2 + half[np.argsort(shuffled)][answer]
        shown, net = (np.bincount(cell, w, 2 * len(names)).reshape(-1, 2) for w in (None, choice))
        both = shown.all(axis=1)
        scores: Floats = np.divide(net[both], shown[both])
        if len(scores) > 2 and np.ptp(scores, axis=0).all():
            found.append([_pearson(scores), _pearson(pd.DataFrame(scores).rank().to_numpy())])
    if len(found) < splits / 2:
        return {"pearson": None, "spearman": None, "reason": TOO_FEW_ANSWERS}
    (pearson, spearman), (pearson_sd, spearman_sd) = np.mean(found, 0), np.std(found, 0, ddof=1)
    figures = {
        "pearson": pearson,
        "spearman": spearman,
        "pearson_sd": pearson_sd,
        "spearman_sd": spearman_sd,
    }
    return {key: float(value) for key, value in figures.items()} | {"splits": len(found)}


def _pearson(columns: Floats) -> float:
    return float(np.asarray(np.corrcoef(columns.T))[0, 1])


def _systems(rows: pd.DataFrame, documents: pd.Series | None) -> Json:
    if rows.empty:
        return {}
    system, names = named_codes(rows["system"])
    choice, shown = rows["choice"].to_numpy(dtype=float), np.bincount(system)
    scores = np.bincount(system, choice) / shown
    residuals, weights = (
        sparse.csr_array(
            (values, system, np.arange(len(rows) + 1)), (len(rows), len(names))
        ).tocsc()
        for values in (choice - scores[system], np.ones(len(rows)))
    )
    variance = TwoWay(residuals, weights, np.diag(1 / shown), clusters_of(rows, documents))
    tests = variance.errors(np.arange(len(names))).tests(scores)
    return {
        name: {"score": float(scores[n]), "shown": int(shown[n])}
        | {"ci": test["ci"] and np.clip(test["ci"], -1, 1).tolist()}
        | ({} if test["ci"] else {"reason": test["reason"]})
        for n, (name, test) in enumerate(zip(names, tests, strict=True))
    }
