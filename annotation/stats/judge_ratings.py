"""What a report says of a judge on a criterion of ratings or labels."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from annotation.stats import judge_bias
from annotation.stats.comparison import (
    NOBODY,
    Inference,
    Ratings,
    compact,
    compare,
    compare_for_panel,
    system_mean,
)
from annotation.stats.estimate import NOT_NUMBERS, Json, UndefinedError, undefined
from annotation.stats.judge_agreement import Answers, tracking
from annotation.stats.judge_samples import (
    NOTHING_SHARED,
    items_of,
    sample_gap,
    saved_entry,
    why_uncorrected,
)
from annotation.stats.ppi import Contrast, Judged
from annotation.stats.preferences import NO_LENGTHS
from annotation.stats.ratings import (
    as_ratings,
    by_system,
    codes,
    for_agreement,
    given_once,
    has_mean,
    judgments_of,
    options_of,
)
from annotation.stats.study import OUTPUT_KEY, Criterion, Study
from annotation.stats.systems import Rules, adjust, claimable, describe, tested
from annotation.stats.two_way import Clusters
from metaphorum.wording import gettext_noop

ONE_PLACE = gettext_noop("No text is known to have been shown in two places of a line-up.")


class RatedCriterion:
    """People's side, which is the same for every judge. `human` is the criterion's own entry."""

    def __init__(
        self, study: Study, criterion: Criterion, rules: Rules, human: Json, verdicts: pd.DataFrame
    ) -> None:
        self.study, self.criterion, self.rules, self.human = study, criterion, rules, human
        rows = judgments_of(study, criterion)
        self.items = items_of(study, rows["item"].cat.categories, verdicts["item"])
        if self.items.documents is not None:
            rows = rows.assign(document_code=self.items.documents[codes(rows, "item")])
        self.rows = rows
        # Labels that were stopped early are a biased sample of votes, so they count as unrated.
        groups = by_system(rows) or {"": for_agreement(study, rows)}
        self.people = {name: as_ratings(group) for name, group in groups.items()}
        self.outputs = rows[OUTPUT_KEY].astype({"item": object, "system": object})
        self.outputs = self.outputs.assign(unit_code=codes(rows, "unit"))
        self.seen = [rows["score"].min(), rows["score"].max()]

    def entry(self, verdicts: pd.DataFrame) -> tuple[Json, pd.DataFrame | None]:
        """With the contests for the alternative annotator test."""
        verdicts = self._as_numbers(verdicts)
        said = self._one_each(verdicts)
        keys = pd.MultiIndex.from_frame(said[OUTPUT_KEY])
        place = keys.get_indexer(pd.MultiIndex.from_frame(self.outputs[OUTPUT_KEY]))
        if (place < 0).all():
            return {"reason": NOTHING_SHARED}, None
        its = said.iloc[place[place >= 0]]
        met = self.rows[place >= 0].assign(
            its=its["answer"].to_numpy(),
            its_score=its["score"].to_numpy(),
            its_value=its["value"].to_numpy(),
            length=its["length"].to_numpy(),
        )
        once = for_agreement(self.study, met)
        if once.empty:
            return {"reason": NOTHING_SHARED}, None
        answers = self._answers(once)
        entry: Json = {
            "agreement": answers.agreement(),
            "disagreements": self._disagreements(met),
            "distribution": self._distribution(once),
        }
        if has_mean(self.criterion):
            entry |= self._estimates(said) | {"bias": self._biases(once, verdicts)}
            entry["agreement"]["correlation"] = self._correlation(met)
            self._add_system_biases(met, entry["systems"])
        else:
            none = undefined(NOT_NUMBERS).as_json()
            entry |= {"systems": {}, "comparisons": [], "correction_reason": NOT_NUMBERS}
            entry["bias"] = dict.fromkeys(("level", "position", "length"), none)
        return entry, answers.contests()

    def _as_numbers(self, verdicts: pd.DataFrame) -> pd.DataFrame:
        """`answer` is the number that agreement compares, and `score` the one that has means."""
        verdicts = verdicts.sort_values([*OUTPUT_KEY, "sample", "position", "value", "unit"])
        value = verdicts["value"]
        if self.criterion.is_numeric:
            return verdicts.assign(answer=value.astype(float), score=value.astype(float))
        options = dict.fromkeys([*options_of(self.criterion, self.rows), *sorted(set(value))])
        place = {option: float(n) for n, option in enumerate(options)}
        return verdicts.assign(
            answer=value.map(place), score=1.0 * (value == self.criterion.positive)
        )

    def _one_each(self, verdicts: pd.DataFrame) -> pd.DataFrame:
        """A row for each output: the mean of its samples, or of categories the commonest."""
        times = verdicts.groupby([*OUTPUT_KEY, "answer"])["answer"].transform("size")
        means = verdicts.groupby(OUTPUT_KEY)["score"].transform("mean")
        said = verdicts.assign(score=means, times=times)
        said = said.sort_values("times", ascending=False, kind="stable").drop_duplicates(OUTPUT_KEY)
        if self.criterion.is_numeric and self.criterion.level != "nominal":
            said = said.assign(answer=said["score"], value=said["score"].map("{:g}".format))
        return said.sort_values(OUTPUT_KEY, ignore_index=True)

    def _answers(self, once: pd.DataFrame) -> Answers:
        return Answers(
            codes(once, "unit"),
            once["annotator"].to_numpy(dtype=object),
            self.items.clusters[codes(once, "item")],
            once["position"].to_numpy(),
            once["its"].to_numpy(),
            self.criterion.level,
        )

    def _disagreements(self, met: pd.DataFrame) -> list[Json]:
        found, unit = [], codes(met, "unit")
        for code, distance in self._answers(given_once(met)).furthest().items():
            own = met[unit == code]
            first = own.iloc[0]
            found.append(
                {
                    "units": [first["unit"]],
                    "item": first["item"],
                    "systems": sorted(set(own["system"]) - {""}),
                    "text": self.study.texts.get(first["unit"], ""),
                    "people": given_once(own).sort_values("position")["value"].tolist(),
                    "judge": first["its_value"],
                    "distance": distance,
                }
            )
        return found

    def _distribution(self, once: pd.DataFrame) -> Json | None:
        """The share of each category on the same units, which shows a lean that has no mean."""
        if self.criterion.is_numeric:
            return None
        sides = {"people": once["value"].astype(object), "judge": once["its_value"]}
        shares = pd.DataFrame(
            {side: own.value_counts(normalize=True) for side, own in sides.items()}
        )
        return dict(shares.fillna(0).sort_index().to_dict("index"))

    def _clusters(self, rows: pd.DataFrame) -> Clusters:
        return Clusters(self.items.cluster_codes[codes(rows, "item")], codes(rows, "annotator"))

    def _biases(self, once: pd.DataFrame, verdicts: pd.DataFrame) -> Json:
        gap, unit = (once["its_score"] - once["score"]).to_numpy(), codes(once, "unit")
        clusters = self._clusters(once)
        level = judge_bias.means(gap, 1 / np.bincount(unit)[unit], 0 * unit, clusters)[0]
        del level["p_holm"]
        doublings = np.log2(once["length"].to_numpy(dtype=float).clip(1))
        placed = verdicts[verdicts["position"].notna()]
        placed = placed.drop_duplicates(["unit", "sample", "position", "value"])
        cluster = self.items.cluster_codes[self.items.names.get_indexer(placed["item"])]
        return {
            "level": level,
            "length": judge_bias.slope(gap, doublings, codes(once, "system"), clusters, NO_LENGTHS),
            "position": judge_bias.slope(
                placed["score"].to_numpy(dtype=float),
                1.0 * (placed["position"] == 1).to_numpy(),
                pd.factorize(placed["unit"])[0],
                Clusters(cluster, np.full(len(cluster), NOBODY)),
                ONE_PLACE,
            ),
        }

    def _correlation(self, met: pd.DataFrame) -> Json:
        by_unit = met.groupby([codes(met, "system"), codes(met, "unit")])
        means = by_unit[["score", "its_score"]].mean()
        system = means.index.get_level_values(0).to_numpy()
        return tracking(means["score"].to_numpy(), means["its_score"].to_numpy(), system)[0]

    def _add_system_biases(self, met: pd.DataFrame, systems: Json) -> None:
        if not (groups := by_system(met)):
            return
        rows = pd.concat(groups.values())
        system = np.repeat(np.arange(len(groups)), [len(own) for own in groups.values()])
        unit = compact(codes(rows, "unit") * len(groups) + system)
        gap, weight = (rows["its_score"] - rows["score"]).to_numpy(), 1 / np.bincount(unit)[unit]
        find = partial(judge_bias.means, gap, weight, system, self._clusters(rows))
        for name, found in zip(groups, find(), strict=True):
            systems[name]["bias"] = found
        if len(groups) > 1:
            for name, found in zip(groups, find(relative=True), strict=True):
                systems[name]["favour"] = found

    def _scores(self, said: pd.DataFrame) -> dict[str, Ratings]:
        """The judge's, for outputs of the kind that people rated, in people's codes."""
        kinds = self.outputs[["system", "rank"]].drop_duplicates()
        said = said.merge(kinds).merge(self.outputs.drop_duplicates(), how="left")
        copies = self.study.outputs.loc[self.study.outputs["copy"].astype(bool), OUTPUT_KEY]
        is_copy = pd.MultiIndex.from_frame(said[OUTPUT_KEY]).isin(pd.MultiIndex.from_frame(copies))
        if said["unit_code"][is_copy].isna().all():
            said = said[~is_copy]
        further = len(self.rows["unit"].cat.categories) + pd.factorize(said["unit"])[0]
        said = said.assign(unit_code=np.where(said["unit_code"].isna(), further, said["unit_code"]))
        said = said.drop_duplicates(["system", "unit_code"])
        item = self.items.names.get_indexer(said["item"])
        every = Ratings(
            item,
            said["unit_code"].to_numpy(dtype=np.intp),
            np.full(len(item), NOBODY),
            said["score"].to_numpy(dtype=float),
            None if self.items.documents is None else self.items.documents[item],
        )
        return {name: every.where((said["system"] == name).to_numpy()) for name in self.people}

    def _estimates(self, said: pd.DataFrame) -> Json:
        scores = self._scores(said)
        usable = {name: own.where(self.items.can_correct[own.item]) for name, own in scores.items()}
        judged = {name: Judged(own, usable[name]) for name, own in self.people.items()}
        systems = {name: self._system(name, own, scores[name]) for name, own in judged.items()}
        sides = {name: Judged(own, usable[name], by_item=True) for name, own in self.people.items()}
        pairs = self.human["comparisons"]
        contrasts = [Contrast(sides[pair["a"]], sides[pair["b"]]) for pair in pairs]
        comparisons = [
            self._comparison(pair, contrast, systems)
            for pair, contrast in zip(pairs, contrasts, strict=True)
        ]
        adjust(comparisons, comparisons, self.rules.progress)
        adjust(comparisons, [pair["panel"] for pair in comparisons], self.rules.progress)
        entry: Json = {"overall": systems.pop("")} if "" in systems else {}
        entry |= {"systems": systems, "comparisons": comparisons}
        entry["explained_sd"] = _explained_sd(contrasts)
        if not any(own.is_usable for own in judged.values()):
            rated = max(own.rated_items for own in judged.values())
            return entry | {"correction_reason": why_uncorrected(self.items, rated)}
        entry["saved"] = saved_entry(
            len(for_agreement(self.study, self.rows)),
            [(own.spreads, own.weight) for own in judged.values()],
            [(own.spreads, own.weight) for own in contrasts],
        )
        parts = [
            (own.value, np.isin(own.item, self.people[name].item), 0 * own.item + n, own.cluster)
            for n, (name, own) in enumerate(usable.items())
        ]
        return entry | {"sample_gap": sample_gap(*map(np.concatenate, zip(*parts, strict=True)))}

    def _system(self, name: str, judged: Judged, scores: Ratings) -> Json:
        bounds = self.rules.bounds
        human = self.human["systems"].get(name) or describe(judged.people, bounds)
        found = describe(judged.people, bounds, self.seen, judged.mean) if judged.weight else human
        alone: Json = {"estimate": float(scores.value.mean()) if len(scores.value) else None}
        alone["ci"] = None
        with suppress(UndefinedError):
            alone["ci"] = np.clip(system_mean(scores, annotators_fixed=True).ci, *bounds).tolist()
        estimate = judged.estimate(judged.weight) if judged.weight else human["mean"]
        return {key: found[key] for key in ("ci", "ci_items", "reason") if key in found} | {
            "estimate": float(np.clip(estimate, *(found["ci_items"] or bounds))),
            "weight": judged.weight,
            "rated_items": judged.rated_items,
            "unrated_items": judged.unrated_items,
            "human_only": {
                "estimate": human["mean"],
                "ci": human["ci"],
                "ci_items": human["ci_items"],
            },
            "judge_only": alone,
        }

    def _comparison(self, pair: Json, contrast: Contrast, systems: Json) -> Json:
        human, panel = pair | {"difference": pair["adjusted_difference"]}, pair["panel"]
        entry: Json = {key: pair[key] for key in ("a", "b", "planned")} | {
            "weight": contrast.weight
        }
        entry["panel"] = {}
        tests: list[tuple[Callable[[Ratings, Ratings], Inference], Json, Json]] = [
            (compare, human, entry),
            (partial(compare_for_panel, for_lengths=True), panel, entry["panel"]),
        ]
        for test, theirs, result in tests:
            shown = {key: theirs[key] for key in ("difference", "ci")}
            result["human_only"] = shown | {"p_holm": claimable(theirs)["p_holm"]}
            result |= shown | {"p": theirs.get("for_lengths", theirs)["p"]}
            if "reason" in theirs:
                result["reason"] = theirs["reason"]
            elif contrast.weight:
                found = contrast.difference(test)
                result |= {"difference": found.estimate} | tested(found, self.rules.bounds)
        first, second = (systems[pair[side]]["judge_only"]["estimate"] for side in "ab")
        alone = None if first is None or second is None else first - second
        return entry | {"judge_only": {"difference": alone}}


def _explained_sd(contrasts: list[Contrast]) -> float | None:
    """The part of the planner's `output_sd` that the judge sees. A difference has two outputs."""
    both = [own.paired for own in contrasts]
    if not (sizes := [own.shape[1] for own in both]) or not any(sizes):
        return None
    people, judge = np.hstack(both)
    return float((tracking(people, judge, np.repeat(np.arange(len(both)), sizes))[1] / 2) ** 0.5)
