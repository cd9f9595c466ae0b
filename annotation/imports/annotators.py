"""Pseudonyms for a file's annotators. Who they were is stored apart from what they said."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby

from django.db import transaction

from annotation.imports.answers import Gathered
from annotation.rounds.models import Annotator, AnnotatorIdentity, Participant, Unit
from annotation.rounds.people import create_annotators
from metaphorum.corpora.bulk import chunks
from metaphorum.projects.models import Project
from metaphorum.tables import Summary


def identity_source(round_name: str, reading: Summary) -> str:
    """A worker ID is the same person in every batch; “rater1” is not the same in every file."""
    return "mturk" if "hits" in reading.counts else f"import:{round_name}"


def known_annotators(project: Project, source: str, gathered: Gathered) -> dict[str, int]:
    """The ID of each annotator whom the project has met."""
    known: dict[str, int] = {}
    for names in chunks(gathered.annotators):
        found = AnnotatorIdentity.objects.filter(
            project=project, source=source, external_id__in=names
        )
        known.update(found.values_list("external_id", "annotator_id"))
    return known or _exported_from_here(project, gathered)


def _exported_from_here(project: Project, gathered: Gathered) -> dict[str, int]:
    """A file that the project itself exported holds its pseudonyms already."""
    first = next(iter(gathered.units.values()))
    same_unit = Unit.objects.filter(
        round__project=project, key=first.key, item_key=first.item, input=first.input
    )
    for round_id in same_unit.filter(round__deleted_at=None).values_list("round_id", flat=True):
        seats = Participant.objects.filter(round=round_id)
        pseudonyms = dict(seats.values_list("annotator__pseudonym", "annotator_id"))
        if gathered.annotators.keys() <= pseudonyms.keys():
            return {name: pseudonyms[name] for name in gathered.annotators}
    return {}


@contextmanager
def new_annotators(
    project: Project, source: str, simulated: Mapping[str, bool]
) -> Iterator[dict[str, int]]:
    """Adds the annotators and gives each one's ID. They are removed again if the block fails."""
    added = _add_annotators(project, source, simulated)
    try:
        yield added
    except BaseException:
        if added:
            _remove_if_newest(project, added.values())
        raise


@transaction.atomic
def _remove_if_newest(project: Project, ids: Collection[int]) -> None:
    """Pseudonyms are numbered by count, so a gap would make two of them the same."""
    project.lock()
    newest = Annotator.objects.filter(project=project, pk__gte=min(ids))
    if newest.count() == len(ids) and not newest.exclude(participations=None).exists():
        newest.delete()


def _add_annotators(project: Project, source: str, simulated: Mapping[str, bool]) -> dict[str, int]:
    added: dict[str, int] = {}
    # In this order, an export's pseudonyms come out the same in a new project.
    for names in chunks(sorted(simulated, key=lambda name: (len(name), name))):
        with transaction.atomic():
            made: list[tuple[str, Annotator]] = []
            for flag, group in groupby(names, key=simulated.__getitem__):
                same = list(group)
                people = create_annotators(project=project, count=len(same), simulated=flag)
                made += zip(same, people, strict=True)
            AnnotatorIdentity.objects.bulk_create(
                AnnotatorIdentity(
                    project=project, annotator=person, source=source, external_id=name
                )
                for name, person in made
            )
        added |= {name: person.pk for name, person in made}
    return added
