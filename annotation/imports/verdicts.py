"""Importing models' answers from any table of answers. Each annotator becomes a judge."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import combinations, groupby
from operator import attrgetter
from typing import Any

from django.utils.translation import gettext as _

from annotation.judges.models import Entrant, Judge, judges_of
from annotation.judges.storage import NewVerdict, add_subjects, checked_name, publishing
from annotation.judges.subjects import Planned
from annotation.protocol.questions.base import Question
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.comparisons import best_worst_questions, comparing_questions
from annotation.rounds.models import Round, SampledOutput, Unit, rounds_of
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.importing.base import Conflicts, Import, Imported
from metaphorum.corpora.importing.corrected_texts import CorrectedTexts
from metaphorum.corpora.models import Item, Output
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.names import find_named
from metaphorum.tables import JudgmentRecord, Reading
from metaphorum.tables.answer_tables import kind_of, read_answers
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.votes import BestWorstRecord, PreferenceRecord

Text = tuple[str, str, int]
"""An item, with a system and a rank. The system is empty where the item itself is judged."""
_Judged = list[tuple[Planned, list[NewVerdict]]]

# What the readers call a criterion that the file does not name.
_UNNAMED = ("label", "preference", "best_worst", "spans")


def preview_verdicts(*, request: Import) -> Reading[Any]:
    """A model that answers twice was sampled twice, so both answers are kept."""
    options = request.table.options
    return read_answers(request.table, replace(options, repeats=options.repeats or "separate"))[1]


def import_verdicts(*, request: Import) -> Imported:
    """They take the place of what a judge had for the same items and questions."""
    round = find_named(rounds_of(request.project), request.name, "round")
    if round.is_draft:
        raise InputError(_("Verdicts belong to a launched round. Launch this one first."))
    reading = preview_verdicts(request=request)
    conflicts = Conflicts(
        reading.summary.file,
        _("Correct the file, or leave answers out with --missing or --where."),
    )
    corrected = CorrectedTexts(request, round.dataset_id)
    found = _Verdicts(round, conflicts, corrected)
    counted = (r for r in reading if r.status == "counted" and getattr(r, "applicable", True))
    adders: dict[str, Callable[[Iterable[Any]], None]] = {
        "preferences": found.add_preferences,
        "best_worst": found.add_best_worst,
    }
    adders.get(kind_of(request.table), found.add_judgments)(counted)
    conflicts.raise_any()
    corrected.conclude(reading.summary)
    if not found.meets_the_round:
        raise InputError(
            _("%(file)s has no answer about an item of the round. Check the items' keys.")
            % {"file": reading.summary.file}
        )
    if found.about_lineups:
        note = _("Answers about a whole line-up, left out: %(count)d.")
        reading.summary.notes.append(note % {"count": found.about_lineups})
    added = _store(request, round, found.by_judge, reading.summary.file)
    if request.is_rehearsal:
        return Imported("", added, 0, reading.summary)
    about = {"round": round.name, "file": reading.summary.file, "added": added}
    audit("verdicts.imported", project=request.project, user=request.user, **about)
    sentence = _("Verdicts added to “%(round)s”: %(added)s. Judges: %(judges)s.")
    about |= {"added": f"{added:,}", "judges": listing(found.by_judge, 12)}
    return Imported(sentence % about, added, 0, reading.summary)


def _store(request: Import, round: Round, by_judge: dict[str, _Judged], file: str) -> int:
    earlier = {judge.name: judge for judge in judges_of(round).filter(name__in=by_judge)}
    if taken := [name for name, judge in earlier.items() if not judge.imported]:
        raise InputError(
            _("The judge “%(name)s” was run here. Give the file's another name, or remove it.")
            % {"name": taken[0]}
        )
    if request.is_rehearsal:
        return sum(len(verdicts) for new in by_judge.values() for _subject, verdicts in new)
    judges = [Judge(round=round, name=n, imported=True, recipe={"file": file}) for n in by_judge]
    added = 0
    with publishing(round, judges, request.fence):
        for judge in judges:
            new = by_judge[judge.name]
            kept = _kept(earlier[judge.name], new) if judge.name in earlier else []
            for chunk in chunks([*kept, *new]):
                add_subjects(judge, chunk, request.fence)
                request.progress(added)
            added += sum(len(verdicts) for _subject, verdicts in new)
    return added


def _kept(earlier: Judge, new: _Judged) -> _Judged:
    def about(subject: Planned, question: str) -> tuple[str, frozenset[object]]:
        texts = ((e.item, *source) for e in subject.entrants for source in e.sources or [("", 1)])
        return question, frozenset(texts)

    answered = {about(subject, verdict.question) for subject, own in new for verdict in own}
    kept: _Judged = []
    for stored in earlier.subjects.order_by("id").prefetch_related("verdicts"):
        entrants = [Entrant(*each) for each in stored.entrants]
        subject = Planned(stored.item_key, entrants, None, stored.is_lineup, stored.pairs)
        subject.texts = stored.texts
        verdicts = [
            NewVerdict(each.question, each.value, sample=each.sample, shown_order=each.shown_order)
            for each in stored.verdicts.all()
            if about(subject, each.question) not in answered
        ]
        if verdicts:
            kept.append((subject, verdicts))
    return kept


class _Verdicts:
    """A file's answers, checked against the round's questions, systems and texts."""

    def __init__(self, round: Round, conflicts: Conflicts, corrected: CorrectedTexts) -> None:
        self._round, self._protocol, self._conflicts = round, round.protocol, conflicts
        self._corrected = corrected
        self._sampled, self._texts = _texts_of(round)
        self.by_judge: dict[str, _Judged] = defaultdict(list)
        self.meets_the_round = False
        self.about_lineups = 0

    def add_judgments(self, records: Iterable[JudgmentRecord]) -> None:
        rated = {q.name: q for q in self._protocol.questions if not q.compares}
        only_system = self._protocol.rated_systems[0] if self._is_one_system else ""
        subjects: dict[tuple[str, Text], list[NewVerdict]] = {}
        for record in records:
            question = self._question(record.criterion, rated)
            if question and self._protocol.lineup and not question.each:
                self.about_lineups += 1
                continue
            text = (record.item, record.system or only_system, record.rank)
            if not (entrant := self._entrant(text, record.output, record.input)) or not question:
                continue
            written = record.output or self._texts.get(text)
            try:
                # Like a gold answer, a verdict may be a mean that lies between a scale's points.
                value = (
                    question.single.gold_for(record.value, Stimulus("", (written,)))
                    if written
                    else question.single.gold(record.value)
                )
            except InputError as fault:
                self._conflicts.add(str(fault))
                continue
            if (record.annotator, text) not in subjects:
                subject = Planned(record.item, [entrant], texts=[written] if written else [])
                subjects[record.annotator, text] = self._add(record.annotator, subject)
            own = subjects[record.annotator, text]
            earlier = sum(verdict.question == question.name for verdict in own)
            own.append(NewVerdict(question.name, value, sample=earlier))

    def add_preferences(self, records: Iterable[PreferenceRecord]) -> None:
        questions = comparing_questions(self._round)
        for vote in records:
            question = self._question(vote.criterion, questions)
            a = self._entrant(
                (vote.item, vote.system_a, 1), vote.output_a, vote.input, vote.length_a
            )
            b = self._entrant(
                (vote.item, vote.system_b, 1), vote.output_b, vote.input, vote.length_b
            )
            if not (question and a and b):
                continue
            entrants, order = [a, b], ""
            if vote.unpaid:
                entrants = [a._replace(sources=sorted(a.sources + b.sources))]
            elif vote.position_a and vote.position_b:
                order = "1,2" if vote.position_a < vote.position_b else "2,1"
            value = {"a": "1", "b": "2"}.get(vote.winner, "tie")
            if vote.grade and value != "tie":
                value += f":{vote.grade:.0f}"
            pair = [vote.system_a, vote.system_b, 1, len(entrants)]
            own = self._add(vote.annotator, Planned(vote.item, entrants, None, True, [pair]))
            own.append(NewVerdict(question.name, value, shown_order=order))

    def add_best_worst(self, records: Iterable[BestWorstRecord]) -> None:
        questions = best_worst_questions(self._round)
        for _row, group in groupby(records, attrgetter("row")):
            members = list(group)
            question = self._question(members[0].criterion, questions)
            entrants = list(filter(None, (self._member(each.item) for each in members)))
            if not question or len(entrants) < len(members):
                continue
            slots = {each.choice: slot for slot, each in enumerate(members, 1)}
            value = question.parse({"best": slots[1], "worst": slots[-1]})
            systems = [(s[0], slot) for slot, e in enumerate(entrants, 1) for s in e.sources]
            pairs = [[a[0], b[0], a[1], b[1]] for a, b in combinations(systems, 2) if a[0] != b[0]]
            subject = Planned(entrants[0].item if pairs else "", entrants, None, True, pairs)
            order = ",".join(str(slot) for slot in range(1, len(members) + 1))
            own = self._add(members[0].annotator, subject)
            own.append(NewVerdict(question.name, value, shown_order=order))

    @property
    def _is_one_system(self) -> bool:
        return len(self._protocol.rated_systems) == 1

    def _add(self, judge: str, subject: Planned) -> list[NewVerdict]:
        if not judge:
            raise InputError(_("No column names the judge. Name it with --annotator NAME."))
        verdicts: list[NewVerdict] = []
        self.by_judge[checked_name(judge)].append((subject, verdicts))
        return verdicts

    def _question(self, criterion: str, fitting: dict[str, Any]) -> Question | None:
        question: Question | None = fitting.get(criterion)
        if question is None and criterion in _UNNAMED and len(fitting) == 1:
            (question,) = fitting.values()
        if question is None:
            self._conflicts.add(
                _(
                    "The round has no question %(name)s for such answers. Name one with "
                    "--criterion: %(known)s."
                )
                % {"name": quote(criterion), "known": listing(fitting, 30) or "–"}
            )
        return question

    def _member(self, name: str) -> Entrant | None:
        """An item's key, or an output as `17/gpt+llama#2`."""
        if self._protocol.is_labelling:
            return self._entrant((name, "", 1), "")
        item, _slash, systems = name.rpartition("/")
        named = (each.partition("#") for each in systems.split("+"))
        texts = [(item, system, int(rank) if rank.isdecimal() else 1) for system, _, rank in named]
        found = list(filter(None, (self._entrant(text, "") for text in texts)))
        sources = [source for entrant in found for source in entrant.sources]
        return found[0]._replace(sources=sources) if len(found) == len(texts) else None

    def _entrant(
        self, text: Text, given: str, input: str = "", length: float | None = None
    ) -> Entrant | None:
        """None for a text that is at fault, or is left out. `given` is the file's output."""
        item, system, rank = text
        about = {"item": quote(item), "system": quote(system)}
        stored, systems = self._texts.get(text), self._protocol.rated_systems
        if system not in (systems or [""]):
            fault = _("The round has no system %(system)s. It has: %(known)s.")
            about["known"] = listing(systems, 30) or "–"
        elif stored is None and text not in self._sampled and self._round.dataset_id:
            fault = (
                _("The dataset has no output of %(system)s for item %(item)s.")
                if system
                else _("The dataset has no item %(item)s.")
            )
        elif self._may_be_old(text, given, input) and not self._corrected.admits(item):
            self.meets_the_round |= text in self._sampled
            return None
        elif (given and stored and not self._is_same(given, stored)) or (
            input
            and "text" in self._corrected.columns_of(item)
            and not self._has_input(item, input)
        ):
            fault = _("The file has another text for item %(item)s than the round has.")
        else:
            self.meets_the_round |= text in self._sampled
            known = len(stored or given) or (None if length is None else int(length))
            return Entrant(item, [(system, rank)] if system else [], known)
        self._conflicts.add(fault % about)
        return None

    def _may_be_old(self, text: Text, given: str, input: str) -> bool:
        """Whether anything that a judge is shown was corrected, and the row lacks the new text."""
        item, system, _rank = text
        protocol, changed = self._protocol, self._corrected.columns_of(item)
        is_reference = bool(system) and system == protocol.reference_system
        is_edited = "reference" in changed if is_reference else self._corrected.has(*text)
        if is_edited and not (given and self._is_same(given, self._texts.get(text, ""))):
            return True
        if "text" in changed and not self._has_input(item, input if system else input or given):
            return True
        return not changed.isdisjoint(protocol.show_fields)

    def _has_input(self, item: str, given: str) -> bool:
        return bool(given) and self._is_same(given, self._inputs.get(item, ""))

    @cached_property
    def _inputs(self) -> dict[str, str]:
        items = Item.objects.filter(dataset=self._round.dataset_id).values_list("key", "text")
        return {key: self._protocol.as_shown(text) for key, text in items.iterator()}

    def _is_same(self, given: str, stored: str) -> bool:
        return self._protocol.as_shown(given).split() == stored.split()


def _texts_of(round: Round) -> tuple[set[Text], dict[Text, str]]:
    """What the round asks about, and every text that is known: as shown, or as it would be."""
    protocol, items = round.protocol, Item.objects.filter(dataset=round.dataset_id)
    if protocol.is_labelling:
        texts = {(key, "", 1): text for key, text in items.values_list("key", "text")}
        units = Unit.objects.of(round).texts().values_list("item_key", "input")
        sampled = {(key, "", 1): text for key, text in units}
    else:
        outputs = Output.objects.filter(
            system__dataset=round.dataset_id, system__name__in=protocol.systems
        )
        rows = outputs.values_list("item__key", "system__name", "rank", "text").iterator()
        texts = {row[:3]: protocol.as_shown(row[3]) for row in rows}
        if system := protocol.reference_system:
            references = items.exclude(reference="").values_list("key", "reference")
            texts |= {(key, system, 1): protocol.as_shown(text) for key, text in references}
        own = SampledOutput.objects.of(round).values_list(
            "item_key", "system", "rank", "unit__output"
        )
        sampled = {row[:3]: row[3] for row in own}
    return set(sampled), texts | {key: text for key, text in sampled.items() if text}
