"""Power against the difference, and against the number of items."""

from typing import TYPE_CHECKING

import numpy as np

from annotation.planning.model import Model
from annotation.reports.charts import ACCENT
from metaphorum.wording import gettext as _

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS = 40


def draw_power(figure: "Figure", *, model: Model) -> None:
    by_difference, by_items = figure.subplots(1, 2, sharey=True)
    mix, span = model.mix, model.options.largest
    reach = min(1.5 * max(model.smallest_difference(mix) or span, model.difference), span)
    differences = np.linspace(0, reach, _POINTS)
    by_difference.plot(differences, [model.power(mix, d) for d in differences], color=ACCENT)
    by_difference.set(xlabel=_("True difference"), ylabel=_("Power"), xlim=(0, reach))

    counts = np.unique(np.geomspace(min(mix.items, 10), 4 * mix.items, _POINTS).round().astype(int))
    for annotators in reversed(model.head_counts):
        style = "--" if annotators > mix.annotators else ":" if annotators < mix.annotators else "-"
        powers = [model.power(mix._replace(items=n, annotators=annotators)) for n in counts]
        label = _("%(count)s annotators") % {"count": f"{annotators:,}"}
        by_items.plot(counts, powers, style, color=ACCENT, label=label)
    by_items.set(xlabel=_("Items"), xlim=(0, counts[-1]), ylim=(0, 1.02))
    by_items.legend()

    for panel, at in ((by_difference, model.difference), (by_items, mix.items)):
        panel.axhline(model.options.power, color="#b3541e", linewidth=0.8)
        panel.plot(at, model.power(mix), "o", color=ACCENT, markerfacecolor="white", mew=1.6)
        panel.yaxis.set_major_formatter("{x:.0%}")
        panel.grid()
