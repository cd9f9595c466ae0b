"""Each annotator, and each pair of them."""

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Section, Table
from annotation.reports.sections.selecting import measured
from annotation.reports.wording import in_words, method_name, sentences
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

_PAIRS_SHOWN = 50


def annotators_section(report: Json) -> Section | None:
    blocks: list[Block] = []
    for name, entry in measured(report).items():
        if entry["by_annotator"]:
            blocks.append(_annotators(name, entry))
        if entry["agreement"]["pairs"]:
            blocks.append(_pairs(name, entry["agreement"]))
    return Section("annotators", _("Annotators"), blocks) if blocks else None


def _annotators(name: str, entry: Json) -> Table:
    people = entry["by_annotator"].values()
    method = entry["labels"]["method"]
    columns: dict[str, list[Cell]] = {
        _("Annotator"): [
            cells.linked(a, criterion=name, annotator=a) for a in entry["by_annotator"]
        ],
        _("Judgments"): [cells.count(person["judgments"]) for person in people],
    }
    if any(person["mean"] is not None for person in people):
        columns[_("Mean")] = [cells.number(person["mean"]) for person in people]
    columns[_("Agrees with others")] = [cells.percent(p["agreement"]["value"]) for p in people]
    if method != "majority":
        heading = _("Competence (%(method)s)") % {"method": method_name(method)}
        columns[heading] = [cells.number(person["competence"]["value"]) for person in people]
    columns[_("α without them")] = [cells.number(p["alpha_without"]["value"], 3) for p in people]
    note = [
        _("With everyone, α is %(alpha)s.")
        % {"alpha": cells.number(entry["alpha"]["value"], 3).text},
        cells.reasons(person[key] for person in people for key in ("agreement", "alpha_without")),
    ]
    title = _("%(criterion)s: each annotator") % {"criterion": in_words(name)}
    rows = list(zip(*columns.values(), strict=True))
    return Table(f"annotators-{name}", title, list(columns), rows, sentences(note))


def _pairs(name: str, agreement: Json) -> Table:
    pairs = agreement["pairs"][:_PAIRS_SHOWN]
    headings = {
        "kappa": _("Cohen’s κ"),
        "linear_kappa": _("Linear κ"),
        "quadratic_kappa": _("Quadratic κ"),
    }
    kappas = [key for key in headings if key in pairs[0]]
    rows = [
        [
            *(cells.linked(pair[side], criterion=name, annotator=pair[side]) for side in "ab"),
            cells.count(pair["units"]),
            cells.percent(pair["raw"]),
            *(cells.number(pair[key]["value"], 3) for key in kappas),
        ]
        for pair in pairs
    ]
    note = [cells.reasons(pair[key] for pair in pairs for key in kappas)]
    if agreement["pair_count"] > len(pairs):
        counts = {"shown": len(pairs), "all": f"{agreement['pair_count']:,}"}
        note.insert(0, _("The %(shown)s pairs who share most units, of %(all)s.") % counts)
    return Table(
        f"pairs-{name}",
        _("%(criterion)s: pairs of annotators") % {"criterion": in_words(name)},
        ["A", "B", _("Units"), _("Raw agreement"), *(headings[key] for key in kappas)],
        rows,
        sentences(note),
        text_columns=2,
    )
