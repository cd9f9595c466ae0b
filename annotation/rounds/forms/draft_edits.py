"""Saving a draft's form although the draft was changed after the form was drawn.

The form carries the draft as it was then, and is read against that, because its questions are
known only by their places. What the user changed is then merged into the draft as it is now.
"""

import json
from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.core import signing
from django.db import transaction
from django.utils.translation import gettext as _

from annotation.protocol.settings import Protocol, parse_protocol
from annotation.rounds.drafting import check_guidelines, edit_draft
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Round
from metaphorum.errors import InputError
from metaphorum.projects.access import ProjectRequest
from metaphorum.ui.stale_forms import fingerprint
from metaphorum.wording import page_labels

_State = dict[str, Any]
# A setting's key, and a question's name if the setting is a list of questions.
_Part = tuple[str, str]
_LISTS = ("questions", "questionnaire")


class DraftEdit:
    """`rounds/draft_edit.html` draws its hidden fields and its conflicts."""

    def __init__(self, request: ProjectRequest, round: Round) -> None:
        self._request, self._round = request, round
        salt = f"draft {round.pk}"  # The name may have passed to another draft.
        self.carried = request.POST.get("drawn") or signing.dumps(
            _stored(round), salt=salt, compress=True
        )
        try:
            self.seen: _State = signing.loads(self.carried, salt=salt)
        except signing.BadSignature:
            raise InputError(_("The form has expired. Nothing was saved.")) from None
        self.protocol = parse_protocol({k: v for k, v in self.seen.items() if k != "guidelines"})
        # Each conflict's label and stored value, and what the user confirms by saving again.
        self.conflicts: list[tuple[str, str]] = []
        self.replacing = request.POST.get("replacing", "")

    def prefix(self, key: str) -> str:
        """After Back, a browser may put what was typed into a fresh form's fields of equal name.

        A tick that removed the first question would then stand on the next.
        """
        return f"{key}-{fingerprint(self.seen.get(key))}"

    @transaction.atomic
    def save(self, changes: Mapping[str, Any]) -> None:
        lock_round(self._round)
        now = _stored(self._round)
        kept: list[_Part] = []
        if now != self.seen and self._round.is_draft:
            changes, kept = self._merged(changes, now)
        edit_draft(round=self._round, changes=changes, user=self._request.user)
        messages.success(self._request, _("The draft is saved."))
        if kept:
            notice = _("These were changed after you opened the form, and stay so: %(parts)s.")
            messages.info(self._request, notice % {"parts": ", ".join(map(_label, kept))})

    def _merged(self, changes: Mapping[str, Any], now: _State) -> tuple[_State, list[_Part]]:
        """The changes to make, and the parts in which the newer draft prevails."""
        wanted = self.seen | dict(changes)
        guidelines = check_guidelines(wanted.pop("guidelines"))
        seen, theirs = _parts(self.seen), _parts(now)
        mine = _parts(_state(parse_protocol(wanted), guidelines))
        differing = [part for part in theirs | mine if theirs.get(part) != mine.get(part)]
        changed = [part for part in differing if mine.get(part) != seen.get(part)]
        both = [part for part in changed if theirs.get(part) != seen.get(part)]
        if both and self.replacing != fingerprint(now):
            self.conflicts = [(_label(part), _shown(theirs.get(part))) for part in both]
            self.replacing = fingerprint(now)
            raise InputError(
                _(
                    "Nothing is saved yet: what you changed was also changed after you opened "
                    "the form. Save again to replace it with yours."
                )
            )
        values = theirs | {part: mine.get(part) for part in changed}
        merged = {key: values[key, name] for key, name in changed if key not in _LISTS}
        for key in _LISTS:
            order = _order(*([name for own, name in side if own == key] for side in (theirs, mine)))
            merged[key] = [values[key, name] for name in order if values.get((key, name))]
        return merged, [part for part in differing if part not in changed and part[0] in changes]


def _stored(round: Round) -> _State:
    return _state(round.protocol, round.guidelines.get(version=1).text)


def _state(protocol: Protocol, guidelines: str) -> _State:
    return protocol.model_dump(mode="json", exclude={"sections"}) | {"guidelines": guidelines}


def _parts(state: _State) -> dict[_Part, Any]:
    parts = {(key, ""): value for key, value in state.items() if key not in _LISTS}
    return parts | {(key, each["name"]): each for key in _LISTS for each in state.get(key, ())}


def _order(theirs: list[str], mine: list[str]) -> list[str]:
    """A name that only `mine` has goes before its successor there, so a renamed question stays."""
    order, place = list(theirs), len(theirs)
    for name in reversed(mine):
        if name in order:
            place = order.index(name)
        else:
            order.insert(place, name)
    return order


def _label(part: _Part) -> str:
    key, name = part
    if name:
        return _("Question “%(name)s”") % {"name": name}
    labels = page_labels() or {}
    return str(labels.get(f"[{key}]") or labels.get(key, key))


def _shown(value: object) -> str:
    if isinstance(value, dict):
        given = (item for item in value.items() if item[1] not in (None, "", [], {}))
        return "\n".join(f"{key} = {json.dumps(own, ensure_ascii=False)}" for key, own in given)
    if value is None or isinstance(value, str):
        return value or "–"
    return json.dumps(value, ensure_ascii=False)
