"""What the report's plots draw. Matplotlib is imported only once one is drawn."""

import math
import textwrap
from collections.abc import Collection
from typing import TYPE_CHECKING

from annotation.reports.document import visible
from annotation.stats.estimate import Json

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ACCENT = "#2a5d9f"
PANELS_IN_A_ROW = 3


def means_size(criteria: int, systems: int) -> tuple[float, float]:
    return 8, 0.3 + math.ceil(criteria / PANELS_IN_A_ROW) * (0.8 + 0.3 * systems)


def draw_means(figure: "Figure", *, criteria: dict[str, Json], systems: list[str]) -> None:
    for panel, (name, entry) in zip(grid(figure, len(criteria)), criteria.items(), strict=True):
        for row, system in enumerate(systems):
            if found := entry["systems"].get(system):
                for key, width in (("ci", 1.2), ("ci_items", 4)):
                    if found[key]:
                        panel.hlines(row, *found[key], color=ACCENT, linewidth=width)
                panel.plot(found["mean"], row, "o", color=ACCENT, markerfacecolor="white", mew=1.6)
        name_rows(panel, name, systems)


def grid(figure: "Figure", count: int, *, sharex: bool = False) -> "list[Axes]":
    """That many panels, which share their rows."""
    columns = min(count, PANELS_IN_A_ROW)
    panels = figure.subplots(
        math.ceil(count / columns), columns, sharex=sharex, sharey=True, squeeze=False
    )
    for panel in panels.flat[count:]:
        panel.remove()
    return list(panels.flat[:count])


def name_rows(panel: "Axes", title: str, systems: Collection[str]) -> None:
    panel.set_title(label(title))
    panel.set_yticks(range(len(systems)), [label(system) for system in systems])
    panel.set_ylim(len(systems) - 0.5, -0.5)
    panel.grid(axis="x")
    panel.locator_params(axis="x", nbins=5)
    panel.tick_params(axis="y", length=0)


def draw_distributions(
    figure: "Figure", *, counts: dict[str, dict[str, int]], ordered: bool
) -> None:
    from matplotlib import colormaps

    panel = figure.subplots()
    answers = list(next(iter(counts.values())))
    totals = [sum(given.values()) for given in counts.values()]
    starts, bars = [0.0] * len(counts), []
    for n, answer in enumerate(answers):
        shares = [
            100 * given[answer] / total
            for given, total in zip(counts.values(), totals, strict=True)
        ]
        shade = 0.15 + 0.8 * n / max(len(answers) - 1, 1)
        colour = colormaps["Blues"](shade) if ordered else colormaps["tab10"](n % 10)
        bars.append(
            panel.barh(range(len(counts)), shares, 0.7, starts, color=colour, edgecolor="white")
        )
        starts = [start + share for start, share in zip(starts, shares, strict=True)]
    panel.set_yticks(range(len(counts)), [label(system) for system in counts])
    panel.set(xlim=(0, 100), ylim=(len(counts) - 0.5, -0.5))
    panel.xaxis.set_major_formatter("{x:.0f}%")
    panel.tick_params(axis="y", length=0)
    labels = [label(answer) for answer in answers]
    panel.legend(
        bars[:15],
        labels[:15],
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=min(len(answers), 6),
    )


def label(name: str, width: int = 28) -> str:
    """Every name in a plot goes through this."""
    return textwrap.fill(visible(name), width, max_lines=2, placeholder="…")
