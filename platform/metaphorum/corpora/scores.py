"""Which of a dataset's scores are in use, and which no longer describe their system."""

from collections.abc import Collection

from django.db.models import Count, Exists, Max, OuterRef, Q

from metaphorum.corpora.models import Dataset, Metric, Output, Score

IMPORTED = "imported"
STALE_IN_BUNDLE = "stale_in_bundle"


def metrics_in_use(dataset: Dataset) -> dict[str, Metric]:
    metrics = Metric.objects.filter(dataset=dataset).select_related("dataset")
    return {metric.name: metric for metric in metrics}


def stale_systems(metrics: Collection[Metric]) -> dict[str, set[str]]:
    """By metric: the systems that gained outputs after they were scored.

    Their outputs' own scores still hold, but their figure as a whole, be it a corpus score or a
    mean, describes only a part of them. Imported scores never claimed to cover every output.
    """
    return {
        metric.name: set() if metric.signature == IMPORTED else _stale(metric) for metric in metrics
    }


def _stale(metric: Metric) -> set[str]:
    scores = Score.objects.filter(metric=metric)
    outputs = Output.objects.filter(system__dataset=metric.dataset_id).order_by()
    whole = scores.filter(output=None).values_list("system__name", "outputs", "batch__touched_at")
    if newest := {system: (count, scored_at) for system, count, scored_at in whole}:
        stale = set()
        grouped = outputs.filter(system__name__in=newest).values_list("system__name")
        for system, size, changed_at in grouped.annotate(Count("id"), Max("batch__touched_at")):
            count, scored_at = newest[system]
            # A score from a bundle or from 0.1.0 has no count. Publishing touches a batch last.
            if changed_at > scored_at if count is None else size != count:
                stale.add(system)
        return stale
    # A bundle brings outputs and scores in one batch, and has no rows for the blank scores. It
    # names the systems whose gaps are not blanks.
    came_stale = metric.dataset.provenance.get(STALE_IN_BUNDLE, {}).get(metric.name, ())
    unscored = outputs.filter(
        ~Q(batch=metric.batch_id) | Q(system__name__in=came_stale),
        ~Exists(scores.filter(output=OuterRef("pk"))),
        system__in=scores.values("system"),
    )
    return set(unscored.values_list("system__name", flat=True).distinct())
