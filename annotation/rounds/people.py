"""Annotators, their seats in rounds, and their personal links."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import zip_longest
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.rounds.engine.locks import lock_participant, lock_round
from annotation.rounds.engine.places import end_lease, promote_surplus
from annotation.rounds.models import (
    Annotator,
    AnnotatorIdentity,
    Assignment,
    Exclusion,
    Link,
    Participant,
    Reservation,
    Round,
)
from metaphorum import sql
from metaphorum.corpora.bulk import insert_alike
from metaphorum.errors import InputError
from metaphorum.projects.access import STAFF
from metaphorum.projects.audit import audit
from metaphorum.projects.credentials import digest_of, new_secret
from metaphorum.projects.members import has_been_staff
from metaphorum.projects.models import Membership, Project, Role, User

LINK_DAYS = 180
MOST_INVITATIONS = 5000
LONGEST_NOTE = 200


@transaction.atomic
def create_annotators(
    *, project: Project, count: int, simulated: bool = False, notes: Sequence[str] = ()
) -> list[Annotator]:
    """The first of them get the `notes`."""
    project.lock()
    names = _next_pseudonyms(project, count, simulated)
    rows = list(zip_longest(names, map(_checked_note, notes), fillvalue=""))
    ids = insert_alike(Annotator(project=project, simulated=simulated), ["pseudonym", "note"], rows)
    return list(Annotator.objects.filter(pk__in=ids))


@transaction.atomic(savepoint=False)
def annotator_known_as(
    *, project: Project, source: str, external_id: str, simulated: bool = False
) -> Annotator:
    """The annotator with this ID on a marketplace or in a file, who is created on first sight."""
    project.lock()
    identity: dict[str, Any] = {
        "project_id": project.pk,
        "source": source,
        "external_id": external_id,
    }
    if known := sql.find(AnnotatorIdentity, **identity):
        return sql.get(Annotator, id=known.annotator_id)
    (name,) = _next_pseudonyms(project, 1, simulated)
    annotator = sql.insert(Annotator(project=project, pseudonym=name, simulated=simulated))
    sql.insert(AnnotatorIdentity(annotator=annotator, **identity))
    return annotator


def _next_pseudonyms(project: Project, count: int, simulated: bool) -> list[str]:
    """The caller holds the project's lock."""
    first = sql.count(Annotator, project_id=project.pk) + 1
    prefix = "simulated-" if simulated else "A"
    return [f"{prefix}{number:03}" for number in range(first, first + count)]


def find_annotator(project: Project, pseudonym: str) -> Annotator:
    return find_annotators(project, [pseudonym])[0]


def find_annotators(project: Project, pseudonyms: Sequence[str]) -> list[Annotator]:
    named = Annotator.objects.filter(project=project, pseudonym__in=pseudonyms)
    found = {annotator.pseudonym: annotator for annotator in named}
    for pseudonym in pseudonyms:
        if pseudonym not in found:
            raise InputError(_("The project has no annotator “%(name)s”.") % {"name": pseudonym})
    return [found[pseudonym] for pseudonym in dict.fromkeys(pseudonyms)]


@transaction.atomic
def set_note(*, project: Project, pseudonym: str, note: str, user: User | None = None) -> None:
    annotator = find_annotator(project, pseudonym)
    annotator.note = _checked_note(note)
    annotator.save(update_fields=["note"])
    audit("annotator.noted", project=project, user=user, annotator=pseudonym)


def _checked_note(note: str) -> str:
    note = " ".join(note.replace("\0", "").split())
    if len(note) > LONGEST_NOTE:
        raise InputError(_("Keep a note within %(count)s characters.") % {"count": LONGEST_NOTE})
    return note


@transaction.atomic
def seat(*, round: Round, annotator: Annotator) -> Participant:
    """The annotator's one lasting seat in the round."""
    return round.participants.get(pk=_seat_all(round, [annotator])[annotator.pk])


def seat_newcomer(*, round: Round, annotator: Annotator) -> Participant:
    """For someone with no account and no seat. The caller holds the round's lock."""
    excluded = annotator.pk in _enter(round, [annotator])
    return sql.insert(Participant(round=round, annotator=annotator, excluded=excluded))


def _seat_all(round: Round, annotators: Sequence[Annotator]) -> dict[int, int]:
    """The IDs of their seats, by their own. Others wait meanwhile, so it writes all at once."""
    lock_round(round)
    excluded = _enter(round, annotators)
    seated = round.participants.filter(annotator__in=annotators, is_visit=False)
    seats = dict(seated.values_list("annotator_id", "id"))
    new = [annotator.pk for annotator in annotators if annotator.pk not in seats]
    rows = [(id, id in excluded) for id in new]
    ids = insert_alike(Participant(round=round), ["annotator_id", "excluded"], rows)
    _admit_members(round, annotators)
    return seats | dict(zip(new, ids, strict=True))


def _admit_members(round: Round, annotators: Sequence[Annotator]) -> None:
    """For every way to a link: no researcher gets one, and whoever has been staff is marked."""
    for annotator in annotators:
        if (account := annotator.user) is None:
            continue
        if account.memberships.filter(project=round.project, role=Role.RESEARCHER).exists():
            raise InputError(
                _("%(name)s is a researcher, who sees the systems' names, and so cannot annotate.")
                % {"name": annotator}
            )
        if has_been_staff(round.project, account, since=(round.dataset or round).created_at):
            round.participants.filter(annotator=annotator, finished=False).update(unblinded=True)


@transaction.atomic
def start_visit(
    *, round: Round, annotator: Annotator, reservation: Reservation | None
) -> Participant:
    """A seat for one marketplace visit. Without a reservation, a gate must never admit it."""
    lock_round(round)
    excluded = annotator.pk in _enter(round, [annotator])
    participant = Participant(
        round=round, annotator=annotator, is_visit=True, reservation=reservation, excluded=excluded
    )
    return sql.insert(participant)


def _enter(round: Round, annotators: Sequence[Annotator]) -> set[int]:
    """Returns the IDs of those whom the round has excluded. The caller holds its lock."""
    if round.imported:
        raise InputError(_("This round's judgments were imported, so it takes no annotators."))
    if not round.simulated and any(annotator.simulated for annotator in annotators):
        round.simulated = True
        round.save(update_fields=["simulated"])
    return {exclusion.annotator_id for exclusion in sql.find_all(Exclusion, round_id=round.pk)}


def issue_link(*, participant: Participant, days: float = LINK_DAYS, secret: str = "") -> str:
    """The link's secret, which is not stored."""
    secret = secret or new_secret()
    expires_at = timezone.now() + timedelta(days=days)
    sql.insert(Link(participant=participant, digest=digest_of(secret), expires_at=expires_at))
    return secret


class WorkRequest(HttpRequest):
    """A request through a valid personal link."""

    participant: Participant
    work_url: str
    notice: str
    """Stands above whichever page they get."""
    afterword: str
    """HTML that stands below it."""


def find_link(secret: str) -> Link | None:
    found = sql.instances(
        (Link, Participant, Round),
        "rounds_link JOIN rounds_participant ON rounds_participant.id = participant_id"
        " JOIN rounds_round ON rounds_round.id = round_id WHERE digest = %s AND deleted_at IS NULL",
        digest_of(secret),
    )
    if not found:
        return None
    link: Link = found[0][0]
    link.participant, link.participant.round = found[0][1:]
    return link


def note_guidelines_seen(participant: Participant, version: int) -> None:
    version = min(version, participant.round.guidelines_version)
    if version > participant.guidelines_seen:
        sql.store(participant, guidelines_seen=version)


def draft_key(participant: Participant, screen: str) -> str:
    """Names a draft in the browser, where it must outlive a link and never meet another seat."""
    return f"{participant.pk}.{participant.created_at.timestamp():.0f}.{screen}"


def link_path(secret: str) -> str:
    return f"/w/{secret}/"


def link_url(secret: str) -> str:
    return settings.BASE_URL + link_path(secret)


@transaction.atomic
def invite(
    *,
    round: Round,
    count: int = 0,
    pseudonyms: Sequence[str] = (),
    notes: Sequence[str] = (),
    simulated: bool = False,
    days: float = LINK_DAYS,
    user: User | None = None,
) -> dict[str, str]:
    """A link for each of `count` new annotators and each named one, by pseudonym.

    `notes` say who the new ones are, and there is at least a new annotator for each.
    """
    count = max(count, len(notes)) if notes else count
    if count < 0 or not 0 < count + len(pseudonyms) <= MOST_INVITATIONS:
        raise InputError(
            _("Invite from 1 to %(most)d people at a time.") % {"most": MOST_INVITATIONS}
        )
    if round.status == Round.Status.CLOSED and not round.imported:
        raise InputError(_("The round is closed. Reopen it before you invite anyone."))
    annotators = find_annotators(round.project, pseudonyms)
    annotators += create_annotators(
        project=round.project, count=count, simulated=simulated, notes=notes
    )
    seats = _seat_all(round, annotators)
    secrets = {annotator: new_secret() for annotator in annotators}
    now = timezone.now()
    insert_alike(
        Link(created_at=now, expires_at=now + timedelta(days=days)),
        ["participant_id", "digest"],
        [(seats[annotator.pk], digest_of(secret)) for annotator, secret in secrets.items()],
    )
    audit("round.invited", project=round.project, user=user, round=round.name, count=len(secrets))
    return {annotator.pseudonym: link_url(secret) for annotator, secret in secrets.items()}


@transaction.atomic
def revoke_links(*, round: Round, pseudonym: str, user: User | None = None) -> None:
    annotator = find_annotator(round.project, pseudonym)
    if not round.participants.filter(annotator=annotator).exists():
        raise InputError(_("%(name)s does not take part in this round.") % {"name": pseudonym})
    Link.objects.filter(
        participant__round=round, participant__annotator=annotator, revoked_at=None
    ).update(revoked_at=timezone.now())
    audit("link.revoked", project=round.project, user=user, round=round.name, annotator=pseudonym)


@transaction.atomic
def reissue_link(
    *, round: Round, pseudonym: str, days: float = LINK_DAYS, user: User | None = None
) -> str:
    """A new link to the same seat, with its answers and history. The old links stop working."""
    revoke_links(round=round, pseudonym=pseudonym, user=user)
    participant = round.participants.filter(annotator__pseudonym=pseudonym, is_visit=False).first()
    if participant is None:
        raise InputError(_("%(name)s came through a marketplace.") % {"name": pseudonym})
    _admit_members(round, [participant.annotator])
    audit("link.reissued", project=round.project, user=user, round=round.name, annotator=pseudonym)
    return link_url(issue_link(participant=participant, days=days))


@transaction.atomic
def join_round(*, round: Round, user: User) -> str:
    """The secret of a fresh link for a member of the project who labels."""
    if round.status not in (Round.Status.OPEN, Round.Status.PAUSED):
        raise InputError(_("This round is not open."))
    annotator = Annotator.objects.filter(project=round.project, user=user).first()
    if annotator is None:
        (annotator,) = create_annotators(project=round.project, count=1)
        annotator.user = user
        annotator.save(update_fields=["user"])
    return issue_link(participant=seat(round=round, annotator=annotator))


@transaction.atomic
def stop_labelling(*, round: Round, user: User) -> None:
    """A member gives up the tasks still ahead of them for good, and may then see all votes."""
    for participant in round.participants.filter(annotator__user=user):
        _give_up(participant)


@transaction.atomic
def end_blind_work(*, membership: Membership, former: str | None) -> None:
    """For good, once a member can see what their tasks hide. Their answers so far still count.

    A researcher annotates nowhere. A manager goes on labelling, with the votes ahead of them
    hidden, but rates no more systems. Closed rounds are included, as they can be reopened.
    """
    if membership.role not in STAFF:
        return
    seats = Participant.objects.filter(
        annotator__project=membership.project, annotator__user=membership.user, finished=False
    )
    for participant in seats.select_related("round").order_by("round"):
        was_blind = participant.answered > 0 and former not in STAFF
        rates_systems = not participant.round.protocol.is_labelling
        if membership.role == Role.RESEARCHER or (was_blind and rates_systems):
            _give_up(participant)
            participant.links.filter(revoked_at=None).update(revoked_at=timezone.now())
        else:
            participant.unblinded = True
            participant.save(update_fields=["unblinded"])


def _give_up(participant: Participant) -> None:
    lock_participant(participant)
    for lease in participant.assignments.filter(state=Assignment.State.LEASED):
        end_lease(lease.pk, Assignment.State.EXPIRED)
        promote_surplus(participant.round, [lease.task_id])
    participant.finished = True
    participant.save(update_fields=["finished"])
