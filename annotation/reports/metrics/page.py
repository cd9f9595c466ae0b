"""What the Metrics tab shows: the report's own tables and plots, for the chosen metrics."""

from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from annotation.reports.document import Block, Document, Figure, Paragraph
from annotation.reports.loading import study_of_round
from annotation.reports.metrics.forms import InquiryForm
from annotation.reports.plotting import svg_address
from annotation.reports.sections import correlations as parts
from annotation.reports.showing import shown_block
from annotation.rounds.models import Round
from annotation.stats.correlation.inquiry import Inquiry
from annotation.stats.correlation.report import strongest_first
from annotation.stats.estimate import SIGNIFICANCE, Json
from annotation.stats.systems import claimable


def page_context(round: Round, query: QueryDict) -> dict[str, Any]:
    if round.is_draft:
        return {"has_scores": True}
    study = study_of_round(round)
    if not study.metrics or not (inquiry := Inquiry(study)).paired:
        return {"has_scores": bool(study.metrics)}
    form = InquiryForm(query, list(inquiry.paired), inquiry.metrics, parts.coefficient_names())
    chosen = form.chosen()
    answer = inquiry.answer(**chosen)
    criterion = answer["criterion"]
    directions = {name: metric.higher_is_better for name, metric in study.metrics.items()}

    blocks = parts.stale_notes({name: metric.stale for name, metric in study.metrics.items()})
    if test := answer["comparison"]:
        blocks += [*_verdict(test), parts.comparisons_table(criterion, [test])]
    blocks += [parts.scatter_plot(criterion, points, directions) for points in answer["scatter"]]
    if any(map(strongest_first, inquiry.tables.values())):
        blocks.append(parts.heat_map(inquiry.tables, directions, chosen.get("method", "pearson")))
    blocks += parts.correlation_tables(criterion, answer["correlations"], directions)
    blocks += parts.combination_blocks(criterion, answer["combination"])
    document = Document(study.name, [], "", study.simulated)
    return {"form": form, "blocks": [_shown(block, document) for block in blocks]}


def _verdict(test: Json) -> list[Block]:
    if test["p"] is None:
        return []
    stronger, weaker = (test["a"], test["b"]) if test["difference"] >= 0 else (test["b"], test["a"])
    if claimable(test)["p"] < SIGNIFICANCE:
        text = _("%(a)s tracks the ratings more closely than %(b)s.")
    else:
        text = _("These ratings do not show whether %(a)s or %(b)s tracks them more closely.")
    caution = _("This p is not corrected for the choice of the pair; the full report's is.")
    return [Paragraph(f"{text % {'a': stronger, 'b': weaker}} {caution}")]


def _shown(block: Block, document: Document) -> dict[str, Any]:
    """Plots are inlined, as a route for each would read the whole round again."""
    picture = {"picture": svg_address(block, document)} if isinstance(block, Figure) else {}
    return {**shown_block(block), **picture}
