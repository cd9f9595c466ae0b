"""Dropping the verdicts on texts that a correction changes. Judging again buys only those."""

import json
from collections import defaultdict
from typing import Any

from django.utils.translation import gettext as _

from annotation.judges.models import Judge, Subject, Verdict, judges_of
from annotation.judges.runs import judge_jobs
from annotation.judges.storage import counts_of
from annotation.rounds.corrections import running_rounds
from annotation.rounds.launching.sampling import document_of, documents_in, draws_documents
from annotation.rounds.models import Round
from metaphorum.corpora.bulk import chunks, delete_rows, update_column
from metaphorum.corpora.corrections import Correction, ItemState
from metaphorum.corpora.models import Dataset, Item
from metaphorum.corpora.writing import Fence
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.projects.models import User


class _Outdated:
    """Which texts a round's judges would now be shown otherwise, or in another context."""

    def __init__(self, round: Round, correction: Correction) -> None:
        self._protocol = protocol = round.protocol
        self._items: set[str] = set()
        # An item's key, a system and a rank, which is None for all of them.
        self._outputs: set[tuple[str, str, int | None]] = {
            (edit.key, edit.system, edit.rank) for edit in correction.outputs.values()
        }
        documents = documents_in(round.dataset, protocol)
        home = {id: name for name, ids in documents.items() for id in ids}
        # By document, the systems whose versions change. "" stands for all.
        changed: defaultdict[str, set[str]] = defaultdict(set)
        for edit in () if protocol.lineup else correction.outputs.values():
            changed[home.get(edit.item_id, "")].add(edit.system)
        for id, (key, before, after) in correction.items.items():
            if self._shown(before) != self._shown(after):
                self._items.add(key)
                changed[home.get(id, "")].add("")
                changed[document_of(protocol, after.fields) if after else ""].add("")
            elif after and protocol.reference_system and after.reference != before.reference:
                self._outputs.add((key, protocol.reference_system, 1))
                if not protocol.lineup:
                    changed[home.get(id, "")].add(protocol.reference_system)
        for name, systems in changed.items():
            for ids in chunks(documents.get(name, ())):
                keys = Item.objects.filter(pk__in=ids).values_list("key", flat=True)
                self._items.update(keys if "" in systems else ())
                self._outputs.update((key, system, None) for key in keys for system in systems)

    def _shown(self, item: ItemState | None) -> object:
        protocol = self._protocol
        if item is None or not protocol.selects({"label": item.label, **item.fields}):
            return None
        fields = {"reference": item.reference, **item.fields}
        document = draws_documents(protocol) and document_of(protocol, item.fields)
        return item.text, document, [fields.get(name) for name in protocol.show_fields]

    def left_of(self, entrant: list[Any]) -> list[Any] | None:
        """A text that several systems wrote stays for the others. None if it stays for nobody."""
        item, sources, length = entrant
        kept = [
            [system, rank]
            for system, rank in sources
            if self._outputs.isdisjoint([(item, system, rank), (item, system, None)])
        ]
        return None if item in self._items or (sources and not kept) else [item, kept, length]


class Verdicts:
    """A `Follower` of corrections."""

    def __init__(self, dataset: Dataset, correction: Correction) -> None:
        self._dataset = dataset
        self._judges = self._published()
        self._dropped: list[int] = []
        self._narrowed: list[Subject] = []
        self.effects = []
        outdated = {
            round: _Outdated(round, correction) for round in {j.round for j in self._judges}
        }
        for judge in self._judges:
            if count := self._sort_out(judge, outdated[judge.round]):
                said = _(
                    "Texts and line-ups on which the judge “%(judge)s” of “%(round)s” must judge "
                    "again: %(count)d."
                )
                about = {"judge": judge.name, "round": judge.round.name, "count": count}
                self.effects.append(said % about)

    def _published(self) -> list[Judge]:
        rounds = running_rounds(self._dataset)
        for round in rounds:
            if judge_jobs(round).filter(status=Job.Status.RUNNING).exists():
                raise InputError(
                    _("A judge is reading “%(round)s”. Correct its texts once that has ended.")
                    % {"round": round.name}
                )
        return [judge for round in rounds for judge in judges_of(round)]

    def _sort_out(self, judge: Judge, outdated: _Outdated) -> int:
        count = 0
        for id, entrants, pairs in judge.subjects.values_list("id", "entrants", "pairs").iterator():
            left: list[Any] = list(map(outdated.left_of, entrants))
            if left == entrants:
                continue
            count += 1
            if None in left:
                self._dropped.append(id)
                continue
            stay = {(s[0], slot) for slot, entrant in enumerate(left, 1) for s in entrant[1]}
            pairs = [pair for pair in pairs if {(pair[0], pair[2]), (pair[1], pair[3])} <= stay]
            self._narrowed.append(Subject(pk=id, entrants=left, pairs=pairs))
        return count

    def prepare(self, fence: Fence) -> None:
        """Nothing of this can be hidden."""

    def publish(self, reason: str, user: User | None) -> None:
        if self._published() != self._judges:
            raise InputError(_("The round was changed meanwhile. Look at it, then try again."))
        for ids in chunks(self._dropped):
            delete_rows(Verdict.objects.filter(subject__in=ids))
            delete_rows(Subject.objects.filter(pk__in=ids))
        for column in ("entrants", "pairs"):
            values = [(each.pk, json.dumps(getattr(each, column))) for each in self._narrowed]
            update_column(Subject, column, values)
        for judge in self._judges if self._dropped else ():
            judge.summary |= counts_of(judge)
            judge.save(update_fields=["summary"])
