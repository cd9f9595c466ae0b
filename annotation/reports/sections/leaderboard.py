"""Preferences: the leaderboard, and what stands behind it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from annotation.reports import cells, vote_charts
from annotation.reports.document import Block, Cell, Figure, Paragraph, Section, Table
from annotation.reports.sections import vote_findings as words
from annotation.reports.sections.findings import about, corrected_p, differs, for_panel, pair_name
from annotation.reports.wording import sentences
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

Rows = list[list[Cell | str]]

_IN_MATRIX_TABLE, _IN_MATRIX_PLOT, _MOST_PAIRS, _MOST_ANNOTATORS = 10, 60, 300, 200


class _Board:
    """One criterion's entry."""

    def __init__(self, report: Json, name: str) -> None:
        self.report, self.name, self.entry = report, name, report["preferences"][name]
        self.order = words.standing(self.entry, self.entry["lower_is_better"])
        self.systems: dict[str, Json] = {each: self.entry["systems"][each] for each in self.order}

    def says(self, said: list[str], warning: bool = False) -> Paragraph:
        if len(self.report["preferences"]) == 1:
            return Paragraph(sentences(said), warning)
        return about(self.name, said, warning)

    def called(self, key: str, title: str) -> tuple[str, str]:
        """A part's key and title, which name the criterion where there are several."""
        if len(self.report["preferences"]) == 1:
            return key, title
        figures = {"criterion": self.name, "findings": title}
        return f"{key}-{self.name}", _("%(criterion)s: %(findings)s") % figures


def _section(
    key: str, title: str, report: Json, blocks_of: Callable[[_Board], Iterator[Block]]
) -> Section | None:
    blocks = [block for name in report["preferences"] for block in blocks_of(_Board(report, name))]
    return Section(key, title, blocks) if blocks else None


def leaderboard_section(report: Json) -> Section | None:
    return _section("results", _("Results"), report, _leaderboard)


def head_to_head_section(report: Json) -> Section | None:
    return _section("head-to-head", _("Head to head"), report, _head_to_head)


def biases_section(report: Json) -> Section | None:
    return _section("position-and-length", _("Position and length"), report, _biases)


def vote_breakdowns_section(report: Json) -> Section | None:
    return _section("breakdowns", _("Breakdowns"), report, _breakdowns)


def voters_section(report: Json) -> Section | None:
    return _section("annotators", _("Annotators"), report, _voters)


def vote_changes_section(report: Json) -> Section | None:
    return _section("changes", _("Changes"), report, _with_excluded)


def both_leaderboards_section(report: Json) -> Section | None:
    return _section("repetition", _("Both runs"), report, _both_runs)


def _leaderboard(board: _Board) -> Iterator[Block]:
    entry = board.entry
    yield board.says(words.verdict(entry, entry["lower_is_better"]))
    if not board.systems:
        return
    yield _standings(board)
    if cautions := words.cautions(entry):
        yield board.says(cautions, warning=True)
    if placed := {name: s for name, s in board.systems.items() if s["strength"] is not None}:
        yield Figure(
            # xgettext:no-python-format
            *board.called("leaderboard-plot", _("Strengths with 95% intervals")),
            partial(vote_charts.draw_strengths, systems=placed, axis=_("Strength")),
            vote_charts.strengths_size(len(placed)),
            _("Intervals can overlap where systems do differ. The ranks come from tests of pairs."),
        )
    names = board.order[:_IN_MATRIX_PLOT]
    shares, shown = _matrix(entry, names)
    yield Figure(
        *board.called("matrix-plot", _("Head to head")),
        partial(vote_charts.draw_matrix, names=names, shares=shares, shown=shown),
        vote_charts.matrix_size(len(names)),
        _matrix_note(board, names),
    )
    yield _agreement(board)


def _standings(board: _Board) -> Table:
    entry, rows = board.entry, Rows()
    for name, found in board.systems.items():
        leads = found["rank_range"] == [1, 1]
        strength = replace(cells.number(found["strength"]), strong=leads)
        rows.append(
            [
                Cell(name, strong=leads),
                cells.ranks(found["rank_range"]),
                strength,
                cells.interval(found["ci"]),
                cells.percent(found["win_rate"]),
                *(cells.count(found[key]) for key in ("wins", "ties", "losses")),
            ]
        )
        rows[-1][0] = cells.linked(rows[-1][0], criterion=board.name, system=name)
    ways = {
        ("item", "annotator"): _("Intervals allow for items and annotators."),
        ("document", "annotator"): _("Intervals allow for documents and annotators."),
        ("item",): _("Intervals allow for items."),
        ("document",): _("Intervals allow for documents."),
        ("annotator",): _("Intervals allow for annotators."),
        (): _("Intervals take votes as independent."),
    }
    note = [
        _("Bradley-Terry strengths in natural logarithms, with mean zero and ties as halves."),
        ways[tuple(entry["clustered_by"])],
        _("The rank is the range of places that the Holm-corrected tests leave open."),
        _("A win rate also depends on whom a system met."),
    ]
    if entry["unpaid_ties"]:
        same = _("Ties between identical outputs, which nobody was asked about: %(count)s.")
        note.append(same % {"count": f"{entry['unpaid_ties']:,}"})
    # xgettext:no-python-format
    header = [_("System"), _("Rank"), _("Strength"), _("95% interval"), _("Win rate")]
    header += [_("Wins"), _("Ties"), _("Losses")]
    note.append(cells.reasons(board.systems.values()))
    return Table(*board.called("leaderboard", _("Leaderboard")), header, rows, sentences(note))


def _matrix(entry: Json, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    place = {name: n for n, name in enumerate(names)}
    shares, shown = np.full((len(names),) * 2, np.nan), np.zeros((len(names),) * 2)
    for pair in entry["comparisons"]:
        votes = pair["wins_a"] + pair["ties"] + pair["wins_b"]
        if votes and pair["a"] in place and pair["b"] in place:
            a, b = place[pair["a"]], place[pair["b"]]
            shares[a, b] = (pair["wins_a"] + pair["ties"] / 2) / votes
            shares[b, a] = 1 - shares[a, b]
            shown[a, b] = shown[b, a] = differs(pair)
    return shares, shown


def _matrix_note(board: _Board, names: list[str]) -> str:
    note = [
        _("The share of their votes that the row won from the column, with ties as halves."),
        _("A pair that never met is blank."),
    ]
    if len(names) <= vote_charts.WITH_FIGURES_UP_TO:
        note.append(_("Bold: a difference is shown, from all the votes."))
    if len(names) < len(board.order):
        note.append(_("Only the first %(count)s systems are here.") % {"count": len(names)})
    return sentences(note)


def _agreement(board: _Board) -> Table:
    entry, found = board.entry, board.entry["agreement"]
    row = [
        cells.linked(board.name, criterion=board.name),
        *(cells.count(entry[key]) for key in ("votes", "items", "annotators")),
        cells.estimate(found["alpha"]["value"], found["alpha"]["ci"], 3),
        *(cells.percent(found[key]["value"]) for key in ("raw", "raw_without_ties")),
    ]
    header = [_("Criterion"), _("Votes"), _("Items"), _("Annotators"), "α"]
    header += [_("Same vote"), _("Without ties")]
    note = [
        _(
            "Krippendorff’s nominal α, and how often two annotators voted alike on the same two "
            "texts: in all, and where neither chose a tie."
        ),
        cells.reasons(found[key] for key in ("alpha", "raw", "raw_without_ties")),
    ]
    key, title = board.called("vote-agreement", _("Agreement and size"))
    return Table(key, title, header, [row], sentences(note))


def _head_to_head(board: _Board) -> Iterator[Block]:
    if not board.systems:
        return
    names = board.order[:_IN_MATRIX_TABLE]
    rows = Rows([name] for name in names)
    for row, *own in zip(rows, *_matrix(board.entry, names), strict=True):
        for share, is_shown in zip(*own, strict=True):
            cell = replace(cells.percent(float(share)), strong=bool(is_shown))
            row.append("" if np.isnan(share) else cell)
    key, title = board.called("matrix", _("Share of votes won against each system"))
    yield Table(key, title, [_("System"), *names], rows, _matrix_note(board, names))
    yield _pairs(board)
    given = {g for found in board.systems.values() for g in found.get("wins_by_grade", ())}
    if grades := sorted(given, key=float):
        yield Table(
            *board.called("grades", _("Wins by grade")),
            [_("System"), *grades],
            [
                [name, *(cells.count(found.get("wins_by_grade", {}).get(g, 0)) for g in grades)]
                for name, found in board.systems.items()
            ],
            _("Grade 1 is the slightest. Strengths count every win alike."),
        )


def _pairs(board: _Board) -> Table:
    place = {name: n for n, name in enumerate(board.order)}
    pairs = [
        pair if place[pair["a"]] < place[pair["b"]] else _turned(pair)
        for pair in board.entry["comparisons"]
    ]
    pairs.sort(key=lambda pair: (not pair["planned"], place[pair["a"]], place[pair["b"]]))
    is_interim = "interim" in pairs[0]
    note = [
        _("Wins, ties and losses are the first system’s, against the second."),
        _("For these annotators: the corrected p if only the items were drawn anew."),
    ]
    if any(pair["planned"] for pair in pairs):
        note.append(_("Primary comparisons (*) are corrected among themselves."))
    if len(pairs) > _MOST_PAIRS:
        pairs = [p for p in pairs if p["planned"] or place[p["b"]] - place[p["a"]] == 1]
        note.append(_("Only neighbours are here. The JSON report has every pair."))
    rows: Rows = [
        [
            pair_name(pair) + (" *" if pair["planned"] else ""),
            replace(cells.estimate(pair["difference"], pair["ci"]), strong=differs(pair)),
            *(cells.count(pair[key]) for key in ("wins_a", "ties", "wins_b")),
            *map(cells.p_value, (pair["p"], corrected_p(pair), corrected_p(for_panel(pair)))),
        ]
        for pair in pairs
    ]
    header = [_("Pair"), _("Difference"), _("Wins"), _("Ties"), _("Losses"), "p"]
    header += [_("Sequential p") if is_interim else _("Holm’s p"), _("For these annotators")]
    note.append(cells.reasons(pairs))
    return Table(
        *board.called("pairs", _("Differences in strength")), header, rows, sentences(note)
    )


def _turned(pair: Json) -> Json:
    turned = {"a": pair["b"], "b": pair["a"], "wins_a": pair["wins_b"], "wins_b": pair["wins_a"]}
    if pair["difference"] is not None:
        turned["difference"] = -pair["difference"]
    return pair | turned | {"ci": pair["ci"] and [-end for end in reversed(pair["ci"])]}


def _biases(board: _Board) -> Iterator[Block]:
    entry = board.entry
    if not board.systems:
        return
    names = {"position": _("Shown first"), "length": _("Longer")}
    rows: Rows = [
        [names[key], cells.estimate(own["value"], own.get("ci")), cells.p_value(own.get("p"))]
        for key, own in entry["effects"].items()
    ]
    note = _(
        "On the scale of strengths. Length is the difference in characters over their sum, so a "
        "text twice as long gains a third of the effect."
    )
    yield Table(
        *board.called("effects", _("Effects of position and length")),
        ["", _("Effect"), "p"],
        rows,
        sentences([note, cells.reasons(entry["effects"].values())]),
    )
    if controlled := entry["controlled"]:
        yield _beside(
            board.called("length-controlled", _("The ranking with length controlled")),
            (_("Controlled"), controlled),
            (_("As voted"), entry),
            words.standing(controlled, entry["lower_is_better"]),
            _(
                "As if both texts were of one length. Where longer texts are truly better, this "
                "also removes a real merit."
            ),
        )
        yield board.says([words.with_length_controlled(entry)])


def _beside(
    called: tuple[str, str],
    first: tuple[str, Json],
    second: tuple[str, Json],
    order: list[str],
    note: str = "",
) -> Table:
    """Two leaderboards of the same systems."""
    header, rows = [_("System")], Rows([name] for name in order)
    for title, entry in (first, second):
        header += [title, _("Rank")]
        for row, name in zip(rows, order, strict=True):
            found = entry["systems"].get(name, {})
            strength = cells.estimate(found.get("strength"), found.get("ci"))
            row += [strength, cells.ranks(found.get("rank_range"))]
    reasons = cells.reasons(s for _title, own in (first, second) for s in own["systems"].values())
    return Table(*called, header, rows, sentences([note, reasons]))


def _breakdowns(board: _Board) -> Iterator[Block]:
    for field, groups in board.entry["breakdowns"].items():
        rows: Rows = [[_("Votes"), *(cells.count(group["votes"]) for group in groups.values())]]
        for name in board.order:
            filters = {"criterion": board.name, "system": name, "field": field}
            rows.append([name])
            rows[-1] += [
                cells.linked(cells.estimate(found["strength"], found["ci"]), group=value, **filters)
                if (found := group["systems"].get(name))
                else ""
                for value, group in groups.items()
            ]
        note = [
            _("Strengths have mean zero within each group."),
            _(
                "Tests are corrected within each group, not across groups: read them as "
                "exploratory."
            ),
            cells.reasons(s for group in groups.values() for s in group["systems"].values()),
        ]
        yield Table(
            f"strengths-by-{field}-{board.name}",
            _("%(criterion)s by %(field)s") % {"criterion": board.name, "field": field},
            [_("System"), *(value or _("(blank)") for value in groups)],
            rows,
            sentences(note),
        )
        for value, group in groups.items():
            title = f"{board.name}, {field} = {value or _('(blank)')}"
            yield about(title, words.verdict(group, board.entry["lower_is_better"]))


def _voters(board: _Board) -> Iterator[Block]:
    people = board.entry["by_annotator"]
    busiest = sorted(people, key=lambda name: -people[name]["votes"])[:_MOST_ANNOTATORS]
    rows: Rows = [
        [
            cells.linked(name, criterion=board.name, annotator=name),
            cells.count(people[name]["votes"]),
            *(cells.percent(people[name][key]) for key in ("ties", "first_shown", "agreement")),
        ]
        for name in busiest
    ]
    note = [
        _(
            "How often each chose a tie; chose the text shown first, among their other votes; and "
            "voted as another annotator did on the same two texts."
        )
    ]
    if len(rows) < board.entry["annotators"]:
        note.append(_("Only the %(count)s busiest are here.") % {"count": len(rows)})
    if rows:
        header = [_("Annotator"), _("Votes"), _("Ties"), _("Shown first"), _("Same vote")]
        yield Table(*board.called("voters", _("Votes by annotator")), header, rows, sentences(note))


def _with_excluded(board: _Board) -> Iterator[Block]:
    if everyone := board.entry.get("with_excluded"):
        title = _("%(criterion)s: without and with the excluded annotators")
        yield _beside(
            (f"strengths-with-excluded-{board.name}", title % {"criterion": board.name}),
            (_("Without them"), board.entry),
            (_("With them"), everyone),
            list(dict.fromkeys([*board.order, *everyone["systems"]])),
        )
        said = _("The exclusions change no conclusion about systems.")
        if changed := words.changed_pairs(board.entry, everyone):
            said = _("The exclusions change the conclusion for %(pair)s.") % {"pair": changed}
        yield about(board.name, [said], warning=bool(changed))


def _both_runs(board: _Board) -> Iterator[Block]:
    repetition = board.report["repetition"]
    if first := repetition and repetition["leaderboards"].get(board.name):
        yield _beside(
            board.called("both-leaderboards", _("Strengths in both runs")),
            (_("First run"), first),
            (_("This run"), board.entry),
            list(dict.fromkeys([*board.order, *first["systems"]])),
        )
        said = _("Both runs reach the same conclusions.")
        if changed := words.changed_pairs(board.entry, first):
            said = _("The runs reach different conclusions for %(pairs)s.") % {"pairs": changed}
        yield board.says([said])
