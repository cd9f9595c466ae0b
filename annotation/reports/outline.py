"""The sections of a report, in order."""

from collections.abc import Callable
from dataclasses import replace

from annotation.reports.document import Document, Section
from annotation.reports.sections import best_worst, leaderboard, spans
from annotation.reports.sections.agreement import agreement_section
from annotation.reports.sections.annotators import annotators_section
from annotation.reports.sections.breakdowns import breakdowns_section
from annotation.reports.sections.changes import changes_section
from annotation.reports.sections.comparisons import comparisons_section
from annotation.reports.sections.correlations import correlations_section
from annotation.reports.sections.interim import interim_notice
from annotation.reports.sections.judges import judges_section
from annotation.reports.sections.papers import papers_section
from annotation.reports.sections.repetition import repetition_section
from annotation.reports.sections.results import results_section
from annotation.reports.wording import level_name, listed
from annotation.stats import preferences
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

# Those with one key are joined into one section.
SECTIONS: list[Callable[[Json], Section | None]] = [
    leaderboard.leaderboard_section,
    best_worst.best_worst_section,
    spans.span_preface,
    results_section,
    spans.spans_section,
    leaderboard.head_to_head_section,
    leaderboard.biases_section,
    best_worst.item_scores_section,
    comparisons_section,
    leaderboard.vote_breakdowns_section,
    best_worst.score_breakdowns_section,
    breakdowns_section,
    agreement_section,
    leaderboard.voters_section,
    spans.markers_section,
    annotators_section,
    judges_section,
    correlations_section,
    papers_section,
    repetition_section,
    leaderboard.both_leaderboards_section,
    best_worst.both_scores_section,
    changes_section,
    leaderboard.vote_changes_section,
]


def document_of(report: Json) -> Document:
    joined: dict[str, Section] = {}
    for section in filter(None, (make(report) for make in SECTIONS)):
        earlier = joined[section.key].blocks if section.key in joined else ()
        joined[section.key] = replace(section, blocks=[*earlier, *section.blocks])
    sections = list(joined.values())
    title = _("Results of %(name)s") % {"name": report["name"]} if report["name"] else _("Results")
    return Document(
        title, sections, _signature(report), report["simulated"], interim_notice(report)
    )


def _signature(report: Json) -> str:
    levels = {c["alpha"]["level"] for c in report["criteria"].values() if c["type"] != "text"}
    methods = [report["method"]] if report["criteria"] else []
    if report["preferences"]:
        levels.add("nominal")
        methods.append(preferences.METHOD)
    if not methods:
        said = {"version": report["version"], "seed": report["options"]["seed"]}
        return _("Metaphorum %(version)s; seed %(seed)s.") % said
    return _(
        "Metaphorum %(version)s; level of α: %(levels)s; test: %(method)s; "
        "%(resamples)s bootstrap samples; seed %(seed)s."
    ) % {
        "version": report["version"],
        "levels": listed(level_name(level) for level in sorted(levels)),
        "method": listed(methods),
        "resamples": f"{report['options']['resamples']:,}",
        "seed": report["options"]["seed"],
    }
