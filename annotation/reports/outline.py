"""The sections of a report, in order."""

from collections.abc import Callable

from annotation.reports.document import Document, Section
from annotation.reports.sections.agreement import agreement_section
from annotation.reports.sections.annotators import annotators_section
from annotation.reports.sections.breakdowns import breakdowns_section
from annotation.reports.sections.changes import changes_section
from annotation.reports.sections.comparisons import comparisons_section
from annotation.reports.sections.correlations import correlations_section
from annotation.reports.sections.interim import interim_notice
from annotation.reports.sections.papers import papers_section
from annotation.reports.sections.repetition import repetition_section
from annotation.reports.sections.results import results_section
from annotation.reports.wording import level_name, listed
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

SECTIONS: list[Callable[[Json], Section | None]] = [
    results_section,
    comparisons_section,
    breakdowns_section,
    agreement_section,
    annotators_section,
    correlations_section,
    papers_section,
    repetition_section,
    changes_section,
]


def document_of(report: Json) -> Document:
    sections = [section for make in SECTIONS if (section := make(report))]
    title = _("Results of %(name)s") % {"name": report["name"]} if report["name"] else _("Results")
    return Document(
        title, sections, _signature(report), report["simulated"], interim_notice(report)
    )


def _signature(report: Json) -> str:
    levels = {c["alpha"]["level"] for c in report["criteria"].values() if c["type"] != "text"}
    return _(
        "Metaphorum %(version)s; level of α: %(levels)s; test: %(method)s; "
        "%(resamples)s bootstrap samples; seed %(seed)s."
    ) % {
        "version": report["version"],
        "levels": listed(level_name(level) for level in sorted(levels)),
        "method": report["method"],
        "resamples": f"{report['options']['resamples']:,}",
        "seed": report["options"]["seed"],
    }
