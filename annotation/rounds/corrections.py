"""What a correction of a dataset does to its rounds, and what they lack once it has grown.

A round that is open or paused is amended. One that is over keeps the texts that it judged, with
their scores, and so moves to a copy of the dataset.
"""

from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import F, Max, Q, QuerySet
from django.utils.translation import gettext as _

from annotation.rounds.amendments import log_amendment
from annotation.rounds.launching.revisions import Revision, items_with_late_outputs
from annotation.rounds.launching.sampling import shuffled_items
from annotation.rounds.launching.size import item_keys
from annotation.rounds.launching.waves import Wave
from annotation.rounds.models import Amendment, Round, SampledOutput, Unit
from metaphorum.corpora.bulk import chunks, update_column
from metaphorum.corpora.copies import Copy, copy_dataset, in_pages
from metaphorum.corpora.corrections import Correction
from metaphorum.corpora.models import Batch, Dataset
from metaphorum.corpora.writing import Fence
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.projects.names import free_name

Status = Round.Status


def running_rounds(dataset: Dataset) -> QuerySet[Round]:
    rounds = Round.objects.filter(dataset=dataset, status__in=[Status.OPEN, Status.PAUSED])
    return rounds.select_related("project", "dataset").order_by("id")


class Rounds:
    """A `Follower` of corrections."""

    def __init__(self, dataset: Dataset, correction: Correction) -> None:
        self._dataset, self._correction = dataset, correction
        self._revisions = [Revision(round, correction) for round in running_rounds(dataset)]
        self._waves: list[Wave] = []
        self._over = self._rounds_that_are_over()
        taken = Dataset.with_hidden.filter(project=dataset.project).values_list("name", flat=True)
        self._copy_name = free_name(f"{dataset.name[:50]}-as-judged", set(taken))
        self.effects = [said for each in self._revisions for said in self._effects_on(each)]
        for round in (round for round in self._over if not round.deleted_at):
            said = _(
                "The round “%(round)s” is over, so its results stay as they are. It keeps the old "
                "texts, in the archived dataset “%(copy)s”."
            ) % {"round": round.name, "copy": self._copy_name}
            if not round.imported:
                said += " " + _("An open round would rate the new texts instead.")
            self.effects.append(said)

    def _rounds_that_are_over(self) -> list[Round]:
        """Deleted ones too, as they can be restored."""
        rounds = Round.with_hidden.filter(dataset=self._dataset).exclude(status=Status.DRAFT)
        systems = {edit.system for edit in self._correction.outputs.values()}
        return [
            round
            for round in rounds.filter(Q(status=Status.CLOSED) | Q(deleted_at__isnull=False))
            if self._correction.items or systems.intersection(round.protocol.systems)
        ]

    def _effects_on(self, revision: Revision) -> list[str]:
        round, effects = revision.round, []
        about = {"round": round.name}
        if revision:
            if not revision.added and revision.withdrawn == Unit.objects.asked(round).count():
                raise InputError(
                    _("This would leave the round “%(round)s” nothing to judge. Delete it first.")
                    % about
                )
            counts = {n: f"{getattr(revision, n):,}" for n in ("withdrawn", "answers", "added")}
            said = _(
                "The round “%(round)s” is amended. Units withdrawn: %(withdrawn)s. Their answers, "
                "which are kept and no longer count: %(answers)s. New units to rate: %(added)s."
            )
            effects.append(said % (about | counts))
        if revision.new_texts and round.prefills.exists():
            said = _("In “%(round)s” the new texts have no pre-filled spans. Pre-fill it again.")
            effects.append(said % about)
        old = {change.before for change in self._correction.changes() if change.before}
        gold = round.gold_items.all()
        if shown := sum(not old.isdisjoint((g.input, *g.stimulus.outputs)) for g in gold):
            said = _("Gold items of “%(round)s” that go on showing an old text: %(count)d.")
            effects.append(said % (about | {"count": shown}))
        return effects

    def prepare(self, fence: Fence) -> None:
        if self._over:
            copy = copy_dataset(self._dataset, self._copy_name, fence)
            for round in self._over:
                _move(round, copy, fence)
        for revision in self._revisions:
            # Even a round that does not change gets a wave, which stops another that is under way.
            self._waves.append(wave := Wave(revision.round, fence))
            revision.write(wave)

    def publish(self, reason: str, user: User | None) -> None:
        dataset, correction = self._dataset, self._correction
        locked = Round.with_hidden.select_for_update(no_key=True).filter(dataset=dataset)
        list(locked.order_by("id").values_list("id"))
        planned = [revision.round for revision in self._revisions]
        if list(running_rounds(dataset)) != planned or self._rounds_that_are_over():
            raise InputError(_("The round was changed meanwhile. Look at it, then try again."))
        # A launch that is under way has read the old texts, and stops at its next step.
        Round.with_hidden.filter(dataset=dataset, status=Status.DRAFT).update(writer="")
        for revision, wave in zip(self._revisions, self._waves, strict=True):
            round, keys = revision.round, revision.item_keys
            items = sum(edit.key in keys for edit in correction.items.values())
            outputs = sum(
                edit.key in keys and edit.system in round.protocol.systems
                for edit in correction.outputs.values()
            )
            if not (revision or items or outputs):
                with wave.step():
                    # The step fails if an amendment has begun since, on the old texts.
                    continue
            with wave.publishing():
                revision.publish(wave)
                detail = f"{items} items, {outputs} outputs: {revision.detail}"
                log_amendment(round, Amendment.Kind.CORRECTION, reason, detail, user)
        self._release_hidden_rows()

    def _release_hidden_rows(self) -> None:
        """What a crashed launch has left must not hold on to the rows that are removed."""
        hidden = {"wave__gt": F("round__wave")}
        for ids in chunks(self._correction.removed_items):
            Unit.objects.filter(item__in=ids, **hidden).update(item=None)
            SampledOutput.objects.filter(output__item__in=ids, **hidden).update(output=None)
        for ids in chunks(self._correction.removed_outputs):
            SampledOutput.objects.filter(output__in=ids, **hidden).update(output=None)


def _move(round: Round, copy: Copy, fence: Fence) -> None:
    """In short steps, which nobody can notice while the two datasets are alike."""
    for model, column, ids in (
        (Unit, "item_id", copy.items),
        (SampledOutput, "output_id", copy.outputs),
    ):
        for page in in_pages(model.objects.filter(round=round), column):
            with fence():
                update_column(model, column, [(id, ids[old]) for id, old in page if old in ids])
    with fence():
        Round.with_hidden.filter(pk=round.pk).update(dataset=copy.dataset)
        about = {"round": round.name, "dataset": copy.dataset.name}
        audit("round.moved", project=round.project, user=None, **about)


class Lacking(NamedTuple):
    outputs: int = 0
    """The round's items that have outputs which it does not rate."""
    items: int = 0
    """The items that it would have if it were launched now, unless it is a sample."""


def lacking_in(round: Round) -> Lacking:
    if round.imported or round.is_draft:
        return Lacking()
    batches = Batch.objects.filter(dataset=round.dataset_id, published=True).exclude(lane="scores")
    changed_at = batches.aggregate(at=Max("touched_at"))["at"]
    if changed_at is None or changed_at < round.created_at:
        return Lacking()
    return _lacking(round, round.wave, changed_at)


@lru_cache(maxsize=64)
def _lacking(round: Round, wave: int, changed_at: datetime) -> Lacking:
    """It takes a pass over the dataset, and the overview asks every few seconds."""
    protocol, items = round.protocol, 0
    if protocol.sample_items is None:
        items = len(shuffled_items(round.dataset, protocol, without=item_keys(round)))
    return Lacking(len(items_with_late_outputs(round)), items)


def what_rounds_lack(dataset: Dataset) -> list[str]:
    said = _(
        "The round “%(round)s” does not rate these yet. Items with late outputs: %(outputs)d. "
        "Further items: %(items)d. Amend the round to add them."
    )
    lacking = {round.name: lacking_in(round) for round in running_rounds(dataset)}
    return [said % {"round": name, **each._asdict()} for name, each in lacking.items() if any(each)]
