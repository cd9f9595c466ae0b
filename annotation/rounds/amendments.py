"""Changes to a launched round. Each needs a reason, and appears in the report."""

from collections.abc import Collection

from django.db import transaction
from django.utils.translation import gettext as _

from annotation.protocol.settings import parse_protocol
from annotation.rounds.drafting import check_guidelines, check_systems
from annotation.rounds.engine.locks import lock_everyone, lock_round
from annotation.rounds.engine.places import promote_all_surplus
from annotation.rounds.launching import building
from annotation.rounds.launching.ordering import start_among_remaining
from annotation.rounds.launching.revisions import Revision, items_with_late_outputs, retire_tasks
from annotation.rounds.launching.sampling import plan_items, shuffled_items
from annotation.rounds.launching.size import item_keys
from annotation.rounds.launching.waves import Wave
from annotation.rounds.models import (
    Amendment,
    Guidelines,
    Round,
    Task,
    Unit,
)
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.corrections import Correction
from metaphorum.corpora.models import Item
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User

Kind = Amendment.Kind


def check_reason(reason: str) -> str:
    if not reason.strip():
        raise InputError(_("Give a reason. It appears in the report."))
    return reason.strip()


def log_amendment(
    round: Round, kind: Amendment.Kind, reason: str, detail: str, user: User | None
) -> Amendment:
    audit("round.amended", project=round.project, user=user, round=round.name, kind=kind.value)
    return Amendment.objects.create(
        round=round, kind=kind, reason=check_reason(reason), detail=detail, user=user
    )


@transaction.atomic
def revise_guidelines(
    *, round: Round, text: str, reason: str, user: User | None = None
) -> Amendment:
    """Annotators see the new version before their next task."""
    lock_round(round)
    _require_running(round, reason)
    text = check_guidelines(text)
    if text == round.current_guidelines().text:
        raise InputError(_("These guidelines are the same as the current ones."))
    round.guidelines_version += 1
    round.save(update_fields=["guidelines_version"])
    Guidelines.objects.create(round=round, version=round.guidelines_version, text=text)
    return log_amendment(
        round, Kind.GUIDELINES, reason, f"version {round.guidelines_version}", user
    )


def add_items(
    *, round: Round, count: int | None = None, reason: str, user: User | None = None
) -> Amendment:
    """Add the next `count` items of the seeded sample, or all that the dataset has by now."""
    _require_running(round, reason)
    wave, protocol = Wave(round), round.protocol
    item_ids = shuffled_items(round.dataset, protocol, count, without=item_keys(round))
    if not item_ids:
        raise InputError(_("The round has all of the dataset's items. Import more first."))
    items = plan_items(round.dataset, protocol, item_ids, protocol.rated_systems)
    units = building.add_items(wave, items, len(item_ids), lambda done: None)
    with wave.publishing():
        return log_amendment(
            round, Kind.ITEMS, reason, f"{len(item_ids)} items, {units} units", user
        )


def add_system(*, round: Round, system: str, reason: str, user: User | None = None) -> Amendment:
    """Rate one more of the dataset's systems on the round's items."""
    _require_running(round, reason)
    wave = Wave(round)
    if round.protocol.is_labelling:
        raise InputError(_("A labelling round judges items, not systems. Create a rating round."))
    if system in round.protocol.rated_systems:
        if items_with_late_outputs(round):
            raise InputError(
                _("The round rates “%(name)s” already. Add the late outputs instead.")
                % {"name": system}
            )
        raise InputError(_("The round rates “%(name)s” already.") % {"name": system})
    if (lineup := round.protocol.lineup) and not lineup.is_paired:
        raise InputError(
            _("A late system can join a round of pairs only. Here, every line-up would change.")
        )
    check_systems(round.dataset, [system])
    protocol = parse_protocol(round.settings | {"systems": [*round.protocol.systems, system]})
    keys = item_keys(round)
    in_dataset = Item.objects.filter(dataset=round.dataset).values_list("key", "id")
    item_ids = [id for key, id in in_dataset.iterator() if key in keys]
    items = [
        item
        for item in plan_items(round.dataset, protocol, item_ids, [system])
        if item.units or item.unrated_copies
    ]
    if not items:
        raise InputError(_("“%(name)s” has no output for this round's items.") % {"name": system})
    units = building.add_system(wave, protocol, items, lambda done: None)
    with wave.publishing():
        round.settings["systems"] = protocol.systems
        if protocol.lineup:
            # The system may share a line-up that an adaptive design had left out.
            spared = Task.objects.of(round).filter(retired=False, quota=0)
            spared.filter(unit__pairings__wave=wave.number).update(
                quota=protocol.annotators_per_unit
            )
        return log_amendment(round, Kind.SYSTEM, reason, f"{system}: {units} new units", user)


def add_late_outputs(*, round: Round, reason: str, user: User | None = None) -> Amendment:
    """Rate what the round's systems have written for its items since those were added."""
    _require_running(round, reason)
    wave = Wave(round)
    revision = Revision(round, Correction(), late=items_with_late_outputs(round))
    if not revision:
        raise InputError(_("The round has every output that its systems wrote for its items."))
    revision.write(wave)
    with wave.publishing():
        revision.publish(wave)
        detail = f"{revision.added_outputs} outputs, {revision.detail}"
        return log_amendment(round, Kind.OUTPUTS, reason, detail, user)


def relabel_units(
    *, round: Round, unit_keys: Collection[str], reason: str, user: User | None = None
) -> Amendment:
    """Ask about these units afresh. Their old answers stay in the history and no longer count."""
    _require_running(round, reason)
    wave = Wave(round)
    ids = dict(Unit.objects.asked(round).values_list("key", "id"))
    if unknown := set(unit_keys) - ids.keys():
        raise InputError(_("The round has no unit “%(key)s”.") % {"key": min(unknown)})
    # A line-up that an adaptive design has left out has no answers to replace.
    spared = Task.objects.of(round).filter(retired=False, quota=0).values_list("unit", flat=True)
    unit_ids = sorted({ids[key] for key in unit_keys}.difference(spared))
    if not unit_ids:
        raise InputError(_("No unit matches that choice."))
    rng, frontier = building.rng_for(wave), building.frontier_of(round)
    for chunk in chunks(unit_ids):
        tasks = Task.objects.of(round).filter(unit__in=chunk, retired=False)
        screens = list(tasks.order_by("unit", "screen").values_list("unit", "screen"))
        starts = {id: start_among_remaining(frontier, round.last_position, rng) for id in chunk}
        with wave.step():
            wave.add_tasks([(id, screen, starts[id] + screen) for id, screen in screens])
    with wave.publishing():
        for chunk in chunks(unit_ids):
            retire_tasks(round, chunk, before_wave=wave.number)
        return log_amendment(round, Kind.RELABEL, reason, f"{len(unit_ids)} units", user)


@transaction.atomic
def reopen_round(*, round: Round, reason: str, user: User | None = None) -> Amendment:
    lock_everyone(round)
    if round.status != Round.Status.CLOSED or round.imported:
        raise InputError(_("Only a round that was launched and closed here can be reopened."))
    round.status, round.closed_at = Round.Status.OPEN, None
    round.save(update_fields=["status", "closed_at"])
    promote_all_surplus(round)
    return log_amendment(round, Kind.REOPEN, reason, "", user)


def _require_running(round: Round, reason: str) -> None:
    check_reason(reason)
    if round.is_draft:
        raise InputError(_("The round is a draft. Edit it instead."))
    if round.status == Round.Status.CLOSED:
        raise InputError(_("The round is closed. Reopen it, with a reason, to go on."))
