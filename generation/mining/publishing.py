"""What this app's jobs share: the dataset that they read and the one that they make."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from generation.mining.starting import refuse_taken_name
from metaphorum.corpora.models import Dataset, Item
from metaphorum.corpora.writing import BatchWriter, writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob


def source_items(job: RunningJob) -> QuerySet[Item]:
    name = job.params["source"]
    source = Dataset.objects.filter(project=job.project, name=name).first()
    if source is None:
        raise InputError(_("The dataset %(name)s has been deleted.") % {"name": name})
    return Item.objects.filter(dataset=source)


def make_dataset(job: RunningJob, fill: Callable[[BatchWriter], object]) -> dict[str, Any]:
    """Publish what `fill` writes as the job's new dataset, unless an earlier attempt did."""
    name = job.params["name"]
    made = Dataset.objects.filter(project=job.project, name=name, provenance__job=job.id)
    if not made.exists():
        refuse_taken_name(job.project, name)
        with writing_to(job.project, name, fence=job.fenced) as writer:
            facts = {key: value for key, value in job.params.items() if key != "name"}
            writer.dataset.provenance = {"made_by": job.row.kind, "job": job.id, **facts}
            fill(writer)
    count = Item.objects.filter(dataset=made.get()).count()
    return {
        "url": reverse("mining:corpus", args=[job.project.name, name]),
        "summary": _("Items in %(name)s: %(count)d.") % {"name": name, "count": count},
        "dataset": name,
        "items": count,
    }
