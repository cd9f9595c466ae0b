"""What a finished study could have found, by the planner with the study as its own pilot."""

from contextlib import suppress

from annotation.bundles.writeup.account import Account, counted, joined, listed
from annotation.planning.document import points
from annotation.planning.model import Model, model_of
from annotation.planning.options import PlanOptions
from annotation.planning.pilots import pilot_of
from annotation.stats.estimate import Json
from metaphorum.errors import InputError


def power(account: Account) -> str:
    """The power for the observed difference would only restate its p-value, so it is not given."""
    found = []
    for name, entry in account.report["criteria"].items():
        pairs = [p for p in entry["comparisons"] if p["planned"]] or entry["comparisons"]
        if pairs:
            with suppress(InputError):
                found.append(_smallest(name, _model(account.report, name, pairs)))
    if not found:
        return ""
    return joined(
        "From the variation in these ratings, the smallest true difference between two systems",
        f"that the test finds {PlanOptions().power:.0%} of the time is {listed(found)}.",
    )


def _model(report: Json, name: str, pairs: list[Json]) -> Model:
    """For the pair with the fewest items in common. Sizes are rounded to whole numbers."""
    entry, pilot = report["criteria"][name], pilot_of(report, name)
    weakest = min(pairs, key=lambda pair: pair["paired_t"]["n"])
    systems = [entry["systems"][weakest[side]] for side in "ab"]
    size = {
        "items": weakest["paired_t"]["n"],
        "annotators": entry["annotators"],
        "ratings_per_unit": round(entry["judgments"] / entry["units"]),
        "outputs_per_item": min(round(each["units"] / each["items"]) for each in systems),
        "comparisons": len(pairs),
    }
    return model_of(size, pilot=pilot)


def _smallest(name: str, model: Model) -> str:
    mix = model.mix
    difference = model.smallest_difference(mix)
    return (
        f"{points(difference) if difference else 'wider than the scale'} for {name} "
        f"({counted(mix.items, 'item')}, {counted(mix.annotators, 'annotator')}, "
        f"{counted(mix.ratings_per_unit, 'rating')} a text, "
        f"{counted(model.size.comparisons, 'comparison')})"
    )
