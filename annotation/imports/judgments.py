"""Importing judgments: checked whole, written hidden, and published in one step."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Count, F, Max
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.imports.annotators import identity_source, known_annotators, new_annotators
from annotation.imports.answers import FileUnit, Gathered
from annotation.imports.datasets import check_link, link_dataset, store_texts
from annotation.imports.further_files import Merger, stored_about
from annotation.imports.item_matches import with_stored_keys
from annotation.imports.questions import describe, questions_for
from annotation.imports.sittings import AnswerWriter, Stored
from annotation.imports.units import check_items, store_units
from annotation.protocol.adaptive import exported_rule
from annotation.protocol.settings import Protocol, parse_protocol
from annotation.rounds.launching.waves import WAVE_MODELS, Wave
from annotation.rounds.models import (
    Assignment,
    Exclusion,
    Guidelines,
    ImportedDocument,
    Judgment,
    Participant,
    Round,
    Task,
)
from annotation.stats.documents import grouping_columns
from annotation.stats.inferring import infer_criterion, stated_lower, stated_weights
from metaphorum.corpora.bulk import CHUNK, chunks, delete_rows
from metaphorum.corpora.importing.base import Conflicts, Import, Imported, with_unchanged
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.names import check_name, find_named
from metaphorum.tables import JudgmentRecord, Reading, read_judgments
from metaphorum.tables.findings import listing, quote


def preview_judgments(*, request: Import) -> Reading[JudgmentRecord]:
    return read_judgments(request.table, everything=True)


def import_judgments(*, request: Import) -> Imported:
    """Into a new round, or one that was imported before.

    Settings: `type`, `level`, `lower_is_better` and `dataset`.
    """
    earlier = earlier_round(request)
    if earlier and earlier.protocol.lineup:
        raise other_kind(earlier)
    dataset = dataset_of(request, earlier)
    reading = preview_judgments(request=request)
    conflicts = Conflicts(
        reading.summary.file,
        _(
            "Stored judgments do not change. Correct the file, import into a new round or, "
            "if these are further items, give them keys of their own with --key-prefix."
        ),
    )
    gathered = Gathered(with_stored_keys(reading, earlier, dataset), conflicts)
    protocol = _protocol(request, gathered, earlier, reading)
    source = identity_source(request.name, reading.summary)
    annotators = known_annotators(request.project, source, gathered)
    merger = Merger(earlier, gathered, annotators, conflicts) if earlier else None
    further, unchanged = (merger.further, merger.unchanged) if merger else ([], 0)
    if dataset:
        for units in chunks(gathered.units.values()):
            check_items(dataset, units, conflicts)
    documents = new_documents(gathered, earlier, conflicts)
    conflicts.raise_any()

    added = sum(len(answers) for _unit, answers in further)
    if request.is_rehearsal:
        added += sum(len(gathered.answers_to(unit)) for unit in gathered.units.values())
        return Imported("", added, unchanged, reading.summary)
    strangers = {n: flag for n, flag in gathered.annotators.items() if n not in annotators}
    with (
        new_annotators(request.project, source, strangers) as newcomers,
        hidden_wave(request, earlier, protocol) as wave,
    ):
        writer = AnswerWriter(wave, protocol, annotators | newcomers)
        for units in _batches(gathered):
            answers = [gathered.answers_to(unit) for unit in units]
            with wave.step():
                writer.write(zip(store_units(wave, dataset, units), answers, strict=True), Stored())
            added += sum(map(len, answers))
            request.progress(added)
        with wave.publishing():
            # Answers to units that are visible already cannot be hidden, so they go in here.
            for chunk in chunks(further, 500):
                writer.write(chunk, stored_about([unit for unit, _answers in chunk]))
            store_texts(merger.texts if merger else [])
            ImportedDocument.objects.bulk_create(
                (ImportedDocument(round=wave.round, item_key=k, name=n) for k, n in documents),
                CHUNK,
            )
            finish_round(wave.round, protocol, dataset, gathered)
            finish_participants(wave.round, writer, request)
            if added:
                details = {"round": request.name, "file": reading.summary.file, "added": added}
                audit("judgments.imported", project=request.project, user=request.user, **details)
    if earlier and dataset and request.settings.get("dataset"):
        link_dataset(round=wave.round, dataset=dataset, user=request.user, fence=request.fence)
    reading.summary.notes.append(
        _("Questions, which --type, --level and --scale change: %(questions)s.")
        % {"questions": "; ".join(map(describe, protocol.questions))}
    )
    if gathered.systems and (groupings := grouping_columns(reading)):
        reading.summary.notes.append(
            _(
                "Do the items come from documents? These columns put them into groups: "
                "%(columns)s. If so, import the file again with --map document=COLUMN."
            )
            % {"columns": listing(groupings)}
        )
    if earlier:
        reading.summary.notes += [
            _("The file changed this question, which was %(question)s.") % {"question": describe(q)}
            for q in earlier.protocol.questions
            if describe(q) != describe(protocol.question(q.name))
        ]
    sentence = _("Judgments added to “%(name)s”: %(count)s. Annotators: %(annotators)s.") % {
        "name": request.name,
        "count": f"{added:,}",
        "annotators": f"{len(gathered.annotators):,}",
    }
    if merger and merger.texts:
        given = _("Units that got their texts: %(count)s.") % {"count": f"{len(merger.texts):,}"}
        sentence += f" {given}"
    return Imported(with_unchanged(sentence, unchanged), added, unchanged, reading.summary)


def earlier_round(request: Import) -> Round | None:
    round = Round.objects.filter(project=request.project, name=check_name(request.name)).first()
    if round and not round.imported:
        raise _name_taken(request)
    return round if round and round.wave else None


def _name_taken(request: Import) -> InputError:
    return InputError(
        _("The round “%(name)s” collects its own judgments. Import into a round of another name.")
        % {"name": request.name}
    )


def other_kind(round: Round) -> InputError:
    return InputError(
        _("The round “%(name)s” holds another kind of answers. Import into a new round.")
        % {"name": round.name}
    )


def dataset_of(request: Import, earlier: Round | None) -> Dataset | None:
    name = request.settings.get("dataset")
    datasets = Dataset.objects.filter(project=request.project)
    dataset = find_named(datasets, name, "dataset") if name else None
    if earlier and dataset:
        check_link(earlier, dataset)
    return dataset or (earlier.dataset if earlier else None)


def _protocol(
    request: Import, gathered: Gathered, earlier: Round | None, reading: Reading[Any]
) -> Protocol:
    values: dict[str, Counter[str]] = {}
    settings: dict[str, Any] = {"detokenise": False, "rate_copies": True, "systems": []}
    if earlier:
        settings = dict(earlier.settings)
        values = {question.name: Counter() for question in earlier.protocol.questions}
        stored = Judgment.objects.filter(assignment__task__in=Task.objects.of(earlier))
        for question, value, times in stored.values_list("question", "value").annotate(Count("id")):
            if value is not None:
                values[question][value] = times
    elif gathered.has_separate_screens():
        settings["layout"] = "separate"
    before = [(q, values[q.name]) for q in earlier.protocol.questions] if earlier else []
    for criterion, given in gathered.values.items():
        values[criterion] = values.get(criterion, Counter()) + given
    rules, chosen = set(gathered.adaptive_rules), dict(request.settings)
    if earlier:
        rules.add(rule.model_dump_json() if (rule := earlier.protocol.adaptive) else "")
    if adaptive := exported_rule(rules, gathered.units):
        settings |= {"adaptive": adaptive, "annotators_per_unit": adaptive.min_annotators + 1}
        # Such a round has no scales, so numbers are the names of options.
        numeric = [name for name in values if infer_criterion(name, values[name]).is_numeric]
        chosen["type"] = [*(f"{name}=choice" for name in numeric), *(chosen.get("type") or ())]
    stated = stated_weights(reading)
    settings["questions"] = questions_for(values, request.table.options, chosen, before, stated)
    lower = set(request.settings.get("lower_is_better") or ())
    if unknown := lower - values.keys():
        raise InputError(
            _("The file has no criterion %(name)s. It has %(known)s.")
            % {"name": quote(min(unknown)), "known": listing(values, 30)}
        )
    lower |= stated_lower(reading)
    lower |= {question.name for question, _stored in before if question.lower_is_better}
    for question in settings["questions"]:
        question["lower_is_better"] = question["name"] in lower
    settings["systems"] = list(dict.fromkeys([*settings["systems"], *gathered.systems]))
    return parse_protocol(settings)


def new_documents(
    gathered: Gathered, earlier: Round | None, conflicts: Conflicts
) -> list[tuple[str, str]]:
    stored = dict(earlier.documents.values_list("item_key", "name")) if earlier else {}
    for item, name in gathered.documents.items():
        if stored.get(item, name) != name:
            conflicts.add(
                _("Item %(key)s is in the document %(stored)s, but the file has %(given)s.")
                % {"key": quote(item), "stored": quote(stored[item]), "given": quote(name)}
            )
    return [(item, name) for item, name in gathered.documents.items() if item not in stored]


@contextmanager
def hidden_wave(request: Import, earlier: Round | None, protocol: Protocol) -> Iterator[Wave]:
    """An error removes the hidden rows. After a crash, the next import removes them."""
    round, _created = Round.objects.get_or_create(
        project=request.project,
        name=request.name,
        defaults={"imported": True, "settings": protocol.model_dump(mode="json")},
    )
    if not round.imported:
        raise _name_taken(request)
    # The file was compared with the round before this. Refuse if another import has come between.
    as_compared = Round.objects.filter(pk=round.pk, wave=earlier.wave if earlier else 0)
    if not as_compared.update(writer=""):
        raise InputError(_("The round was changed meanwhile. Look at it, then try again."))
    _delete_hidden_answers(round)
    wave = Wave(round, request.fence)
    token = round.writer
    try:
        yield wave
    except BaseException:
        if as_compared.filter(writer=token).exists():
            round.refresh_from_db()
            _delete_hidden_answers(round)
            for model in WAVE_MODELS:
                delete_rows(model.objects.filter(round=round, wave__gt=round.wave))
            if not round.wave:
                round.delete()
        raise


def _delete_hidden_answers(round: Round) -> None:
    hidden = Task.objects.filter(round=round, wave__gt=round.wave)
    delete_rows(Judgment.objects.filter(assignment__task__in=hidden))
    delete_rows(Assignment.objects.filter(task__in=hidden))
    round.participants.filter(answered=0).delete()


def _batches(gathered: Gathered) -> Iterator[list[FileUnit]]:
    """Units with enough answers between them for one short transaction."""
    batch: list[FileUnit] = []
    size = 0
    for unit in gathered.units.values():
        batch.append(unit)
        size += unit.row_count
        if size >= 2 * CHUNK:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def finish_round(
    round: Round, protocol: Protocol, dataset: Dataset | None, gathered: Gathered
) -> None:
    per_unit = Task.objects.filter(round=round).aggregate(most=Max("quota"))["most"] or 1
    if protocol.adaptive:
        per_unit = max(per_unit, protocol.annotators_per_unit)
    round.settings = protocol.model_dump(mode="json") | {"annotators_per_unit": min(per_unit, 1000)}
    round.dataset, round.status = dataset, Round.Status.CLOSED
    round.closed_at = timezone.now()
    round.launched_at = round.launched_at or round.closed_at
    round.simulated = round.simulated or any(gathered.annotators.values())
    round.guidelines_version = max(round.guidelines_version, gathered.newest_guidelines)
    Guidelines.objects.get_or_create(round=round, version=round.guidelines_version)


def finish_participants(round: Round, writer: AnswerWriter, request: Import) -> None:
    by_count: dict[int, list[int]] = {}
    for seat, count in writer.answered.items():
        by_count.setdefault(count, []).append(seat)
    for count, seats in by_count.items():
        for chunk in chunks(seats):
            Participant.objects.filter(pk__in=chunk).update(answered=F("answered") + count)
    for annotator, states in writer.states.items():
        if "excluded" in states and "counted" not in states:
            round.participants.filter(annotator=annotator).update(excluded=True)
            reason = {"reason": _("Marked as excluded in the imported file."), "user": request.user}
            Exclusion.objects.get_or_create(round=round, annotator_id=annotator, defaults=reason)
