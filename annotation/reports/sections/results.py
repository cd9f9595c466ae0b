"""What a reader wants first: the table of means, its plot, and what differs."""

from dataclasses import replace
from functools import partial

from annotation.reports import cells, charts
from annotation.reports.document import Block, Cell, Figure, Paragraph, Section, Table
from annotation.reports.sections.findings import findings
from annotation.reports.sections.interim import additions_notice, stopping_advice
from annotation.reports.sections.selecting import (
    documents_count,
    is_best,
    main_criteria,
    measured,
    ranked,
    rated,
    system_names,
)
from annotation.reports.wording import (
    directed,
    in_words,
    level_name,
    listed,
    method_name,
    sentences,
)
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _


def results_section(report: Json) -> Section:
    criteria = rated(report)
    blocks: list[Block] = []
    if criteria:
        by_document = documents_count(report)
        blocks += [_means_table(criteria, report), _plot(criteria, by_document)]
        blocks += [*additions_notice(report), *stopping_advice(report), *_independence(report)]
        for name, entry in criteria.items():
            blocks += findings(name, entry, entry["lower_is_better"], by_document)
    elif report["preferences"]:
        blocks += [*additions_notice(report), *stopping_advice(report), *_independence(report)]
    if report["exclusions"]:
        blocks.append(
            Paragraph(
                _("Excluded annotators are left out here; “Changes” has the results with them."),
                warning=True,
            )
        )
    if report["criteria"]:
        blocks.append(_overview(report))
    for name, entry in measured(report).items():
        if entry["systems"]:
            blocks.append(_distribution_plot(name, entry))
        elif entry["judgments"] and name not in _of_spans(report):
            blocks.append(_labels(name, entry))
    return Section("results", _("Results"), blocks)


def _of_spans(report: Json) -> set[str]:
    return {name for entry in report["spans"].values() for name in entry["criteria"]}


def _independence(report: Json) -> list[Paragraph]:
    if documents := report["documents"]:
        said = (
            _(
                "The items come from %(count)s documents, by the field “%(field)s”. Intervals and "
                "tests count documents, so they ask what would hold for new ones."
            )
            if documents["count"] > 1
            else _("The judged items come from one document, so the results say nothing of others.")
        )
        return [Paragraph(said % (documents | {"count": f"{documents['count']:,}"}))]
    if not (groupings := report["groupings"]):
        return []
    question = _(
        "Do the items come from documents? These fields put them into groups: %(fields)s. If a "
        "system can do well or badly on a whole group, these results overstate the evidence."
    )
    advice = _(
        "Choose the field under “Options” or with --document FIELD, or “none” if the items are "
        "independent."
    )
    fields = listed(f"{name} ({count:,})" for name, count in groupings.items())
    asked = [question % {"fields": fields}, "" if report.get("is_shared") else advice]
    return [Paragraph(sentences(asked), warning=True)]


def _means_table(criteria: dict[str, Json], report: Json) -> Table:
    header, systems = [_("System")], system_names(criteria)
    rows: list[list[Cell | str]] = [[system] for system in systems]
    for name, entry in criteria.items():
        header.append(directed(name, entry))
        for row, system in zip(rows, systems, strict=True):
            row.append(_mean(name, entry, system))
        if any(found["rank_range"] for found in entry["systems"].values()):
            several = len(criteria) > 1
            header.append(
                _("Rank in %(criterion)s") % {"criterion": in_words(name)} if several else _("Rank")
            )
            for row, system in zip(rows, systems, strict=True):
                found = entry["systems"].get(system)
                row.append(cells.ranks(found["rank_range"]) if found else "")
    shares = [
        _("For %(criterion)s it is the share of answers “%(option)s”.")
        % {"criterion": in_words(name), "option": entry["positive"]}
        for name, entry in criteria.items()
        if entry["positive"]
    ]
    note = [
        # xgettext:no-python-format
        _("Mean of unit means, with a 95% interval that allows for documents and annotators.")
        if documents_count(report)
        # xgettext:no-python-format
        else _("Mean of unit means, with a 95% interval that allows for items and annotators.")
    ]
    if len(header) > 1 + len(criteria):
        note.append(_("The rank is the range of places that the Holm-corrected tests leave open."))
    if any(isinstance(cell, Cell) and cell.strong for row in rows for cell in row):
        note.append(
            _("Bold: better than every other system, after Holm’s correction for all pairs.")
        )
    note += shares
    note.append(cells.reasons(s for entry in criteria.values() for s in entry["systems"].values()))
    is_marked = _of_spans(report).issuperset(criteria)
    title = (
        _("What was marked in each system’s texts")
        if is_marked
        else _("Mean rating of each system")
    )
    return Table("means", title, header, rows, sentences(note))


def _mean(name: str, entry: Json, system: str) -> Cell:
    if system not in entry["systems"]:
        return Cell(_("not rated"))
    found = entry["systems"][system]
    cell = cells.linked(cells.estimate(found["mean"], found["ci"]), criterion=name, system=system)
    return replace(cell, strong=is_best(entry, system))


def _plot(criteria: dict[str, Json], by_document: bool) -> Figure:
    systems = system_names(criteria)
    panels = {directed(name, entry): entry for name, entry in criteria.items()}
    return Figure(
        "means-plot",
        # xgettext:no-python-format
        _("Means with 95% intervals"),
        partial(charts.draw_means, criteria=panels, systems=systems),
        charts.means_size(len(criteria), len(systems)),
        _(
            "Thin lines allow for other documents and other annotators; thick lines for other "
            "documents only. Intervals can overlap where systems do differ, as a lenient annotator "
            "raises every system alike."
        )
        if by_document
        else _(
            "Thin lines allow for other items and other annotators; thick lines for other items "
            "only. Intervals can overlap where systems do differ, as a lenient annotator raises "
            "every system alike."
        ),
    )


def _overview(report: Json) -> Table:
    rows: list[list[Cell | str]] = [
        [
            cells.linked(in_words(name), criterion=name),
            level_name(entry["alpha"]["level"]),
            cells.estimate(entry["alpha"]["value"], entry["alpha"]["ci"], 3),
            *(cells.count(entry[key]) for key in ("judgments", "units", "annotators")),
        ]
        for name, entry in main_criteria(report).items()
    ]
    note = [_("Krippendorff’s α, with a 95% bootstrap interval over units.")]
    if report["agreement_sample"] is not None:
        note.append(
            _("Agreement comes from the %(units)s random units that always get every judgment.")
            % {"units": f"{report['agreement_sample']:,}"}
        )
    note.append(cells.reasons(entry["alpha"] for entry in main_criteria(report).values()))
    header = [_("Criterion"), _("Level"), "α", _("Judgments"), _("Units"), _("Annotators")]
    return Table("alpha", _("Agreement and size"), header, rows, sentences(note), text_columns=2)


def _distribution_plot(name: str, entry: Json) -> Figure:
    counts = {system: entry["systems"][system]["distribution"] for system in ranked(entry)}
    return Figure(
        f"distribution-plot-{name}",
        _("%(criterion)s: the answers that each system got") % {"criterion": in_words(name)},
        partial(charts.draw_distributions, counts=counts, ordered=entry["type"] != "choice"),
        (8, 1.1 + 0.3 * len(counts)),
    )


def _labels(name: str, entry: Json) -> Table:
    labels = entry["labels"]
    rows = [
        [label, cells.count(units), cells.percent(units / entry["units"])]
        for label, units in [*labels["counts"].items(), (_("(tie)"), labels["ties"])]
    ]
    title = _("%(criterion)s: labels by %(method)s") % {
        "criterion": in_words(name),
        "method": method_name(labels["method"]),
    }
    note = _("From the votes alone, before any manager’s decision.")
    return Table(f"labels-{name}", title, [_("Label"), _("Units"), _("Share")], rows, note)
