"""What a manager looks into: flags, ties, and units that are worth labelling again."""

from typing import Literal

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation.rounds.labels import Label, labelled_criteria, labels_of
from annotation.rounds.models import Flag, Member, Round, Unit
from annotation.rounds.observations import judgments_of
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User

UnitGroup = Literal["ties", "disputed", "flagged", "older-guidelines"]


def flags_of(round: Round) -> QuerySet[Flag]:
    flags = Flag.objects.filter(participant__round=round)
    return flags.select_related("unit", "participant__annotator")


def resolve_flag(*, round: Round, flag_id: int, user: User | None = None) -> None:
    if not flags_of(round).filter(pk=flag_id).update(resolved=True):
        raise InputError(_("The round has no such flag."))
    audit("flag.resolved", project=round.project, user=user, round=round.name, flag=flag_id)


def choice_labels(round: Round, viewer: User | None = None) -> list[Label]:
    """Scales are averaged, so only choices are adjudicated."""
    choices = [each for each in round.protocol.criteria.values() if each.is_categorical]
    return labels_of(round, choices, viewer=viewer) if choices else []


def chosen_units(round: Round, group: UnitGroup | None, item_keys: list[str]) -> set[str]:
    """The keys of a group's units, and of all units of the named items."""
    units = Unit.objects.of(round).texts()
    wanted = set(item_keys)
    named = (
        [row for row in units.values_list("key", "item_key") if row[1] in wanted] if wanted else []
    )
    if unknown := wanted - {item_key for _key, item_key in named}:
        raise InputError(_("The round has no item “%(key)s”.") % {"key": min(unknown)})
    keys = {key for key, _item_key in named} | _group(round, group)
    if round.protocol.lineup is None:
        return keys
    # A text is asked about in the line-ups that it stands in.
    members = Member.objects.of(round).values_list("lineup__key", "unit__key").iterator()
    return {lineup for lineup, text in members if lineup in keys or text in keys}


def _group(round: Round, group: UnitGroup | None) -> set[str]:
    match group:
        case "ties":
            return {label.unit_key for label in choice_labels(round) if label.needs_adjudication}
        case "disputed":
            labels = labels_of(round, labelled_criteria(round))
            return {label.unit_key for label in labels if label.is_disputed}
        case "flagged":
            flags = flags_of(round).filter(resolved=False, unit__gold__isnull=True)
            return set(flags.filter(unit__withdrawn=False).values_list("unit__key", flat=True))
        case "older-guidelines":
            older = judgments_of(round).filter(guidelines_version__lt=round.guidelines_version)
            return set(older.values_list("assignment__task__unit__key", flat=True))
        case None:
            return set()
