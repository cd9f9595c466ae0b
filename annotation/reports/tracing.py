"""The judgments behind a figure."""

from collections.abc import Mapping
from datetime import UTC
from typing import Any

from django.db.models import F, Max, Q, QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, ExtractIsoYear, ExtractWeek

from annotation.rounds.blinding import units_ahead
from annotation.rounds.models import Judgment, Round, SampledOutput, Unit
from annotation.rounds.observations import judgments_of
from annotation.rounds.questionnaire import annotator_fields
from metaphorum.projects.models import User

_UNIT = "assignment__task__unit"
_DIRECT = {
    "criterion": "question",
    "annotator": "assignment__annotator__pseudonym",
    "unit": f"{_UNIT}__key",
    "guidelines": "guidelines_version",
}


def judgments_behind(round: Round, filters: Mapping[str, Any], user: User) -> QuerySet[Judgment]:
    """Counted judgments that match, but for those on units which `user` has still to label."""
    given = {name: value for name, value in filters.items() if value not in (None, "")}
    if asked := round.protocol.askers.get(given.get("criterion", "")):
        given["criterion"] = asked.name
    found = judgments_of(round).filter(**{_DIRECT[n]: v for n, v in given.items() if n in _DIRECT})
    has_lineups = round.protocol.lineup is not None
    wanted: list[Any] = []
    if "system" in given:
        outputs = SampledOutput.objects.of(round).filter(system=given["system"])
        wanted.append(outputs.values("unit__memberships__lineup" if has_lineups else "unit"))
    if "field" in given and (groups := annotator_fields(round).get(given["field"])):
        members = [who for who, group in groups.items() if group == given.get("group", "")]
        found = found.filter(assignment__annotator__pseudonym__in=members)
    elif "field" in given:
        wanted.append(_units_in_group(round, given["field"], given.get("group", "")))
    if "week" in given:
        year, week = map(int, given["week"].split("-W"))
        last = Max("created_at")
        weeks = found.values(_UNIT).annotate(
            year=ExtractIsoYear(last, tzinfo=UTC), week=ExtractWeek(last, tzinfo=UTC)
        )
        wanted.append(weeks.filter(year=year, week=week).values(_UNIT))
    for units in wanted:
        found = found.filter(**{f"{_UNIT}__in": units})
    found = found.exclude(**{f"{_UNIT}__key__in": units_ahead(round, user)})
    return found.select_related(_UNIT, "assignment__annotator").order_by(
        f"{_UNIT}_id", "question", "id"
    )


def _units_in_group(round: Round, field: str, value: str) -> QuerySet[Unit]:
    units = Unit.objects.of(round).annotate(
        group=F("item__label")
        if field == "label"
        else Cast(KeyTextTransform(field, "item__fields"), TextField())
    )
    matches = Q(group=value) if value else Q(group="") | Q(group=None)
    return Unit.objects.filter(pk__in=units.filter(matches).values("id"))
