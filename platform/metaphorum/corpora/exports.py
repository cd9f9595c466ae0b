"""A dataset's items, outputs and scores as tables that import back unchanged."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from metaphorum.corpora.models import Dataset, Item, Metric, Output, Score, System
from metaphorum.tables import ITEM_COLUMNS, OUTPUT_COLUMNS, ScoreRecord

Export = tuple[Sequence[str], Iterator[Sequence[Any]]]


def items_table(dataset: Dataset) -> Export:
    items = Item.objects.filter(dataset=dataset)
    names = list(
        {
            name: None
            for fields in items.values_list("fields", flat=True).iterator()
            for name in fields
        }
    )
    header = [*ITEM_COLUMNS, *(f"original {n}" if n in ITEM_COLUMNS else n for n in names)]
    stored = items.values_list("key", "text", "reference", "label", "fields").iterator()
    return header, ([*own, *(fields.get(name) for name in names)] for *own, fields in stored)


def outputs_table(dataset: Dataset) -> Export:
    outputs = Output.objects.filter(system__dataset=dataset).order_by(
        "item_id", "system_id", "rank"
    )
    rows = outputs.values_list(
        "item__key", "system__name", "rank", "text", "item__text", "item__reference", "cut"
    )
    if not (refused := refusals(dataset)):
        return OUTPUT_COLUMNS, rows.iterator()
    marked = ((*row, row[0] in refused.get(row[1], ())) for row in rows.iterator())
    return (*OUTPUT_COLUMNS, "refused"), marked


def refusals(dataset: Dataset | None) -> dict[str, set[str]]:
    """The keys of the items that a hosted model refused, for each system that has any."""
    systems = System.objects.filter(dataset=dataset).values_list("name", "provenance")
    return {name: set(keys) for name, made in systems if (keys := made.get("refused_items"))}


def scores_table(dataset: Dataset) -> Export:
    """A row for each defined score of an output, under the newest settings of each metric."""
    in_use = dict(Metric.objects.filter(dataset=dataset).values_list("name", "id"))
    scores = Score.objects.filter(
        metric__in=in_use.values(), output__isnull=False, value__isnull=False
    )
    rows = scores.order_by(
        "output__item_id", "system_id", "output__rank", "metric__name"
    ).values_list("output__item__key", "system__name", "output__rank", "metric__name", "value")
    return ScoreRecord._fields, rows.iterator()


EXPORTS: dict[str, Callable[[Dataset], Export]] = {
    "items": items_table,
    "outputs": outputs_table,
    "scores": scores_table,
}
