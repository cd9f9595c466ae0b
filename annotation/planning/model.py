"""The power and cost of any mix of items, annotators and ratings, under settled assumptions."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

from annotation.planning.options import PlanOptions, plan_options
from annotation.planning.pilots import Pilot
from annotation.stats import power as powers
from annotation.stats.estimate import Json
from annotation.stats.ppi import FEWEST_RATED, unhelped_share

# As shares of the scale's range, rounded from a real fluency study: see docs/planning.md.
_TYPICAL_SDS = {
    "item_sd": 0.1,
    "output_sd": 0.2,
    "leniency_sd": 0.1,
    "taste_sd": 0.05,
    "noise_sd": 0.2,
}
# Of a vote of 0, 0.5 or 1, rounded likewise from a crowd's preferences among chat models.
_TYPICAL_VOTE_SDS = dict.fromkeys(_TYPICAL_SDS, 0.0) | {
    "output_sd": 0.1,
    "taste_sd": 0.1,
    "noise_sd": 0.3,
}
# As large as the typical taste. It is a guess, which a pilot with documents replaces.
_TYPICAL_DOCUMENT_SD = 0.05
# Yes-or-no answers lie at the scale's ends. This brings their variance near its largest, 1/4.
_WIDER_IF_BINARY = 1.5
# A smaller loss of power shows neither in the plot nor in whole percentages.
_VISIBLE = 0.002
# A draft's own count of units holds only while these are the draft's too.
_COUNTED_FROM = {"systems", "outputs_per_item", "shared", "unrated", "lineup_size", "meetings"}


class Mix(NamedTuple):
    items: int
    annotators: int
    ratings_per_unit: int


@dataclass(frozen=True)
class Model:
    options: PlanOptions
    """With every default filled in."""
    sources: Mapping[str, str]
    """For each option: `given`, `draft`, `pilot` or `default`."""
    pilot: Pilot | None
    difference: float
    units_per_item: float
    size: powers.Size
    variation: powers.Variation

    @property
    def mix(self) -> Mix:
        return Mix(self.size.items, self.size.annotators, self.size.ratings_per_unit)

    def power(self, mix: Mix, difference: float | None = None) -> float:
        difference = self.difference if difference is None else difference
        return powers.power(*self._study(mix, self.variation), difference)

    def smallest_difference(self, mix: Mix) -> float | None:
        wanted, largest = self.options.power, self.options.largest * (1 - self.options.shared)
        return powers.smallest_difference(*self._study(mix, self.variation), wanted, largest)

    def cautious_power(self, mix: Mix) -> float | None:
        """With taste at the upper limit that the pilot leaves open."""
        if self.pilot is None or self.sources["taste_sd"] != "pilot":
            return None
        variation = replace(self.variation, taste_sd=self.pilot.high_taste_sd)
        return powers.power(*self._study(mix, variation), self.difference)

    def loses_by_more_people(self) -> bool:
        """Whether some mix near this one, as the plot shows them, has less power with more."""
        mix = self.mix
        for items in {max(mix.items // 4, min(mix.items, 10)), mix.items, 4 * mix.items}:
            found = [self.power(Mix(items, n, mix.ratings_per_unit)) for n in self.head_counts]
            if any(more < fewer - _VISIBLE for fewer, more in combinations(found, 2)):
                return True
        return False

    @property
    def head_counts(self) -> list[int]:
        """This mix's annotators, with the fewer and the more that are set beside them."""
        own = self.mix.annotators
        return sorted({max(own // 2, self.mix.ratings_per_unit, 2), own, 4 * own})

    def tasks(self, mix: Mix) -> int:
        units = round(mix.items * self.units_per_item)
        return units * self.options.tasks_per_unit * mix.ratings_per_unit

    def hours(self, mix: Mix) -> float:
        setup = mix.annotators * self.options.setup_minutes / 60
        return setup + self.tasks(mix) * self.options.seconds_per_task / 3600

    def cost(self, mix: Mix) -> float:
        return self.hours(mix) * self.options.pay_per_hour * (1 + self.options.fee)

    def without_judge(self) -> "Model":
        return replace(self, options=self.options.model_copy(update={"judged_items": None}))

    def _study(self, mix: Mix, sds: powers.Variation) -> tuple[powers.Size, powers.Variation]:
        """A judge takes away a part of the variation between outputs, and none of annotators'."""
        limit, judged = self.options.max_tasks_per_annotator, self.options.judged_items or 0
        used = self.tasks(mix) / (limit * mix.annotators) if limit else None
        size = replace(self.size, limit_used=used, **mix._asdict())
        if not FEWEST_RATED <= mix.items < judged or not self.options.judge_correlation:
            return size, sds
        explained = self.options.judge_correlation**2 * (1 - mix.items / judged)
        explained *= 1 - unhelped_share(min(size.documents or mix.items, mix.items))
        # Fitting the judge's weight uses up one item.
        size = replace(size, items=mix.items - 1)
        return size, replace(sds, output_sd=sds.output_sd * (1 - explained) ** 0.5)


def model_of(
    given: Mapping[str, Any], *, draft: Json | None = None, pilot: Pilot | None = None
) -> Model:
    """What is given comes first, then the draft's design, then the pilot's estimates."""
    layers = {
        "pilot": pilot.values if pilot else {},
        "draft": draft or {},
        "given": {name: value for name, value in given.items() if value not in (None, "")},
    }
    values = {name: value for layer in layers.values() for name, value in layer.items()}
    sources = dict.fromkeys(PlanOptions.model_fields, "default")
    sources |= {name: source for source, layer in layers.items() for name in layer}
    sources |= {name: "default" for name, value in values.items() if value is None}
    if sources["annotators"] != "given":
        # The default gives way where each unit needs more annotators than that.
        asked = plan_options(values | {"annotators": 100_000})
        values["annotators"] = max(
            values.get("annotators", PlanOptions().annotators), asked.ratings_per_unit
        )
    if sources["units_per_item"] == "draft" and layers["given"].keys() & _COUNTED_FROM:
        del values["units_per_item"]
        sources["units_per_item"] = "default"
    if values.get("lineup_size"):
        values |= {"scale_min": 0, "scale_max": 1}
    options = plan_options(values)
    filled = _dependent_defaults(options) | options.model_dump(exclude_none=True)
    return Model(
        plan_options(filled),
        sources,
        pilot,
        filled["difference"],
        filled["units_per_item"],
        powers.Size(**{f.name: filled[f.name] for f in fields(powers.Size) if f.name in filled}),
        powers.Variation(
            **{name: filled[name] for name in _TYPICAL_SDS},
            document_sd=filled.get("document_sd", 0),
        ),
    )


def _dependent_defaults(options: PlanOptions) -> Json:
    is_binary = options.span == 1
    spread = options.span * (_WIDER_IF_BINARY if is_binary else 1)
    texts = 1 + (options.systems - 1) * (1 - options.shared)
    sds = {name: share * spread for name, share in _TYPICAL_SDS.items()}
    if options.documents:
        sds["document_sd"] = _TYPICAL_DOCUMENT_SD * spread
    defaults = sds | {
        "difference": options.span / 10,
        "documents": None,
        "comparisons": comb(options.systems, 2),
        "units_per_item": texts * options.outputs_per_item * (1 - options.unrated),
    }
    return (
        defaults | _vote_defaults(options, options.lineup_size) if options.lineup_size else defaults
    )


def _vote_defaults(options: PlanOptions, size: int) -> Json:
    opponents = options.opponents or options.systems - 1
    meetings = options.meetings or opponents
    has_baseline = opponents == 1
    pairs = (options.systems - 1 if has_baseline else options.systems / 2) * meetings
    return _TYPICAL_VOTE_SDS | {
        "opponents": opponents,
        "meetings": meetings,
        "units_per_item": pairs / comb(size, 2) * options.outputs_per_item * (1 - options.shared),
    }
