"""How well each automatic metric tracks each criterion."""

from collections.abc import Mapping, Sequence
from functools import partial

from annotation.reports import cells, correlation_charts
from annotation.reports.document import Block, Cell, Figure, Paragraph, Section, Table
from annotation.reports.sections.selecting import measured
from annotation.reports.wording import in_words, listed, sentences
from annotation.stats.correlation.coefficients import METHODS, Method
from annotation.stats.correlation.combination import CLIP
from annotation.stats.correlation.report import strongest_first
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

Directions = Mapping[str, bool | None]

_ARROWS = {True: " ↑", False: " ↓", None: ""}


def correlations_section(report: Json) -> Section | None:
    criteria = {name: entry for name, entry in measured(report).items() if entry["correlations"]}
    if not criteria:
        return None
    directions = {name: metric["higher_is_better"] for name, metric in report["metrics"].items()}
    tables = {name: entry["correlations"] for name, entry in criteria.items()}
    blocks: list[Block] = [finding(name, table) for name, table in tables.items()]
    blocks += stale_notes({name: m.get("stale", ()) for name, m in report["metrics"].items()})
    if any(map(strongest_first, tables.values())):
        blocks.append(heat_map(tables, directions))
    for name, entry in criteria.items():
        blocks += correlation_tables(name, entry["correlations"], directions)
        if entry["metric_scatter"]:
            blocks.append(scatter_plot(name, entry["metric_scatter"], directions))
        if entry["metric_comparisons"]:
            blocks.append(comparisons_table(name, entry["metric_comparisons"]))
        if len(directions) > 1:
            blocks += combination_blocks(name, entry["metric_combination"])
    if signed := [
        [name, m["signature"]] for name, m in report["metrics"].items() if m["signature"]
    ]:
        header = [_("Metric"), _("Signature")]
        blocks.append(Table("metric-signatures", _("Signatures"), header, signed, text_columns=2))
    return Section("correlations", _("Metrics"), blocks)


def stale_notes(stale: Mapping[str, Sequence[str]]) -> list[Block]:
    text = _(
        "%(metric)s is out of date for %(systems)s, which gained outputs after the scoring, so "
        "no figure is given for the whole system. It needs scoring again."
    )
    return [
        Paragraph(text % {"metric": metric, "systems": listed(systems)})
        for metric, systems in stale.items()
        if systems
    ]


def coefficient_names() -> dict[Method, str]:
    return {"pearson": _("Pearson’s r"), "spearman": _("Spearman’s ρ"), "kendall": _("Kendall’s τ")}


def _marked(metric: str, directions: Directions) -> str:
    return metric + _ARROWS[directions.get(metric)]


def _legend() -> str:
    return _("↑ higher scores are better, ↓ lower ones are; signs are not reversed.")


def finding(criterion: str, table: dict[str, Json]) -> Paragraph:
    if not (ranked := strongest_first(table)):
        text = _("%(criterion)s: no metric can be correlated with the ratings of single outputs.")
        return Paragraph(text % {"criterion": in_words(criterion)})
    best = table[ranked[0]]
    text = _("%(criterion)s: %(metric)s has the strongest correlation, r = %(r)s (n = %(n)s).")
    r, n = cells.estimate(best["pearson"], best["pearson_ci"]).text, f"{best['n']:,}"
    return Paragraph(text % {"criterion": in_words(criterion), "metric": ranked[0], "r": r, "n": n})


def heat_map(
    tables: Mapping[str, dict[str, Json]], directions: Directions, method: Method = "pearson"
) -> Figure:
    metrics = sorted({metric for table in tables.values() for metric in strongest_first(table)})
    draw = partial(
        correlation_charts.draw_heat_map,
        values=[[table[metric][method] for table in tables.values()] for metric in metrics],
        metrics=[_marked(metric, directions) for metric in metrics],
        criteria=[in_words(name) for name in tables],
    )
    title = _("%(coefficient)s between metrics and ratings, by distinct output")
    size = correlation_charts.heat_map_size(len(metrics), len(tables))
    named = title % {"coefficient": coefficient_names()[method]}
    return Figure("correlation-heat-map", named, draw, size, _legend())


def correlation_tables(
    criterion: str, table: dict[str, Json], directions: Directions
) -> list[Block]:
    order = list(dict.fromkeys([*strongest_first(table), *table]))
    by_output = _coefficients(
        f"correlations-{criterion}",
        _("%(criterion)s: correlations by distinct output") % {"criterion": in_words(criterion)},
        {_marked(metric, directions): table[metric] for metric in order},
        # xgettext:no-python-format
        _("The 95% intervals allow for outputs that share an item or a document."),
    )
    systems = {_marked(metric, directions): table[metric]["by_system"] for metric in order}
    if all(found["pearson"] is None for found in systems.values()):
        text = _("No correlation by system: %(reasons)s")
        reasons = sentences(_(found["reason"]) for found in systems.values())
        return [by_output, Paragraph(text % {"reasons": reasons})]
    by_system = _coefficients(
        f"system-correlations-{criterion}",
        _("%(criterion)s: correlations by system") % {"criterion": in_words(criterion)},
        systems,
        _("Each system is one point, so a correlation over a few systems says little."),
    )
    return [by_output, by_system]


def _coefficients(key: str, title: str, found: Mapping[str, Json], note: str) -> Table:
    rows: list[list[Cell | str]] = [
        [name, *(cells.estimate(each[m], each[f"{m}_ci"]) for m in METHODS), cells.count(each["n"])]
        for name, each in found.items()
    ]
    header = [_("Metric"), *coefficient_names().values(), "n"]
    return Table(
        key, title, header, rows, sentences([_legend(), note, cells.reasons(found.values())])
    )


def scatter_plot(criterion: str, points: Json, directions: Directions) -> Figure:
    names = {"criterion": in_words(criterion), "metric": points["metric"]}
    note = _("Each dot is a distinct output.")
    if len(points["scores"]) < points["n"]:
        counts = {"shown": f"{len(points['scores']):,}", "n": f"{points['n']:,}"}
        note = _("A random %(shown)s of the %(n)s distinct outputs.") % counts
    draw = partial(
        correlation_charts.draw_scatter,
        points=points,
        metric=_marked(points["metric"], directions),
        rating=_("Mean rating"),
    )
    return Figure(
        f"scatter-{criterion}", _("%(criterion)s against %(metric)s") % names, draw, note=note
    )


def comparisons_table(criterion: str, tests: Sequence[Json]) -> Table:
    columns = {"p": [test["p"] for test in tests]}
    notes = [
        _(
            # xgettext:no-python-format
            "The difference is between the sizes of the two correlations, whatever their signs. "
            "Its 95% interval and p allow for outputs that share an item or a document."
        )
    ]
    if "p_adjusted" in tests[0]:
        columns[_("Adjusted p")] = [test["p_adjusted"] for test in tests]
        notes.append(_("As A was picked for being strongest, the adjustment counts all pairs."))
    if "interim" in tests[0]:
        last = "p_adjusted" if "p_adjusted" in tests[0] else "p"
        columns[_("Sequential p")] = [test["interim"][last] for test in tests]
        notes.append(_sequential_note())
    if tests[0]["method"] == "pearson":
        columns[_("Williams’s p")] = [test.get("williams", {}).get("p") for test in tests]
        notes.append(_("Williams’s classic test takes outputs as independent."))
    rows: list[list[Cell | str]] = [
        [
            test["a"],
            test["b"],
            cells.estimate(test["difference"], test["ci"]),
            *(cells.p_value(column[n]) for column in columns.values()),
            cells.count(test["n"]),
        ]
        for n, test in enumerate(tests)
    ]
    notes.append(cells.reasons([*tests, *(test.get("williams", {}) for test in tests)]))
    title = _("%(criterion)s: does one metric beat another?") % {"criterion": in_words(criterion)}
    header = ["A", "B", "|A| − |B|", *columns, "n"]
    return Table(f"metric-tests-{criterion}", title, header, rows, sentences(notes), text_columns=2)


def _sequential_note() -> str:
    return _("Only the sequential p allows for looking before the end, so go by that.")


def combination_blocks(criterion: str, found: Json) -> list[Block]:
    if found["pearson"] is None:
        return [Paragraph(_(found["reason"]))]
    single, gain = found["best_single"], found["gain"]
    p_values, looks = {"p": gain["p"]}, ""
    if "interim" in gain:
        p_values[_("Sequential p")], looks = gain["interim"]["p"], _sequential_note()
    row: list[Cell | str] = [
        cells.estimate(found["pearson"], found["pearson_ci"]),
        cells.estimate(single["pearson"], single["pearson_ci"]),
        cells.estimate(gain["difference"], gain["ci"]),
        *map(cells.p_value, p_values.values()),
        cells.count(found["n"]),
    ]
    method = _(
        "Pearson’s r of predictions for items that the fit has not seen, from ridge regression in "
        "%(folds)d folds. The single metric is also chosen without those items."
    ) % {"folds": found["folds"]}
    clipping = _(
        "Scores are cut at %(limit)g SDs from their mean, so the single metric can do better here "
        "than in the table of correlations."
    ) % {"limit": CLIP}
    weights = sorted(found["weights"].items(), key=lambda pair: -abs(pair[1]))
    return [
        Table(
            f"metric-combination-{criterion}",
            _("%(criterion)s: the metrics combined") % {"criterion": in_words(criterion)},
            [_("Combined"), _("Best single metric"), _("Gain"), *p_values, "n"],
            [row],
            sentences([method, clipping, looks, cells.reasons([found, gain])]),
        ),
        Table(
            f"metric-weights-{criterion}",
            _("%(criterion)s: weights in the combination") % {"criterion": in_words(criterion)},
            [_("Metric"), _("Weight")],
            [[name, cells.number(weight)] for name, weight in weights],
            _("In standard deviations, fitted on all items. Similar metrics share their weight."),
        ),
    ]
