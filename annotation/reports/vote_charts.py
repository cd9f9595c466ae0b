"""The plots of preferences and best-worst answers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from annotation.reports.charts import ACCENT, label
from annotation.stats.estimate import Floats, Json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WITH_FIGURES_UP_TO = 14


def strengths_size(systems: int) -> tuple[float, float]:
    return 8, 0.8 + systems * (0.32 if systems <= 20 else 0.17)


def draw_strengths(figure: "Figure", *, systems: dict[str, Json], axis: str) -> None:
    panel = figure.subplots()
    panel.axvline(0, color="#888888", linewidth=0.8)
    for row, found in enumerate(systems.values()):
        if found["ci"]:
            panel.hlines(row, *found["ci"], color=ACCENT, linewidth=2)
        panel.plot(found["strength"], row, "o", color=ACCENT, markerfacecolor="white", mew=1.6)
    panel.set_yticks(range(len(systems)), [label(name, 40) for name in systems])
    panel.set(ylim=(len(systems) - 0.4, -0.6), xlabel=axis)
    panel.grid(axis="x")
    panel.tick_params(axis="y", length=0)
    panel.spines["left"].set_visible(False)


def matrix_size(systems: int) -> tuple[float, float]:
    return 8, min(1.2 + 0.42 * systems, 8)


def draw_matrix(figure: "Figure", *, names: list[str], shares: Floats, shown: Floats) -> None:
    """`shares` are those that each row won, and `shown` is true where a difference is shown."""
    from matplotlib import colormaps

    panel, count = figure.subplots(), len(names)
    colours = colormaps["coolwarm_r"].with_extremes(bad="white")
    gap = 2 if count <= WITH_FIGURES_UP_TO else 0
    mesh = panel.pcolormesh(shares, cmap=colours, vmin=0, vmax=1, ec="white", lw=gap)
    for row, column in zip(*np.nonzero(~np.isnan(shares) & bool(gap)), strict=True):
        share = shares[row, column]
        panel.text(
            column + 0.5,
            row + 0.5,
            f"{share:.0%}",
            ha="center",
            va="center",
            color="white" if abs(share - 0.5) > 0.35 else "black",
            fontweight="bold" if shown[row, column] else "normal",
        )
    size, middles = min(9, 350 / count), np.arange(count) + 0.5
    is_roomy = count * max(map(len, names)) <= 60
    slant: dict[str, Any] = {} if is_roomy else {"rotation": 45 if gap else 90, "ha": "left"}
    labels = [label(name, 40) for name in names]
    panel.set_yticks(middles, labels, fontsize=size)
    panel.xaxis.tick_top()
    panel.set_xticks(
        middles,
        labels,
        fontsize=size,
        va="center" if slant else "bottom",
        rotation_mode="anchor",
        **slant,
    )
    panel.invert_yaxis()
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    if not gap:
        figure.colorbar(mesh, shrink=0.5, format="{x:.0%}").outline.set_visible(False)


def draw_scores(figure: "Figure", *, scores: list[float], axes: tuple[str, str]) -> None:
    panel = figure.subplots()
    panel.hist(scores, np.linspace(-1.05, 1.05, 22).tolist(), color=ACCENT, edgecolor="white")
    panel.set(xlabel=axes[0], ylabel=axes[1])
    panel.locator_params(axis="y", integer=True)
    panel.grid(axis="y")
