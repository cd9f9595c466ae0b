"""A dataset's stored scores, as part of a study."""

from dataclasses import replace

import pandas as pd
from django.db.models import Count, Max

from annotation.stats import study as studies
from metaphorum.corpora.models import Batch, Dataset, Score
from metaphorum.corpora.scores import metrics_in_use, stale_systems


def with_scores(study: studies.Study, dataset: Dataset) -> studies.Study:
    """The newest scores of each metric, for the study's systems. Stale figures are withheld."""
    systems = {*study.outputs["system"].unique(), *study.judgments["system"].unique()}
    systems |= {*study.preferences["system_a"].unique(), *study.preferences["system_b"].unique()}
    in_use = metrics_in_use(dataset)
    stale = stale_systems(in_use.values())
    columns, whole = {}, {}
    for name, metric in in_use.items():
        scores = Score.objects.filter(metric=metric, system__name__in=systems)
        newest = dict(scores.filter(output=None).values_list("system__name", "value"))
        each = scores.exclude(output=None).values_list(
            "output__item__key", "system__name", "output__rank", "value"
        )
        if newest:
            whole[name] = {
                system: value
                for system, value in newest.items()
                if value is not None and system not in stale[name]
            }
        elif rows := list(each):
            frame = pd.DataFrame(rows, columns=[*studies.OUTPUT_KEY, "value"])
            columns[name] = frame.set_index(studies.OUTPUT_KEY)["value"].astype(float)
    return replace(
        study,
        scores=pd.DataFrame(columns).reset_index() if columns else study.scores,
        system_scores=whole,
        metrics={
            name: studies.Metric(
                in_use[name].signature,
                in_use[name].higher_is_better,
                tuple(sorted(stale[name] & systems)),
            )
            for name in (*columns, *whole)
        },
    )


def scores_stamp(dataset: Dataset) -> str:
    """Changes whenever the dataset's scores may have: they appear only as a batch is published."""
    batches = Batch.objects.filter(dataset=dataset, published=True)
    return "{count}-{last}".format(**batches.aggregate(count=Count("id"), last=Max("id")))
