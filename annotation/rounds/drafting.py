"""Draft rounds, from a round file or from the same settings given in a page or the API."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from annotation.protocol.presets import load_preset
from annotation.protocol.settings import Protocol, field_text, parse_protocol
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Guidelines, Round
from annotation.rounds.sections import SECTIONS, attach_sections
from annotation.stats.documents import INDEPENDENT, document_field
from metaphorum.corpora.models import Dataset, Item, System
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import check_name, find_named
from metaphorum.tables.findings import listing
from metaphorum.toml import parse_toml

LARGEST_ROUND_FILE = 1 << 20
LONGEST_GUIDELINES = 100_000
# A column with more values than this holds scores or answers, not classes.
_MOST_LABELS = 100


def read_round_file(content: bytes) -> dict[str, Any]:
    if len(content) > LARGEST_ROUND_FILE:
        raise InputError(_("A round file has at most 1 MB."))
    try:
        return parse_toml(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(_("The round file is not UTF-8. Save it in that encoding.")) from None
    except ValueError as why:
        raise InputError(_("The round file is not valid TOML: %(why)s.") % {"why": why}) from None


def take_name(settings: dict[str, Any], key: str) -> str:
    """Remove `project`, `name` or `dataset` from a round file's settings."""
    name = settings.pop(key, None)
    if not isinstance(name, str):
        raise InputError(_('The round file needs the line %(key)s = "…".') % {"key": key})
    return name


@transaction.atomic
def create_round(
    *,
    project: Project,
    name: str,
    dataset: str,
    settings: Mapping[str, Any],
    folder: Path | None = None,
    user: User | None = None,
) -> Round:
    """`settings` are a round file's. `folder` holds the files that they name, if any may be."""
    source = find_named(Dataset.objects.filter(project=project), dataset, "dataset")
    try:
        with transaction.atomic():
            round = Round.objects.create(
                project=project, name=check_name(name), dataset=source, settings={}
            )
    except IntegrityError:
        raise InputError(
            _("The project has a round named “%(name)s” already. Choose another name.")
            % {"name": name}
        ) from None
    _apply(round, settings, folder)
    audit("round.created", project=project, user=user, round=name)
    return round


@transaction.atomic
def edit_draft(*, round: Round, changes: Mapping[str, Any], user: User | None = None) -> None:
    """Settings that `changes` does not name stay as they are."""
    lock_round(round)
    _require_draft(round)
    current = {key: value for key, value in round.settings.items() if key != "sections"}
    current |= {"guidelines": round.guidelines.get().text, **round.protocol.sections}
    _apply(round, {**current, **changes}, None)
    audit("round.edited", project=round.project, user=user, round=round.name)


def check_guidelines(text: object) -> str:
    if not isinstance(text, str) or len(text) > LONGEST_GUIDELINES or "\0" in text:
        raise InputError(
            _("Guidelines are a text of at most %(limit)d characters.")
            % {"limit": LONGEST_GUIDELINES}
        )
    return text.replace("\r\n", "\n").strip()


def system_names(dataset: Dataset | None) -> list[str]:
    return list(System.objects.filter(dataset=dataset).values_list("name", flat=True))


def default_systems(dataset: Dataset | None) -> list[str]:
    systems = System.objects.filter(dataset=dataset, archived_at=None)
    return list(systems.values_list("name", flat=True))


def dataset_labels(dataset: Dataset | None) -> list[str]:
    """Empty unless the items' labels can be the options of a question."""
    stored = Item.objects.filter(dataset=dataset).exclude(label="").order_by()
    labels = sorted(stored.values_list("label", flat=True).distinct()[: _MOST_LABELS + 1])
    return labels if 1 < len(labels) <= _MOST_LABELS else []


def label_questions(preset: str, labels: list[str]) -> list[dict[str, Any]]:
    return [question | {"options": labels} for question in load_preset(preset)["questions"]]


def with_preset(given: Mapping[str, Any], dataset: Dataset | None) -> dict[str, Any]:
    name = given.get("preset")
    preset = load_preset(name) if name else {}
    if name in ("labels", "labels-zh") and "questions" not in given:
        if not (labels := dataset_labels(dataset)):
            raise InputError(
                _(
                    "The preset “%(name)s” takes its options from the items' labels, and needs "
                    "from 2 to %(most)d different ones. Import them, or write the question."
                )
                % {"name": name, "most": _MOST_LABELS}
            )
        preset["questions"] = label_questions(name, labels)
    return {**preset, **given}


def check_systems(dataset: Dataset | None, names: list[str]) -> None:
    known = system_names(dataset)
    if missing := [name for name in names if name not in known]:
        raise InputError(
            _("The dataset has no system “%(name)s”. Its systems: %(known)s.")
            % {"name": missing[0], "known": ", ".join(known) or "–"}
        )


def _check_fields(dataset: Dataset | None, names: list[str]) -> None:
    """A misspelt name would leave annotators without the context that the questions need."""
    wanted, known = set(names), {"reference"}
    stored = Item.objects.filter(dataset=dataset).values_list("fields", flat=True)
    for fields in stored.iterator() if wanted - known else ():
        known.update(fields)
        if wanted <= known:
            break
    if missing := wanted - known:
        raise InputError(
            _("No item has a field “%(name)s” to show. Their fields: %(known)s.")
            % {"name": min(missing), "known": listing(sorted(known), 30)}
        )


def _check_where(dataset: Dataset | None, protocol: Protocol) -> None:
    """A misspelt value would leave out a language pair without a word."""
    if not protocol.where:
        return
    known: dict[str, set[str]] = defaultdict(set)
    stored = Item.objects.filter(dataset=dataset).values_list("label", "fields")
    for label, fields in stored.iterator():
        for name, value in ({"label": label, **fields} if label else fields).items():
            values = known[name]
            if name in protocol.where:
                values.add(field_text(value))
    for name, wanted in protocol.where.items():
        if name not in known:
            raise InputError(
                _("No item has a field “%(name)s” to choose by. Their fields: %(known)s.")
                % {"name": name, "known": listing(sorted(known), 30) or "–"}
            )
        if missing := set(wanted) - known[name]:
            raise InputError(
                _("No item has “%(value)s” as its “%(name)s”. They have: %(known)s.")
                % {"value": min(missing), "name": name, "known": listing(sorted(known[name]), 30)}
            )


def _require_draft(round: Round) -> None:
    if not round.is_draft or round.imported:
        raise InputError(_("Launch has frozen this round. Amend it, or create a new one."))


def _apply(round: Round, given: Mapping[str, Any], folder: Path | None) -> None:
    systems = default_systems(round.dataset)
    settings = {"systems": systems, "whole_documents": True, **with_preset(given, round.dataset)}
    guidelines = check_guidelines(settings.pop("guidelines", ""))
    sections = {name: settings.pop(name) for name in SECTIONS if name in settings}
    for name, section in sections.items():
        if not isinstance(section, dict | None):
            raise InputError(_("Write %(name)s as a table: [%(name)s].") % {"name": name})
    if "sections" in settings or "\\u0000" in json.dumps(settings, default=str):
        raise InputError(_("The settings hold a NUL character or the reserved key “sections”."))
    protocol = parse_protocol(settings)
    check_systems(round.dataset, protocol.systems)
    _check_fields(round.dataset, protocol.show_fields)
    _check_where(round.dataset, protocol)
    if protocol.document not in (None, INDEPENDENT):
        stored = Item.objects.filter(dataset=round.dataset).values_list("fields", flat=True)
        document_field(protocol.document, {name for own in stored.iterator() for name in own})
    before = round.protocol if round.settings else protocol
    round.settings = protocol.model_dump(mode="json")
    # A new writer's name stops a launch that began with the old settings.
    round.writer = ""
    round.save()
    Guidelines.objects.update_or_create(round=round, version=1, defaults={"text": guidelines})
    round.settings["sections"] = attach_sections(round, sections, folder, before)
    round.save(update_fields=["settings"])
