"""Amendments and exclusions, with the results that the exclusions changed."""

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Paragraph, Section, Table
from annotation.reports.sections.findings import corrected_p, differs, pair_name
from annotation.reports.sections.selecting import measured
from annotation.reports.wording import in_words, sentences
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _


def changes_section(report: Json) -> Section | None:
    blocks: list[Block] = []
    if exclusions := report["exclusions"]:
        rows = [[e["annotator"], e["at"][:10], e["reason"]] for e in exclusions]
        header = [_("Annotator"), _("Date"), _("Reason")]
        blocks.append(Table("exclusions", _("Excluded annotators"), header, rows, text_columns=3))
        for name, entry in measured(report).items():
            blocks.append(_with_and_without(name, entry))
            if entry["with_excluded"]["comparisons"]:
                blocks.append(_verdict(name, entry))
    if amendments := report["amendments"]:
        kinds = {
            "guidelines": _("New guidelines"),
            "items": _("More items"),
            "system": _("Late system"),
            "outputs": _("Late outputs"),
            "correction": _("Corrected texts"),
            "rename": _("System renamed"),
            "relabel": _("Relabelling"),
            "reopen": _("Reopened"),
            "reinstate": _("Annotator reinstated"),
        }
        rows = [
            [a["at"][:10], kinds.get(a["kind"], a["kind"]), a["detail"], a["reason"]]
            for a in amendments
        ]
        header = [_("Date"), _("Change"), _("Details"), _("Reason")]
        blocks.append(
            Table("amendments", _("Amendments since launch"), header, rows, text_columns=4)
        )
    return Section("changes", _("Changes"), blocks) if blocks else None


def _figures(entry: Json) -> dict[str, Cell]:
    figures = {
        _("Annotators"): cells.count(entry["annotators"]),
        _("Judgments"): cells.count(entry["judgments"]),
        "α": cells.estimate(entry["alpha"]["value"], entry["alpha"]["ci"], 3),
    }
    for system, found in entry["systems"].items():
        if found["mean"] is not None:
            name = _("Mean of %(system)s") % {"system": system}
            figures[name] = cells.estimate(found["mean"], found["ci"])
    for pair in entry["comparisons"]:
        name = _("Sequential p for %(pair)s") if "interim" in pair else _("Holm’s p for %(pair)s")
        figures[name % {"pair": pair_name(pair)}] = cells.p_value(corrected_p(pair))
    return figures


def _with_and_without(name: str, entry: Json) -> Table:
    both = (entry, entry["with_excluded"])
    without, everyone = map(_figures, both)
    rows = [
        [Cell(key), without.get(key, cells.number(None)), cell] for key, cell in everyone.items()
    ]
    return Table(
        f"with-excluded-{name}",
        _("%(criterion)s: without and with the excluded annotators")
        % {"criterion": in_words(name)},
        [_("Figure"), _("Without them"), _("With them")],
        rows,
        cells.reasons(
            f for e in both for f in (e["alpha"], *e["systems"].values(), *e["comparisons"])
        ),
    )


def _verdict(name: str, entry: Json) -> Paragraph:
    def outcomes(pairs: list[Json]) -> dict[str, int]:
        return {
            pair_name(pair): differs(pair) and (1 if pair["adjusted_difference"] > 0 else -1)
            for pair in pairs
        }

    without, everyone = (
        outcomes(entry["comparisons"]),
        outcomes(entry["with_excluded"]["comparisons"]),
    )
    changed = [pair for pair, outcome in everyone.items() if without.get(pair, 0) != outcome]
    said = [_("The exclusions change the conclusion for %(pair)s.") % {"pair": p} for p in changed]
    text = sentences(said) or _("The exclusions change no conclusion about systems.")
    return Paragraph(
        _("%(criterion)s: %(findings)s") % {"criterion": in_words(name), "findings": text},
        bool(changed),
    )
