"""A plan, as data ready for JSON."""

from annotation.planning.model import Mix, Model
from annotation.planning.search import cheapest_mixes
from annotation.stats import preferences
from annotation.stats.estimate import Json
from annotation.stats.report import METHOD
from metaphorum import __version__
from metaphorum.wording import gettext_noop

NOTHING_FOUND = gettext_noop("Not even the largest possible difference would be found that often.")
OUT_OF_REACH = gettext_noop(
    "No mix within the limits reaches that power. Allow more items or annotators, name fewer "
    "primary comparisons, or look for a larger difference."
)
TOO_FEW_DOCUMENTS = gettext_noop(
    "No mix within the limits reaches that power with these documents. Take the items from more "
    "documents, allow more annotators, or look for a larger difference."
)


def method_of(model: Model) -> str:
    return preferences.METHOD if model.options.lineup_size else METHOD


def build_plan(model: Model) -> Json:
    mixes = [mix_entry(model, mix) for mix in cheapest_mixes(model)]
    pilot = model.pilot
    plan = {
        "version": __version__,
        "method": method_of(model),
        "simulated": bool(pilot and pilot.simulated),
        "pilot": pilot
        and {
            key: getattr(pilot, key)
            for key in ("name", "criterion", "annotators", "high_taste_sd", "judge")
        },
        "options": model.options.model_dump(),
        "sources": dict(model.sources),
        "design": mix_entry(model, model.mix),
        "cheapest": min(mixes, key=lambda mix: mix["cost"], default=None),
        "mixes": mixes,
    }
    if model.options.judged_items:
        alone = build_plan(model.without_judge())
        plan["without_judge"] = {key: alone[key] for key in ("design", "cheapest")}
    reason = TOO_FEW_DOCUMENTS if model.options.documents else OUT_OF_REACH
    return plan if mixes else plan | {"cheapest_reason": reason}


def mix_entry(model: Model, mix: Mix) -> Json:
    smallest = model.smallest_difference(mix)
    entry = mix._asdict() | {
        "power": model.power(mix),
        "cautious_power": model.cautious_power(mix),
        "smallest_difference": smallest,
        "tasks": model.tasks(mix),
        "hours": model.hours(mix),
        "cost": round(model.cost(mix), 2),
    }
    return entry if smallest else entry | {"reason": NOTHING_FOUND}
