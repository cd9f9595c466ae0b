"""A plan in words, tables and a plot, for the page and for every export."""

from dataclasses import replace
from functools import partial
from typing import BinaryIO

from annotation.planning.chart import draw_power
from annotation.planning.model import Model
from annotation.planning.options import PlanOptions
from annotation.planning.plan import build_plan, method_of
from annotation.reports import cells
from annotation.reports.document import Block, Cell, Document, Figure, Paragraph, Section, Table
from annotation.reports.formats import format_named, write_document, write_json
from annotation.reports.wording import sentences
from annotation.stats.estimate import Json
from metaphorum import __version__
from metaphorum.wording import gettext as _
from metaphorum.wording import in_language, setting


def write_plan(stream: BinaryIO, model: Model, format: str, language: str | None = None) -> None:
    with in_language(language):
        format = format_named(format)
        if format == "json":
            write_json(stream, build_plan(model))
        elif format in ("svg", "pdf"):
            write_document(stream, plot_document(model), format)
        else:
            plan = build_plan(model)
            blocks = [*plan_blocks(model, plan), _assumptions(plan)]
            write_document(stream, _document(model, blocks), format)


def plan_blocks(model: Model, plan: Json) -> list[Block]:
    spread = [Paragraph(why_more_is_worse())] if model.loses_by_more_people() else []
    return [*_findings(plan), *spread, _mixes(plan), _plot(model)]


def why_more_is_worse() -> str:
    return _(
        "More annotators can mean less power here. The number of ratings stays the same, "
        "so each person gives fewer, and the test can correct less well for who is strict and who "
        "is lenient. Add items or ratings per unit instead."
    )


def plot_document(model: Model) -> Document:
    return _document(model, [_plot(model)])


def points(value: float) -> str:
    """A difference on any scale: with two decimals, or else with two figures."""
    return f"{value:,.2f}" if value >= 0.1 else f"{value:#.2g}"


def chance(power: float) -> str:
    """No study is certain to find anything."""
    return "> 99%" if power > 0.99 else f"{power:.0%}"


def _document(model: Model, blocks: list[Block]) -> Document:
    signature = _("Metaphorum %(version)s; test: %(method)s, two-sided at 5%%.") % {
        "version": __version__,
        "method": method_of(model),
    }
    sections = [Section("plan", _("Power and cost"), blocks)]
    return Document(
        _("Study plan"), sections, signature, bool(model.pilot and model.pilot.simulated)
    )


def _figures(plan: Json, mix: Json) -> dict[str, str]:
    return {key: f"{mix[key]:,}" for key in ("items", "annotators", "ratings_per_unit")} | {
        "power": chance(mix["power"]),
        "cost": f"{mix['cost']:,.2f}",
        "difference": f"{plan['options']['difference']:g}",
        "wanted": f"{plan['options']['power']:.0%}",
    }


def _findings(plan: Json) -> list[Paragraph]:
    design, cheapest = plan["design"], plan["cheapest"]
    figures = _figures(plan, design)
    said = [
        _(
            "With %(items)s items, %(annotators)s annotators and %(ratings_per_unit)s ratings per "
            "unit, the chance of finding a difference of %(difference)s is %(power)s."
        )
        % figures,
        _("The smallest difference that is found %(wanted)s of the time is %(smallest)s.")
        % (figures | {"smallest": points(design["smallest_difference"])})
        if design["smallest_difference"]
        else _(design["reason"]),
    ]
    if plan["options"]["lineup_size"]:
        votes = _(
            "Here a unit is a line-up, and a difference is one system’s chance to win a vote "
            "against another, less a half: 0.1 means winning six votes in ten."
        )
        said.append(votes)
    if documents := plan["options"]["documents"]:
        counted = _("The test counts documents, and every mix here has at most %(count)s of them.")
        said.append(counted % {"count": f"{documents:,}"})
    advice = (
        _(
            "The cheapest way to reach %(wanted)s is %(items)s items, %(annotators)s annotators "
            "and %(ratings_per_unit)s ratings per unit, for %(cost)s."
        )
        % _figures(plan, cheapest)
        if cheapest
        else _(plan["cheapest_reason"])
    )
    results = [Paragraph(sentences(said)), Paragraph(advice, warning=not cheapest)]
    return [*results, *_judge(plan), *_basis(plan)]


def _judge(plan: Json) -> list[Paragraph]:
    options, judge = plan["options"], plan["pilot"] and plan["pilot"]["judge"]
    said = []
    if judge and plan["sources"]["judge_correlation"] == "pilot":
        text = _(
            "In the pilot, the model judge %(judge)s follows people with a correlation of %(r)s."
        )
        said.append(text % {"judge": judge, "r": cells.decimal(options["judge_correlation"])})
    if alone := plan.get("without_judge"):
        text = _(
            "This plan is for the corrected comparison, with a judge that scores %(judged)s items; "
            "its own cost is not counted. People alone have a power of %(power)s."
        )
        figures = _figures(plan, alone["design"]) | {"judged": f"{options['judged_items']:,}"}
        said.append(text % figures)
        if alone["cheapest"]:
            text = _("Their cheapest mix has %(items)s items, and costs %(cost)s.")
            said.append(text % _figures(plan, alone["cheapest"]))
    elif said:
        said.append(
            _("To plan with it, give the number of items that it will score: %(setting)s.")
            % {"setting": setting("judged_items")}
        )
    return [Paragraph(sentences(said))] if said else []


def _basis(plan: Json) -> list[Paragraph]:
    if pilot := plan["pilot"]:
        said = _("The SDs come from “%(criterion)s” in %(name)s, with %(annotators)s annotators.")
        return [Paragraph(said % pilot)]
    if plan["sources"]["noise_sd"] == plan["sources"]["output_sd"] == "given":
        return []
    said = _("These figures rest on typical SDs. Yours may be far from them: run a pilot.")
    return [Paragraph(said, warning=True)]


def _mixes(plan: Json) -> Table:
    cautious = plan["design"]["cautious_power"] is not None
    named = [(_("This design"), plan["design"])] + [
        (_("Cheapest") if mix == plan["cheapest"] else _("Alternative"), mix)
        for mix in plan["mixes"]
    ]
    rows = []
    for name, mix in named:
        smallest = mix["smallest_difference"]
        powers = [mix["power"], mix["cautious_power"]] if cautious else [mix["power"]]
        row = [
            Cell(name),
            *(cells.count(mix[key]) for key in ("items", "annotators", "ratings_per_unit")),
            *(Cell(chance(power), power) for power in powers),
            Cell(points(smallest), smallest) if smallest else cells.number(None),
            cells.count(mix["tasks"]),
            Cell(f"{mix['cost']:,.2f}", mix["cost"]),
        ]
        is_cheapest = name == _("Cheapest")
        rows.append([replace(cell, strong=is_cheapest) for cell in row])
    header = [_("Mix"), _("Items"), _("Annotators"), _("Ratings per unit"), _("Power")]
    if cautious:
        header.append(_("Cautious power"))
    header += [_("Smallest difference"), _("Tasks"), _("Cost")]
    note = [
        _("An alternative is the cheapest mix with its number of ratings per unit.")
        if len(named) > 2
        else "",
        _(
            # xgettext:no-python-format
            "Cautious power takes the annotators’ taste at the upper 90% limit that the pilot "
            "leaves open."
        )
        if cautious
        else "",
        _("Cost is in the currency of the hourly pay, with the fee."),
    ]
    return Table("mixes", _("Mixes and their cost"), header, rows, sentences(note))


def _plot(model: Model) -> Figure:
    note = _("The circle is this design, and the level line the power wanted.")
    return Figure("power-plot", _("Power"), partial(draw_power, model=model), (8, 3), note)


def _assumptions(plan: Json) -> Table:
    sources = {
        "given": _("stated"),
        "draft": _("the draft"),
        "pilot": _("the pilot"),
        "default": _("default"),
    }
    rows: list[list[Cell | str]] = [
        [
            _(field.title or name),
            name,
            sources[plan["sources"][name]],
            Cell(shown_value(value), value),
        ]
        for name, field in PlanOptions.model_fields.items()
        if (value := plan["options"][name]) is not None
    ]
    header = [_("Assumption"), _("Name"), _("Source"), _("Value")]
    return Table("assumptions", _("Assumptions"), header, rows, text_columns=3)


def shown_value(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
