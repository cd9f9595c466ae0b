"""The write-up of a round for the pages and the API, from the report that they keep."""

from typing import TYPE_CHECKING

from django.http import FileResponse

from annotation.reports.downloads import file_name
from annotation.reports.formats import FORMATS, format_named
from annotation.reports.storing import request_report
from annotation.rounds.models import Round
from annotation.stats.options import ReportOptions
from metaphorum.jobs.models import Job
from metaphorum.projects.models import User
from metaphorum.ui.responses import download

if TYPE_CHECKING:
    from annotation.bundles.writeup import Account


def request_account(round: Round, user: User) -> "Account | Job":
    """The job, where the report has yet to be computed."""
    from annotation.bundles.exporting import account_of

    outcome = request_report(round=round, options=ReportOptions(), user=user)
    if outcome.job:
        return outcome.job
    assert outcome.report is not None
    return account_of(round, outcome.report)


def part_file(round: Round, account: "Account", part: str, format: str) -> FileResponse:
    from annotation.bundles.writeup import write_part

    extension = FORMATS[format_named(format)].extension
    name = file_name(round, part, extension)
    return download(name, lambda stream: write_part(stream, account, part, format))
