"""A repeated study beside its first run."""

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Paragraph, Section, Table
from annotation.reports.sections.findings import pair_name
from annotation.reports.wording import in_words
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

_RUNS = ("original", "repeated")


def repetition_section(report: Json) -> Section | None:
    if not (repetition := report.get("repetition")):
        return None
    opening = _(
        "This round repeats %(name)s, from the bundle with fingerprint %(fingerprint).16s…."
    )
    blocks: list[Block] = [Paragraph(opening % repetition)]
    if repetition["simulated"]:
        blocks.append(Paragraph(_("The first run's judgments were simulated."), warning=True))
    for name, entry in repetition["criteria"].items():
        blocks += [_figures(name, entry), _closeness(name, entry)]
        if entry["comparisons"]:
            blocks.append(_findings(name, entry))
    return Section("repetition", _("Both runs"), blocks)


def _figures(name: str, entry: Json) -> Table:
    alphas = [entry["alpha"][run] for run in _RUNS]
    rows: list[list[Cell | str]] = [
        [_("Annotators"), *(cells.count(entry["annotators"][run]) for run in _RUNS), ""],
        [_("Judgments"), *(cells.count(entry["judgments"][run]) for run in _RUNS), ""],
        ["α", *(cells.estimate(alpha["value"], alpha["ci"], 3) for alpha in alphas), ""],
    ]
    for system, found in entry["systems"].items():
        means = [found[run] or {"mean": None, "ci": None} for run in _RUNS]
        title = _("Mean of %(system)s") % {"system": system}
        shown = [cells.estimate(mean["mean"], mean["ci"]) for mean in means]
        rows.append([title, *shown, cells.number(found["cv"], 1)])
    note = _("CV* is the small-sample coefficient of variation, in percent; 0 means equal means.")
    return Table(
        f"repetition-{name}",
        _("%(criterion)s: the first run and this one") % {"criterion": in_words(name)},
        [_("Figure"), _("First run"), _("This run"), "CV*"],
        rows,
        f"{note} {cells.reasons([*alphas, *entry['systems'].values()])}".strip(),
    )


def _closeness(name: str, entry: Json) -> Table:
    units, rows = entry["units"], []
    if "same_label" in units:
        share = cells.percent(units["same_label"])
        rows.append([Cell(_("Units with the same majority label")), share, cells.count(units["n"])])
    correlated = {} if "same_label" in units else {_("Means of units"): units}
    if entry["systems"]:
        correlated[_("Means of systems")] = entry["system_correlation"]
    for what, found in correlated.items():
        for key, symbol in (("pearson", "r"), ("spearman", "ρ")):
            rows.append(
                [Cell(f"{what}, {symbol}"), cells.number(found[key]), cells.count(found["n"])]
            )
    return Table(
        f"repetition-closeness-{name}",
        _("%(criterion)s: how closely the runs agree") % {"criterion": in_words(name)},
        [_("Figure"), _("Value"), "n"],
        rows,
        cells.reasons([units, *correlated.values()]),
    )


def _findings(name: str, entry: Json) -> Table:
    verdicts = {True: _("same finding"), False: _("different finding"), None: _("undefined")}
    rows: list[list[Cell | str]] = []
    for pair in entry["comparisons"]:
        row: list[Cell | str] = [pair_name(pair), verdicts[pair["same_finding"]]]
        for found in (pair[run] or {} for run in _RUNS):
            row += [cells.number(found.get("difference")), cells.p_value(found.get("p_holm"))]
        rows.append(row)
    return Table(
        f"repetition-findings-{name}",
        _("%(criterion)s: differences between systems in both runs")
        % {"criterion": in_words(name)},
        [_("Systems"), _("Outcome"), _("First run"), "p", _("This run"), "p"],
        rows,
        _(
            # xgettext:no-python-format
            "A finding is the same if both runs show a difference in one direction at the 5% "
            "level, after Holm’s correction, or neither shows one. It is undefined if a run has "
            "no test."
        ),
        text_columns=2,
    )
