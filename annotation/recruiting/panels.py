"""What recruiting adds to the pages of rounds."""

from django.template.loader import render_to_string

from annotation.recruiting.ledger import budget_of, spending_of
from annotation.recruiting.models import Pool, Submission
from annotation.recruiting.money import pay_for
from annotation.recruiting.pace import expected_pace, seconds_per_real_task
from annotation.recruiting.remote import Status
from annotation.rounds.launching.size import round_size
from annotation.rounds.models import Round
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.projects.models import Project


def has_pools(project: Project) -> bool:
    return Pool.objects.filter(project=project).exists()


def cost_estimate(request: ProjectRequest, round: Round) -> str:
    budget, pace = budget_of(round), expected_pace(round)
    seconds = round_size(round).places * seconds_per_real_task(round, pace)
    context = {"round": round, "budget": budget, "seconds": seconds, "pace": pace}
    context["cost"] = pay_for(seconds, budget.hourly_target)
    return render_to_string("recruiting/_estimate.html", context, request)


def money_summary(request: ProjectRequest, round: Round) -> str:
    if request.role not in MANAGERS or not (campaigns := list(round.campaigns.all())):
        return ""
    waiting = Submission.objects.filter(
        posting__campaign__round=round, status=Status.SUBMITTED, decision=""
    )
    context = {
        "round": round,
        "spending": spending_of(round),
        "waiting": waiting.count(),
        "troubled": [campaign for campaign in campaigns if campaign.problems],
    }
    return render_to_string("recruiting/_summary.html", context, request)
