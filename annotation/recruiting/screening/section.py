"""Setting up a draft's screening, from its round file, a page or the API."""

import json
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import Field, ValidationError

from annotation.protocol.questions.base import Settings, Word
from annotation.protocol.settings import Protocol
from annotation.recruiting.models import GoldItem, Pool
from annotation.recruiting.screening.gold_rounds import fits, gold_from_round
from annotation.recruiting.screening.gold_tables import read_gold
from annotation.recruiting.screening.pools import find_pool
from annotation.recruiting.screening.settings import MOST_GOLD_ITEMS, SECTION, Screening
from annotation.rounds.drafting import edit_draft
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Round, rounds_of
from metaphorum.errors import InputError, describe_faults
from metaphorum.projects.models import User
from metaphorum.projects.names import check_name, find_named
from metaphorum.tables import ReadOptions, Table, open_table
from metaphorum.wording import setting

S = TypeVar("S", bound=Settings)
Use = GoldItem.Use

GOLD_KEYS = {"gold": Use.TEST, "practice": Use.PRACTICE, "hidden_gold": Use.HIDDEN}


class _FromRound(Settings):
    round: Word
    items: int = Field(10, ge=1, le=MOST_GOLD_ITEMS)


@transaction.atomic
def set_screening(
    *, round: Round, changes: Mapping[str, Any] | None, user: User | None = None
) -> None:
    """`changes` has the keys of `[screening]`, and the others stay. None removes the screening."""
    lock_round(round)
    section = None if changes is None else {**round.protocol.sections.get(SECTION, {}), **changes}
    edit_draft(round=round, changes={SECTION: section}, user=user)


def attach_screening(
    round: Round, section: dict[str, Any] | None, folder: Path | None, before: Protocol
) -> dict[str, Any] | None:
    """Gold items are kept apart from the settings, and stay until a key names new ones."""
    if section is None:
        round.gold_items.all().delete()
        return None
    screening = _checked(Screening, {k: v for k, v in section.items() if k not in GOLD_KEYS})
    replaced = {key: use for key, use in GOLD_KEYS.items() if key in section}
    round.gold_items.filter(use__in=replaced.values()).delete()
    _require_fit(round)
    if before.detokenise != round.protocol.detokenise:
        _refit(round, before)
    for key, use in replaced.items():
        items = _gold_items(round, key, section[key], folder)
        for item in items:
            item.round, item.use = round, use
        GoldItem.objects.bulk_create(items)
    _set_up_pool(round, screening)
    return screening.model_dump(mode="json")


def _gold_items(round: Round, key: str, source: object, folder: Path | None) -> list[GoldItem]:
    if source in ("", [], None):
        return []
    if isinstance(source, dict):
        wanted = _checked(_FromRound, source)
        return gold_from_round(
            source=find_named(rounds_of(round.project), check_name(wanted.round), "round"),
            round=round,
            count=wanted.items,
            taken={item.stimulus for item in round.gold_items.all()},
        )
    return read_gold(_table(key, source, folder), round.protocol, is_practice=key == "practice")


def _table(key: str, source: object, folder: Path | None) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, list):
        rows = BytesIO(json.dumps(source, default=str).encode())
        return open_table(rows, ReadOptions(format="json"), name=key)
    if not isinstance(source, str) or "\0" in source:
        raise InputError(
            _('Give %(key)s as a file\'s name, a list of rows, or { round = "NAME" }.')
            % {"key": key}
        )
    if folder is None:
        raise InputError(
            _(
                "The file that %(key)s names cannot be read from here. Leave that line out and "
                "upload the file on the round's Screening page, or list its rows."
            )
            % {"key": key}
        )
    return open_table(folder / source)


def _require_fit(round: Round) -> None:
    """The draft's questions may have changed since its gold items were read."""
    for item in round.gold_items.all():
        try:
            if not fits(item.stimulus, round.protocol):
                raise InputError(_("They show another number of texts than the round does."))
            for name, value in item.answers.items():
                round.protocol.question(name).gold(value)
        except InputError as fault:
            raise InputError(
                _("The gold items no longer fit. Remove or replace them first. %(why)s")
                % {"why": fault}
            ) from None


def _refit(round: Round, before: Protocol) -> None:
    """Gold values count the characters of the texts as they are shown."""
    for item in round.gold_items.all():
        was, now = (item.stimulus.changed(each.as_shown) for each in (before, round.protocol))
        item.answers = {
            name: round.protocol.question(name).refitted(value, was, now)
            for name, value in item.answers.items()
        }
        item.save(update_fields=["answers"])


def _set_up_pool(round: Round, screening: Screening) -> None:
    items = round.gold_items.filter(use=Use.TEST).count()
    if items and (screening.min_completed or 0) > items:
        raise InputError(
            _("%(field)s is %(least)d, but the test has only %(items)d gold items.")
            % {"field": setting("min_completed"), "least": screening.min_completed, "items": items}
        )
    if items:
        name = check_name(screening.pool or round.name)
        Pool.objects.get_or_create(project=round.project, name=name)
    elif screening.pool:
        find_pool(round.project, check_name(screening.pool))


def _checked(kind: type[S], given: dict[str, Any]) -> S:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(f"[{SECTION}] {describe_faults(error)}.") from None
