"""Erasing one annotator's personal data. Their ratings stay, under the pseudonym alone."""

from dataclasses import asdict, dataclass

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from annotation.bundles.jobs import forget_bundles
from annotation.recruiting.erasure import erase_marketplace_ids
from annotation.recruiting.models import Admission
from annotation.reports.storing import forget_reports
from annotation.rounds.models import (
    Annotator,
    Assignment,
    Flag,
    Judgment,
    Link,
    QuestionnaireReply,
    Round,
)
from metaphorum.errors import InputError
from metaphorum.projects.accounts import set_account_active
from metaphorum.projects.audit import audit
from metaphorum.projects.members import remove_member
from metaphorum.projects.models import Project, Role, User


@dataclass(frozen=True)
class Erasure:
    annotator: str
    identities: int
    links: int
    notes: int
    text_answers: int


def annotator_called(project: Project, name: str) -> Annotator:
    """A request for erasure names a marketplace ID or an account more often than a pseudonym."""
    annotators = Annotator.objects.filter(project=project)
    known_as = Q(pseudonym=name) | Q(identities__external_id=name) | Q(user__username=name)
    if name:
        known_as |= Q(note=name)
    found = list(annotators.filter(known_as).distinct())
    if not found:
        raise InputError(_("The project has no annotator “%(name)s”.") % {"name": name})
    if len(found) == 1:
        return found[0]
    if by_pseudonym := next((one for one in found if one.pseudonym == name), None):
        return by_pseudonym
    raise InputError(
        _("“%(name)s” fits several annotators: %(names)s. Erase each by pseudonym.")
        % {"name": name, "names": ", ".join(map(str, found))}
    )


@transaction.atomic
def erase_annotator(
    *, annotator: Annotator, keep_text: bool = False, user: User | None = None
) -> Erasure:
    """`keep_text` spares their answers to text questions, where those are the study's data."""
    erase_marketplace_ids(annotator=annotator)
    forget_reports(annotator=annotator)
    forget_bundles(annotator=annotator)
    Assignment.objects.filter(participant__annotator=annotator).update(draft=None)
    Admission.objects.filter(participant__annotator=annotator).update(draft=None)
    QuestionnaireReply.objects.filter(annotator=annotator).delete()
    flags = Flag.objects.filter(participant__annotator=annotator).exclude(note="")
    erasure = Erasure(
        annotator=annotator.pseudonym,
        identities=annotator.identities.all().delete()[0],
        links=Link.objects.filter(participant__annotator=annotator).delete()[0],
        notes=flags.update(note=""),
        text_answers=0 if keep_text else _erase_text_answers(annotator),
    )
    Annotator.objects.filter(pk=annotator.pk).update(note="")
    if account := annotator.user:
        annotator.user = None
        annotator.save(update_fields=["user"])
        _erase_account(account, annotator.project, user)
    audit("annotator.erased", project=annotator.project, user=user, **asdict(erasure))
    return erasure


def _erase_text_answers(annotator: Annotator) -> int:
    """Superseded answers too."""
    erased = 0
    for round in Round.with_hidden.filter(participants__annotator=annotator).distinct():
        theirs = Judgment.objects.filter(
            assignment__participant__in=round.participants.filter(annotator=annotator)
        )
        changed = [
            Judgment(pk=id, value=left)
            for id, question, value in theirs.values_list("id", "question", "value").iterator()
            if value and (left := round.protocol.question(question).erased(value)) != value
        ]
        erased += Judgment.objects.bulk_update(changed, ["value"], batch_size=500)
    return erased


def _erase_account(account: User, project: Project, by: User | None) -> None:
    """Only an account that served for nothing but annotating here."""
    membership = account.memberships.filter(project=project, role=Role.ANNOTATOR).first()
    if membership:
        remove_member(membership=membership, by=by)
    used_elsewhere = account.memberships.exists() or Annotator.objects.filter(user=account).exists()
    if account.is_superuser or used_elsewhere:
        return
    # The row stays for the audit log's sake. No real name can hold a space.
    account.username, account.email, account.last_login = f"erased {account.pk}", "", None
    account.set_unusable_password()
    account.save()
    set_account_active(account=account, active=False, by=by)
    account.tokens.all().delete()
