"""What a finished study could have found, by the planner with the study as its own pilot."""

from contextlib import suppress

from annotation.bundles.writeup.account import Account, counted, joined, listed
from annotation.planning.document import points
from annotation.planning.model import Model, model_of
from annotation.planning.options import PlanOptions
from annotation.planning.pilots import pilot_of
from annotation.reports.sections.selecting import main_criteria
from annotation.stats.estimate import Json
from metaphorum.errors import InputError


def power(account: Account) -> str:
    """The power for the observed difference would only restate its p-value, so it is not given."""
    found = []
    for name, entry in main_criteria(account.report).items():
        pairs = [p for p in entry["comparisons"] if p["planned"]] or entry["comparisons"]
        if pairs:
            with suppress(InputError):
                found.append(_smallest(name, _model(account.report, name, pairs)))
    for name, entry in account.compared("preferences").items():
        with suppress(InputError):
            found.append(_smallest_lead(name, _vote_model(account, name, entry)))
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


def _vote_model(account: Account, name: str, entry: Json) -> Model:
    """For a system with the mean number of votes."""
    systems, pairs = len(entry["systems"]), entry["comparisons"]
    each = account.conduct["answers_per_task"][1]
    has_baseline = account.conduct["lineups"]["pairs_of_systems"] == systems - 1
    per_item = entry["votes"] / entry["items"] / each
    size = {
        "items": entry["items"],
        "annotators": entry["annotators"],
        "ratings_per_unit": each,
        "lineup_size": account.conduct["lineups"]["sizes"][1],
        "opponents": 1 if has_baseline else systems - 1,
        "meetings": per_item / (systems - 1 if has_baseline else systems / 2),
        "comparisons": sum(pair["planned"] for pair in pairs) or len(pairs),
    }
    return model_of(size, pilot=pilot_of(account.report, name))


def _smallest_lead(name: str, model: Model) -> str:
    lead = model.smallest_difference(model.mix)
    chance = f"a {0.5 + lead:.0%} chance to win a vote" if lead else "beyond winning every vote"
    return f"{chance} for {name} ({counted(model.size.comparisons, 'comparison')})"


def _smallest(name: str, model: Model) -> str:
    mix = model.mix
    difference = model.smallest_difference(mix)
    return (
        f"{points(difference) if difference else 'wider than the scale'} for {name} "
        f"({counted(mix.items, 'item')}, {counted(mix.annotators, 'annotator')}, "
        f"{counted(mix.ratings_per_unit, 'rating')} a text, "
        f"{counted(model.size.comparisons, 'comparison')})"
    )
