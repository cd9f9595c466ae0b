"""Reports and aggregated labels as files, for the pages and the API alike."""

from typing import Any

from django.http import FileResponse
from django.utils.text import slugify
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from annotation.reports.formats import FORMATS, format_named, write_report
from annotation.rounds.blinding import units_ahead
from annotation.rounds.models import Round
from annotation.stats.options import ReportOptions
from metaphorum.errors import InputError
from metaphorum.projects.models import User
from metaphorum.tables import check_format, write_table
from metaphorum.ui.responses import download


def report_file(round: Round, report: dict[str, Any], format: str, only: str = "") -> FileResponse:
    format = format_named(format)
    name = file_name(
        round, slugify(only, allow_unicode=True) or "report", FORMATS[format].extension
    )
    response = download(
        name,
        lambda stream: write_report(stream, report, format, only=only, language=get_language()),
    )
    response["Content-Type"] = FORMATS[format].content_type
    return response


def aggregation_file(
    round: Round, options: ReportOptions, format: str, user: User, *, competence: bool
) -> FileResponse:
    from annotation.reports.loading import study_of_round
    from annotation.stats.labelling import aggregate_study, aggregate_votes

    format = check_format(format)
    method = options.aggregation or round.protocol.label_method
    study, hidden = study_of_round(round), units_ahead(round, user)
    if 0 < len(study.span_criteria) == len(study.criteria) and study.preferences.empty:
        raise InputError(
            _("Spans are not labels, so no method weighs them. Export the settled spans instead.")
        )
    if any(each.is_measured for each in study.criteria) or not round.protocol.lineup:
        labels, people = aggregate_study(study, method, options.seed)
        table = people if competence else labels[~labels["unit"].isin(hidden)]
    else:
        table = aggregate_votes(study, method, options.seed, competence=competence)
        table = table[:0] if hidden and not competence else table
    table = table.assign(method=method, simulated=round.simulated)
    header, rows = list(table.columns), table.astype(object).itertuples(index=False)
    what = f"{'competence' if competence else 'labels'}-{method}"
    return download(
        file_name(round, what, format),
        lambda stream: write_table(stream, header, rows, format, bom=format == "csv"),
    )


def file_name(round: Round, what: str, extension: str) -> str:
    return f"{round.name}-{what}{'-simulated' if round.simulated else ''}.{extension}"
