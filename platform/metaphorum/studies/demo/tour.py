"""The page on which the demo's link opens."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from annotation.rounds.models import Round
from metaphorum.projects.access import ProjectRequest, project_view
from metaphorum.studies.demo import MARK, is_demo

_STOPS = {
    "ratings": (
        _("Rate outputs"),
        _(
            "Paraphrases on the three scales of Stowe et al. (2021). See which systems really "
            "differ, and download the table as LaTeX."
        ),
    ),
    "comparison": (
        _("Compare outputs"),
        _(
            "Assistants' answers side by side, with tables, code and formulas. The votes give a"
            " leaderboard with intervals."
        ),
    ),
    "errors": (
        _("Mark errors"),
        _(
            "Summaries in which annotators mark what the source does not bear out. See how far "
            "their marks agree."
        ),
    ),
    "labels": (
        _("Label texts"),
        _(
            "Chinese sentences, labelled as metaphor or literal as in Li et al. (2022). Under "
            "Review, settle those on which the votes are split."
        ),
    ),
}


@project_view()
@require_safe
def tour(request: ProjectRequest) -> HttpResponse:
    if not is_demo(request.project):
        return redirect(request.project)
    own = Round.objects.filter(project=request.project, dataset__provenance=MARK, simulated=True)
    rounds = {round.name: round for round in own}
    stops = [(rounds[name], *words) for name, words in _STOPS.items() if name in rounds]
    return render(request, "studies/demo.html", {"stops": stops})
