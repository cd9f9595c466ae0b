"""The plot of people's figures, a judge's, and the two together."""

import math
from typing import TYPE_CHECKING

from annotation.reports.charts import ACCENT, label
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS_IN_A_ROW = 3


def estimates_size(judges: int, systems: int) -> tuple[float, float]:
    return 8, 0.6 + math.ceil(judges / _PANELS_IN_A_ROW) * (0.8 + 0.42 * systems)


def draw_estimates(figure: "Figure", *, judges: dict[str, dict[str, Json]]) -> None:
    """`judges` holds each one's entries by system, in the order to draw them."""
    columns = min(len(judges), _PANELS_IN_A_ROW)
    panels = figure.subplots(
        math.ceil(len(judges) / columns), columns, sharex=True, sharey=True, squeeze=False
    )
    for panel in panels.flat[len(judges) :]:
        panel.remove()
    series = (
        (_("People alone"), "human_only", "#6b7280", "s", -0.24),
        (_("Corrected"), None, ACCENT, "o", 0),
        (_("Judge alone"), "judge_only", "#b4530a", "^", 0.24),
    )
    marks = {}
    for panel, (judge, systems) in zip(panels.flat, judges.items(), strict=False):
        for row, entry in enumerate(systems.values()):
            for name, key, colour, marker, shift in series:
                own = entry[key] if key else entry
                if ci := own["ci"] or own.get("ci_items"):
                    panel.hlines(row + shift, *ci, color=colour, linewidth=1.4)
                if own["estimate"] is not None:
                    drawn = panel.plot(own["estimate"], row + shift, marker, color=colour, ms=4.5)
                    marks[name] = drawn[0]
        panel.set_title(label(judge))
        panel.set_yticks(range(len(systems)), [label(system) for system in systems])
        panel.set_ylim(len(systems) - 0.5, -0.5)
        panel.grid(axis="x")
        panel.locator_params(axis="x", nbins=5)
        panel.tick_params(axis="y", length=0)
    figure.legend(list(marks.values()), list(marks), loc="outside lower center", ncols=3)
