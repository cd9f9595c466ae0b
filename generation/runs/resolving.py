"""Turning checked references into what a worker can open."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db.models import Count, Max, QuerySet
from django.utils.translation import gettext as _

from generation.modelling.batching import derive_seed
from generation.modelling.examples import Example, write_examples
from generation.modelling.options import OptionsT, Reference
from generation.modelling.vetting import trust_folder
from generation.runs import storage
from generation.runs.models import Resource
from generation.runs.references import map_references, named_checkpoint, path_within
from generation.runs.resources import local_resource
from metaphorum.corpora.bulk import CHUNK
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError
from metaphorum.projects.models import Project
from metaphorum.tables import read_items

# While a request waits. The job checks the rest.
ITEMS_CHECKED_AT_ONCE = 2000


def resolve_references(
    options: OptionsT, *, project: Project, last_item: int | None = None
) -> OptionsT:
    """Options from `check_references`, with local paths. Items after `last_item` are left out."""
    return map_references(
        options,
        lambda name, kind: resolve_reference(name, kind, project=project, last_item=last_item),
    )


def resolve_reference(
    reference: str, kind: Reference, *, project: Project, last_item: int | None = None
) -> str:
    scheme, colon, name = reference.partition(":")
    if not colon:
        # The loader would take a path in the worker's folder in place of the hub's model.
        if kind is not Reference.MODEL or Path(reference).exists():
            raise InputError(_("“%(name)s” is not a Hugging Face name.") % {"name": reference})
        return reference
    path = (
        _dataset_file(project, name, last_item)
        if scheme == "dataset"
        else _locate(reference, project)
    )
    if path is None or not path.exists():
        raise InputError(
            _("The worker cannot find %(name)s. It was deleted, or is on another machine.")
            % {"name": reference}
        )
    if kind is Reference.DATASET and scheme != "dataset":
        return str(_examples_file(path))
    if scheme in ("folder", "path") and not storage.holds(path):
        trust_folder(path)
    return str(path)


def stream_items(items: QuerySet[Item]) -> Iterator[tuple[int, Example]]:
    """Each item's ID and contents. No cursor stays open, so the caller may write meanwhile."""
    columns = items.order_by("id").values_list("id", "text", "key", "reference", "label", "fields")
    last = 0
    while rows := list(columns.filter(id__gt=last)[:CHUNK]):
        for row in rows:
            yield row[0], Example(*row[1:])
        last = rows[-1][0]


def _locate(reference: str, project: Project) -> Path | None:
    scheme, _colon, name = reference.partition(":")
    if checkpoint := named_checkpoint(reference, project):
        return storage.local_folder(checkpoint.folder, checkpoint.files)
    if scheme == "file":
        name, _slash, inner = name.partition("/")
        resource = Resource.objects.filter(project=project, name=name).first()
        return path_within(local_resource(resource), inner) if resource else None
    if scheme == "folder":
        return path_within(settings.MODELS_DIR, name)
    return Path(name) if scheme == "path" else None


def _dataset_file(project: Project, name: str, last_item: int | None) -> Path | None:
    dataset = Dataset.objects.filter(project=project, name=name).first()
    if dataset is None:
        return None
    items = Item.objects.filter(dataset=dataset)
    if last_item is not None:
        items = items.filter(id__lte=last_item)
    extent = items.aggregate(count=Count("id"), last=Max("id"))
    rows = stream_items(items.filter(id__lte=extent["last"] or 0))
    # A correction changes neither figure, but publishes a batch.
    batches = dataset.batches.filter(published=True, lane="items").count()
    version = derive_seed(name, dataset.created_at, extent, batches)
    key = f"{storage.copies_of_dataset(dataset.pk)}/{version:x}"
    return _snapshot(key, name, (example for _id, example in rows))


def _examples_file(path: Path) -> Path:
    """A corpus of bare sentences is read in place; a table is read as an import would read it."""
    if not path.is_file():
        raise InputError(_("%(name)s is a folder. Name a file in it.") % {"name": path.name})
    if path.suffix.lower() == ".txt":
        return path

    def examples() -> Iterator[Example]:
        for row in read_items(path):
            yield Example(row.text, row.key, row.reference, row.label, row.fields)

    status = path.stat()
    key = derive_seed(path, status.st_size, status.st_mtime_ns)
    return _snapshot(f"datasets/{key:x}", path.stem, examples())


def _snapshot(key: str, name: str, examples: Iterator[Example]) -> Path:
    file = f"{name}.jsonl"
    folder = storage.cached(key, lambda to: write_examples(to / file, examples))
    return folder / file
