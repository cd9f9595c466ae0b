"""A bundle's study again, as a draft round for new annotators."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from annotation.bundles.archive import CONDUCT, GUIDELINES, ITEMS, OUTPUTS, PROTOCOL, SYSTEMS
from annotation.bundles.prefills import restore_prefills
from annotation.bundles.verifying import Verified
from annotation.planning.checks import GUESSED, possible_answers
from annotation.recruiting.screening.settings import SECTION
from annotation.reports.models import Repetition
from annotation.rounds.drafting import create_round
from annotation.rounds.models import Round
from annotation.stats.repetition import summarise_run
from annotation.stats.study import OUTPUT_KEY, Study
from metaphorum.corpora.models import Dataset, Item, Output
from metaphorum.corpora.scores import STALE_IN_BUNDLE
from metaphorum.corpora.writing import BatchWriter, Fence, writing_to
from metaphorum.errors import InputError
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import check_name
from metaphorum.tables.records import ItemRecord
from metaphorum.text import detokenise
from metaphorum.wording import gettext


def check_free(project: Project, name: str) -> str:
    """The round and its dataset both get this name."""
    named = {"project": project, "name": check_name(name)}
    if Round.objects.filter(**named).exists() or Dataset.objects.filter(**named).exists():
        raise InputError(_("The name “%(name)s” is taken. Choose another.") % {"name": name})
    return name


def repeat_study(
    *,
    project: Project,
    name: str,
    verified: Verified,
    user: User | None = None,
    fence: Fence = transaction.atomic,
    owner: str = "",
) -> Round:
    files, study = verified.bundle.files, verified.study
    try:
        sampled, systems = _lines(files[OUTPUTS]), json.loads(files[SYSTEMS])
        settings = _settings(files, sampled)
        items = [ItemRecord(row.pop("item"), **row) for row in _lines(files[ITEMS])]
        if _is_tidied_otherwise(settings, sampled, study):
            items, sampled = _as_first_shown(settings, items, sampled, study)
            settings["detokenise"] = False
        known = {item.key: item for item in items}
        outputs = [
            (
                row["system"],
                known[row["item"]].key,
                int(row["rank"]),
                row["output"],
                row.get("cut") is True,
            )
            for row in sampled
            if row["system"] in settings["systems"]
        ]
        texts = [text for *_place, text, _cut in outputs] or [item.text for item in items]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            gettext("The bundle's files cannot be read as a study: {error!r}.", error=error)
        ) from None
    if None in texts or not any(texts):
        raise InputError(
            _("The bundle lacks the texts that were judged, so nobody can judge them.")
        )
    original = summarise_run(study, verified.report, verified.bundle.fingerprint)

    def draft() -> None:
        round = create_round(project=project, name=name, dataset=name, settings=settings, user=user)
        Repetition.objects.create(round=round, original=asdict(original))
        restore_prefills(round, files)
        if json.loads(files[CONDUCT])["imported"]:
            _note_guesses(round)

    with writing_to(project, check_free(project, name), fence=fence, owner=owner) as writer:
        writer.dataset.provenance = {"bundle": original.fingerprint, "study": original.name}
        if stale := {name: list(each.stale) for name, each in study.metrics.items() if each.stale}:
            writer.dataset.provenance[STALE_IN_BUNDLE] = stale
        writer.add_items(items)
        item_ids = dict(
            writer.visible(Item).filter(dataset=writer.dataset).values_list("key", "id")
        )
        system_ids = {s: writer.system(s, systems.get(s)).pk for s in settings["systems"]}
        writer.add_outputs(
            (system_ids[system], item_ids[item], rank, text, cut)
            for system, item, rank, text, cut in outputs
        )
        _add_scores(writer, study, system_ids)
        writer.on_publishing.append(draft)
    return Round.objects.get(project=project, name=name)


def _note_guesses(round: Round) -> None:
    """The draft's check then asks about each question that is still as the import guessed it."""
    assert round.dataset is not None
    guessed = (each for each in round.protocol.questions if each.instrument(imported=()).unknown)
    round.dataset.provenance[GUESSED] = {each.name: possible_answers(each) for each in guessed}
    round.dataset.save(update_fields=["provenance"])


def _lines(content: bytes) -> list[dict[str, Any]]:
    return [json.loads(line) for line in content.splitlines()]


def _settings(files: Mapping[str, bytes], outputs: list[dict[str, Any]]) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(files[PROTOCOL])
    if versions := sorted(name for name in files if name.startswith(GUIDELINES)):
        settings["guidelines"] = files[versions[-1]].decode()
    if SECTION in settings:
        # New annotators take the test; the first run's pool stays with the first run.
        settings[SECTION]["pool"] = ""
    if (conduct := json.loads(files[CONDUCT]))["imported"]:
        # An import has no rules of its own; these ask for what it held.
        ranks = Counter((row["item"], row["system"]) for row in outputs)
        settings |= {
            "outputs_per_item": max(ranks.values(), default=1),
            "annotators_per_unit": conduct["answers_per_task"][1] or 1,
            "rate_copies": True,
        }
    # The bundle holds just what was sampled, so all of it is asked again.
    return {"whole_documents": False} | settings | {"sample_items": None}


def _is_tidied_otherwise(
    settings: Mapping[str, Any], outputs: list[dict[str, Any]], study: Study
) -> bool:
    """Whether the release that ran the study detokenised an output unlike this one."""
    return bool(settings.get("detokenise")) and any(
        row["unit"] in study.texts and detokenise(row["output"]) != study.texts[row["unit"]]
        for row in outputs
    )


def _as_first_shown(
    settings: Mapping[str, Any],
    items: list[ItemRecord],
    outputs: list[dict[str, Any]],
    study: Study,
) -> tuple[list[ItemRecord], list[dict[str, Any]]]:
    """Both runs must rate the same texts. A bundle holds the inputs only as they were written."""
    outputs = [
        row | {"output": study.texts.get(row["unit"]) or detokenise(row["output"])}
        for row in outputs
    ]
    rated = settings.get("reference_system")
    references = {row["item"]: row["output"] for row in outputs if row["system"] == rated}
    items = [
        replace(
            item,
            text=detokenise(item.text),
            reference=references.get(item.key) or detokenise(item.reference),
        )
        for item in items
    ]
    return items, outputs


def _add_scores(writer: BatchWriter, study: Study, system_ids: dict[str, int]) -> None:
    stored = writer.visible(Output).filter(system__dataset=writer.dataset)
    rows = stored.values_list("item__key", "system__name", "rank", "system_id", "id")
    ids = {(item, name, rank): (system, id) for item, name, rank, system, id in rows}
    by_output = study.scores.set_index(OUTPUT_KEY)
    for name, described in study.metrics.items():
        metric = writer.metric(name, described.signature, described.higher_is_better).pk
        whole = study.system_scores.get(name, {})
        writer.add_scores((metric, system_ids[s], None, whole[s]) for s in system_ids if s in whole)
        if name in by_output:
            values = by_output[name].dropna().items()
            writer.add_scores((metric, *ids[key], value) for key, value in values if key in ids)
