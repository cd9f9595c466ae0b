"""Who passed and why, for managers."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from annotation.recruiting.models import Admission, Pool, Standing
from annotation.recruiting.screening.pools import pool_of
from annotation.recruiting.screening.rule import Check
from annotation.rounds.models import Round


@dataclass(frozen=True)
class Result:
    annotator: str
    simulated: bool
    passed: bool | None
    """None while the test is unfinished, or the marketplace has not confirmed who took it."""
    why: str
    findings: list[dict[str, Any]]
    round: str | None
    """The round whose test they took."""
    decided_at: datetime | None


def results_of_pool(pool: Pool) -> list[Result]:
    standings = pool.standings.select_related("annotator", "admission__participant__round")
    return list(map(_decided, standings))


def results_of_round(round: Round) -> list[Result]:
    """The round's pool, and then those whose test is under way or unconfirmed."""
    if (pool := pool_of(round)) is None:
        return []
    undecided = Admission.objects.filter(participant__round=round).exclude(
        participant__annotator__in=pool.standings.values("annotator")
    )
    latest = {
        admission.participant.annotator: admission
        for admission in undecided.select_related("participant__annotator").order_by("id")
    }
    return results_of_pool(pool) + [
        Result(
            annotator=annotator.pseudonym,
            simulated=annotator.simulated,
            passed=None,
            why=_("The marketplace has not confirmed this test.")
            if admission.tested_at
            else _("The test is not finished."),
            findings=[],
            round=round.name,
            decided_at=None,
        )
        for annotator, admission in latest.items()
    ]


def describe_finding(finding: dict[str, Any]) -> str:
    """What was found, and what a pass needs."""
    scale = 100 if finding["check"] == Check.ACCURACY else 1
    found, limit = scale * finding["value"], scale * finding["limit"]
    # A figure that is rounded onto its limit would seem to contradict the result.
    places = next((n for n in range(2, 7) if round(found, n) != round(limit, n)), 2)
    figures = finding | {"value": f"{round(found, places):.10g}", "limit": f"{limit:.10g}"}
    return {
        Check.COMPLETED: _("Items done: %(value)s (needed: at least %(limit)s)"),
        Check.MEAN_ERROR: _("%(criterion)s: mean error %(value)s (needed: below %(limit)s)"),
        Check.MAX_ERROR: _("%(criterion)s: largest error %(value)s (needed: at most %(limit)s)"),
        Check.ACCURACY: _("%(criterion)s: accuracy %(value)s%% (needed: at least %(limit)s%%)"),
        Check.ANSWERED: _("%(criterion)s: never answered"),
    }[finding["check"]] % figures


def _decided(standing: Standing) -> Result:
    admission = standing.admission
    findings = admission.findings if admission else []
    if standing.manager_reason:
        why = _("A manager decided: %(reason)s") % {"reason": standing.manager_reason}
    elif admission and admission.passed and not standing.passed:
        why = _("The submission was rejected or returned.")
    else:
        deciding = [finding for finding in findings if finding["passed"] == standing.passed]
        why = "; ".join(map(describe_finding, deciding))
    return Result(
        annotator=standing.annotator.pseudonym,
        simulated=standing.annotator.simulated,
        passed=standing.passed,
        why=why,
        findings=findings,
        round=admission.participant.round.name if admission else None,
        decided_at=standing.decided_at,
    )
