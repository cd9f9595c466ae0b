"""Forms that were drawn before something changed: in another tab, by a colleague, or after Back."""

import hashlib
import json
from contextlib import suppress
from datetime import datetime
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.dateparse import parse_datetime
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from metaphorum.errors import InputError


def fingerprint(state: object) -> str:
    return hashlib.sha256(json.dumps(state, sort_keys=True, default=str).encode()).hexdigest()[:16]


def require_as_seen(request: HttpRequest, state: object) -> None:
    """Refuse a form whose hidden field `seen` holds the `fingerprint` of another state."""
    if request.POST.get("seen", fingerprint(state)) != fingerprint(state):
        raise changed_meanwhile()


def changed_meanwhile() -> InputError:
    return InputError(
        _(
            "This was changed after you opened the page, so nothing was done. "
            "Look at it as it is now, and send the form again if you still want to."
        )
    )


def drawn_at(request: HttpRequest) -> datetime | None:
    """When the page of a posted form was made, which `{% csrf_token %}` notes in every form."""
    with suppress(ValueError):
        if (time := parse_datetime(request.POST.get("drawn_at", ""))) and time.tzinfo:
            return time
    return None


class EditForm(forms.Form):
    """Edits stored values, which are its `initial`, and loses nobody's change to a declared field.

    A field that the user left alone takes the newer value. One that both changed is refused once.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = True

    def full_clean(self) -> None:
        conflicts = {}
        data = self.data = self.data.copy()  # type: ignore[attr-defined]
        for field in self:
            if field.html_initial_name not in data:
                continue
            seen, typed = _text(data[field.html_initial_name]), _text(field.data)
            now = data[field.html_initial_name] = _text(field.initial)
            if typed == seen != now:
                data[field.html_name] = now
            elif now not in (seen, typed):
                conflicts[field.name] = Truncator(now).chars(300)
        super().full_clean()
        for name, now in conflicts.items():
            message = _(
                "This was changed to “%(value)s” after you opened the page. "
                "Send the form again to replace that with yours."
            )
            self.add_error(name, message % {"value": now})


def _text(value: object) -> str:
    return "" if value is None else "\n".join(str(value).strip().splitlines())
