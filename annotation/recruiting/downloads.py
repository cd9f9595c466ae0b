"""The ledger and a campaign's submissions as files, for the pages and the API."""

from django.http import FileResponse

from annotation.recruiting.listings import ledger_table, submissions_table
from annotation.recruiting.models import Campaign
from annotation.rounds.exports import Table
from annotation.rounds.models import Round
from metaphorum.tables import check_format, write_table
from metaphorum.ui.responses import download


def ledger_file(round: Round, format: str) -> FileResponse:
    return _file(f"{round.name}-ledger", ledger_table(round), format)


def submissions_file(campaign: Campaign, format: str) -> FileResponse:
    return _file(f"{campaign.round.name}-{campaign.name}", submissions_table(campaign), format)


def _file(name: str, table: Table, format: str) -> FileResponse:
    filename = f"{name}.{check_format(format)}"
    return download(filename, lambda stream: write_table(stream, *table, format, bom=True))
