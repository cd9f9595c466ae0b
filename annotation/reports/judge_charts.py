"""The plot of people's figures, a judge's, and the two together."""

import math
from typing import TYPE_CHECKING

from annotation.reports.charts import ACCENT, PANELS_IN_A_ROW, grid, name_rows
from annotation.stats.estimate import Json
from metaphorum.wording import gettext as _

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def estimates_size(judges: int, systems: int) -> tuple[float, float]:
    return 8, 0.6 + math.ceil(judges / PANELS_IN_A_ROW) * (0.8 + 0.42 * systems)


def draw_estimates(figure: "Figure", *, judges: dict[str, dict[str, Json]]) -> None:
    """`judges` holds each one's entries by system, in the order to draw them."""
    panels = grid(figure, len(judges), sharex=True)
    series = (
        (_("People alone"), "human_only", "#6b7280", "s", -0.24),
        (_("Corrected"), None, ACCENT, "o", 0),
        (_("Judge alone"), "judge_only", "#b4530a", "^", 0.24),
    )
    marks = {}
    for panel, (judge, systems) in zip(panels, judges.items(), strict=True):
        for row, entry in enumerate(systems.values()):
            for name, key, colour, marker, shift in series:
                own = entry[key] if key else entry
                if ci := own["ci"] or own.get("ci_items"):
                    panel.hlines(row + shift, *ci, color=colour, linewidth=1.4)
                if own["estimate"] is not None:
                    drawn = panel.plot(own["estimate"], row + shift, marker, color=colour, ms=4.5)
                    marks[name] = drawn[0]
        name_rows(panel, judge, systems)
    figure.legend(list(marks.values()), list(marks), loc="outside lower center", ncols=3)
