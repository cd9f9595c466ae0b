"""Results for each value of an item field."""

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Section, Table
from annotation.reports.sections.findings import findings
from annotation.reports.sections.selecting import documents_count, measured, ranked, rated
from annotation.reports.wording import in_words, sentences
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _


def breakdowns_section(report: Json) -> Section | None:
    blocks: list[Block] = []
    with_means = rated(report)
    for field in report["options"]["by"]:
        by_document = documents_count(report) and field != report["documents"]["field"]
        for name, entry in measured(report).items():
            groups = entry["breakdowns"][field]
            blocks.append(_table(name, field, groups, ranked(entry) if name in with_means else []))
            for value, group in groups.items():
                if group["comparisons"]:
                    title = f"{in_words(name)}, {field} = {value or _('(blank)')}"
                    blocks += findings(title, group, entry["lower_is_better"], by_document)
    return Section("breakdowns", _("Breakdowns"), blocks) if blocks else None


def _table(name: str, field: str, groups: dict[str, Json], systems: list[str]) -> Table:
    rows: list[list[Cell | str]] = []
    for value, group in groups.items():
        filters = {"criterion": name, "field": field, "group": value}
        means = [
            cells.linked(cells.estimate(found["mean"], found["ci"]), system=system, **filters)
            if (found := group["systems"].get(system))
            else _("not rated")
            for system in systems
        ]
        alpha = cells.estimate(group["alpha"]["value"], group["alpha"]["ci"], 3)
        rows.append(
            [
                cells.linked(value or _("(blank)"), **filters),
                cells.count(group["units"]),
                alpha,
                *means,
            ]
        )
    shown = [
        e
        for g in groups.values()
        for e in (g["alpha"], *(g["systems"].get(s, {}) for s in systems))
    ]
    note = [
        _("Tests are corrected within each group, not across groups: read them as exploratory.")
        if systems
        else "",
        cells.reasons(shown),
    ]
    title = _("%(criterion)s by %(field)s") % {"criterion": in_words(name), "field": field}
    return Table(
        f"by-{field}-{name}", title, [field, _("Units"), "α", *systems], rows, sentences(note)
    )
