"""Best-worst scores, and how reliable they are."""

from functools import partial

from annotation.reports import cells, vote_charts
from annotation.reports.document import Block, Cell, Figure, Section, Table
from annotation.reports.sections.findings import about
from annotation.reports.wording import sentences
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

_AT_EACH_END, _MOST_ITEMS, _LONGEST_TEXT = 5, 5000, 120


def best_worst_section(report: Json) -> Section | None:
    blocks: list[Block] = []
    for name, entry in report["best_worst"].items():
        blocks.append(about(name, _summary(entry)))
        if entry["systems"]:
            is_reversed = report["preferences"].get(name, {}).get("lower_is_better", False)
            blocks.append(_systems(name, entry["systems"], is_reversed))
        elif items := _ranked(entry):
            ends = dict(items[:_AT_EACH_END] + items[-_AT_EACH_END:])
            title = _("%(criterion)s: the highest and lowest scores") % {"criterion": name}
            scores = [found["score"] for _item, found in items]
            blocks += [
                _items(f"extremes-{name}", title, ends),
                Figure(
                    f"scores-plot-{name}",
                    _("%(criterion)s: how the scores are spread") % {"criterion": name},
                    partial(vote_charts.draw_scores, scores=scores, axes=(_("Score"), _("Items"))),
                    (8, 2.6),
                ),
            ]
        blocks.append(_reliability(name, entry))
    return Section("results", _("Results"), blocks) if blocks else None


def item_scores_section(report: Json) -> Section | None:
    blocks: list[Block] = []
    for name, entry in report["best_worst"].items():
        if items := dict(_ranked(entry)[:_MOST_ITEMS]):
            title = _("%(criterion)s: scores") % {"criterion": name}
            more = _("Only the first %(count)s are here. The JSON report has all.")
            note = more % {"count": f"{len(items):,}"} if len(items) < len(entry["items"]) else ""
            blocks.append(_items(f"scores-{name}", title, items, note))
    return Section("item-scores", _("Item scores"), blocks) if blocks else None


def score_breakdowns_section(report: Json) -> Section | None:
    blocks = [
        Table(
            f"scores-by-{field}-{name}",
            _("%(criterion)s by %(field)s") % {"criterion": name, "field": field},
            [field, _("Items"), _("Mean score")],
            [
                [value or _("(blank)"), cells.count(group["items"]), cells.number(group["mean"], 3)]
                for value, group in groups.items()
            ],
        )
        for name, entry in report["best_worst"].items()
        # An item's outputs are compared with each other, so their mean is zero in every group.
        if not entry["systems"]
        for field, groups in entry["breakdowns"].items()
    ]
    return Section("breakdowns", _("Breakdowns"), blocks) if blocks else None


def both_scores_section(report: Json) -> Section | None:
    said = _("The item scores of the two runs correlate at %(r)s.")
    blocks = [
        about(name, [said % {"r": cells.number(found["pearson"]).text}])
        for name, found in (report["repetition"] or {}).get("item_scores", {}).items()
    ]
    return Section("repetition", _("Both runs"), blocks) if blocks else None


def _summary(entry: Json) -> list[str]:
    figures = {"answers": f"{entry['answers']:,}", "items": f"{len(entry['items']):,}"}
    said = [_("%(answers)s best-worst answers give scores to %(items)s texts.") % figures]
    if (found := entry["split_half"])["pearson"] is None:
        return [*said, _("Their reliability is undefined."), _(found["reason"])]
    reliable = _("Scores from two random halves of the answers correlate at %(r)s.")
    return [*said, reliable % {"r": cells.decimal(found["pearson"])}]


def _ranked(entry: Json) -> list[tuple[str, Json]]:
    """The highest first. Equal scores share a `rank`."""
    ranks: dict[float, int] = {}
    items = sorted(entry["items"].items(), key=lambda each: -each[1]["score"])
    return [
        (name, found | {"rank": ranks.setdefault(found["score"], place)})
        for place, (name, found) in enumerate(items, 1)
    ]


def _score_note() -> str:
    return _("A score is the times chosen as best, less the times as worst, over the times shown.")


def _items(key: str, title: str, items: dict[str, Json], note: str = "") -> Table:
    has_texts = any(found["text"] for found in items.values())
    rows: list[list[Cell | str]] = [
        [
            *([name, _shortened(found["text"])] if has_texts else [name]),
            cells.count(found["rank"]),
            cells.number(found["score"], 3),
            *(cells.count(found[count]) for count in ("best", "worst", "shown")),
        ]
        for name, found in items.items()
    ]
    words = [_("Item"), _("Text")] if has_texts else [_("Item")]
    header = [*words, _("Rank"), _("Score"), _("Best"), _("Worst"), _("Times shown")]
    return Table(key, title, header, rows, sentences([_score_note(), note]), len(words))


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _systems(name: str, systems: dict[str, Json], lower_is_better: bool) -> Table:
    order = sorted(systems.items(), key=lambda each: each[1]["score"], reverse=not lower_is_better)
    rows = [
        [
            cells.linked(system, criterion=name, system=system),
            cells.estimate(found["score"], found["ci"]),
            cells.count(found["shown"]),
        ]
        for system, found in order
    ]
    return Table(
        f"system-scores-{name}",
        _("%(criterion)s: each system’s best-worst score") % {"criterion": name},
        [_("System"), _("Score"), _("Times shown")],
        rows,
        sentences([_score_note(), cells.reasons(systems.values())]),
    )


def _reliability(name: str, entry: Json) -> Table:
    both = {name: entry}
    if "with_excluded" in entry:
        both[_("With the excluded annotators")] = entry["with_excluded"]
    rows: list[list[Cell | str]] = [
        [
            title,
            *(cells.count(own[key]) for key in ("answers", "tuples", "annotators")),
            *(cells.number(own["split_half"][key], 3) for key in ("pearson", "spearman")),
        ]
        for title, own in both.items()
    ]
    note = _(
        "The mean correlation over random splits of each tuple’s answers. It describes half as "
        "many answers as there are, so the scores are more reliable than it says."
    )
    return Table(
        f"split-half-{name}",
        _("Split-half reliability"),
        [_("Criterion"), _("Answers"), _("Tuples"), _("Annotators"), "Pearson", "Spearman"],
        rows,
        sentences([note, cells.reasons(own["split_half"] for own in both.values())]),
    )
