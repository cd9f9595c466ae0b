"""Agreement by every coefficient, by system and over time, and where it fails."""

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Section, Table
from annotation.reports.sections.selecting import measured, system_names
from annotation.reports.wording import in_words, level_name, listed, sentences, tallied
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

_TEXT_LENGTH = 160


def agreement_section(report: Json) -> Section | None:
    criteria = measured(report)
    if not criteria:
        return None
    blocks: list[Block] = [_coefficients(criteria)]
    if report.get("sets"):
        blocks.append(_sets(report["sets"]))
    if numeric := {name: entry for name, entry in criteria.items() if entry["type"] != "choice"}:
        blocks.append(_intraclass(numeric))
    if system_names(criteria):
        by_system = {name: entry["systems"] for name, entry in criteria.items()}
        blocks.append(_alphas("system", _("α for each system"), _("System"), by_system))
    for filter_name, key, title, heading in (
        ("week", "by_week", _("α by the week in which a unit was last judged"), _("Week")),
        ("guidelines", "by_guidelines_version", _("α by guidelines version"), _("Version")),
    ):
        groups = {name: entry["agreement"][key] for name, entry in criteria.items()}
        if any(groups.values()):
            blocks.append(_alphas(filter_name, title, heading, groups))
    for name, entry in criteria.items():
        if entry["agreement"]["prevalence"]:
            blocks.append(_confusion(name, entry["agreement"]))
        if entry["agreement"]["disputed"]:
            blocks.append(_disputed(name, entry))
    return Section("agreement", _("Agreement"), blocks)


def _coefficients(criteria: dict[str, Json]) -> Table:
    keys = ("fleiss_kappa", "gwet_ac1")
    rows: list[list[Cell | str]] = [
        [
            cells.linked(in_words(name), criterion=name),
            level_name(entry["alpha"]["level"]),
            cells.estimate(entry["alpha"]["value"], entry["alpha"]["ci"], 3),
            *(cells.number(entry["agreement"][key]["value"], 3) for key in keys),
            cells.percent(entry["agreement"]["raw"]["value"]),
            cells.count(entry["agreement"]["units"]),
        ]
        for name, entry in criteria.items()
    ]
    note = [
        _(
            "Only α gives credit for a near miss. Where one answer is far the commonest, α and κ "
            "are low even if raw agreement is high; AC1 is not."
        ),
        cells.reasons(
            found
            for entry in criteria.values()
            for found in (entry["alpha"], *(entry["agreement"][key] for key in (*keys, "raw")))
        ),
    ]
    header = [_("Criterion"), _("Level"), _("Krippendorff’s α"), _("Fleiss’ κ"), _("Gwet’s AC1")]
    header += [_("Raw agreement"), _("Units compared")]
    return Table("coefficients", _("Agreement coefficients"), header, rows, sentences(note), 2)


def _sets(questions: dict[str, Json]) -> Table:
    rows: list[list[Cell | str]] = [
        [
            cells.linked(in_words(name), criterion=name),
            cells.estimate(entry["alpha"]["value"], entry["alpha"]["ci"], 3),
            cells.percent(entry["raw"]["value"]),
            cells.number(entry["mean_chosen"]),
        ]
        for name, entry in questions.items()
    ]
    header = [_("Question"), _("Krippendorff’s α"), _("Same set"), _("Options chosen on average")]
    note = [
        _("α uses the MASI distance, which gives credit for sets that overlap."),
        cells.reasons(entry["alpha"] for entry in questions.values()),
    ]
    return Table("sets", _("Agreement on the whole set of options"), header, rows, sentences(note))


def _intraclass(criteria: dict[str, Json]) -> Table:
    forms = {name: entry["agreement"]["icc"] for name, entry in criteria.items()}
    rows = [
        [
            cells.linked(in_words(name), criterion=name),
            *(cells.number(f["value"], 3) for f in icc.values()),
        ]
        for name, icc in forms.items()
    ]
    note = [
        _(
            "Shrout and Fleiss’s forms: for one rating, and with k for the mean of a unit’s "
            "ratings."
        ),
        cells.reasons(form for icc in forms.values() for form in icc.values()),
    ]
    header = [_("Criterion"), *next(iter(forms.values()))]
    return Table("icc", _("Intraclass correlations"), header, rows, sentences(note))


def _alphas(
    filter_name: str, title: str, heading: str, groups: dict[str, dict[str, Json]]
) -> Table:
    """`groups` is by criterion and then by group."""

    def cell(name: str, group: str) -> Cell:
        if group not in groups[name]:
            return Cell(_("not rated"))
        alpha = groups[name][group]["alpha"]
        shown = cells.estimate(alpha["value"], alpha["ci"], 3)
        return cells.linked(shown, criterion=name, **{filter_name: group})

    names = {group for each in groups.values() for group in each}
    ordered = sorted(names, key=lambda group: group.zfill(9) if group.isdigit() else group)
    rows = [[Cell(group), *(cell(name, group) for name in groups)] for group in ordered]
    note = cells.reasons(found["alpha"] for each in groups.values() for found in each.values())
    return Table(f"alpha-by-{filter_name}", title, [heading, *map(in_words, groups)], rows, note)


def _confusion(name: str, agreement: Json) -> Table:
    confusion = agreement["confusion"]
    counts = confusion["counts"]
    rows = [
        [Cell(answer), cells.percent(share), *map(cells.count, counts[n] if counts else [])]
        for n, (answer, share) in enumerate(agreement["prevalence"].items())
    ]
    explained = _("When one annotator gave the row’s answer, how often another gave the column’s.")
    return Table(
        f"confusion-{name}",
        _("%(criterion)s: prevalence and confusion") % {"criterion": in_words(name)},
        [_("Answer"), _("Prevalence"), *(confusion["labels"] if counts else [])],
        rows,
        explained if counts else _(confusion["reason"]),
    )


def _disputed(name: str, entry: Json) -> Table:
    units = entry["agreement"]["disputed"]
    columns = {
        _("Item"): [
            cells.linked(unit["item"], criterion=name, unit=unit["unit"]) for unit in units
        ],
        _("System"): [Cell(listed(unit["systems"])) for unit in units],
        _("Text"): [Cell(shortened(unit["text"])) for unit in units],
        _("Answers"): [Cell(shortened(tallied(unit["values"]))) for unit in units],
    }
    columns = {
        heading: column for heading, column in columns.items() if any(c.text for c in column)
    }
    measure = _("Pairs that disagree") if entry["alpha"]["level"] == "nominal" else _("SD")
    return Table(
        f"disputed-{name}",
        _("%(criterion)s: the most disputed units") % {"criterion": in_words(name)},
        [*columns, measure],
        list(zip(*columns.values(), [cells.number(u["disagreement"]) for u in units], strict=True)),
        text_columns=len(columns),
    )


def shortened(text: str) -> str:
    return text if len(text) <= _TEXT_LENGTH else text[: _TEXT_LENGTH - 1] + "…"
