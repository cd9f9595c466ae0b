"""What a reader wants first: the table of means, its plot, and what differs."""

from dataclasses import replace
from functools import partial

from annotation.reports import cells, charts
from annotation.reports.document import Block, Cell, Figure, Paragraph, Section, Table
from annotation.reports.sections.findings import findings
from annotation.reports.sections.selecting import measured, rated, system_names
from annotation.reports.wording import level_name, method_name, sentences
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _


def results_section(report: Json) -> Section:
    criteria = rated(report)
    blocks: list[Block] = []
    if criteria:
        blocks += [_means_table(criteria), _plot(criteria)]
        for name, entry in criteria.items():
            blocks += findings(name, entry)
    if report["exclusions"]:
        blocks.append(
            Paragraph(
                _("Excluded annotators are left out here; “Changes” has the results with them."),
                warning=True,
            )
        )
    blocks.append(_overview(report))
    for name, entry in measured(report).items():
        if entry["systems"]:
            blocks.append(_distribution_plot(name, entry))
        elif entry["judgments"]:
            blocks.append(_labels(name, entry))
    return Section("results", _("Results"), blocks)


def _means_table(criteria: dict[str, Json]) -> Table:
    rows: list[list[Cell | str]] = [
        [system, *(_mean(name, entry, system) for name, entry in criteria.items())]
        for system in system_names(criteria)
    ]
    shares = [
        _("For %(criterion)s it is the share of answers “%(option)s”.")
        % {"criterion": name, "option": entry["positive"]}
        for name, entry in criteria.items()
        if entry["positive"]
    ]
    note = sentences(
        [
            # xgettext:no-python-format
            _("Mean of unit means, with a 95% interval that allows for items and annotators."),
            _("Bold: higher than every other system, after Holm’s correction for all pairs.")
            * any(isinstance(cell, Cell) and cell.strong for row in rows for cell in row),
            *shares,
            cells.reasons(s for entry in criteria.values() for s in entry["systems"].values()),
        ]
    )
    return Table("means", _("Mean rating of each system"), [_("System"), *criteria], rows, note)


def _mean(name: str, entry: Json, system: str) -> Cell:
    if system not in entry["systems"]:
        return Cell(_("not rated"))
    found = entry["systems"][system]
    cell = cells.linked(cells.estimate(found["mean"], found["ci"]), criterion=name, system=system)
    return replace(cell, strong=found["rank_range"] == [1, 1])


def _plot(criteria: dict[str, Json]) -> Figure:
    systems = system_names(criteria)
    return Figure(
        "means-plot",
        # xgettext:no-python-format
        _("Means with 95% intervals"),
        partial(charts.draw_means, criteria=criteria, systems=systems),
        charts.means_size(len(criteria), len(systems)),
        _(
            "Thin lines allow for other items and other annotators; thick lines for other items "
            "only. Intervals can overlap where systems do differ, as a lenient annotator raises "
            "every system alike."
        ),
    )


def _overview(report: Json) -> Table:
    rows: list[list[Cell | str]] = [
        [
            cells.linked(name, criterion=name),
            level_name(entry["alpha"]["level"]),
            cells.estimate(entry["alpha"]["value"], entry["alpha"]["ci"], 3),
            *(cells.count(entry[key]) for key in ("judgments", "units", "annotators")),
        ]
        for name, entry in report["criteria"].items()
    ]
    note = [_("Krippendorff’s α, with a 95% bootstrap interval over units.")]
    if report["agreement_sample"] is not None:
        note.append(
            _("Agreement comes from the %(units)s random units that always get every judgment.")
            % {"units": f"{report['agreement_sample']:,}"}
        )
    note.append(cells.reasons(entry["alpha"] for entry in report["criteria"].values()))
    header = [_("Criterion"), _("Level"), "α", _("Judgments"), _("Units"), _("Annotators")]
    return Table("alpha", _("Agreement and size"), header, rows, sentences(note), text_columns=2)


def _distribution_plot(name: str, entry: Json) -> Figure:
    counts = {system: found["distribution"] for system, found in entry["systems"].items()}
    return Figure(
        f"distribution-plot-{name}",
        _("%(criterion)s: the answers that each system got") % {"criterion": name},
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
        "criterion": name,
        "method": method_name(labels["method"]),
    }
    note = _("From the votes alone, before any manager’s decision.")
    return Table(f"labels-{name}", title, [_("Label"), _("Units"), _("Share")], rows, note)
