"""Model judges beside people: agreement, bias, corrected figures, and where they part."""

from functools import partial

from annotation.reports import cells, judge_charts
from annotation.reports.document import Block, Cell, Figure, Section, Table
from annotation.reports.sections.agreement import shortened
from annotation.reports.sections.judge_findings import (
    Checked,
    checked,
    findings,
    is_found,
    overview,
    sample_warning,
    shown_test,
)
from annotation.reports.wording import in_words, listed, sentences, tallied
from annotation.stats.estimate import Json
from annotation.stats.systems import claimable
from metaphorum.wording import gettext as _

Row = list[Cell | str]

_MOST_PAIRS, _MOST_DISAGREEMENTS, _MOST_PLOTTED = 45, 30, 150
_MOST_FINDINGS_FIRST = 3


def judges_section(report: Json) -> Section | None:
    if not report.get("judges"):
        return None
    criteria = [each for each in checked(report) if each.judges]
    blocks: list[Block] = [*sample_warning(report, criteria)]
    # A few findings come first. Many would hide the tables that compare the judges at a glance.
    are_few = sum(len(each.judges) for each in criteria) <= _MOST_FINDINGS_FIRST
    if are_few:
        blocks += [paragraph for each in criteria for paragraph in findings(each)]
        blocks += overview(report, criteria)
    if criteria:
        tables = [_agreement(criteria), _alt_tests(report, criteria), _biases(criteria)]
        blocks += filter(None, tables)
    if not are_few:
        blocks += overview(report, criteria)
    for each in criteria:
        if not are_few:
            blocks += findings(each)
        makers = (_estimates, _plot, _differences, _distribution, _disagreements)
        blocks += filter(None, (make(each) for make in makers))
    return Section("judges", _("Judges"), blocks)


def _effect(effect: Json | None, key: str = "p") -> Cell:
    if not effect or effect["value"] is None:
        return cells.number(None)
    cell = cells.estimate(effect["value"], effect.get("ci"))
    return Cell(cell.text, cell.value, cell.bounds, strong=is_found(effect.get(key)))


def _agreement(criteria: list[Checked]) -> Table:
    rows: list[Row] = []
    alphas = []
    for each in criteria:
        for judge, entry in each.judges.items():
            found = entry["agreement"]
            sides = [found["judge"], found["people"]]
            alphas += [side["alpha"] for side in sides]
            rows.append(
                [
                    *(in_words(each.name), judge, cells.count(found["units"])),
                    *(cells.number(side["alpha"]["value"]) for side in sides),
                    *(cells.percent(side["raw"]["value"]) for side in sides),
                    cells.number(found["correlation"]["value"]) if "correlation" in found else "",
                ]
            )
    header = [_("Criterion"), _("Judge"), _("Units"), _("α, judge"), _("α, people")]
    header += [_("Same answer, judge"), _("Same answer, people"), _("Correlation")]
    note = [
        _(
            "The judge is set beside one person at a time, and people beside each other, on the "
            "same units. The correlation is with people’s mean, within systems."
        ),
        cells.reasons(alphas),
    ]
    return Table("judge-agreement", _("Agreement with people"), header, rows, sentences(note), 2)


def _alt_tests(report: Json, criteria: list[Checked]) -> Table:
    tests = [
        (in_words(c.name), j, entry["alt_test"]) for c in criteria for j, entry in c.judges.items()
    ]
    tests += [
        (_("All criteria"), judge, entry["alt_test"])
        for judge, entry in report["judges"].items()
        if sum(judge in each.judges for each in criteria) > 1
    ]
    outcomes = {True: _("passes"), False: _("fails"), None: _("undefined")}
    rows: list[Row] = [
        [
            *(name, judge, outcomes[test["passes"]], cells.count(test["annotators"])),
            *(cells.number(test[key]) for key in ("winning_rate", "advantage_probability")),
        ]
        for name, judge, test in tests
    ]
    header = [_("Criterion"), _("Judge"), _("Test"), _("Annotators")]
    header += [_("Winning rate"), _("Advantage probability")]
    note = [
        _(
            "After Calderon et al. (2025). The winning rate is the share of annotators whom the "
            "judge could replace, given a head start of ε = %(epsilon)s for being cheaper, and 0.5 "
            "passes. The advantage probability is how often it is at least as near the other "
            "annotators as a person is."
        )
        % {"epsilon": f"{report['options']['epsilon']:g}"},
        cells.reasons(test for _name, _judge, test in tests),
    ]
    title = _("The alternative annotator test")
    return Table("judge-alt-test", title, header, rows, sentences(note), 3)


def _biases(criteria: list[Checked]) -> Table | None:
    found = [
        (each, judge, entry["bias"])
        for each in criteria
        for judge, entry in each.judges.items()
        if entry["bias"]["level"]["value"] is not None
    ]
    if not found:
        return None
    headings = {"level": _("Level"), "position": _("Position"), "length": _("Length")}
    keys = [key for key in headings if any(bias[key]["value"] is not None for *_who, bias in found)]
    rows: list[Row] = [
        [in_words(c.name), j, *(_effect(bias[key]) for key in keys)] for c, j, bias in found
    ]
    of_ratings = {
        "level": _("For ratings, the level is the judge’s score less people’s."),
        "position": _("Position is what being shown first adds to the score."),
        "length": _("Length is what a text twice as long adds, beyond what people add."),
    }
    of_votes = of_ratings | {
        "level": _("For votes, the level is the judge’s share of ties less people’s."),
        "position": _("Position is what being shown first adds to the chance to be chosen."),
    }
    note = [
        *((of_votes if c.is_votes else of_ratings)[key] for c, _j, _bias in found for key in keys),
        # xgettext:no-python-format
        _("With 95% intervals; in bold where they exclude zero."),
        cells.reasons(bias[key] for _each, _judge, bias in found for key in keys),
    ]
    if left_out := [key for key in headings if key not in keys]:
        why = sentences(_(bias[key]["reason"]) for *_who, bias in found for key in left_out)
        columns = listed(headings[key] for key in left_out)
        note.append(_("Not measured: %(columns)s. %(why)s") % {"columns": columns, "why": why})
    header = [_("Criterion"), _("Judge"), *(headings[key] for key in keys)]
    return Table("judge-biases", _("Biases"), header, rows, sentences(note), 2)


def _systems(entry: Json) -> dict[str, Json]:
    """By people's figure, the highest first."""
    if "overall" in entry:
        return {_("All items"): entry["overall"]}
    ranked = sorted(entry["systems"].items(), key=lambda own: -own[1]["human_only"]["estimate"])
    return dict(ranked)


def _figure(own: Json) -> Cell:
    return cells.estimate(own["estimate"], own["ci"] or own.get("ci_items"))


def _fixed_note(is_needed: bool) -> str:
    text = _("Where annotators are too few to allow for, it holds for these annotators only.")
    return text if is_needed else ""


def _estimates(criterion: Checked) -> Table | None:
    found = [(j, *own) for j, entry in criterion.judges.items() for own in _systems(entry).items()]
    if not found:
        return None
    is_corrected = any("saved" in entry for entry in criterion.judges.values())
    has_favour = any("favour" in own for _judge, _system, own in found)
    header = [_("Judge"), _("System"), _("People alone"), _("Judge alone")]
    if is_corrected:
        header += [_("Corrected"), _("Weight"), _("Items rated"), _("Other items")]
    if has_favour:
        header.append(_("Favour"))
    rows = []
    for judge, system, own in found:
        row: Row = [judge, system, _figure(own["human_only"]), _figure(own["judge_only"])]
        if is_corrected:
            row += [_figure(own), cells.number(own["weight"])]
            row += [cells.count(own[key]) for key in ("rated_items", "unrated_items")]
        if has_favour:
            row.append(_effect(own.get("favour"), "p_holm"))
        rows.append(row)
    note = [
        _(
            "The corrected figure estimates what people would say of all the items, by "
            "prediction-powered inference (PPI++). A judge that follows people closely earns a "
            "weight near 1, and at 0 the figure is people’s own."
        )
        if is_corrected
        else "",
        # xgettext:no-python-format
        _("Each has a 95% interval. That of the judge alone does not allow for its bias."),
        _fixed_note(any(not own["ci"] and own.get("ci_items") for _j, _s, own in found)),
        _(
            "Favour is how much higher the judge puts a system than people do, against the other "
            "systems; in bold where that holds after Holm’s correction."
        )
        if has_favour
        else "",
        cells.reasons(own for _j, _s, own in found if not own["ci"] and not own.get("ci_items")),
    ]
    title = (
        _("%(criterion)s: win rates by people and by judges")
        if criterion.is_votes
        else _("%(criterion)s: means by people and by judges")
    )
    key = f"judge-estimates-{criterion.name}"
    return Table(
        key, title % {"criterion": in_words(criterion.name)}, header, rows, sentences(note), 2
    )


def _plot(criterion: Checked) -> Figure | None:
    judges = {name: _systems(entry) for name, entry in criterion.judges.items() if "saved" in entry}
    if not 0 < sum(map(len, judges.values())) <= _MOST_PLOTTED:
        return None
    return Figure(
        f"judge-plot-{criterion.name}",
        _("%(criterion)s: people, judges, and both together")
        % {"criterion": in_words(criterion.name)},
        partial(judge_charts.draw_estimates, judges=judges),
        judge_charts.estimates_size(len(judges), max(map(len, judges.values()))),
    )


def _differences(criterion: Checked) -> Table | None:
    rows: list[Row] = []
    is_cut, tests = False, []
    for judge, entry in criterion.judges.items():
        pairs = entry["comparisons"] if "saved" in entry else []
        is_long = len(pairs) > _MOST_PAIRS
        is_cut |= is_long
        for pair in pairs:
            test = shown_test(pair)
            human, p = test["human_only"], claimable(test)["p_holm"]
            if is_long and not pair["planned"] and is_found(p) == is_found(human["p_holm"]):
                continue
            tests.append((pair, test))
            rows.append(
                [
                    *(judge, f"{pair['a']} − {pair['b']}"),
                    cells.estimate(human["difference"], human["ci"]),
                    cells.p_value(human["p_holm"]),
                    cells.number(pair["judge_only"]["difference"]),
                    cells.estimate(test["difference"], test["ci"]),
                    cells.p_value(p),
                ]
            )
    if not rows:
        return None
    header = [_("Judge"), _("Pair"), _("People alone"), _("p, people"), _("Judge alone")]
    header += [_("Corrected"), _("p, corrected")]
    note = [
        # xgettext:no-python-format
        _("Each has a 95% interval, and each p has Holm’s correction for the criterion’s pairs."),
        _fixed_note(any(test is not pair and test["ci"] for pair, test in tests)),
        _("Each p also allows for looking before the end.") if "interim" in tests[0][1] else "",
        _(
            "Only planned pairs are shown, and those whose finding the correction changes. The "
            "JSON report has all."
        )
        if is_cut
        else "",
        cells.reasons(test for _pair, test in tests),
    ]
    title = _("%(criterion)s: corrected differences") % {"criterion": in_words(criterion.name)}
    return Table(f"judge-differences-{criterion.name}", title, header, rows, sentences(note), 2)


def _distribution(criterion: Checked) -> Table | None:
    rows: list[Row] = [
        [judge, answer, cells.percent(shares["people"]), cells.percent(shares["judge"])]
        for judge, entry in criterion.judges.items()
        for answer, shares in (entry.get("distribution") or {}).items()
    ]
    if not rows:
        return None
    title = _("%(criterion)s: answers by people and by judges") % {
        "criterion": in_words(criterion.name)
    }
    header = [_("Judge"), _("Answer"), _("People’s share"), _("Judge’s share")]
    note = _("On the units that both answered.")
    return Table(f"judge-answers-{criterion.name}", title, header, rows, note, 2)


def _disagreements(criterion: Checked) -> Table | None:
    most = max(_MOST_DISAGREEMENTS // len(criterion.judges), 3)
    found = [(j, u) for j, entry in criterion.judges.items() for u in entry["disagreements"][:most]]
    if not found:
        return None
    words = {
        "preferences": {"": _("tie")},
        "best_worst": {"best": _("best"), "worst": _("worst"), "neither": _("neither")},
    }.get(criterion.kind, {})

    def answers(given: list[str]) -> Cell:
        return Cell(shortened(tallied([words.get(answer, answer) for answer in given])))

    def item(unit: Json) -> Cell:
        if len(unit["units"]) != 1:
            return Cell(unit["item"])
        return cells.linked(unit["item"], criterion=criterion.name, unit=unit["units"][0])

    columns = {
        _("Judge"): [Cell(judge) for judge, _unit in found],
        _("Item"): [item(unit) for _judge, unit in found],
        _("System"): [Cell(listed(unit["systems"])) for _judge, unit in found],
        _("Text"): [Cell(shortened(unit["text"])) for _judge, unit in found],
        _("People’s answers"): [answers(unit["people"]) for _judge, unit in found],
        _("Judge’s answer"): [answers([unit["judge"]]) for _judge, unit in found],
    }
    columns = {heading: own for heading, own in columns.items() if any(cell.text for cell in own)}
    return Table(
        f"judge-disagreements-{criterion.name}",
        _("%(criterion)s: where a judge disagrees most") % {"criterion": in_words(criterion.name)},
        list(columns),
        list(zip(*columns.values(), strict=True)),
        text_columns=len(columns),
    )
