"""A plan from a query string, for the page and the API alike."""

from django.http import FileResponse, QueryDict
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from annotation.planning.from_rounds import model_for, pilot_from
from annotation.planning.model import Model
from annotation.planning.options import PlanOptions
from annotation.reports.formats import FORMATS, format_named
from annotation.reports.storing import request_report
from annotation.rounds.models import rounds_of
from annotation.stats.options import ReportOptions
from metaphorum.errors import InputError
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import find_named
from metaphorum.ui.responses import download

PARAMETERS = ("draft", "pilot", "criterion", *PlanOptions.model_fields)


def model_from(query: QueryDict, project: Project, user: User) -> Model:
    draft, earlier = (
        find_named(rounds_of(project), name, "round") if name else None
        for name in (query.get("draft"), query.get("pilot"))
    )
    criterion, pilot = query.get("criterion", ""), None
    if earlier:
        outcome = request_report(round=earlier, options=ReportOptions(), user=user)
        if outcome.report is None:
            raise InputError(
                _("The results of %(name)s are not ready. Its results page shows their job.")
                % {"name": earlier.name}
            )
        pilot = pilot_from(earlier, outcome.report, criterion)
    given = {name: query.get(name) for name in PlanOptions.model_fields}
    return model_for(given, draft=draft, pilot=pilot, criterion=criterion)


def plan_file(model: Model, format: str) -> FileResponse:
    from annotation.planning.document import write_plan

    chosen = FORMATS[format_named(format)]
    response = download(
        f"plan.{chosen.extension}", lambda stream: write_plan(stream, model, format, get_language())
    )
    response["Content-Type"] = chosen.content_type
    return response
