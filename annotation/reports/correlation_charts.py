"""The heat map of correlations, and a metric plotted against the ratings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from annotation.reports.cells import decimal
from annotation.reports.charts import ACCENT, label
from annotation.stats.estimate import Json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Positive scores that span this factor, as perplexities do, get a logarithmic axis.
_WIDE_RANGE = 100
_DARK_FROM = 0.6


def heat_map_size(metrics: int, criteria: int) -> tuple[float, float]:
    return max(6.4, 3.0 + 1.2 * criteria), max(2.0, 0.9 + 0.27 * metrics)


def draw_heat_map(
    figure: "Figure",
    *,
    values: Sequence[Sequence[float | None]],
    metrics: Sequence[str],
    criteria: Sequence[str],
) -> None:
    """`values` has a row for each metric and a column for each criterion."""
    from matplotlib import colormaps

    panel = figure.subplots()
    grid = np.array(values, dtype=float)
    colours = colormaps["RdBu"].with_extremes(bad="white")
    mesh = panel.pcolormesh(grid, cmap=colours, vmin=-1, vmax=1, edgecolors="white")
    for (row, column), value in np.ndenumerate(grid):
        text = "–" if np.isnan(value) else decimal(float(value))
        ink = "white" if abs(value) >= _DARK_FROM else "black"
        panel.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink)
    panel.set_xticks(np.arange(len(criteria)) + 0.5, [label(name, 16) for name in criteria])
    panel.set_yticks(np.arange(len(metrics)) + 0.5, [label(name, 32) for name in metrics])
    panel.invert_yaxis()
    panel.xaxis.tick_top()
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    figure.colorbar(mesh, ax=panel, ticks=[-1, -0.5, 0, 0.5, 1], aspect=30)


def draw_scatter(figure: "Figure", *, points: Json, metric: str, rating: str) -> None:
    panel = figure.subplots()
    scores = np.array(points["scores"])
    panel.scatter(scores, points["ratings"], s=16, color=ACCENT, alpha=0.45, linewidths=0)
    if scores.min() > 0 and scores.max() > _WIDE_RANGE * np.median(scores):
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:g}")
    panel.set(xlabel=label(metric, 70), ylabel=label(rating, 40))
    panel.grid()
