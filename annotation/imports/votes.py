"""Importing preferences and best-worst answers, as line-ups that have been answered."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from operator import attrgetter
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from annotation.imports import judgments
from annotation.imports.annotators import identity_source, known_annotators, new_annotators
from annotation.imports.answers import Answer, FileUnit, Gathered
from annotation.imports.datasets import link_dataset
from annotation.imports.further_files import stored_about
from annotation.imports.sittings import AnswerWriter, Stored
from annotation.imports.units import check_items, store_units
from annotation.protocol.settings import Protocol, parse_protocol
from annotation.protocol.stimulus import LETTERS, Stimulus
from annotation.rounds.launching.waves import NewLineup, NewPairing, Wave
from annotation.rounds.models import AnnotatorIdentity, ImportedDocument, Pairing, Round, Unit
from annotation.rounds.observations import answers, judgments_of, members_by_lineup, sources_by_unit
from annotation.stats.inferring import stated_lower
from metaphorum.corpora.bulk import CHUNK, chunks
from metaphorum.corpora.importing.base import Conflicts, Import, Imported, with_unchanged
from metaphorum.corpora.models import Dataset, Output
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.tables import JudgmentRecord, Reading
from metaphorum.tables.answer_tables import read_answers
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.judgments.rows import unit_of
from metaphorum.tables.records import JUDGMENT_STATUSES
from metaphorum.tables.votes import BestWorstRecord, PreferenceRecord

_MOST_GRADES = 4

Text = tuple[str, str, int]
"""An item, with a system and a rank. The system is empty where the item itself is judged."""
Meeting = tuple[Text, ...]
"""The texts of a line-up by slot. They are sorted, so that a further file finds them again."""


def preview_votes(*, request: Import) -> Reading[Any]:
    return read_answers(request.table)[1]


class _Round(NamedTuple):
    """What earlier files stored."""

    units: dict[Text, Unit]
    lineups: dict[Meeting, list[int]]
    said: dict[int, list[tuple[str, int, str, bool]]]
    """By line-up: the question, annotator and value, and whether the answer holds a place."""
    ties: set[Meeting]


def _stored(round: Round | None) -> _Round:
    found = _Round({}, defaultdict(list), defaultdict(list), set())
    if round is None:
        return found
    sources, text_of = sources_by_unit(round), {}
    for unit in Unit.objects.of(round).texts().iterator():
        text_of[unit.pk] = text = (unit.item_key, *sources.get(unit.pk, [("", 1)])[0])
        found.units[text] = unit
    for lineup, members in members_by_lineup(round).items():
        found.lineups[tuple(text_of[member] for member in members)].append(lineup)
    stored = judgments_of(round, JUDGMENT_STATUSES, superseded=True)
    for question, value, lineup, annotator, state in answers(stored, "unit", "annotator", "state"):
        found.said[lineup].append((question, annotator, value, state in ("counted", "excluded")))
    ties = Pairing.objects.of(round).filter(lineup=None).values_list("unit_a", "unit_b")
    found.ties.update((text_of[a], text_of[b]) for a, b in ties)
    return found


class _Votes(Gathered):
    """A file's answers by meeting. Its `units` are the single texts, which have none."""

    def __init__(self, earlier: _Round, conflicts: Conflicts) -> None:
        super().__init__((), conflicts)
        self.meetings: dict[Meeting, list[Answer]] = defaultdict(list)
        self.texts: dict[Text, FileUnit] = {}
        self.ties: set[Meeting] = set()
        self.grades: Counter[str] = Counter()
        """By criterion, in the file's order, the highest."""
        self._conflicts = conflicts
        self._outputs: dict[tuple[str, str], list[str]] = defaultdict(list)
        for (item, system, _rank), unit in sorted(earlier.units.items()):
            self._outputs[item, system].append(unit.output or "")

    def add_preferences(self, records: Iterable[PreferenceRecord], with_texts: bool) -> None:
        for vote in records:
            a = self._text(vote.item, vote.system_a, vote.input, vote.output_a, with_texts)
            b = self._text(vote.item, vote.system_b, vote.input, vote.output_b, with_texts)
            meeting = (min(a, b), max(a, b))
            self.systems |= {vote.system_a: None, vote.system_b: None}
            if vote.unpaid and not vote.annotator:
                self.ties.add(meeting)
                continue
            value, grade = "tie", 0
            if vote.winner != "tie":
                grade = int(vote.grade or 0) if vote.grade in range(_MOST_GRADES + 1) else 0
                slot = meeting.index(a if vote.winner == "a" else b) + 1
                value = f"{slot}:{grade}" if grade else str(slot)
            self.grades[vote.criterion] = max(self.grades[vote.criterion], grade)
            first = b if (vote.position_b or 2) < (vote.position_a or 1) else a
            # On a pair, turn 0 shows the slots in order and turn 1 swaps them.
            self._add(meeting, vote, value, meeting.index(first))

    def add_best_worst(self, records: Iterable[BestWorstRecord]) -> None:
        for row, members in groupby(records, attrgetter("row")):
            shown = sorted(members, key=attrgetter("item"))
            if len(shown) > len(LETTERS):
                raise InputError(
                    _("Row %(row)d has %(count)d items, and a round shows at most %(most)d.")
                    % {"row": row, "count": len(shown), "most": len(LETTERS)}
                )
            slots = {each.choice: slot for slot, each in enumerate(shown, 1)}
            value = json.dumps({"best": slots[1], "worst": slots[-1]}, separators=(",", ":"))
            self.grades[shown[0].criterion] = 0
            self._add(tuple(self._text(each.item) for each in shown), shown[0], value, None)

    def _text(
        self, item: str, system: str = "", input: str = "", output: str = "", known: bool = False
    ) -> Text:
        """A system that wrote several texts for an item gets a rank for each."""
        outputs = self._outputs[item, system]
        if not outputs or (known and output not in outputs):
            outputs.append(output)
        text = (item, system, outputs.index(output) + 1 if known else 1)
        if text not in self.texts:
            # No item's name may pass for the key of a line-up.
            key = f"text {unit_of(*text)}"
            unit = FileUnit(JudgmentRecord(*text, "", "", "", key, input=input, output=output))
            unit.sources = ((system, text[2]),)
            self.texts[text] = self.units[key] = unit
        return text

    def _add(
        self,
        meeting: Meeting,
        row: PreferenceRecord | BestWorstRecord,
        value: str,
        turn: int | None,
    ) -> None:
        if row.status == "rejected":
            return
        name = row.annotator or AnnotatorIdentity.UNNAMED
        self.annotators[name] = self.annotators.get(name) or row.simulated
        answer = Answer(name, row.criterion, value, row.status, None, None, None, turn)
        self.meetings[meeting].append(answer)
        is_one_item = isinstance(row, PreferenceRecord)
        for item in {text[0] for text in meeting if row.document}:
            if self.documents.setdefault(item, row.document) != row.document and is_one_item:
                self._conflicts.add(_("Item %(key)s is in two documents.") % {"key": quote(item)})


@dataclass
class _Placed:
    meeting: Meeting
    id: int | None
    """Of a line-up that is stored."""
    answers: list[Answer]


def _placed(votes: _Votes, earlier: _Round, annotators: dict[str, int]) -> Iterator[_Placed]:
    """The new answers. Every row is a vote, so one more by the same person gets another line-up."""
    for meeting, given in votes.meetings.items():
        ids = earlier.lineups.get(meeting, [])
        known = Counter(said[:3] for id in ids for said in earlier.said[id])
        taken = {(n, *said[:2]) for n, id in enumerate(ids) for said in earlier.said[id] if said[3]}
        by_place: dict[int, list[Answer]] = defaultdict(list)
        next_place: dict[tuple[str, str], Iterator[int]] = defaultdict(count)
        for answer in given:
            who = annotators.get(answer.annotator, 0)
            if known[said := (answer.criterion, who, answer.value or "")] > 0:
                known[said] -= 1
            elif answer.status in ("counted", "excluded"):
                places = next_place[answer.criterion, answer.annotator]
                by_place[next(n for n in places if (n, *said[:2]) not in taken)].append(answer)
            else:
                by_place[0].append(answer)
        for place, own in by_place.items():
            yield _Placed(meeting, ids[place] if place < len(ids) else None, own)


def import_votes(*, request: Import) -> Imported:
    """Into a new round, or one of the same kind. Settings: `lower_is_better` and `dataset`."""
    round = judgments.earlier_round(request)
    dataset, (kind, reading) = judgments.dataset_of(request, round), read_answers(request.table)
    type_ = "preference" if kind == "preferences" else "best-worst"
    with_texts = {"output_a", "output_b"} <= reading.mapping.keys()
    if round and dataset and request.settings.get("dataset"):
        # The file's votes are compared with the round's by their texts, so those come first.
        if request.is_rehearsal and dataset != round.dataset:
            return Imported("", 0, 0, reading.summary)
        if not request.is_rehearsal:
            link_dataset(round=round, dataset=dataset, user=request.user, fence=request.fence)
    earlier = _stored(round)
    if round:
        _check_further_file(round, type_, reading, earlier, with_texts or bool(dataset))
    conflicts = Conflicts(reading.summary.file, _("Correct the file, or import into a new round."))
    votes = _Votes(earlier, conflicts)
    if type_ == "preference":
        votes.add_preferences(reading, with_texts)
    else:
        votes.add_best_worst(reading)
    protocol = _protocol(request, votes, round, type_, stated_lower(reading))
    texts = {text: unit for text, unit in votes.texts.items() if text not in earlier.units}
    if dataset:
        _check_dataset(dataset, texts, with_texts, conflicts)
    documents = judgments.new_documents(votes, round, conflicts)
    conflicts.raise_any()

    source = identity_source(request.name, reading.summary)
    annotators = known_annotators(request.project, source, votes)
    placed = list(_placed(votes, earlier, annotators))
    added = sum(len(each.answers) for each in placed)
    unchanged = sum(map(len, votes.meetings.values())) - added
    if request.is_rehearsal:
        return Imported("", added, unchanged, reading.summary)
    strangers = {name: flag for name, flag in votes.annotators.items() if name not in annotators}
    with (
        new_annotators(request.project, source, strangers) as newcomers,
        judgments.hidden_wave(request, round, protocol) as wave,
    ):
        writer = AnswerWriter(wave, protocol, annotators | newcomers)
        ids = {text: unit.pk for text, unit in earlier.units.items()}
        for chunk in chunks(texts):
            with wave.step():
                stored = store_units(wave, dataset, [texts[text] for text in chunk])
            ids.update(zip(chunk, stored, strict=True))
        for done, new in enumerate(chunks((each for each in placed if not each.id), 500)):
            with wave.step():
                lineups = _store_lineups(wave, [each.meeting for each in new], ids)
                writer.write(zip(lineups, (each.answers for each in new), strict=True), Stored())
            request.progress(500 * done)
        for ties in chunks(sorted(votes.ties - earlier.ties)):
            with wave.step():
                wave.add_pairings([(None, _pairing(meeting, ids)) for meeting in ties])
        with wave.publishing():
            # Answers to line-ups that are visible already cannot be hidden, so they go in here.
            for further in chunks(((each.id, each.answers) for each in placed if each.id), 500):
                writer.write(further, stored_about([id for id, _answers in further]))
            ImportedDocument.objects.bulk_create(
                (ImportedDocument(round=wave.round, item_key=k, name=n) for k, n in documents),
                CHUNK,
            )
            judgments.finish_round(wave.round, protocol, dataset, votes)
            judgments.finish_participants(wave.round, writer, request)
            if added:
                details = {"round": request.name, "file": reading.summary.file, "added": added}
                audit("judgments.imported", project=request.project, user=request.user, **details)
    if "length_a" in reading.mapping and not (with_texts or dataset):
        reading.summary.notes.append(
            _("A round measures lengths from texts. For their effect, import with --dataset.")
        )
    named = votes.annotators.keys() - {AnnotatorIdentity.UNNAMED}
    sentence = _("Votes added to “%(name)s”: %(count)s. Annotators: %(annotators)s.") % {
        "name": request.name,
        "count": f"{added:,}",
        "annotators": f"{len(named):,}" if named else _("not named"),
    }
    return Imported(with_unchanged(sentence, unchanged), added, unchanged, reading.summary)


def _check_further_file(
    round: Round, type_: str, reading: Reading[Any], earlier: _Round, with_texts: bool
) -> None:
    if {question.type for question in round.protocol.questions} != {type_}:
        raise judgments.other_kind(round)
    if reading.summary.keyed_by_position and not reading.table.options.key_prefix:
        raise InputError(
            _(
                "The file names no items, so its votes cannot be told from those that the round "
                "has. If they are further votes, give them keys of their own with --key-prefix."
            )
        )
    if type_ == "preference" and with_texts != any(unit.output for unit in earlier.units.values()):
        raise InputError(
            _(
                "A round has the outputs of all its votes, or of none. Give it their texts with "
                "--dataset, or import into a new round."
            )
        )


def _check_dataset(
    dataset: Dataset, texts: dict[Text, FileUnit], with_texts: bool, conflicts: Conflicts
) -> None:
    """An output that is missing would count as empty, and bend the effect of length."""
    for chunk in chunks(texts):
        check_items(dataset, [texts[text] for text in chunk], conflicts)
        items = {text[0] for text in chunk}
        outputs = Output.objects.filter(system__dataset=dataset, item__key__in=items)
        stored = set(outputs.values_list("item__key", "system__name", "rank"))
        for item, system, _rank in [] if with_texts else sorted(set(chunk) - stored):
            if system:
                conflicts.add(
                    _("The dataset has no output of %(system)s for item %(key)s.")
                    % {"system": quote(system), "key": quote(item)}
                )


def _protocol(
    request: Import, votes: _Votes, round: Round | None, type_: str, lower: set[str]
) -> Protocol:
    if not votes.meetings:
        raise InputError(_("The file holds no votes that anybody gave."))
    settings: dict[str, Any] = (
        dict(round.settings) if round else {"layout": "separate", "systems": []}
    )
    questions = {question["name"]: question for question in settings.get("questions", [])}
    for name, grades in votes.grades.items():
        question = questions.setdefault(name, {"name": name, "prompt": name, "type": type_})
        if grades > len(question.get("grades", ())):
            question["grades"] = [str(grade + 1) for grade in range(grades)]
    for name in (*(lower & questions.keys()), *(request.settings.get("lower_is_better") or ())):
        if name not in questions:
            raise InputError(
                _("The file has no criterion %(name)s. It has %(known)s.")
                % {"name": quote(name), "known": listing(questions, 30)}
            )
        questions[name]["lower_is_better"] = True
    size = max(settings.get("lineup", {}).get("size") or 2, *map(len, votes.meetings))
    return parse_protocol(
        settings
        | {
            "questions": list(questions.values()),
            "systems": list(dict.fromkeys([*settings["systems"], *votes.systems])),
            "lineup": {"design": "pairs" if type_ == "preference" else "blocks", "size": size},
        }
    )


def _store_lineups(wave: Wave, meetings: Sequence[Meeting], ids: dict[Text, int]) -> Sequence[int]:
    units = Unit.objects.in_bulk({ids[text] for meeting in meetings for text in meeting})
    lineups = []
    for meeting in meetings:
        members = [ids[text] for text in meeting]
        first, shown = units[members[0]], [units[id].stimulus for id in members]
        if meeting[0][1]:
            pair = Stimulus.of(first.input, None, outputs=[each.text for each in shown])
            pairings = [_pairing(meeting, ids)]
            lineups.append(NewLineup(first.item_id, first.item_key, pair, members, pairings))
        else:
            lineups.append(NewLineup(None, "", Stimulus.side_by_side(shown), members))
    return wave.add_lineups(lineups)


def _pairing(meeting: Meeting, ids: dict[Text, int]) -> NewPairing:
    a, b = meeting
    return NewPairing(a[0], a[1], b[1], ids[a], ids[b])
