"""Making, finding and revoking shared links, and what they show."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.reports.document import Block, Document, Paragraph
from annotation.reports.models import SharedLink
from annotation.rounds.models import Round
from annotation.stats.options import ReportOptions
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.credentials import digest_of, new_secret
from metaphorum.projects.models import User

DEFAULT_DAYS, MOST_DAYS, LONGEST_LABEL = 30, 365, 100

# A section that is not listed here is not shared, so a new one stays private until it is.
_SECTIONS = {
    *("results", "spans", "head-to-head", "position-and-length", "item-scores", "systems"),
    *("agreement", "judges", "correlations", "papers", "repetition", "changes"),
}
# The tables in those that quote texts and single answers, or name annotators.
_PRIVATE_TABLES = ("disputed-", "judge-disagreements-", "exclusions")


def links_of(round: Round) -> QuerySet[SharedLink]:
    return _valid().filter(round=round).select_related("created_by")


def find_link(secret: str) -> SharedLink | None:
    links = _valid().filter(round__deleted_at=None, round__project__deleted_at=None)
    return links.select_related("round__project").filter(digest=digest_of(secret)).first()


def _valid() -> QuerySet[SharedLink]:
    return SharedLink.objects.filter(revoked_at=None, expires_at__gt=timezone.now())


@transaction.atomic
def share_results(
    *,
    round: Round,
    options: ReportOptions,
    label: str = "",
    days: int = DEFAULT_DAYS,
    user: User | None = None,
) -> tuple[SharedLink, str]:
    """The link and its address, which is not stored. It has no breakdowns: some are by person."""
    if round.is_draft:
        raise InputError(_("The round is a draft. Launch it first."))
    if len(label) > LONGEST_LABEL:
        raise InputError(
            _("Keep the label within %(count)s characters.") % {"count": LONGEST_LABEL}
        )
    secret, expires_at = new_secret(), timezone.now() + timedelta(days=days)
    link = SharedLink.objects.create(
        round=round,
        label=label,
        options=options.model_dump(mode="json", exclude_defaults=True, exclude={"by"}),
        created_by=user,
        digest=digest_of(secret),
        expires_at=expires_at,
    )
    details = {"round": round.name, "link": link.pk, "days": days}
    audit("results.shared", project=round.project, user=user, **details)
    return link, f"{settings.BASE_URL}/shared/{secret}/"


@transaction.atomic
def revoke_link(*, round: Round, link: int, user: User | None = None) -> None:
    theirs = SharedLink.objects.filter(round=round, pk=link)
    if not theirs.exists():
        raise InputError(_("The round has no shared link %(number)s.") % {"number": link})
    if theirs.filter(revoked_at=None).update(revoked_at=timezone.now()):
        audit("results.unshared", project=round.project, user=user, round=round.name, link=link)


def shared_document(report: dict[str, Any]) -> Document:
    """Figures over the round: no text, no single answer, no annotator, and no manager's words."""
    from annotation.reports.outline import document_of

    best_worst = {
        name: entry | {"items": _without_texts(entry["items"])}
        for name, entry in report["best_worst"].items()
    }
    amendments = [each | {"detail": "–", "reason": "–"} for each in report["amendments"]]
    document = document_of(
        report | {"best_worst": best_worst, "amendments": amendments, "is_shared": True}
    )
    sections = [
        replace(section, blocks=blocks)
        for section in document.sections
        if section.key in _SECTIONS and (blocks := list(filter(_is_shared, section.blocks)))
    ]
    return replace(document, sections=sections)


def _without_texts(items: dict[str, Any]) -> dict[str, Any]:
    """Files of best-worst answers often name each item by its text, so such keys become numbers."""
    return {
        f"#{number}" if own["text"] in key else key: own | {"text": ""}
        for number, (key, own) in enumerate(items.items(), 1)
    }


def _is_shared(block: Block) -> bool:
    return isinstance(block, Paragraph) or not block.key.startswith(_PRIVATE_TABLES)
