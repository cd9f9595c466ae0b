"""What a notice says, to a person and to a program."""

from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from metaphorum.notices.models import Notice
from metaphorum.notices.recipients import subscribers

Kind = Notice.Kind


def headline(notice: Notice) -> str:
    """It holds only names of letters, digits and hyphens, so nobody's text reaches a header."""
    headlines: dict[str, str] = {
        Kind.COMPLETED: _("The round %(round)s is complete"),
        Kind.STALLED: _("The round %(round)s has stalled"),
        Kind.JOB_FAILED: _("Job %(job)s failed"),
        Kind.BUDGET_LOW: _("The budget of %(round)s is running low"),
        Kind.TEST: _("Test notice"),
    }
    return headlines[notice.kind] % {"round": notice.round, "job": notice.job_id}


def explanation(notice: Notice) -> str:
    """A job's error stays on its page, as it can quote a file's texts or an annotator's ID."""
    facts = notice.facts
    if notice.job:
        title = " ".join("".join(c if c.isprintable() else " " for c in notice.job.title).split())
        return _("“%(title)s” did not finish. Its page gives the cause.") % {"title": title}
    match notice.kind:
        case Kind.COMPLETED:
            return _("Every unit has all of its answers.")
        case Kind.STALLED if facts["cause"] == "nobody-left":
            said = _(
                "%(done)s of %(places)s tasks are answered, and those who take part cannot do all "
                "the rest. Invite more annotators, or close the round."
            )
        case Kind.STALLED:
            said = _(
                "%(done)s of %(places)s tasks are answered, and no answer has come for %(hours)s "
                "h. Remind the annotators, invite more, or close the round."
            )
        case Kind.BUDGET_LOW:
            said = _(
                "Of %(limit)s %(currency)s, %(spent)s is spent, %(held)s is promised and %(left)s "
                "is left. Further places, replacements and bonuses may need a higher budget."
            )
        case _:
            return _("Notices reach you here.")
    return str(said % facts)


def path_of(notice: Notice) -> str:
    if notice.job:
        return reverse("jobs:detail", args=[notice.project.name, notice.job_id])
    if notice.round is None:
        return reverse("notices:list", args=[notice.project.name])
    routes: dict[str, str] = {
        Kind.COMPLETED: "reports:results",
        Kind.STALLED: "rounds:overview",
        Kind.BUDGET_LOW: "recruiting:overview",
    }
    return reverse(routes[notice.kind], args=[notice.project.name, notice.round.name])


def letter(notice: Notice) -> str:
    choices = settings.BASE_URL + reverse("notices:list", args=[notice.project.name])
    return "\n\n".join(
        [
            explanation(notice),
            settings.BASE_URL + path_of(notice),
            "-- \n"
            + _("You manage this project. Choose which notices you get:")
            + f"\n{choices}\n",
        ]
    )


def payload(notice: Notice) -> dict[str, Any]:
    """In the shape that Standard Webhooks recommends."""
    data = {
        "project": notice.project.name,
        "round": notice.round and notice.round.name,
        "job": notice.job_id,
        "title": headline(notice),
        "text": explanation(notice),
        "url": settings.BASE_URL + path_of(notice),
        "managers": [each.user.username for each in subscribers(notice)],
        **notice.facts,
    }
    return {"type": notice.kind, "timestamp": notice.created_at.isoformat(), "data": data}
