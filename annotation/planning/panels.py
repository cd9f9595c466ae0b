"""What planning adds to a draft's page."""

import math
from typing import Any

from django.template.loader import render_to_string

from annotation.rounds.models import Round
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.projects.access import ProjectRequest
from metaphorum.wording import on_page


def launch_panel(request: ProjectRequest, round: Round) -> str:
    from annotation.planning.document import points, why_more_is_worse
    from annotation.planning.outlook import outlook_of
    from annotation.rounds.forms.labels import protocol_labels

    context: dict[str, Any] = {"round": round, "training": request.GET.get("training", "")}
    with on_page(protocol_labels()):
        try:
            outlook = outlook_of(round, training=context["training"])
        except InputError as error:
            outlook, context["error"] = outlook_of(round), error
    for entry in outlook["power"]:
        for each in entry["smallest"]:
            each["shown"] = each["difference"] and points(each["difference"])
        found = [each["difference"] or math.inf for each in entry["smallest"]]
        if found != sorted(found, reverse=True):
            context["why_worse"] = why_more_is_worse()
    context |= {
        "outlook": outlook,
        "passed": all(finding["severity"] != "warning" for finding in outlook["findings"]),
        "datasets": Dataset.objects.filter(project=round.project).exclude(pk=round.dataset_id or 0),
    }
    return render_to_string("planning/launch.html", context, request)
