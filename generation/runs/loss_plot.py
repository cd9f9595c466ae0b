"""Training losses as SVG, with a panel for each phase, since their losses differ in kind."""

import io
from collections.abc import Sequence
from itertools import groupby

from generation.runs.models import LossPoint

_COLOURS = ["#1f5f8b", "#d55e00", "#009e73", "#cc79a7"]


def draw_losses(points: Sequence[LossPoint]) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    phases = [(name, list(own)) for name, own in groupby(points, lambda point: point.phase)]
    figure = Figure(figsize=(7, 2.4 * max(len(phases), 1)), layout="constrained")
    for row, (phase, own) in enumerate(phases, 1):
        axes = figure.add_subplot(len(phases), 1, row, xlabel="step", ylabel="loss")
        axes.set_title(phase, loc="left", fontsize="medium")
        axes.set_prop_cycle(color=_COLOURS)
        names = dict.fromkeys(name for point in own for name in point.losses)
        for name in names:
            series = [(point.step, point.losses[name]) for point in own if name in point.losses]
            axes.plot(*zip(*series, strict=True), marker="." if len(own) < 30 else "", label=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e5e5e5")
        if len(names) > 1:
            axes.legend(
                frameon=False,
                loc="lower right",
                bbox_to_anchor=(1, 1),
                ncols=len(names),
                borderpad=0,
            )
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None})
    return stream.getvalue()
