"""A draft as a design, and a launched round as a pilot."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from annotation.planning.documents import effective_documents
from annotation.planning.model import Model, model_of
from annotation.planning.options import MOST_ITEMS
from annotation.planning.pilots import Pilot, pilot_of
from annotation.planning.survey import Survey, survey_of
from annotation.protocol.lineup import Lineup
from annotation.protocol.questions.spans import Spans
from annotation.protocol.settings import Protocol
from annotation.reports.storing import report_at_hand
from annotation.rounds.launching.designs import Draw, entries_of, rng_of
from annotation.rounds.launching.sampling import shuffled_items
from annotation.rounds.models import Assignment, Round, rounds_of
from annotation.stats.criteria import Criterion
from annotation.stats.estimate import Json
from metaphorum.errors import InputError
from metaphorum.wording import setting

Scale = tuple[float, float | None]
"""A count of spans or a penalty has no upper end."""

_PILOTS_TRIED, _ITEMS_DRAWN = 3, 200


def scales_of(protocol: Protocol) -> dict[str, Scale]:
    """The questions on which systems get a mean. A choice or a vote gives a share, from 0 to 1."""
    return dict.fromkeys(_comparing(protocol), (0.0, 1.0)) | {
        name: (each.minimum or 0, _upper_end(each))
        for name, each in protocol.criteria.items()
        if each.is_numeric or each.positive
    }


def _upper_end(criterion: Criterion) -> float | None:
    return 1 if criterion.maximum is None and not criterion.is_numeric else criterion.maximum


def _measures(protocol: Protocol) -> set[tuple[str, Scale, str]]:
    """Each with the weights of its errors, as other weights put a penalty on another scale."""
    weights = {
        criterion.name: question.single.scoring.weights_cell
        for question in protocol.questions
        if isinstance(question.single, Spans)
        for criterion in question.criteria()
    }
    return {(name, scale, weights.get(name, "")) for name, scale in scales_of(protocol).items()}


def _comparing(protocol: Protocol) -> list[str]:
    return [question.name for question in protocol.questions if question.compares]


def model_for(
    given: Mapping[str, Any], *, draft: Round | None, pilot: Pilot | None, criterion: str = ""
) -> Model:
    if draft is None:
        return model_of(given, pilot=pilot)
    survey = survey_of(draft)
    design = design_of(survey, pilot.criterion if pilot else criterion)
    if not ("scale_max" in design or pilot or given.get("scale_max")):
        raise InputError(
            _(
                "A count of spans or a penalty has no upper end, so there are no typical SDs for "
                "it. Choose a pilot, or give the highest value that you expect as %(field)s."
            )
            % {"field": setting("scale_max")}
        )
    if pilot and not _same_range(design, pilot):
        raise InputError(
            _("The pilot rated “%(criterion)s” on another scale than the draft does.")
            % {"criterion": pilot.criterion}
        )
    available = len(shuffled_items(draft.dataset, draft.protocol))
    return model_of(given, draft=design | {"max_items": min(available, MOST_ITEMS)}, pilot=pilot)


def design_of(survey: Survey, criterion: str = "") -> Json:
    """Some of `PlanOptions`. Of the comparisons that matter, the least favourable shares count."""
    protocol, scales = survey.protocol, scales_of(survey.protocol)
    overlaps = [each for each in survey.main_overlaps if each.paired - each.identical >= 2]
    if not scales or not overlaps:
        raise InputError(
            _(
                "Power is for comparing systems. It needs a scale or a yes-or-no question, and "
                "two systems with different outputs for the same items."
            )
        )
    if criterion and criterion not in scales:
        raise InputError(
            _("The draft has no scale named “%(criterion)s”. Choose one of: %(criteria)s.")
            % {"criterion": criterion, "criteria": ", ".join(scales)}
        )
    low, high = scales[criterion := criterion or next(iter(scales))]
    paired = min(each.paired for each in overlaps) / len(survey.items)
    design = {
        "items": min(survey.item_count, MOST_ITEMS),
        "annotators": min(max(survey.fewest_annotators, survey.invited, 2), 100_000),
        "ratings_per_unit": protocol.annotators_per_unit,
        "scale_min": low,
        "systems": len(protocol.rated_systems),
        "documents": effective_documents(survey),
        "comparisons": len(survey.main_overlaps) if protocol.planned_pairs else None,
        "outputs_per_item": protocol.outputs_per_item,
        "tasks_per_unit": len(protocol.screens),
        "units_per_item": survey.units_per_item,
        "shared": min(*(each.identical / each.paired for each in overlaps), 0.99),
        "unrated": min(1 - paired**0.5, 0.99),
        "max_tasks_per_annotator": protocol.max_tasks_per_annotator,
    }
    if high is not None:
        design["scale_max"] = high
    if protocol.lineup:
        drawn = _drawn(survey, protocol.lineup)
        design |= (
            drawn
            if criterion in _comparing(protocol)
            else {"units_per_item": drawn["units_per_item"]}
        )
    return design


def _drawn(survey: Survey, lineup: Lineup) -> Json:
    """What the launch's own draw gives on the first items."""
    protocol, items = survey.protocol, survey.items[:_ITEMS_DRAWN]
    draw = Draw(protocol, lineup, rng_of(protocol, 1), survey.item_count)
    meetings = [meeting for item in items for meeting in draw.meetings(entries_of(item))]
    pairs = sum(len(each.pairs) for each in meetings) / len(items) / protocol.outputs_per_item
    systems, has_baseline = len(protocol.rated_systems), lineup.design == "baseline"
    return {
        "lineup_size": lineup.most_shown(protocol),
        "opponents": 1 if has_baseline else systems - 1,
        "meetings": max(pairs / (systems - 1 if has_baseline else systems / 2), 0.001),
        "units_per_item": max(sum(len(each.texts) > 1 for each in meetings), 1) / len(items),
    }


def pilot_from(round: Round, report: Json, criterion: str = "") -> Pilot:
    """With the round's screens, and its median time for a task if people did them here."""
    timed = Assignment.objects.filter(
        participant__round=round, state=Assignment.State.COUNTED, seconds__gt=0
    )
    pilot = pilot_of(report, criterion)
    values = pilot.values | {"tasks_per_unit": len(round.protocol.screens)}
    if not round.simulated and (count := timed.count()):
        median = timed.order_by("seconds").values_list("seconds", flat=True)[count // 2]
        values["seconds_per_task"] = median
    return replace(pilot, values=values, scale_is_known=not round.imported)


def latest_pilots(draft: Round) -> dict[str, tuple[Round, Pilot]]:
    """For each question, the project's latest round in which people answered it on its scale."""
    wanted = _measures(draft.protocol)
    earlier = rounds_of(draft.project).exclude(status=Round.Status.DRAFT).exclude(simulated=True)
    alike = [
        (round, {name for name, _scale, _weights in common})
        for round in earlier
        if len(round.protocol.rated_systems) > 1 and (common := wanted & _measures(round.protocol))
    ]
    found: dict[str, tuple[Round, Pilot]] = {}
    for round, names in alike[:_PILOTS_TRIED]:
        if (open_names := names - found.keys()) and (report := report_at_hand(round)):
            for name in open_names:
                with suppress(InputError):
                    found[name] = round, pilot_from(round, report, name)
    return found


def _same_range(design: Json, pilot: Pilot) -> bool:
    """Where the pilot's scale is unknown, its ratings need only fit the draft's."""
    low, high = pilot.values["scale_min"], pilot.values["scale_max"]
    if ("lineup_size" in design) != ("lineup_size" in pilot.values):
        return False
    if "scale_max" not in design:
        return bool(design["scale_min"] <= low)
    if pilot.scale_is_known:
        return bool((design["scale_min"], design["scale_max"]) == (low, high))
    return bool(design["scale_min"] <= low and high <= design["scale_max"])
