"""The results in the layouts of the two papers that the built-in studies come from."""

from dataclasses import replace

from annotation.reports import cells
from annotation.reports.document import Block, Cell, Section, Table
from annotation.reports.sections.findings import pair_name
from annotation.reports.sections.selecting import is_best, rated, system_names
from annotation.reports.wording import directed, in_words, level_name, listed, sentences
from annotation.stats.estimate import SIGNIFICANCE, Json
from annotation.stats.systems import claimable
from metaphorum.wording import gettext as _


def papers_section(report: Json) -> Section | None:
    criteria = rated(report)
    if not criteria:
        return None
    scales = {name: entry for name, entry in criteria.items() if not entry["positive"]}
    blocks: list[Block] = [_li_table(report, criteria)]
    if scales:
        blocks += [_stowe_table(report, scales, "dropped"), _stowe_agreement(scales)]
    for treatment in ("common_items", "default_scores"):
        if treated := {n: e for n, e in scales.items() if treatment in e["copy_treatments"]}:
            blocks.append(_stowe_table(report, treated, treatment))
    return Section("papers", _("The papers’ tables"), blocks)


def concerns(section: Section, preset: str | None) -> bool:
    """Any ratings can be laid out as the papers did, but only their own studies usually are."""
    return section.key != "papers" or preset in ("nominal-1-5", "paraphrase-1-4")


def _li_table(report: Json, criteria: dict[str, Json]) -> Table:
    systems = system_names(criteria)
    metrics = {
        name: metric
        for name, metric in report["metrics"].items()
        if any(system in metric["systems"] for system in systems)
    }
    columns = [c for name, m in metrics.items() for c in _metric_columns(name, m, systems)]
    for name, entry in criteria.items():
        heading = (
            _("%% not %(option)s") % {"option": _subject(name, entry)}
            if entry["positive"]
            else directed(name, entry)
        )
        columns.append((heading, _rating_column(name, entry, systems)))
    levels = {entry["alpha"]["level"] for entry in criteria.values() if not entry["positive"]}
    note = [
        _("Mean rating, with Krippendorff’s α (%(levels)s) in brackets.")
        % {"levels": listed(map(level_name, sorted(levels)))}
        if levels
        else "",
        *(_scope_explained(metric, systems) for metric in metrics.values()),
        _("Bold marks the best metric, and a rating only if it is shown to be the best.")
        if report["interim"] or report["additions"]
        else _("Bold marks the best figure, whether or not it differs from the next."),
        cells.reasons(s["alpha"] for entry in criteria.values() for s in entry["systems"].values()),
    ]
    return Table(
        "li-4",
        _("Automatic metrics and human ratings, as in Table 4 of Li et al. (2022)"),
        [_("System"), *(heading for heading, _column in columns)],
        list(zip(systems, *(column for _heading, column in columns), strict=True)),
        sentences(note),
    )


def _subject(name: str, entry: Json) -> str:
    """What an output is judged to be: the option, unless that is merely a word for yes."""
    return (
        name
        if entry["positive"].lower() in ("yes", "y", "true", "1", "是")
        else str(entry["positive"])
    )


def _metric_columns(name: str, metric: Json, systems: list[str]) -> list[tuple[str, list[Cell]]]:
    """A figure over other outputs than the rated ones is marked, and given for those too."""
    column = _metric_column(metric, [metric["systems"].get(system) for system in systems])
    if metric["outputs"] is None:
        return [(f"{name}§", column)]
    if _covers_the_rated(metric, systems):
        return [(name, column)]
    columns = [(f"{name}*", column)]
    of_rated = [metric["outputs"].get(system, {}).get("mean_of_rated") for system in systems]
    scored, both = _totals(metric, systems, "scored", "both")
    if 0 < both < scored:
        heading = _("%(metric)s, rated outputs") % {"metric": name}
        columns.append((heading, _metric_column(metric, of_rated)))
    return columns


def _totals(metric: Json, systems: list[str], *counts: str) -> list[int]:
    scored = [metric["outputs"][system] for system in systems if system in metric["outputs"]]
    return [sum(each[count] for each in scored) for count in counts]


def _covers_the_rated(metric: Json, systems: list[str]) -> bool:
    return len(set(_totals(metric, systems, "scored", "rated", "both"))) == 1


def _scope_explained(metric: Json, systems: list[str]) -> str:
    if metric["outputs"] is None:
        return _("§ Computed for a system as a whole, from all scored outputs, rated or not.")
    if _covers_the_rated(metric, systems):
        return ""
    counts = ("scored", "rated", "both")
    totals = (f"{total:,}" for total in _totals(metric, systems, *counts))
    return _(
        "* Not over the same outputs as the ratings: %(scored)s were scored, %(rated)s rated, "
        "and %(both)s both."
    ) % dict(zip(counts, totals, strict=True))


def _metric_column(metric: Json, values: list[float | None]) -> list[Cell]:
    largest = max(abs(value) for value in values if value is not None)
    digits = 2 if largest >= 10 else 3 if largest >= 0.1 else 5
    column = [Cell(_("not scored")) if v is None else cells.number(v, digits) for v in values]
    return _best_in_bold(column, metric["higher_is_better"])


def _rating_column(name: str, entry: Json, systems: list[str]) -> list[Cell]:
    column = []
    for system in systems:
        found = entry["systems"].get(system)
        if found is None:
            cell = Cell(_("not rated"))
        elif entry["positive"]:
            cell = cells.number(100 * (1 - found["mean"]), 1)
        else:
            alpha = cells.number(found["alpha"]["value"]).text
            cell = Cell(f"{cells.decimal(found['mean'])} ({alpha})", found["mean"])
        column.append(cells.linked(cell, criterion=name, system=system))
    if not entry["has_direction"] or any("interim" in pair for pair in entry["comparisons"]):
        return [
            replace(cell, strong=is_best(entry, system))
            for system, cell in zip(systems, column, strict=True)
        ]
    # A share is shown as its complement.
    return _best_in_bold(column, higher=bool(entry["positive"]) == entry["lower_is_better"])


def _best_in_bold(column: list[Cell], higher: bool | None) -> list[Cell]:
    values = [cell.value for cell in column if cell.value is not None]
    if higher is None or len(set(values)) < 2:
        return column
    best = max(values) if higher else min(values)
    return [replace(cell, strong=cell.value == best) for cell in column]


def _stowe_table(report: Json, criteria: dict[str, Json], treatment: str) -> Table:
    treated = {
        name: entry | entry["copy_treatments"].get(treatment, {})
        for name, entry in criteria.items()
    }
    systems = system_names(treated)
    rows: list[list[Cell | str]] = []
    key, title = {
        "dropped": (
            "stowe-3",
            _("Ratings with copies left out, as in Table 3 of Stowe et al. (2021)"),
        ),
        "common_items": (
            "stowe-5",
            _("Ratings on items that no system copied, as in Table 5 of Stowe et al. (2021)"),
        ),
        "default_scores": (
            "stowe-6",
            _("Ratings with default scores for copies, as in Table 6 of Stowe et al. (2021)"),
        ),
    }[treatment]
    note = []
    if copies := report["copies"]:
        shares = [copies["systems"].get(system, {}).get("share") for system in systems]
        shown = [cells.number(None if share is None else 100 * share, 1) for share in shares]
        rows.append([_("% not paraphrased"), *shown])
        exact = _("A copy equals its input exactly.")
        normalised = _("A copy equals its input, apart from case, spacing and punctuation.")
        note.append(exact if copies["rule"] == "exact" else normalised)
    else:
        note.append(_("The texts are not known, so no output is taken for a copy."))
    for name, entry in treated.items():
        rows.append(
            [directed(name, entry), *(_marked_mean(name, entry, system) for system in systems)]
        )
    if treatment == "default_scores":
        scores = listed(f"{name} {entry['copy_value']:g}" for name, entry in criteria.items())
        note.append(_("Default scores: %(scores)s.") % {"scores": scores})
    if treatment == "common_items":
        items = max(s["items"] for entry in treated.values() for s in entry["systems"].values())
        note.append(_("Items: %(count)s.") % {"count": f"{items:,}"})
    note += _marks_explained([pair for entry in treated.values() for pair in _marked_pairs(entry)])
    return Table(key, title, [_("Criterion"), *systems], rows, sentences(note))


def _marked_pairs(entry: Json) -> list[Json]:
    """The planned pairs; with just two systems there is no other pair to have meant."""
    pairs = entry["comparisons"]
    return [pair for pair in pairs if pair["planned"] or len(entry["systems"]) == 2]


def _marked_mean(name: str, entry: Json, system: str) -> Cell:
    mean = entry["systems"].get(system, {}).get("mean")
    if mean is None:
        return Cell(_("not rated"))
    marks = ""
    for pair in _marked_pairs(entry):
        p, difference = claimable(pair)["p"], pair["adjusted_difference"]
        if p is None and "interim" not in pair:
            p, difference = pair["paired_t"]["p"], pair["paired_t"]["t"]
        if p is None or p >= SIGNIFICANCE:
            continue
        if system == pair["a" if (difference > 0) != entry["lower_is_better"] else "b"]:
            marks += "‡" if p < 0.01 else "†"
    return cells.linked(Cell(cells.decimal(mean, 3) + marks, mean), criterion=name, system=system)


def _marks_explained(pairs: list[Json]) -> list[str]:
    if not pairs:
        return [_("No primary comparison was named, so none is marked † or ‡.")]
    names = _("; ").join(dict.fromkeys(pair_name(pair) for pair in pairs))
    if "interim" in pairs[0]:
        said = _("† (p < 0.05) and ‡ (p < 0.01) mark the better of %(pairs)s, by the sequential p.")
        return [said % {"pairs": names}]
    return [
        _("† (p < 0.05) and ‡ (p < 0.01) mark the better of %(pairs)s, without correction.")
        % {"pairs": names},
        _("The marks come from the test that allows for annotators.")
        * any(pair["p"] is not None for pair in pairs),
        _("Where the test that allows for annotators is undefined, the paired t-test stands in.")
        * any(pair["p"] is None for pair in pairs),
        _("The paper’s paired t-test would mark some of them differently.")
        * any("paired_t" in pair["disagrees_with"] for pair in pairs),
    ]


def _stowe_agreement(criteria: dict[str, Json]) -> Table:
    rows: list[list[Cell | str]] = [
        [
            cells.linked(in_words(name), criterion=name),
            level_name(entry["alpha"]["level"]),
            cells.number(entry["alpha"]["value"], 3),
        ]
        for name, entry in criteria.items()
    ]
    return Table(
        "stowe-4",
        _("Krippendorff’s α, as in Table 4 of Stowe et al. (2021)"),
        [_("Criterion"), _("Level"), "α"],
        rows,
        cells.reasons(entry["alpha"] for entry in criteria.values()),
        text_columns=2,
    )
