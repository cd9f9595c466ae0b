"""Counts that describe datasets, for pages and the API."""

from typing import Any

from django.db.models import Count, IntegerField, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from metaphorum.corpora.models import Dataset, Item, Output, System
from metaphorum.projects.models import Project


def _count(rows: QuerySet[Any], owner: str) -> Coalesce:
    owned = rows.filter(**{owner: OuterRef("pk")}).order_by().values(owner)
    return Coalesce(Subquery(owned.annotate(n=Count("*")).values("n"), IntegerField()), 0)


def datasets_of(project: Project) -> QuerySet[Any]:
    """With `item_count` and `system_count`."""
    return Dataset.objects.filter(project=project).annotate(
        item_count=_count(Item.objects.all(), "dataset"),
        system_count=_count(System.objects.all(), "dataset"),
    )


def systems_of(dataset: Dataset) -> QuerySet[Any]:
    """With `output_count` and `cut_count`."""
    systems = System.objects.filter(dataset=dataset)
    return systems.annotate(
        output_count=_count(Output.objects.all(), "system"),
        cut_count=_count(Output.objects.filter(cut=True), "system"),
    )
