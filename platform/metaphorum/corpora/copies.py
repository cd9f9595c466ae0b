"""A copy of a dataset, for rounds that must keep its texts as they are now."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from metaphorum.corpora.bulk import CHUNK, insert_rows_with_ids
from metaphorum.corpora.corrections import CHANGED, changed_texts
from metaphorum.corpora.models import Dataset, Item, Metric, Output, Score, System
from metaphorum.corpora.scores import STALE_IN_BUNDLE, metrics_in_use, stale_systems
from metaphorum.corpora.writing import COMPUTED_SCORE_COLUMNS, BatchWriter, Fence, writing_to
from metaphorum.projects.names import free_name

_Ids = dict[int | None, int | None]


def name_for_copy(dataset: Dataset, of: str = "") -> str:
    taken = Dataset.with_hidden.filter(project=dataset.project).values_list("name", flat=True)
    return free_name(f"{(of or dataset.name)[:50]}-as-judged", set(taken))


def copy_dataset(dataset: Dataset, name: str, systems: QuerySet[System], fence: Fence) -> Dataset:
    """With its scores, which stay as stale or as fresh as they are. The copy is archived."""
    in_use = metrics_in_use(dataset)
    stale = stale_systems(in_use.values())
    with writing_to(dataset.project, name, fence=fence) as writer:
        copy = writer.dataset
        copy.summary, copy.simulated = dataset.summary, dataset.simulated
        copy.provenance = dataset.provenance | {
            "copy_of": dataset.name,
            STALE_IN_BUNDLE: {name: sorted(systems) for name, systems in stale.items()},
        }
        ids: dict[str, _Ids] = {"dataset_id": {dataset.pk: copy.pk}}
        own = Item.objects.filter(dataset=dataset)
        ids["item_id"] = _copy(writer, own, ids, "dataset_id key text reference label fields")
        ids["system_id"] = _copy(writer, systems, ids, "dataset_id name provenance")
        writer.batch.source[CHANGED] = [
            each._replace(system=ids["system_id"][each.system])
            for each in changed_texts(dataset.pk)
            if each.system in ids["system_id"]
        ]
        # A system that is asked for is copied even if it is deleted.
        theirs = {"system__in": ids["system_id"], "batch__published": True}
        outputs = Output.with_hidden.filter(**theirs)
        ids["output_id"] = _copy(writer, outputs, ids, "system_id item_id rank text cut edited")
        metrics = Metric.objects.filter(pk__in=[metric.pk for metric in in_use.values()])
        ids["metric_id"] = _copy(writer, metrics, ids, "dataset_id name signature higher_is_better")
        scores = Score.with_hidden.filter(metric__in=ids["metric_id"], **theirs)
        _copy(writer, scores, ids, " ".join(COMPUTED_SCORE_COLUMNS))
        with writer.step():
            for metric, names in stale.items():
                whole = Score.with_hidden.filter(batch=writer.batch, output=None)
                whole.filter(metric__name=metric, system__name__in=names).update(outputs=0)
            # Whoever has been staff since the original was made may know its texts.
            Dataset.with_hidden.filter(pk=copy.pk).update(
                archived_at=timezone.now(), created_at=dataset.created_at
            )
    return copy


def _copy(writer: BatchWriter, rows: QuerySet[Any], ids: dict[str, _Ids], names: str) -> _Ids:
    columns, new = names.split(), dict[int | None, int | None]({None: None})

    def copied(column: str, value: Any) -> Any:
        if column in ids:
            return ids[column][value]
        return json.dumps(value) if column in ("fields", "provenance") else value

    for chunk in in_pages(rows, *columns):
        values = [(*map(copied, columns, row[1:]), writer.batch.pk) for row in chunk]
        with writer.step():
            stored = insert_rows_with_ids(rows.model, [*columns, "batch_id"], values)
        new.update(zip((row[0] for row in chunk), stored, strict=True))
    return new


def in_pages(rows: QuerySet[Any], *columns: str) -> Iterator[list[tuple[Any, ...]]]:
    """Each row's ID and columns, with no cursor left open while the caller writes."""
    ids = list(rows.order_by("id").values_list("id", flat=True))
    for start in range(0, len(ids), CHUNK):
        page = rows.model._base_manager.filter(pk__in=ids[start : start + CHUNK])
        yield list(page.order_by("id").values_list("id", *columns))
