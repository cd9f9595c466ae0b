"""Each system in detail, and every pairwise test."""

from dataclasses import replace

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Section, Table
from annotation.reports.sections.selecting import measured, rated
from annotation.reports.wording import sentences, variation_names
from annotation.stats.estimate import SIGNIFICANCE, Json
from metaphorum.wording import gettext as _


def comparisons_section(report: Json) -> Section | None:
    blocks: list[Block] = []
    with_means = rated(report)
    for name, entry in measured(report).items():
        if entry["comparisons"]:
            blocks.append(_differences_table(name, entry))
            blocks.append(_classical_table(name, entry))
        if name in with_means:
            blocks.append(_systems_table(name, entry))
        if entry["systems"]:
            blocks.append(_distribution_table(name, entry))
    if compared := {name: entry for name, entry in with_means.items() if entry["comparisons"]}:
        blocks.append(_variation_table(compared))
    return Section("systems", _("Systems"), blocks) if blocks else None


def _differences_table(name: str, entry: Json) -> Table:
    pairs = entry["comparisons"]
    planned = any(pair["planned"] for pair in pairs)
    rows: list[list[Cell | str]] = []
    for pair in pairs:
        row: list[Cell | str] = [
            *_systems(name, pair),
            cells.number(pair["difference"]),
            cells.estimate(pair["adjusted_difference"], pair["ci"]),
            cells.number(pair["cohen_d"]["value"]),
            cells.p_value(pair["p"]),
            _corrected(pair["p_holm"]),
        ]
        if planned:
            row.append(_corrected(pair["p_holm_planned"]) if pair["planned"] else "")
        rows.append(row)
    header = ["A", "B", "A − B", _("Adjusted"), _("Cohen’s d"), "p", _("Holm’s p")]
    note = [
        _(
            # xgettext:no-python-format
            "A − B is the difference of the means. The adjusted difference corrects it for which "
            "items were rated and by whom; its 95% interval and p allow for items and annotators."
        ),
        _("The last column corrects only for the primary comparisons.") if planned else "",
        cells.reasons([*pairs, *(pair["cohen_d"] for pair in pairs)]),
    ]
    header += [_("Primary")] if planned else []
    title = _("%(criterion)s: differences between systems") % {"criterion": name}
    return Table(f"differences-{name}", title, header, rows, sentences(note), text_columns=2)


def _corrected(p: float | None) -> Cell:
    return replace(cells.p_value(p), strong=p is not None and p < SIGNIFICANCE)


def _systems(name: str, pair: Json) -> list[Cell]:
    return [cells.linked(pair[side], criterion=name, system=pair[side]) for side in "ab"]


def _classical_table(name: str, entry: Json) -> Table:
    pairs = entry["comparisons"]
    rows = [
        [
            *_systems(name, pair),
            cells.count(pair["paired_t"]["n"]),
            cells.number(pair["paired_t"]["t"], 3),
            replace(
                cells.p_value(pair["paired_t"]["p"]), strong="paired_t" in pair["disagrees_with"]
            ),
            cells.number(pair["wilcoxon"]["w"], 1),
            replace(
                cells.p_value(pair["wilcoxon"]["p"]), strong="wilcoxon" in pair["disagrees_with"]
            ),
        ]
        for pair in pairs
    ]
    note = [
        _(
            "On unit means, for items that both systems have, without correction. These tests "
            "hold only for these annotators. Bold: disagrees with the test that allows for them."
        ),
        cells.reasons(pair[test] for pair in pairs for test in ("paired_t", "wilcoxon")),
    ]
    return Table(
        f"classical-{name}",
        _("%(criterion)s: paired t-test and Wilcoxon’s test") % {"criterion": name},
        ["A", "B", _("Items"), "t", "p (t)", "W", "p (W)"],
        rows,
        sentences(note),
        text_columns=2,
    )


def _systems_table(name: str, entry: Json) -> Table:
    systems = entry["systems"]
    with_z = all("z" in found for found in systems.values())
    rows = [
        [
            cells.linked(system, criterion=name, system=system),
            _rank(found["rank_range"]),
            cells.estimate(found["mean"], found["ci"]),
            cells.number(found["sd"]),
            cells.number(found["mean_of_ratings"]),
            cells.count(found["items"]),
            cells.count(found["ratings"]),
            *([cells.estimate(found["z"]["mean"], found["z"]["ci"])] if with_z else []),
        ]
        for system, found in sorted(systems.items(), key=lambda each: -each[1]["mean"])
    ]
    header = [
        _("System"),
        _("Rank"),
        _("Mean"),
        _("SD"),
        _("Mean of ratings"),
        _("Items"),
        _("Ratings"),
    ]
    note = [
        _("The rank is the range of places that the Holm-corrected tests leave open."),
        _("z standardises each annotator’s ratings by their own mean and SD.") if with_z else "",
        cells.reasons(
            {"reason": found.get(key)}
            for found in systems.values()
            for key in ("reason", "rank_reason")
        ),
    ]
    title = _("%(criterion)s: each system") % {"criterion": name}
    return Table(f"systems-{name}", title, header + ["z"] * with_z, rows, sentences(note))


def _rank(places: list[int] | None) -> Cell:
    return Cell("–".join(map(str, dict.fromkeys(places)))) if places else cells.number(None)


def _distribution_table(name: str, entry: Json) -> Table:
    rows = [
        [cells.linked(system, criterion=name, system=system)]
        + [cells.count(n) for n in found["distribution"].values()]
        for system, found in entry["systems"].items()
    ]
    title = _("%(criterion)s: how often each answer was given") % {"criterion": name}
    return Table(f"distribution-{name}", title, [_("System"), *entry["distribution"]], rows)


def _variation_table(criteria: dict[str, Json]) -> Table:
    sources = variation_names()
    rows: list[list[Cell | str]] = [
        [name, *(cells.number((entry["variation"]["sds"] or {}).get(key)) for key in sources)]
        for name, entry in criteria.items()
    ]
    note = [
        _("Estimated SDs, from which the planner sizes a later round."),
        cells.reasons(entry["variation"] for entry in criteria.values()),
    ]
    header = [_("Criterion"), *sources.values()]
    return Table("variation", _("Where the ratings vary"), header, rows, sentences(note))
