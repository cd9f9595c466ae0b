"""What a correction of a dataset does to its rounds, and what they lack once it has grown.

A round that is open or paused is amended. One that is over keeps the texts that it judged, with
their scores, and so moves to a copy of the dataset.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Max, QuerySet
from django.utils.translation import gettext as _

from annotation.rounds.amendments import log_amendment
from annotation.rounds.launching.revisions import Revision, items_with_late_outputs
from annotation.rounds.launching.sampling import shuffled_items
from annotation.rounds.launching.size import item_keys
from annotation.rounds.launching.waves import Wave
from annotation.rounds.models import Amendment, Round, SampledOutput, Unit
from metaphorum.corpora.bulk import chunks, update_column, yield_to_annotators
from metaphorum.corpora.copies import copy_dataset, in_pages, name_for_copy
from metaphorum.corpora.corrections import Correction
from metaphorum.corpora.models import Batch, Dataset, Item, Output, System
from metaphorum.corpora.writing import Fence
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User

Status = Round.Status


def running_rounds(dataset: Dataset) -> QuerySet[Round]:
    rounds = Round.objects.filter(dataset=dataset, status__in=[Status.OPEN, Status.PAUSED])
    return rounds.select_related("project", "dataset").order_by("id")


def touched_by(correction: Correction, rounds: QuerySet[Round]) -> list[Round]:
    """Those whose items or systems it changes."""
    systems = {edit.system for edit in correction.outputs.values()}
    return [
        round
        for round in rounds.select_related("project").order_by("id")
        if correction.items or systems.intersection(round.protocol.systems)
    ]


class Rounds:
    """A `Follower` of corrections."""

    def __init__(self, dataset: Dataset, correction: Correction) -> None:
        self._dataset, self._correction = dataset, correction
        self._revisions = [Revision(round, correction) for round in running_rounds(dataset)]
        self._waves: list[Wave] = []
        self._over = self._rounds_that_are_over()
        self._copy_name = name_for_copy(dataset)
        self.effects = [said for each in self._revisions for said in self._effects_on(each)]
        for round in self._over:
            said = _(
                "The round “%(round)s” is over, so its results stay as they are. It keeps the old "
                "texts, in the archived dataset “%(copy)s”."
            ) % {"round": round.name, "copy": self._copy_name}
            if not round.imported:
                said += " " + _("An open round would rate the new texts instead.")
            self.effects.append(said)

    def _rounds_that_are_over(self) -> list[Round]:
        closed = Round.objects.filter(dataset=self._dataset, status=Status.CLOSED)
        return touched_by(self._correction, closed)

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
            systems = System.objects.filter(dataset=self._dataset)
            copy = copy_dataset(self._dataset, self._copy_name, systems, fence)
            for round in self._over:
                with moving(round, copy, fence):
                    about = {"round": round.name, "dataset": copy.name}
                    audit("round.moved", project=round.project, user=None, **about)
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


@contextmanager
def moving(round: Round, copy: Dataset, fence: Fence) -> Iterator[None]:
    """In short steps, which nobody notices as the two datasets are alike. The block is the last."""
    stored = Round.with_hidden.filter(pk=round.pk)
    try:
        _point_at(round, copy.pk, fence)
        with fence():
            # One that has been reopened, deleted or restored since needs other treatment.
            as_planned = stored.filter(status=round.status, deleted_at=round.deleted_at)
            if not as_planned.update(dataset=copy):
                raise InputError(_("The round was changed meanwhile. Look at it, then try again."))
            yield
    except BaseException:
        # A later correction finds a round's units by their items, and would miss those that moved.
        if dataset_id := stored.values_list("dataset", flat=True).first():
            _point_at(round, dataset_id, transaction.atomic)
        raise


def _point_at(round: Round, dataset_id: int, fence: Fence) -> None:
    """By keys and names, so that it also collects the rows that a crash left with another copy."""
    items = Item.with_hidden.filter(dataset=dataset_id)
    outputs = Output.with_hidden.filter(system__dataset=dataset_id)
    for model, field, targets, key in (
        (Unit, "item", items, ["key"]),
        (SampledOutput, "output", outputs, ["item__key", "system__name", "rank"]),
    ):
        ids = {row[1:]: row[0] for row in targets.order_by().values_list("id", *key)}
        rows = model.objects.filter(round=round).exclude(**{field: None})
        for page in in_pages(rows, *(f"{field}__{part}" for part in key)):
            with fence():
                update_column(model, f"{field}_id", [(row[0], ids.get(row[1:])) for row in page])
            yield_to_annotators()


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
