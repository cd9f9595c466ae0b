"""Reports kept between requests. A large one is computed by a job, never by the web server."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django.db import transaction
from django.db.models import Count, Sum
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.judges.models import judges_of
from annotation.reports.models import StoredReport
from annotation.rounds.blinding import units_ahead
from annotation.rounds.models import Annotator, Assignment, Round
from annotation.rounds.observations import State
from annotation.rounds.questionnaire import replies_in
from annotation.stats.options import ReportOptions
from metaphorum import __version__
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.models import User

# In judgments, with each pair of systems counted as `_PAIR_WORK`: about a second's computing.
INLINE_WORK = 10_000
_PAIR_WORK = 150
# A busy round changes faster than its report can be computed.
_STILL_RECENT = timedelta(minutes=2)
_KEPT_FOR_A_ROUND = 20


@dataclass(frozen=True)
class Outcome:
    """With a `job`, the report is an older one or None, and that job is to replace it."""

    report: dict[str, Any] | None
    computed_at: datetime | None
    job: Job | None = None


@dataclass(frozen=True)
class _Stamps:
    protocol: str
    answers: str
    work: int


def request_report(*, round: Round, options: ReportOptions, user: User | None = None) -> Outcome:
    stamps = _stamps(round, options)
    stored = _stored(round, options)
    same_protocol = stored and stored.protocol_stamp == stamps.protocol
    if stored and same_protocol and stored.answers_stamp == stamps.answers:
        return _outcome(stored, user)
    if stamps.work <= INLINE_WORK:
        return _outcome(_store(round, options, stamps, _compute(round, options)), user)
    if stored and same_protocol and round.status == Round.Status.OPEN and _is_recent(stored):
        return _outcome(stored, user)
    stored = _with_job(round, options, stamps, user)
    return _outcome(stored, user, stored.job)


def last_report(round: Round, options: ReportOptions, user: User | None) -> dict[str, Any] | None:
    """What the results page last showed, however old, so that its plots match its tables."""
    stored = _stored(round, options)
    return _outcome(stored, user).report if stored else None


def report_at_hand(round: Round) -> dict[str, Any] | None:
    """The current report of a small round, and the last one of a large round. Starts no job."""
    options = ReportOptions()
    if _stamps(round, options).work <= INLINE_WORK:
        return request_report(round=round, options=options).report
    return last_report(round, options, None)


def options_query(options: ReportOptions) -> str:
    return urlencode(options.model_dump(exclude_defaults=True), doseq=True)


def run(job: RunningJob) -> dict[str, Any]:
    round = Round.objects.get(project=job.project, pk=job.params["round"])
    options = ReportOptions(**job.params["options"])
    stamps = _stamps(round, options)
    content = _compute(round, options, job)
    with job.fenced():
        _store(round, options, stamps, content)
    page = reverse("reports:results", args=[job.project.name, round.name])
    return {
        "url": f"{page}?{options_query(options)}".rstrip("?"),
        "summary": _("The results are ready."),
    }


def forget_reports(*, annotator: Annotator) -> None:
    """Stored reports repeat the reasons given for exclusions, which may describe a person."""
    StoredReport.objects.filter(round__project=annotator.project).delete()


def _compute(round: Round, options: ReportOptions, job: RunningJob | None = None) -> str:
    from annotation.reports.loading import study_of_round
    from annotation.stats.report import build_report

    report = build_report(study_of_round(round), options, job.progress if job else None)
    return json.dumps(report, ensure_ascii=False, allow_nan=False)


def _stored(round: Round, options: ReportOptions) -> StoredReport | None:
    return StoredReport.objects.filter(round=round, options_hash=_hash(options)).first()


@transaction.atomic
def _store(round: Round, options: ReportOptions, stamps: _Stamps, content: str) -> StoredReport:
    values = {
        "content": content,
        "protocol_stamp": stamps.protocol,
        "answers_stamp": stamps.answers,
        "computed_at": timezone.now(),
    }
    stored, _created = StoredReport.objects.update_or_create(
        round=round, options_hash=_hash(options), defaults=values
    )
    computed = StoredReport.objects.filter(round=round).exclude(computed_at=None)
    old = computed.order_by("-computed_at").values_list("id", flat=True)[_KEPT_FOR_A_ROUND:]
    StoredReport.objects.filter(pk__in=list(old)).delete()
    return stored


@transaction.atomic
def _with_job(
    round: Round, options: ReportOptions, stamps: _Stamps, user: User | None
) -> StoredReport:
    """One job at a time. One that failed or was cancelled is not repeated on the same data."""
    stored, _created = StoredReport.objects.select_for_update().get_or_create(
        round=round, options_hash=_hash(options)
    )
    asked = stamps.protocol + stamps.answers
    job = stored.job
    stopped = job and job.status != Job.Status.SUCCEEDED and job.params["stamp"] == asked
    if not (job and job.is_active) and not stopped:
        stored.job = submit_job(
            project=round.project,
            kind="reports.compute",
            title=_("Compute the results of %(round)s") % {"round": round.name},
            params={"round": round.pk, "options": options.model_dump(mode="json"), "stamp": asked},
            user=user,
        )
        stored.save(update_fields=["job"])
    return stored


def _outcome(stored: StoredReport, user: User | None, job: Job | None = None) -> Outcome:
    from annotation.stats.report import REVISION

    if not stored.content:
        return Outcome(None, None, job)
    report = json.loads(stored.content)
    if (report["version"], report.get("revision")) != (__version__, REVISION):
        return Outcome(None, None, job)
    if hidden := units_ahead(stored.round, user):
        for entry in report["criteria"].values():
            if agreement := entry.get("agreement"):
                agreement["disputed"] = [
                    u for u in agreement["disputed"] if u["unit"] not in hidden
                ]
        for entry in report["best_worst"].values():
            entry["items"] = {}
        for kind in ("criteria", "preferences", "best_worst"):
            for entry in report[kind].values():
                for judge in entry.get("judges", {}).values():
                    shown = judge.get("disagreements", [])
                    judge["disagreements"] = [u for u in shown if hidden.isdisjoint(u["units"])]
    return Outcome(report, stored.computed_at, job)


def _is_recent(stored: StoredReport) -> bool:
    return stored.computed_at is not None and timezone.now() - stored.computed_at < _STILL_RECENT


def _stamps(round: Round, options: ReportOptions) -> _Stamps:
    """Taken before the data are read, so that a report is never newer in name than in fact."""
    from annotation.reports.scores import scores_stamp
    from annotation.stats.report import REVISION

    counted = Assignment.objects.filter(
        participant__round=round, state__in=(State.COUNTED, State.EXCLUDED)
    )
    totals = counted.values_list("state").annotate(Count("id"), Sum("id"), Sum("revision"))
    answers = sorted(totals)
    judges = list(judges_of(round).values_list("id", "name", "summary"))
    protocol = [
        judges,
        __version__,
        REVISION,
        (round.project.name, round.name),
        round.closed_at,
        round.status == Round.Status.CLOSED,
        round.settings,
        round.wave,
        round.simulated,
        round.dataset and scores_stamp(round.dataset),
        list(round.exclusions.values_list("id", "reason")),
        list(round.amendments.values_list("id", "reason", "detail")),
    ]
    questions, systems = len(round.protocol.questions), len(round.protocol.rated_systems)
    judgments = sum(row[1] for row in answers) * questions // len(round.protocol.screens)
    work = judgments + _PAIR_WORK * questions * systems * (systems - 1) // 2
    work += sum(work + summary.get("verdicts", 0) for *_names, summary in judges)
    # A breakdown repeats the analysis for each of up to 50 groups.
    work *= (1 + 10 * len(options.by)) * max(options.resamples // 1000, 1)
    replies = replies_in(round).aggregate(Count("id"), Sum("id"))
    return _Stamps(_hash(protocol), _hash([answers, replies]), work)


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
