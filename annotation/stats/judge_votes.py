"""What a report says of a judge on votes between systems, and on choices of best and worst."""

from dataclasses import replace

import numpy as np
import pandas as pd

from annotation.stats import judge_bias
from annotation.stats.bradley_terry import Votes, named_codes, win_rates
from annotation.stats.comparison import NOBODY, compact
from annotation.stats.estimate import NOT_NUMBERS, Json, undefined
from annotation.stats.judge_agreement import Answers, tracking
from annotation.stats.judge_samples import (
    NOTHING_SHARED,
    items_of,
    sample_gap,
    saved_entry,
    why_uncorrected,
)
from annotation.stats.ppi import FEWEST_RATED, JudgedVotes
from annotation.stats.preferences import NO_LENGTHS, SIDES_FIXED
from annotation.stats.study import Study
from annotation.stats.systems import adjust, claimable
from annotation.stats.two_way import Clusters

_OUTCOMES = {"a": 1.0, "b": 0.0, "tie": 0.5}
_CHOICES = {1: "best", 0: "neither", -1: "worst"}


class VotedCriterion:
    """People's side, which is the same for every judge. `human` is the criterion's own entry."""

    def __init__(self, study: Study, name: str, human: Json, verdicts: pd.DataFrame) -> None:
        rows = study.counted(study.preferences[study.preferences["criterion"] == name])
        self.human = human
        self.progress = study.progress(name)
        # As in people's agreement, an answer is “the stronger system”, “the weaker” or “tie”.
        self.systems = sorted(human["systems"], key=lambda s: -human["systems"][s]["win_rate"])
        rated = pd.Index(sorted(set(rows["item"])), dtype=object)
        self.items = items_of(study, rated, verdicts["item"])
        self.rows = self._oriented(rows, "annotator")
        self.rows["person"] = named_codes(self.rows["annotator"])[0]

    def _oriented(self, rows: pd.DataFrame, who: str) -> pd.DataFrame:
        """With `a < b`, in a fixed order. `first` is 1 where `a` was shown first, and 0 if `b`."""
        rows = rows[rows["system_a"].isin(self.systems) & rows["system_b"].isin(self.systems)]
        a, b = (pd.Index(self.systems).get_indexer(rows[f"system_{side}"]) for side in "ab")
        sign, lengths = np.where(a < b, 1, -1), rows[["length_a", "length_b"]].clip(lower=1)
        ahead = sign * np.sign(rows["position_b"] - rows["position_a"])
        oriented = rows[[who, "lineup", "unpaid"]].assign(
            item=self.items.names.get_indexer(rows["item"]),
            a=np.minimum(a, b),
            b=np.maximum(a, b),
            pair=np.minimum(a, b) * len(self.systems) + np.maximum(a, b),
            outcome=0.5 + sign * (rows["winner"].map(_OUTCOMES).astype(float) - 0.5),
            first=(ahead.where(ahead != 0) + 1) / 2,
            doublings=sign * np.log2(lengths["length_a"] / lengths["length_b"]),
        )
        oriented["cluster"] = self.items.cluster_codes[oriented["item"]]
        order = ["item", "pair", "lineup", who, "first", "outcome"]
        return oriented.sort_values(order, ignore_index=True)

    def entry(self, verdicts: pd.DataFrame) -> tuple[Json, pd.DataFrame | None]:
        """With the contests for the alternative annotator test."""
        verdicts, key = self._oriented(verdicts, "judge"), ["item", "pair"]
        # Where systems meet several times on an item, only the line-up says with which outputs.
        is_repeated = self.rows.drop_duplicates([*key, "lineup"]).duplicated(key).any()
        if (
            is_repeated
            and verdicts["lineup"][verdicts["lineup"] != ""].isin(self.rows["lineup"]).any()
        ):
            key.append("lineup")
        meeting = pd.concat([self.rows[key], verdicts[key]]).groupby(key).ngroup().to_numpy()
        rows = self.rows.assign(meeting=meeting[: len(self.rows)])
        verdicts = verdicts.assign(meeting=meeting[len(self.rows) :], person=NOBODY)
        # A tie between identical outputs is nobody's opinion, and needs no correction.
        asked = verdicts[~verdicts["unpaid"]]
        said = _one_each(asked)
        rows["its"] = said["outcome"].reindex(rows["meeting"]).mask(rows["unpaid"].to_numpy()).array
        rows["doublings"] = rows["doublings"].fillna(rows["meeting"].map(said["doublings"]))
        if (met := rows[rows["its"].notna()]).empty:
            return {"reason": NOTHING_SHARED}, None
        answers = self._answers(met)
        means = met.groupby("meeting")[["outcome", "its", "pair"]].mean().to_numpy().T
        correlation, explained = tracking(means[0], means[1], means[2].round().astype(np.intp))
        entry: Json = self._estimates(rows, said, _one_each(verdicts)) | {
            "agreement": answers.agreement() | {"correlation": correlation},
            "bias": self._biases(met, asked),
            "disagreements": self._disagreements(met, answers),
            "explained_sd": (explained / 2) ** 0.5,
        }
        self._add_system_biases(met, entry["systems"])
        return entry, answers.contests()

    def _answers(self, met: pd.DataFrame) -> Answers:
        """Somebody who met a pair twice and contradicted themselves has no answer on it."""
        named = met[met["person"] != NOBODY].drop_duplicates(["meeting", "person", "outcome"])
        named = named.drop_duplicates(["meeting", "person"], keep=False)
        once = pd.concat([named, met[met["person"] == NOBODY]])
        return Answers(
            once["meeting"].to_numpy(),
            once["annotator"].to_numpy(dtype=object),
            self.items.clusters[once["item"]],
            once["outcome"].to_numpy(),
            _decided(once["its"]).to_numpy(),
            "nominal",
        )

    def _disagreements(self, met: pd.DataFrame, answers: Answers) -> list[Json]:
        """An answer is the name of the system that was chosen, or empty for a tie."""
        found = []
        for meeting, distance in answers.furthest().items():
            own = met[met["meeting"] == meeting]
            a, b = (self.systems[own[side].iloc[0]] for side in "ab")
            chosen = {1.0: a, 0.5: "", 0.0: b}
            found.append(
                {
                    "units": sorted(set(own["lineup"]) - {""}),
                    "item": self.items.names[own["item"].iloc[0]],
                    "systems": [a, b],
                    "text": "",
                    "people": sorted(own["outcome"].map(chosen)),
                    "judge": chosen[_decided(own["its"]).iloc[0]],
                    "distance": distance,
                }
            )
        return found

    def _biases(self, met: pd.DataFrame, asked: pd.DataFrame) -> Json:
        """`level` is in the share of ties, and the others in the chance to be chosen."""

        def effect(rows: pd.DataFrame, values: pd.Series, cause: str, reason: str) -> Json:
            columns = values.to_numpy(), rows[cause].to_numpy(), rows["pair"].to_numpy()
            return judge_bias.slope(*columns, _clusters(rows), reason)

        ties = (asked["outcome"] == 0.5).groupby(asked["meeting"]).mean()
        gap = (met["meeting"].map(ties) - (met["outcome"] == 0.5)).to_numpy(dtype=float)
        level = judge_bias.means(gap, 1 + 0 * gap, np.zeros(len(gap), np.intp), _clusters(met))[0]
        del level["p_holm"]
        orders = asked.groupby(["meeting", "first"])["outcome"].mean().groupby("meeting")
        swapped = orders.agg(["size", "min", "max"]).query("size == 2")
        same = _decided(swapped["min"]) == _decided(swapped["max"])
        position = effect(asked, asked["outcome"], "first", SIDES_FIXED) | {
            "people": effect(met, met["outcome"], "first", SIDES_FIXED),
            "consistent": float(same.mean()) if len(same) else None,
        }
        length = effect(met, met["its"] - met["outcome"], "doublings", NO_LENGTHS)
        return {"level": level, "position": position, "length": length}

    def _add_system_biases(self, met: pd.DataFrame, systems: Json) -> None:
        """One system's gain is another's loss, so its bias is also its favour."""
        gap = (met["its"] - met["outcome"]).to_numpy()
        present, system = np.unique(np.r_[met["a"], met["b"]], return_inverse=True)
        clusters = _clusters(pd.concat([met, met]))
        found = judge_bias.means(np.r_[gap, -gap], np.ones(len(system)), system, clusters)
        for n, own in zip(present, found, strict=True):
            systems[self.systems[n]] |= {"bias": own, "favour": own}

    def _votes(self, rows: pd.DataFrame) -> Votes:
        a, b, item, person = (rows[name].to_numpy() for name in ("a", "b", "item", "person"))
        return Votes(self.systems, a, b, rows["outcome"].to_numpy(), Clusters(item, person))

    def _judge_only(self, every: pd.DataFrame) -> Json:
        votes = replace(self._votes(every), clusters=_clusters(every))
        votes = votes.among(np.union1d(votes.a, votes.b))[0]
        rates, variance = win_rates(votes)
        tests = variance.errors(np.arange(len(rates))).tests(rates)
        return {name: {"estimate": None, "ci": None} for name in self.systems} | {
            name: {"estimate": rate, "ci": _within(test, 0)["ci"]}
            for name, rate, test in zip(votes.systems, rates.tolist(), tests, strict=True)
        }

    def _estimates(self, rows: pd.DataFrame, said: pd.DataFrame, every: pd.DataFrame) -> Json:
        said = said[self.items.can_correct[said["item"]]]
        is_rated = said.index.isin(rows["meeting"])
        votes, unrated = self._votes(rows), self._votes(said[~is_rated])
        documents, scores = self.items.cluster_codes, rows["its"].to_numpy()
        judged = JudgedVotes(votes, scores, unrated, documents)
        people = JudgedVotes(votes, np.full(len(scores), np.nan), unrated, documents)
        alone, each = self._judge_only(every), np.arange(len(self.systems))
        systems = {}
        for n, test in enumerate(judged.errors(each).tests(judged.estimates)):
            name = self.systems[n]
            own = self.human["systems"][name]
            kept = {
                key: value for key, value in _within(test, 0).items() if key in ("ci", "reason")
            }
            systems[name] = kept | {
                "estimate": float(judged.estimates[n].clip(0, 1)),
                "weight": float(judged.weights[n]),
                "rated_items": int(judged.rated_items[n]),
                "unrated_items": len(
                    set(unrated.clusters.item[(unrated.a == n) | (unrated.b == n)])
                ),
                "human_only": {"estimate": own["win_rate"], "ci": own["win_rate_ci"]},
                "judge_only": alone[name],
            }
        pairs = [{k: pair[k] for k in ("a", "b", "planned")} for pair in self.human["comparisons"]]
        a, b = (pd.Index(self.systems).get_indexer([pair[side] for pair in pairs]) for side in "ab")
        human, comparisons = (self._differences(own, pairs, a, b) for own in (people, judged))
        for pair, theirs in zip(comparisons, human, strict=True):
            first, second = (alone[pair[side]]["estimate"] for side in "ab")
            pair["human_only"] = {key: theirs[key] for key in ("difference", "ci")}
            pair["human_only"]["p_holm"] = claimable(theirs)["p_holm"]
            pair["judge_only"] = {"difference": None if None in (first, second) else first - second}
        entry = {"systems": dict(sorted(systems.items())), "comparisons": comparisons}
        if judged.rated_items.max() < FEWEST_RATED:
            shared = rows["item"][rows["its"].notna()].nunique()
            rated = shared if judged.rated_items.max() == 0 else 0
            return entry | {"correction_reason": why_uncorrected(self.items, rated)}
        figures = [
            [(judged.spreads(*sides), bool(judged.is_weighted(*sides))) for sides in own]
            for own in (zip(each, strict=True), zip(a, b, strict=True))
        ]
        columns = (said[name].to_numpy() for name in ("pair", "cluster"))
        return entry | {
            "saved": saved_entry(int((~rows["unpaid"]).sum()), *figures),
            "sample_gap": sample_gap(said["outcome"].to_numpy(), is_rated, *columns),
        }

    def _differences(
        self, rates: JudgedVotes, pairs: list[Json], a: np.ndarray, b: np.ndarray
    ) -> list[Json]:
        differences = rates.estimates[a] - rates.estimates[b]
        tests = rates.errors(a, b).tests(differences)
        found = [
            pair | {"difference": difference} | _within(test, -1)
            for pair, difference, test in zip(
                pairs, differences.clip(-1, 1).tolist(), tests, strict=True
            )
        ]
        adjust(found, found, self.progress)
        return found


def _one_each(verdicts: pd.DataFrame) -> pd.DataFrame:
    """By meeting, with the mean outcome of its orders and samples."""
    outcome = verdicts.groupby("meeting")["outcome"].mean()
    return verdicts.drop_duplicates("meeting").set_index("meeting").assign(outcome=outcome)


def _decided(outcomes: pd.Series) -> pd.Series:
    """A judge whose answer turns with the order has called a tie."""
    return (np.sign((outcomes - 0.5).round(9)) + 1) / 2


def _clusters(rows: pd.DataFrame) -> Clusters:
    return Clusters(rows["cluster"].to_numpy(), rows["person"].to_numpy())


def _within(test: Json, lowest: float) -> Json:
    return test | {"ci": test["ci"] and np.clip(test["ci"], lowest, 1).tolist()}


def best_worst_entry(
    study: Study, name: str, verdicts: pd.DataFrame
) -> tuple[Json, pd.DataFrame | None]:
    """Each member of a line-up has the answer best, worst or neither."""
    rows = study.counted(study.best_worst[study.best_worst["criterion"] == name])
    rows = rows.drop_duplicates(["row", "member"])
    said = verdicts["value"].astype(float).groupby([verdicts["unit"], verdicts["item"]]).mean()
    key = ["lineup", "member"]
    rows = rows.assign(its=said.reindex(pd.MultiIndex.from_frame(rows[key])).to_numpy())
    met = rows.dropna(subset="its").sort_values([*key, "annotator", "choice"])
    if met.empty:
        return {"reason": NOTHING_SHARED}, None
    once = met[(met["annotator"] == "") | ~met.duplicated([*key, "annotator"], keep=False)]
    unit = compact(once.groupby(key).ngroup().to_numpy())
    who, lineup = (once[column].to_numpy(dtype=object) for column in ("annotator", "lineup"))
    theirs, its = (once[column].to_numpy(dtype=float) for column in ("choice", "its"))
    answers = Answers(unit, who, lineup, theirs, its, "ordinal")
    scores = met.groupby("member")[["choice", "its"]].mean().to_numpy().T
    correlation = tracking(scores[0], scores[1], np.zeros(scores.shape[1], np.intp))[0]
    disagreements = [
        {
            "units": [(own := once[unit == code])["lineup"].iloc[0]],
            "item": own["member"].iloc[0],
            "systems": [],
            "text": study.texts.get(own["unit"].iloc[0], ""),
            "people": [_CHOICES[choice] for choice in sorted(own["choice"])],
            "judge": _CHOICES[round(own["its"].iloc[0])],
            "distance": distance,
        }
        for code, distance in answers.furthest().items()
    ]
    entry = {
        "agreement": answers.agreement() | {"correlation": correlation},
        "bias": dict.fromkeys(("level", "position", "length"), undefined(NOT_NUMBERS).as_json()),
        "disagreements": disagreements,
        "systems": {},
        "comparisons": [],
        "correction_reason": NOT_NUMBERS,
    }
    # One answer places every member, so it is one contest.
    contests = answers.contests().groupby(["annotator", "cluster"], as_index=False).sum(min_count=1)
    return entry, contests
