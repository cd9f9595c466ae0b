"""Each system in detail, and every pairwise test."""

from dataclasses import replace
from math import isclose

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Section, Table
from annotation.reports.sections.findings import for_panel
from annotation.reports.sections.selecting import documents_count, measured, ranked, rated
from annotation.reports.wording import directed, in_words, sentences, variation_names
from annotation.stats.estimate import SIGNIFICANCE, Json
from annotation.stats.systems import claimable
from metaphorum.wording import gettext as _


def comparisons_section(report: Json) -> Section | None:
    blocks: list[Block] = []
    with_means, by_document = rated(report), documents_count(report)
    for name, entry in measured(report).items():
        if entry["comparisons"]:
            blocks.append(_differences_table(name, entry, by_document))
            blocks.append(_panel_table(name, entry, by_document))
            blocks.append(_classical_table(name, entry))
        if name in with_means:
            blocks.append(_systems_table(name, entry))
        if entry["systems"]:
            blocks.append(_distribution_table(name, entry))
    if compared := {name: entry for name, entry in with_means.items() if entry["comparisons"]}:
        blocks.append(_variation_table(compared))
    return Section("systems", _("Systems"), blocks) if blocks else None


def _in_rank_order(entry: Json) -> list[Json]:
    place = {system: number for number, system in enumerate(ranked(entry))}
    return sorted(entry["comparisons"], key=lambda pair: sorted(place[pair[s]] for s in "ab"))


def _differences_table(name: str, entry: Json, by_document: bool) -> Table:
    pairs = _in_rank_order(entry)
    tests, p_values, explained = _p_columns(pairs)
    rows = [
        [
            *_systems(name, pair),
            cells.number(pair["difference"]),
            cells.estimate(pair["adjusted_difference"], pair["ci"]),
            cells.number(pair["cohen_d"]["value"]),
            *own,
        ]
        for pair, own in zip(pairs, p_values, strict=True)
    ]
    note = [
        _("Would the difference hold for new documents and new annotators?")
        if by_document
        else _("Would the difference hold for new items and new annotators?"),
        _(
            "A − B is the difference of the means. The adjusted difference corrects it for which "
            "items were rated and by whom."
        ),
        *explained,
        cells.reasons([*pairs, *(pair["cohen_d"] for pair in pairs)]),
    ]
    header = ["A", "B", "A − B", _("Adjusted"), _("Cohen’s d"), *tests]
    title = _("%(criterion)s: differences between systems") % {"criterion": directed(name, entry)}
    return Table(f"differences-{name}", title, header, rows, sentences(note), text_columns=2)


def _panel_table(name: str, entry: Json, by_document: bool) -> Table:
    pairs = [for_panel(pair) for pair in _in_rank_order(entry)]
    tests, p_values, explained = _p_columns(pairs)
    rows = [
        [*_systems(name, pair), cells.estimate(pair["difference"], pair["ci"]), *own]
        for pair, own in zip(pairs, p_values, strict=True)
    ]
    note = [
        _("Would the difference hold for new documents, judged by these same annotators?")
        if by_document
        else _("Would the difference hold for new items, judged by these same annotators?"),
        _("That suits a panel whose verdict is what counts. It says nothing of other people."),
        *explained,
        cells.reasons(pairs),
    ]
    title = _("%(criterion)s: differences for these annotators (panel)") % {
        "criterion": directed(name, entry)
    }
    header = ["A", "B", "A − B", *tests]
    return Table(f"panel-{name}", title, header, rows, sentences(note), text_columns=2)


def _p_columns(pairs: list[Json]) -> tuple[list[str], list[list[Cell]], list[str]]:
    """Their headings, their cells for each pair, and what a note must say of them."""
    interim, planned = "interim" in pairs[0], any(pair["planned"] for pair in pairs)
    header, note, rows = ["p", _("Holm’s p")], [], []
    uneven = any(
        pair["p"] is not None and not isclose(pair["p"], pair.get("for_lengths", pair)["p"])
        for pair in pairs
    )
    if uneven:
        header.append(_("For lengths"))
        note.append(
            _(
                "The usual p is too small where documents differ in length, so findings rest on "
                "Holm’s p corrected for that."
            )
        )
    if interim:
        header.append(_("Sequential p"))
        note.append(_("The sequential p is Holm’s p, corrected also for looking before the end."))
    if planned:
        header.append(_("Primary"))
        note.append(_("The last column corrects only for the primary comparisons."))
    for pair in pairs:
        row = [cells.p_value(pair["p"])]
        if interim or uneven:
            row.append(cells.p_value(pair["p_holm"]))
        if interim and uneven:
            row.append(cells.p_value(pair["for_lengths"]["p_holm"]))
        row.append(_corrected(claimable(pair)["p_holm"]))
        if planned:
            own = claimable(pair).get("p_holm_planned")
            row.append(_corrected(own) if pair["planned"] else Cell(""))
        rows.append(row)
    return header, rows, note


def _corrected(p: float | None) -> Cell:
    return replace(cells.p_value(p), strong=p is not None and p < SIGNIFICANCE)


def _systems(name: str, pair: Json) -> list[Cell]:
    return [cells.linked(pair[side], criterion=name, system=pair[side]) for side in "ab"]


def _classical_table(name: str, entry: Json) -> Table:
    pairs = _in_rank_order(entry)
    is_final = "interim" not in pairs[0]

    def p_value(pair: Json, test: str) -> Cell:
        disagrees = is_final and test in pair["disagrees_with"]
        return replace(cells.p_value(pair[test]["p"]), strong=disagrees)

    rows = [
        [
            *_systems(name, pair),
            cells.count(pair["paired_t"]["n"]),
            cells.number(pair["paired_t"]["t"], 3),
            p_value(pair, "paired_t"),
            cells.number(pair["wilcoxon"]["w"], 1),
            p_value(pair, "wilcoxon"),
        ]
        for pair in pairs
    ]
    note = [
        _(
            "On unit means, for items that both systems have, without correction. These tests "
            "take items as independent, and hold only for these annotators."
        ),
        _("Bold: disagrees with the test that allows for annotators.") if is_final else "",
        cells.reasons(pair[test] for pair in pairs for test in ("paired_t", "wilcoxon")),
    ]
    return Table(
        f"classical-{name}",
        _("%(criterion)s: paired t-test and Wilcoxon’s test") % {"criterion": in_words(name)},
        ["A", "B", _("Items"), "t", "p (t)", "W", "p (W)"],
        rows,
        sentences(note),
        text_columns=2,
    )


def _systems_table(name: str, entry: Json) -> Table:
    systems = {system: entry["systems"][system] for system in ranked(entry)}
    with_z = all("z" in found for found in systems.values())
    rows = [
        [
            cells.linked(system, criterion=name, system=system),
            cells.ranks(found["rank_range"]),
            cells.ranks(found["panel"]["rank_range"]),
            cells.number(found["panel"]["cluster"], 0),
            cells.estimate(found["mean"], found["ci"]),
            cells.number(found["sd"]),
            cells.number(found["mean_of_ratings"]),
            cells.count(found["items"]),
            cells.count(found["ratings"]),
            *([cells.estimate(found["z"]["mean"], found["z"]["ci"])] if with_z else []),
        ]
        for system, found in systems.items()
    ]
    header = [
        _("System"),
        _("Rank"),
        _("Panel’s rank"),
        _("Panel’s cluster"),
        _("Mean"),
        _("SD"),
        _("Mean of ratings"),
        _("Items"),
        _("Ratings"),
    ]
    note = [
        _("The rank is the range of places that the Holm-corrected tests leave open."),
        _(
            "The panel’s rank holds for these annotators alone. For them, each system in a cluster "
            "is better than every system in the clusters after it."
        ),
        _("z standardises each annotator’s ratings by their own mean and SD.") if with_z else "",
        cells.reasons(
            {"reason": found.get(key)}
            for found in systems.values()
            for key in ("reason", "rank_reason")
        ),
    ]
    title = _("%(criterion)s: each system") % {"criterion": directed(name, entry)}
    return Table(
        f"systems-{name}", title, [*header, "z"] if with_z else header, rows, sentences(note)
    )


def _distribution_table(name: str, entry: Json) -> Table:
    rows = [
        [cells.linked(system, criterion=name, system=system)]
        + [cells.count(n) for n in entry["systems"][system]["distribution"].values()]
        for system in ranked(entry)
    ]
    title = _("%(criterion)s: how often each answer was given") % {"criterion": in_words(name)}
    return Table(f"distribution-{name}", title, [_("System"), *entry["distribution"]], rows)


def _variation_table(criteria: dict[str, Json]) -> Table:
    sources = variation_names()
    rows: list[list[Cell | str]] = [
        [
            in_words(name),
            *(cells.number((entry["variation"]["sds"] or {}).get(key)) for key in sources),
        ]
        for name, entry in criteria.items()
    ]
    note = [
        _("Estimated SDs, from which the planner sizes a later round."),
        cells.reasons(entry["variation"] for entry in criteria.values()),
    ]
    header = [_("Criterion"), *sources.values()]
    by_document = [entry["variation"].get("document_sd") for entry in criteria.values()]
    if any(sd is not None for sd in by_document):
        header.append(_("A system’s outputs for one document"))
        for row, sd in zip(rows, by_document, strict=True):
            row.append(cells.number(sd))
    return Table("variation", _("Where the ratings vary"), header, rows, sentences(note))
