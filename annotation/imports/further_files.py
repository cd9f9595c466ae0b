"""Adding a further file to an imported round: another batch, or another annotator's sheet."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.utils.translation import gettext as _

from annotation.imports.answers import Answer, FileUnit, Gathered
from annotation.imports.item_matches import differ, outputs_differ
from annotation.imports.sittings import Sitting, Stored
from annotation.rounds.models import Assignment, Judgment, Round, SampledOutput, Task, Unit
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.importing.base import Conflicts
from metaphorum.tables.findings import quote
from metaphorum.tables.marks import holds_spans

# Excluded answers count as stored, or importing their file again would add them a second time.
_COUNTS = ("counted", "excluded")

_Said = tuple[int | None, str, str | None]


class Merger:
    """Takes the units that the round has out of `gathered`, and keeps what is new about them."""

    def __init__(
        self, round: Round, gathered: Gathered, annotators: dict[str, int], conflicts: Conflicts
    ) -> None:
        self._gathered = gathered
        self._annotators = annotators
        self._conflicts = conflicts
        self.further: list[tuple[int, list[Answer]]] = []
        self.unchanged = 0
        # The units that had lacked a text which the file has, now with it, and not yet saved.
        self.texts: list[Unit] = []
        self._has_spans = any(map(holds_spans, gathered.values.values()))
        nameless = round.participants.filter(annotator__identities=None)
        self._nameless = set(nameless.values_list("annotator", flat=True)) - {*annotators.values()}
        # Erasure overwrites free text, so only the other answers can show who someone was.
        self._closed_questions = {q.name for q in round.protocol.questions if q.can_be_gold}
        # A digest of each person's answers: erased annotators by ID, the file's new ones by name.
        self._digests: Counter[int | str] = Counter()
        for keys in chunks(list(gathered.units), 500):
            self._compare_units(list(Unit.objects.of(round).filter(key__in=keys)))
        self._refuse_the_erased()

    def _refuse_the_erased(self) -> None:
        """Erasure forgets a name, so its owner would come in again as a second annotator."""
        erased = {self._digests[id] for id in self._nameless} - {0}
        for name, digest in self._digests.items():
            if isinstance(name, str) and digest in erased:
                self._conflicts.add(
                    _(
                        "%(annotator)s gives the very answers of an annotator who was erased. "
                        "Remove their rows."
                    )
                    % {"annotator": quote(name)}
                )

    def _digest(self, who: int | str, unit: str, criterion: str, value: str | None) -> None:
        if criterion in self._closed_questions:
            self._digests[who] += hash((unit, criterion, value))

    def _compare_units(self, units: list[Unit]) -> None:
        counted: defaultdict[int, dict[tuple[int | None, str], str | None]] = defaultdict(dict)
        others: defaultdict[int, Counter[_Said]] = defaultdict(Counter)
        judgments = Judgment.objects.filter(assignment__task__unit__in=units).values_list(
            *("assignment__task__unit", "assignment__annotator", "assignment__state"),
            *("current", "question", "value"),
        )
        keys = {unit.pk: unit.key for unit in units}
        for unit_id, annotator, state, current, question, value in judgments:
            if current and state in _COUNTS:
                counted[unit_id][annotator, question] = value
                if annotator in self._nameless:
                    self._digest(annotator, keys[unit_id], question, value)
            else:
                others[unit_id][annotator, question, value] += 1
        sources = defaultdict(set)
        for unit_id, *source in SampledOutput.objects.filter(unit__in=units).values_list(
            "unit", "system", "rank"
        ):
            sources[unit_id].add(tuple(source))
        for unit in units:
            given = self._gathered.units.pop(unit.key)
            same_text = not (
                differ(given.input, unit.input) or outputs_differ(given.output, unit.output)
            )
            same_sources = {source for source in given.sources if source[0]} <= sources[unit.pk]
            if given.item != unit.item_key or not same_text or not same_sources:
                self._conflicts.add(
                    _("The round's unit %(unit)s is another item, system or text than the file's.")
                    % {"unit": quote(unit.key)}
                )
            elif self._moves_spans(given, unit):
                self._conflicts.add(
                    _(
                        "The round's unit %(unit)s is spaced otherwise than the file's, so the "
                        "offsets of their spans cannot be compared."
                    )
                    % {"unit": quote(unit.key)}
                )
            else:
                self._take_texts(given, unit)
                if answers := self._new_answers(given, counted[unit.pk], others[unit.pk]):
                    self.further.append((unit.pk, answers))

    def _take_texts(self, given: FileUnit, unit: Unit) -> None:
        texts = (unit.input or given.input, unit.output or given.output or unit.output)
        if texts != (unit.input, unit.output):
            unit.input, unit.output = texts
            self.texts.append(unit)

    def _moves_spans(self, given: FileUnit, unit: Unit) -> bool:
        if not self._has_spans:
            return False
        text = given.output or (given.input if unit.output is None else "")
        return bool(text and unit.stimulus.text) and text.rstrip() != unit.stimulus.text.rstrip()

    def _new_answers(
        self,
        unit: FileUnit,
        counted: dict[tuple[int | None, str], str | None],
        others: Counter[_Said],
    ) -> list[Answer]:
        new = []
        for answer in self._gathered.answers_to(unit):
            asked = (self._annotators.get(answer.annotator), answer.criterion)
            if answer.status in _COUNTS and asked[0] is None:
                self._digest(answer.annotator, unit.key, answer.criterion, answer.value)
            if answer.status in _COUNTS and asked in counted:
                self.unchanged += 1
                if counted[asked] != answer.value:
                    self._conflicts.add(
                        _(
                            "%(annotator)s answered %(criterion)s for item %(key)s with "
                            "%(stored)s, but the file has %(given)s."
                        )
                        % {
                            "annotator": quote(answer.annotator),
                            "criterion": quote(answer.criterion),
                            "key": quote(unit.item),
                            "stored": quote(counted[asked] or ""),
                            "given": quote(answer.value or ""),
                        }
                    )
            elif answer.status not in _COUNTS and others[*asked, answer.value] > 0:
                others[*asked, answer.value] -= 1
                self.unchanged += 1
            else:
                new.append(answer)
        return new


def stored_about(unit_ids: Sequence[int]) -> Stored:
    stored = Stored()
    tasks = Task.objects.filter(unit__in=unit_ids)
    keys = {
        id: (unit, screen, retired)
        for id, unit, screen, retired in tasks.values_list("id", "unit", "screen", "retired")
    }
    stored.tasks = {key: id for id, key in keys.items()}
    assignments = Assignment.objects.filter(task__in=tasks).order_by("id")
    for id, task_id, annotator, state, revision in assignments.values_list(
        "id", "task", "annotator", "state", "revision"
    ):
        task = keys[task_id]
        own = stored.sittings.setdefault((*task[:2], annotator), [])
        own.append(Sitting(task, annotator, state, 0, id=id, revision=revision))
    return stored
