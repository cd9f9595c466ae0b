"""The report's sections as the second row of tabs, the same on every page under Results."""

from django.urls import reverse

from annotation.reports.document import Document
from annotation.reports.storing import report_at_hand
from annotation.rounds.models import Round
from metaphorum.projects.navigation import Link


def section_links(
    round: Round, document: Document, current: str = "", query: str = ""
) -> list[Link]:
    from annotation.reports.sections.papers import concerns

    links, first = [], reverse("reports:results", args=[round.project.name, round.name])
    for place, section in enumerate(document.sections):
        url = first + (f"{section.key}/" if place else "")
        is_used = concerns(section, round.protocol.preset)
        address = f"{url}?{query}" if query else url
        links.append(Link(section.title, address, section.key == current, is_used))
    return links


def links_beside_report(round: Round) -> list[Link]:
    """For a page that is no section of the report."""
    from annotation.reports.outline import document_of
    from annotation.reports.sections.selecting import has_answers

    report = None if round.is_draft else report_at_hand(round)
    return section_links(round, document_of(report)) if report and has_answers(report) else []
