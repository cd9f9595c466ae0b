"""Renaming and archiving. Annotators' links hold no name, so they outlast both."""

import json
import secrets
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.judges.models import Subject as JudgedText
from annotation.recruiting.marketplace import retitle_groups
from annotation.recruiting.models import Campaign
from annotation.recruiting.screening.pools import keep_pool_name
from annotation.reports.models import Repetition
from annotation.rounds.amendments import log_amendment
from annotation.rounds.models import Amendment, Pairing, Round, SampledOutput, Snapshot, Unit
from metaphorum.corpora.bulk import update_column
from metaphorum.corpora.models import Dataset, System
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.operations.upkeep.subjects import (
    MODELS,
    Subject,
    jobs_about,
    kind_of,
    live_rounds,
    lock,
    log_change,
    pages_of,
    require_idle,
    require_undeleted,
    rounds_with,
)
from metaphorum.projects.models import DELETED_PREFIX, Project, User
from metaphorum.projects.names import check_name, require_right_to_name
from metaphorum.tables.judgments.rows import unit_of

_LONGEST_SYSTEM_NAME = 200
_JOB_COLUMNS = ("params", "state", "result")


@transaction.atomic
def rename(*, subject: Subject, name: str, user: User | None = None) -> None:
    lock(subject)
    require_undeleted(subject)
    old, name = subject.name, name.strip()
    if name == old:
        return
    require_idle(subject)
    if isinstance(subject, Project):
        require_right_to_name(old, user)
    if isinstance(subject, Project | Round):
        require_settled_marketplaces(live_rounds(subject))
    give_name(subject, name, formerly=old, user=user)
    log_change(subject, "renamed", user, name=old, to=name)


@transaction.atomic
def set_archived(*, subject: Subject, archived: bool, user: User | None = None) -> None:
    lock(subject)
    require_undeleted(subject)
    if archived == bool(subject.archived_at):
        return
    if archived and isinstance(subject, Project | Round):
        for round in live_rounds(subject):
            if round.status == Round.Status.OPEN:
                raise InputError(
                    _("The round “%(name)s” is open. Pause or close it first.") % {"name": round}
                )
    subject.archived_at = timezone.now() if archived else None
    subject.save(update_fields=["archived_at"])
    log_change(subject, "archived" if archived else "unarchived", user, name=subject.name)


def require_settled_marketplaces(rounds: list[Round]) -> None:
    """A sync finds its right to pay by the project's name, and its groups by the round's."""
    campaigns = Campaign.objects.filter(Campaign.UNSETTLED, round__in=rounds).exclude(endpoint="")
    if campaign := campaigns.first():
        raise InputError(
            _(
                "The campaign “%(campaign)s” of “%(round)s” is not settled with its marketplace. "
                "Stop it, and wait until everyone is paid."
            )
            % {"campaign": campaign.name, "round": campaign.round}
        )


def give_name(subject: Subject, name: str, *, formerly: str, user: User | None) -> None:
    """A name that a user chose. `formerly` is the last one that users saw."""
    if isinstance(subject, System):
        _check_system_name(subject, name, formerly)
    else:
        check_name(name)
    if isinstance(subject, Project):
        require_right_to_name(name, user)
    store_name(subject, name)
    if isinstance(subject, System) and name != formerly:
        for round in rounds_with(subject):
            if not round.is_draft:
                reason, detail = "A system was renamed.", f"{formerly} → {name}"
                log_amendment(round, Amendment.Kind.RENAME, reason, detail, user)


def placeholder() -> str:
    """The name of something deleted, which frees its own."""
    return DELETED_PREFIX + secrets.token_hex(8)


def store_name(subject: Subject, name: str) -> None:
    """Also wherever the name stands for the thing. Logs and provenance keep the name of the day."""
    old, jobs = subject.name, list(jobs_about(subject).values("id", *_JOB_COLUMNS))
    if isinstance(subject, Round):
        keep_pool_name(subject)
        retitle_groups(subject, name)
    elif isinstance(subject, System):
        for round in rounds_with(subject):
            _rename_in_round(round, old, name)
            _rename_for_judges(round, old, name)
    pages = "" if isinstance(subject, System) else pages_of(subject)
    try:
        with transaction.atomic():
            MODELS[kind_of(subject)].with_hidden.filter(pk=subject.pk).update(name=name)
    except IntegrityError:
        raise InputError(
            _("The name “%(name)s” is taken. Choose another.") % {"name": name}
        ) from None
    subject.name = name
    new_pages = "" if isinstance(subject, System) else pages_of(subject)
    for column in _JOB_COLUMNS:
        changed = [
            (job["id"], json.dumps(renamed))
            for job in jobs
            if (renamed := _renamed(job[column], subject, old, pages, new_pages)) != job[column]
        ]
        update_column(Job, column, changed)


def _renamed(
    of_job: dict[str, Any], subject: Subject, old: str, pages: str, new_pages: str
) -> dict[str, Any]:
    """So that its link still leads there, and a retry makes nothing under the old name."""
    stored = dict(of_job)
    if pages and str(stored.get("url")).startswith(pages):
        stored["url"] = new_pages + stored["url"].removeprefix(pages)
    if isinstance(subject, Dataset | Round) and "upload" in stored and stored.get("name") == old:
        stored["name"] = subject.name
    if stored.get(kind_of(subject)) == old:
        stored[kind_of(subject)] = subject.name
    return stored


def _check_system_name(system: System, name: str, formerly: str) -> None:
    if not 0 < len(name) <= _LONGEST_SYSTEM_NAME or (name != formerly and not name.isprintable()):
        raise InputError(
            _("A system's name has 1 to %(limit)d characters.") % {"limit": _LONGEST_SYSTEM_NAME}
        )
    rounds = rounds_with(system)
    if any(name in round.protocol.rated_systems for round in rounds):
        raise InputError(_("The name “%(name)s” is taken. Choose another.") % {"name": name})
    if name != formerly and Repetition.objects.filter(round__in=rounds).exists():
        raise InputError(
            _("A round repeats an earlier study, whose results it finds by this system's name.")
        )


def _rename_in_round(round: Round, old: str, new: str) -> None:
    settings = round.settings
    settings["systems"] = _swapped(settings["systems"], old, new)
    if pairs := settings.get("planned_pairs"):
        settings["planned_pairs"] = [_swapped(pair, old, new) for pair in pairs]
    if (settings.get("lineup") or {}).get("baseline") == old:
        settings["lineup"]["baseline"] = new
    # With no writer, a launch or an amendment that began under the old name stops.
    round.writer = ""
    round.save(update_fields=["settings", "writer"])
    outputs = SampledOutput.objects.filter(round=round, system=old)
    if round.imported:
        # A further file finds its units by these keys, and would otherwise add them anew.
        rekeyed = [
            (unit, unit_of(item, new, rank))
            for unit, key, item, rank in outputs.values_list(
                "unit", "unit__key", "item_key", "rank"
            )
            if key == unit_of(item, old, rank)
        ]
        update_column(Unit, "key", rekeyed)
    outputs.update(system=new)
    Pairing.objects.filter(round=round, system_a=old).update(system_a=new)
    Pairing.objects.filter(round=round, system_b=old).update(system_b=new)
    Snapshot.objects.filter(round=round).delete()


def _rename_for_judges(round: Round, old: str, new: str) -> None:
    judged = JudgedText.objects.filter(judge__round=round).values_list("id", "entrants", "pairs")
    with_entrants, with_pairs = [], []
    for id, entrants, pairs in judged.iterator():
        own = [
            [item, [_swapped(source, old, new) for source in sources], length]
            for item, sources, length in entrants
        ]
        if own != entrants:
            with_entrants.append((id, json.dumps(own)))
        if (compared := [_swapped(pair, old, new) for pair in pairs]) != pairs:
            with_pairs.append((id, json.dumps(compared)))
    update_column(JudgedText, "entrants", with_entrants)
    update_column(JudgedText, "pairs", with_pairs)


def _swapped(values: list[Any], old: str, new: str) -> list[Any]:
    return [new if value == old else value for value in values]
