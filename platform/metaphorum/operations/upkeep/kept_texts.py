"""The texts of a deleted round whose dataset is corrected.

The round can still be restored, so it moves to a copy of its own. The copy is hidden, has no
`Deletion`, and comes back or is purged together with the round.
"""

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from annotation.rounds.corrections import moving, touched_by
from annotation.rounds.models import Round
from metaphorum.corpora.copies import copy_dataset, name_for_copy
from metaphorum.corpora.corrections import Correction
from metaphorum.corpora.models import Dataset, System
from metaphorum.corpora.writing import Fence
from metaphorum.errors import InputError
from metaphorum.operations.models import Deletion
from metaphorum.operations.upkeep.names import placeholder, store_name
from metaphorum.operations.upkeep.subjects import Kind
from metaphorum.projects.models import User
from metaphorum.projects.names import free_name


class DeletedRounds:
    """A `Follower` of corrections."""

    def __init__(self, dataset: Dataset, correction: Correction) -> None:
        self._dataset, self._correction = dataset, correction
        self._rounds = self._touched()
        said = _("The deleted round “%(round)s” keeps the old texts until it is purged.")
        names = _former_names(Kind.ROUND, [round.pk for round in self._rounds])
        self.effects = [said % {"round": name} for name in names.values()]

    def _touched(self) -> list[Round]:
        deleted = Round.with_hidden.filter(dataset=self._dataset).exclude(deleted_at=None)
        return touched_by(self._correction, deleted.exclude(status=Round.Status.DRAFT))

    def prepare(self, fence: Fence) -> None:
        for round in self._rounds:
            self._move(round, fence)

    def _move(self, round: Round, fence: Fence) -> None:
        """The systems that it rated and that were deleted after it have their names in the copy."""
        dataset, rated = self._dataset, Q(name__in=round.protocol.systems)
        every = System.with_hidden.filter(dataset=dataset, batch__published=True)
        hidden = dict(every.filter(rated).exclude(deleted_at=None).values_list("id", "name"))
        names = {hidden[id]: name for id, name in _former_names(Kind.SYSTEM, list(hidden)).items()}
        systems = every.filter(rated | Q(deleted_at=None) & ~Q(name__in=names.values()))
        copy = copy_dataset(dataset, name_for_copy(dataset), systems, fence)
        with moving(round, copy, fence):
            copied = System.with_hidden.filter(dataset=copy)
            for system in copied.filter(name__in=names):
                taken = set(copied.values_list("name", flat=True))
                store_name(system, free_name(names[system.name], taken))
            hiding = {"name": placeholder(), "deleted_at": round.deleted_at}
            Dataset.with_hidden.filter(pk=copy.pk).update(**hiding)

    def publish(self, reason: str, user: User | None) -> None:
        if self._touched():
            raise InputError(_("The round was changed meanwhile. Look at it, then try again."))


def copy_kept_for(round: Round) -> QuerySet[Dataset]:
    deleted = Deletion.objects.filter(kind=Kind.DATASET).values("subject_id")
    hidden = Dataset.with_hidden.filter(pk=round.dataset_id or 0, deleted_at__isnull=False)
    return hidden.exclude(pk__in=deleted)


def bring_texts_back(round: Round) -> None:
    for copy in copy_kept_for(round):
        copy.name, copy.deleted_at = name_for_copy(copy, of=copy.provenance["copy_of"]), None
        copy.save(update_fields=["name", "deleted_at"])
        round.dataset = copy


def _former_names(kind: str, ids: list[int]) -> dict[int, str]:
    deletions = Deletion.objects.filter(kind=kind, subject_id__in=ids).order_by("id")
    return dict(deletions.values_list("subject_id", "name"))
