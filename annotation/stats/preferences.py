"""The part of a report that ranks systems by the votes between them."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri, expit

from annotation.stats.aggregation import aggregate
from annotation.stats.alpha import alpha
from annotation.stats.bradley_terry import Fit, Votes, fit, named_codes, votes_of, win_rates
from annotation.stats.coefficients import raw_agreement
from annotation.stats.comparison import NOBODY, compact
from annotation.stats.estimate import (
    NO_OVERLAP,
    Codes,
    Estimate,
    Floats,
    Json,
    UndefinedError,
    undefined,
)
from annotation.stats.options import ReportOptions
from annotation.stats.sequential import interim_p
from annotation.stats.study import Study
from annotation.stats.systems import Rules, adjust, outcomes_of
from annotation.stats.vocabulary import Method
from metaphorum.wording import gettext_noop

ALWAYS_WINS = gettext_noop("It won every one of its votes, so its strength has no finite estimate.")
ALWAYS_LOSES = gettext_noop(
    "It lost every one of its votes, so its strength has no finite estimate."
)
NEVER_MEET = gettext_noop(
    "Some systems never meet, not even through others, so no scale holds all."
)
ONE_SIDED = gettext_noop(
    "Between two sets of systems every vote went the same way, so their distance has no finite "
    "estimate."
)
SIDES_FIXED = gettext_noop("No pair of systems is known to have been shown in both orders.")
NO_LENGTHS = gettext_noop("The outputs’ lengths are not known, or do not differ.")
TOO_SMALL = gettext_noop("This needs votes by two annotators or more, on at least ten items.")
NO_SCALE = gettext_noop("The systems have no strengths to set it against.")

METHOD = "bradley-terry-two-way-1"
MAX_ANNOTATORS_LISTED = 1000
_FEWEST_PILOT_ITEMS = 10


def preferences_entry(study: Study, options: ReportOptions) -> Json:
    rows = study.preferences
    names = sorted(rows["criterion"].unique())
    return {
        # Selecting would copy a table that may have millions of rows.
        name: _criterion_entry(
            study, name, rows[rows["criterion"] == name] if names[1:] else rows, options
        )
        for name in names
    }


def _criterion_entry(
    study: Study, name: str, everyone: pd.DataFrame, options: ReportOptions
) -> Json:
    lower_is_better = name in (*study.lower_is_better, *options.lower_is_better)
    rules = Rules(
        study.planned_pairs, lower_is_better=lower_is_better, progress=study.progress(name)
    )

    def results(rows: pd.DataFrame, votes: Votes | None = None) -> Json:
        return _results(study, rows, votes or votes_of(rows, study.documents), rules, options)

    rows = study.counted(everyone)
    votes = votes_of(rows, study.documents)
    entry = results(rows, votes) | _biases(rows, votes, rules)
    entry |= {"method": METHOD, "lower_is_better": lower_is_better}
    entry["variation"] = _variation(rows, votes, entry["systems"])
    entry["by_annotator"] = _by_annotator(rows, votes)
    entry["breakdowns"] = {
        field: {value: results(own) for value, own in study.groups(rows, field)}
        for field in options.by
    }
    if study.exclusions:
        entry["with_excluded"] = results(everyone)
    return entry


def _results(
    study: Study, rows: pd.DataFrame, votes: Votes, rules: Rules, options: ReportOptions
) -> Json:
    """The figures that are repeated for any subset of the votes."""
    entry = _standings(votes, rules, fit)
    won = votes.tally(1.0 * (votes.outcome == 1)) + votes.tally(1.0 * (votes.outcome == 0)).T
    tied = 2 * (votes.wins - won)
    rates, variance = win_rates(votes)
    tests = variance.errors(np.arange(len(rates))).tests(rates)
    for n, (system, test) in enumerate(zip(entry["systems"].values(), tests, strict=True)):
        counts = {"wins": won[n].sum(), "ties": tied[n].sum(), "losses": won[:, n].sum()}
        system |= {key: int(count) for key, count in counts.items()} | {
            "votes": int(sum(counts.values())),
            "win_rate": float(rates[n]),
            "win_rate_ci": test["ci"] and np.clip(test["ci"], 0, 1).tolist(),
        }
    graded = rows[rows["grade"].notna() & (rows["winner"] != "tie")]
    winners = graded["system_a"].where(graded["winner"] == "a", graded["system_b"])
    for (winner, grade), count in graded.groupby([winners, "grade"]).size().items():
        entry["systems"][winner].setdefault("wins_by_grade", {})[f"{grade:g}"] = count
    place = {name: n for n, name in enumerate(votes.systems)}
    for pair in entry["comparisons"]:
        a, b = place[pair["a"]], place[pair["b"]]
        pair |= {"wins_a": int(won[a, b]), "ties": int(tied[a, b]), "wins_b": int(won[b, a])}
    items, clusters = rows["item"].nunique(), len(np.unique(votes.clusters.item))
    people = int(votes.clusters.annotator.max(initial=NOBODY)) + 1
    ways = {
        "document" if study.documents is not None and clusters < items else "item": (
            1 < clusters < len(rows)
        ),
        "annotator": people > 1,
    }
    counts = {
        "votes": len(rows),
        "items": items,
        "annotators": people,
        "ties": int(np.count_nonzero(votes.outcome == 0.5)),
        "unpaid_ties": int(rows["unpaid"].sum()),
        "clustered_by": [way for way, is_used in ways.items() if is_used],
    }
    return counts | entry | {"agreement": _agreement(rows, votes, options)}


def _standings(votes: Votes, rules: Rules, fitted: Callable[[Votes], Fit]) -> Json:
    """`systems` and `comparisons`. Only the largest set that has one scale gets strengths."""
    names, groups = votes.systems, votes.groups()
    linked = connected_components(votes.wins > 0, directed=False)[1]
    tests: dict[tuple[str, str], Json] = {}
    systems: Json = {
        name: {"strength": None, "ci": None, "reason": _why_no_strength(votes, linked, groups, n)}
        for n, name in enumerate(names)
    }
    for members in groups:
        if len(members) > 1:
            group, _kept = votes.among(members)
            found = fitted(group)
            tests |= _pair_tests(group.systems, found, rules)
            if members is _main(groups):
                strengths = found.estimates[: len(members)]
                own = found.variance.errors(np.arange(len(members))).tests(strengths)
                for name, strength, test in zip(group.systems, strengths, own, strict=True):
                    test.pop("p")
                    systems[name] = {"strength": float(strength)} | test

    pairs, comparisons = list(_pairs(names, rules)), list[Json]()
    for a, b in pairs:
        if not (test := tests.get((a, b), {})):
            is_linked = linked[names.index(a)] == linked[names.index(b)]
            test = {"difference": None, "ci": None, "p": None}
            test["reason"] = ONE_SIDED if is_linked else NEVER_MEET
            test["panel"] = test.copy()
        comparisons.append({"a": a, "b": b, "planned": (a, b) in rules.planned} | test)
    adjust(comparisons, comparisons, rules.progress)
    adjust(comparisons, [pair["panel"] for pair in comparisons], rules.progress)
    # A pair that could not be tested leaves both places open.
    outcomes = outcomes_of(pairs, comparisons, "difference", rules.lower_is_better)
    for name, system in systems.items():
        results = [outcomes.get((name, other)) for other in names]
        places = [1 + results.count(-1), len(names) - results.count(1)]
        system["rank_range"] = places if system["ci"] else None
    return {"systems": systems, "comparisons": comparisons}


def _main(groups: list[Codes]) -> Codes | None:
    sizes = [*map(len, groups), 1, 1]
    return groups[0] if sizes[0] > sizes[1] else None


def _why_no_strength(votes: Votes, linked: Codes, groups: list[Codes], system: int) -> str:
    main = _main(groups)
    if not votes.wins[:, system].any():
        return ALWAYS_WINS
    if not votes.wins[system].any():
        return ALWAYS_LOSES
    is_linked = not linked.any() if main is None else linked[system] == linked[main[0]]
    return ONE_SIDED if is_linked else NEVER_MEET


def _pairs(names: list[str], rules: Rules) -> Iterator[tuple[str, str]]:
    return ((b, a) if (b, a) in rules.planned else (a, b) for a, b in combinations(names, 2))


def _pair_tests(names: list[str], found: Fit, rules: Rules) -> dict[tuple[str, str], Json]:
    pairs, place = list(_pairs(names, rules)), {name: n for n, name in enumerate(names)}
    a, b = (np.array([place[name] for name in side]) for side in zip(*pairs, strict=True))
    differences = found.estimates[a] - found.estimates[b]
    both = (found.variance.errors(a, b, panel=each).tests(differences) for each in (False, True))
    return {
        pair: {"difference": difference} | test | {"panel": {"difference": difference} | panel}
        for pair, difference, test, panel in zip(pairs, differences.tolist(), *both, strict=True)
    }


def _first_shown(rows: pd.DataFrame) -> Floats:
    """1 where `a` came first, -1 where `b` did, and 0 where that is not known."""
    gap: Floats = (rows["position_b"] - rows["position_a"]).to_numpy(dtype=float)
    return np.nan_to_num(np.sign(gap))


def _biases(rows: pd.DataFrame, votes: Votes, rules: Rules) -> Json:
    """`effects` of position and length, and the standings with both `controlled`."""
    effects: Json = {name: undefined(NO_SCALE).as_json() for name in ("position", "length")}
    if (members := _main(votes.groups())) is None:
        return {"effects": effects, "controlled": None}
    group, kept = votes.among(members)
    first = _first_shown(rows)[kept]
    a, b = (rows[f"length_{side}"].to_numpy(dtype=float)[kept] for side in "ab")
    longer = np.nan_to_num((a - b) / np.maximum(a + b, 1))
    ahead = group.tally(np.maximum(first, 0)) + group.tally(np.maximum(-first, 0)).T
    covariates = {}
    for name, values, varies, reason in (
        ("position", first, (ahead * ahead.T).any(), SIDES_FIXED),
        ("length", longer, longer.any(), NO_LENGTHS),
    ):
        effects[name] = undefined(reason).as_json()
        if varies:
            covariates[name] = values

    found, count = None, len(members)
    # Where the two cannot be estimated together, one of them often can.
    for names in dict.fromkeys([tuple(covariates), *((name,) for name in reversed(covariates))]):
        if names and not found:
            try:
                found = fit(group, np.column_stack([covariates[name] for name in names]))
            except UndefinedError as error:
                effects |= dict.fromkeys(names, undefined(str(error)).as_json())
            else:
                sizes = found.estimates[count:]
                tests = found.variance.errors(count + np.arange(len(names))).tests(sizes)
                for name, size, test in zip(names, sizes.tolist(), tests, strict=True):
                    effects[name] = {"value": size} | test
                    if (progress := rules.progress) and test["p"] is not None:
                        share = min(progress.shares.get(each, 0) for each in group.systems)
                        p = interim_p(test["p"], share, progress.additions)
                        effects[name]["interim"] = {"share": share, "p": p}
    if (model := found) is None or effects["length"]["value"] is None:
        return {"effects": effects, "controlled": None}
    controlled = _standings(group, rules, lambda _group: model)
    for pair in controlled["comparisons"]:
        del pair["panel"]
    return {"effects": effects, "controlled": controlled}


def _variation(rows: pd.DataFrame, votes: Votes, systems: Json) -> Json:
    """For the planner: the SDs of a vote between equal systems, by the method of moments.

    Two votes that share a system and an item, but no annotator, go together by the system's fit to
    the item. Two that share a system and an annotator, but no item, go together by taste.
    """
    strength = np.array([system["strength"] for system in systems.values()], dtype=float)
    expected = expit(strength[votes.a] - strength[votes.b])
    keep = ~np.isnan(expected) & ~rows["unpaid"].to_numpy(dtype=bool)
    keep &= votes.clusters.annotator != NOBODY
    ways = votes.clusters.where(keep).ways
    if len(ways) < 3 or ways[0].max() + 1 < _FEWEST_PILOT_ITEMS:
        return {"sds": None, "reason": TOO_SMALL}
    residual, slope = (votes.outcome - expected)[keep], (4 * expected * (1 - expected))[keep]

    a, b, count = votes.a[keep], votes.b[keep], len(systems)

    def products(way: Codes) -> Floats:
        """For votes with one cluster and system: summed products, and those at a variance of 1."""
        cell = compact(np.r_[way * count + a, way * count + b])
        pair = compact((way * count + np.minimum(a, b)) * count + np.maximum(a, b))
        residuals, slopes = (
            np.bincount(cell, np.r_[residual, -residual]),
            np.bincount(cell, np.r_[slope, slope]),
        )
        # Votes that share both systems go together twice as much.
        again = np.bincount(pair, slope)
        return np.array([residuals @ residuals, slopes @ slopes + 2 * again @ again])

    def variance(way: Codes) -> tuple[float, float]:
        """With what was taken off for noise. Fitting has hidden one cluster's worth."""
        together, pairs = products(way) * [1 + 1 / way.max(), 1] - own
        pairs = max(pairs, 1)
        return max(together / pairs, 0), own[0] / pairs

    own = products(ways[2])
    (fit, _), (taste, chance) = variance(ways[0]), variance(ways[1])
    loads = np.bincount(ways[1])
    highest = (taste + chance) * (len(loads) - 1) / chdtri(len(loads) - 1, 0.9) - chance
    noise = max(residual @ residual / slope.sum() - 2 * (fit + taste), 1e-4)
    variances = {"output_sd": fit, "taste_sd": taste, "noise_sd": noise}
    return {
        "scale": [0, 1],
        "sds": {name: float(value**0.5) for name, value in variances.items()},
        "high_taste_sd": float(highest**0.5),
        "evenness": float(loads.sum() ** 2 / (loads @ loads) / len(loads)),
        "documents": None,
    }


def _meetings(rows: pd.DataFrame, votes: Votes, order: Codes) -> pd.DataFrame:
    """Each annotator's one `answer` on each `meeting` of two texts: 2 if the first in `order` won.

    Somebody who met a pair twice and contradicted themselves has no answer on it.
    """
    a, b = order[votes.a], order[votes.b]
    item, lineup = (named_codes(rows[name])[0] + 1 for name in ("item", "lineup"))
    shown = compact(item * (lineup.max(initial=0) + 1) + lineup)
    table = pd.DataFrame(
        {
            "meeting": (shown * len(order) + np.minimum(a, b)) * len(order) + np.maximum(a, b),
            "annotator": votes.clusters.annotator,
            "answer": (2 * np.where(a < b, votes.outcome, 1 - votes.outcome)).astype(np.intp),
        }
    )
    table = table[~rows["unpaid"].to_numpy(dtype=bool) & table["meeting"].duplicated(keep=False)]
    named = table[table["annotator"] != NOBODY].drop_duplicates()
    return named.drop_duplicates(["meeting", "annotator"], keep=False)


def _by_win_rate(votes: Votes) -> Codes:
    rates = votes.wins.sum(axis=1) / (votes.wins + votes.wins.T).sum(axis=1)
    return np.argsort(np.argsort(-rates, kind="stable"))


def vote_alpha(rows: pd.DataFrame) -> Estimate:
    """The report's α of one question's votes, without its interval."""
    if rows.empty:
        return undefined(NO_OVERLAP)
    return _alpha(*_answers(rows, votes_of(rows)))


def _answers(rows: pd.DataFrame, votes: Votes) -> tuple[Codes, Codes]:
    """Answers are “the stronger system”, “the weaker” or “tie”, so names and sides play no part."""
    table = _meetings(rows, votes, _by_win_rate(votes))
    return compact(table["meeting"].to_numpy()), table["answer"].to_numpy()


def _alpha(meeting: Codes, answer: Codes, resamples: int = 0, seed: int = 0) -> Estimate:
    if not len(meeting):
        return undefined(NO_OVERLAP)
    return alpha(meeting, answer, "nominal", resamples=resamples, seed=seed)


def _agreement(rows: pd.DataFrame, votes: Votes, options: ReportOptions) -> Json:
    meeting, answer = _answers(rows, votes)
    found = _alpha(meeting, answer, options.resamples, options.seed)
    return {
        "units": int(np.count_nonzero(np.bincount(meeting) > 1)),
        "alpha": {"level": "nominal", "value": None, "ci": None} | found.as_json(),
        "raw": raw_agreement(meeting, answer).as_json(),
        "raw_without_ties": raw_agreement(meeting[answer != 1], answer[answer != 1]).as_json(),
    }


def _by_annotator(rows: pd.DataFrame, votes: Votes) -> Json:
    """Of the busiest. `agreement` is how often another's vote on the same two texts is the same."""
    lean = _first_shown(rows) * (2 * votes.outcome - 1)
    own = pd.DataFrame({"votes": 1, "ties": votes.outcome == 0.5, "first": lean > 0})
    own["sided"] = lean != 0
    asked = ~rows["unpaid"].to_numpy(dtype=bool) & (votes.clusters.annotator != NOBODY)
    sums = own[asked].groupby(votes.clusters.annotator[asked]).sum()
    table = _meetings(rows, votes, np.arange(len(votes.systems)))
    for key, same in (("others", ["meeting"]), ("alike", ["meeting", "answer"])):
        company = table.groupby(same)["answer"].transform("size") - 1
        sums[key] = company.groupby(table["annotator"]).sum().reindex(sums.index, fill_value=0)
    names = named_codes(rows["annotator"])[1]
    return {
        names[each.Index]: {
            "votes": each.votes,
            "ties": each.ties / each.votes,
            "first_shown": each.first / each.sided if each.sided else None,
            "agreement": each.alike / each.others if each.others else None,
        }
        for each in sums.nlargest(MAX_ANNOTATORS_LISTED, "votes").sort_index().itertuples()
    }


def pair_labels(study: Study, method: Method, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One winner for each item and pair, empty on a split vote; and annotators' competence."""
    key, labels, people = ["item", "system_a", "system_b"], [], []
    for name, rows in study.counted(study.preferences).groupby("criterion", sort=True):
        swap = rows["system_a"] > rows["system_b"]
        rows = rows.assign(
            system_a=rows["system_a"].where(~swap, rows["system_b"]),
            system_b=rows["system_b"].where(~swap, rows["system_a"]),
            winner=rows["winner"].where(~swap, rows["winner"].map({"a": "b", "b": "a"})),
        ).fillna({"winner": "tie"})
        rows = rows.sort_values([*key, "annotator", "winner"])
        unit = rows.groupby(key).ngroup()
        found = aggregate(unit, rows["annotator"], rows["winner"], method, seed=seed)
        chosen = found.labels.rename(columns={"label": "winner"})
        pairs = rows[key].drop_duplicates().set_axis(chosen.index)
        labels.append(pairs.join(chosen).assign(criterion=name))
        competence = found.competence.drop("", errors="ignore").rename_axis("annotator")
        people.append(competence.reset_index(name="competence").assign(criterion=name))
    return pd.concat(labels), pd.concat(people)
