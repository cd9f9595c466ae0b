"""A dataset's items, outputs and scores as tables that import back unchanged."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from metaphorum.corpora.models import Dataset, Item, Metric, Output, Score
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
    return OUTPUT_COLUMNS, rows.iterator()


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
