"""What a plan takes from the report of an earlier study."""

from dataclasses import dataclass
from math import hypot

from annotation.reports.wording import listed
from annotation.stats.estimate import Json
from metaphorum.errors import InputError
from metaphorum.wording import gettext as _


@dataclass(frozen=True)
class Pilot:
    name: str
    criterion: str
    annotators: int
    simulated: bool
    high_taste_sd: float
    """The upper 90% confidence limit of the SD that a small pilot knows least well."""
    values: Json
    """Some of `PlanOptions`."""
    scale_is_known: bool = False
    """A table of judgments does not say where its scale ends."""
    judge: str = ""
    """Of its model judges, the one that would help most."""


def pilot_of(report: Json, criterion: str = "") -> Pilot:
    """From the named criterion, or else the first one that has what a plan needs."""
    criteria = {name: entry for name, entry in report["criteria"].items() if "variation" in entry}
    criteria |= report["preferences"]
    if not criteria:
        raise InputError(_("The pilot has no ratings on a scale, and no yes-or-no question."))
    usable = (name for name, entry in criteria.items() if entry["variation"]["sds"])
    criterion = criterion or next(usable, next(iter(criteria)))
    if criterion not in criteria:
        raise InputError(
            _("The pilot has no ratings of “%(criterion)s”. Choose one of: %(criteria)s.")
            % {"criterion": criterion, "criteria": listed(criteria)}
        )
    entry = criteria[criterion]
    variation = entry["variation"]
    if not variation["sds"]:
        raise InputError(
            _("The pilot is too small to plan from. %(reason)s")
            % {"reason": _(variation["reason"])}
        )
    low, high = variation["scale"]
    values = {**variation["sds"], "scale_min": low, "scale_max": high}
    values["evenness"] = min(max(variation["evenness"], 0.01), 1)
    values["systems"] = len(entry["systems"])
    if criterion in report["preferences"]:
        values["lineup_size"] = 2
    if variation["documents"]:
        values |= {key: variation[key] for key in ("documents", "document_sd")}
    if report["planned_pairs"]:
        values["comparisons"] = len(report["planned_pairs"])
    explained = {
        name: own.get("explained_sd") or 0 for name, own in entry.get("judges", {}).items()
    }
    if judge := max(explained, key=explained.__getitem__, default=""):
        spread = hypot(values["output_sd"], values.get("document_sd", 0))
        values["judge_correlation"] = min(explained[judge] / spread, 1) if spread else 0
    return Pilot(
        report["name"],
        criterion,
        entry["annotators"],
        report["simulated"],
        variation["high_taste_sd"],
        values,
        judge=judge,
    )
