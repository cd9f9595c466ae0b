"""Who may take a study. Only Prolific's own list has the IDs of its filters and their choices."""

from collections.abc import Mapping, Sequence
from datetime import date
from importlib.resources import files
from typing import Any

from django.utils.translation import gettext as _

from annotation.recruiting.audience import language_name
from annotation.recruiting.prolific.settings import ProlificSettings
from metaphorum.errors import InputError

Filter = dict[str, Any]

_COUNTRY, _FLUENCY = "current-country-of-residence", "fluent-languages"
_GROUPS = ("participant_group_allowlist", "participant_group_blocklist")
_OTHER_NAMES = {
    "bn": ["Bengali"],
    "fa": ["Farsi"],
    "fil": ["Tagalog-Filipino"],
    "nb": ["Norwegian"],
    "sl": ["Slovene"],
    "tl": ["Tagalog-Filipino"],
    "zh": ["Mandarin"],
}
_CHOICES_NAMED = 20


def person_filters(settings: ProlificSettings, offered: Mapping[str, Filter]) -> list[Filter]:
    """`offered` is Prolific's list of filters, by ID."""
    least = {"approval_rate": settings.min_approval_rate, "approval_numbers": settings.min_approved}
    filters = [_range(_find(offered, name), str(n), "") for name, n in least.items() if n]
    if settings.countries:
        filters.append(_countries(_find(offered, _COUNTRY), settings.countries))
    fluent = [_fluency(_find(offered, _FLUENCY), tag) for tag in settings.languages]
    taken = {*_GROUPS, *(each["filter_id"] for each in filters + fluent)}
    for name, wanted in settings.further_filters():
        if name in taken:
            raise InputError(
                _("The filter “%(name)s” is given twice, or set by another of the settings.")
                % {"name": name}
            )
        taken.add(name)
        filters.append(_further(_find(offered, name), wanted))
    # The choices of one filter are alternatives, and a translation needs both of its languages.
    return filters + ([{"filter_id": "and", "selected_filters": fluent}] if fluent[1:] else fluent)


def group_filters(inside: list[str], outside: list[str]) -> list[Filter]:
    lists = zip(_GROUPS, (inside, outside), strict=True)
    return [{"filter_id": name, "selected_values": ids} for name, ids in lists if ids]


def _find(offered: Mapping[str, Filter], name: str) -> Filter:
    if name not in offered:
        raise InputError(_("Prolific offers no filter “%(name)s”.") % {"name": name})
    return offered[name]


def _selected(offer: Filter, labels: Sequence[str]) -> list[str]:
    wanted = {label.casefold() for label in labels}
    return [choice for choice, label in offer["choices"].items() if label.casefold() in wanted]


def _countries(offer: Filter, codes: Sequence[str]) -> Filter:
    lines = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text("utf-8").splitlines()
    names = dict(line.split("\t") for line in lines if not line.startswith("#"))
    names |= {"GB": "United Kingdom", "KR": "Korea"}
    chosen = []
    for code in codes:
        if not (found := _selected(offer, [names.get(code, code)])):
            raise InputError(
                _("Prolific's list of countries has none that we can match to %(code)s.")
                % {"code": code}
            )
        chosen += found
    return {"filter_id": _COUNTRY, "selected_values": chosen}


def _fluency(offer: Filter, tag: str) -> Filter:
    if not (
        chosen := _selected(
            offer, [language_name(tag), *_OTHER_NAMES.get(tag.partition("-")[0], [])]
        )
    ):
        raise InputError(
            _(
                "Prolific's list of languages has none that we can match to %(name)s. Take it out "
                "of languages, and find its speakers with a further filter or a screening test."
            )
            % {"name": language_name(tag)}
        )
    return {"filter_id": _FLUENCY, "selected_values": chosen}


def _further(offer: Filter, wanted: str) -> Filter:
    if offer["type"] == "range":
        lower, dots, upper = (part.strip() for part in wanted.partition(".."))
        return _range(offer, lower, upper if dots else lower)
    choices, chosen = offer.get("choices") or {}, []
    for label in map(str.strip, wanted.split("|")):
        # A list of participants or studies takes their IDs.
        is_id = label in choices or offer.get("data_type", "ChoiceID") != "ChoiceID"
        found = _selected(offer, [label]) if choices else []
        if not found and not is_id:
            known = " | ".join(list(choices.values())[:_CHOICES_NAMED])
            raise InputError(
                _("The filter “%(name)s” has no choice “%(label)s”. Its first ones: %(known)s.")
                % {"name": offer["filter_id"], "label": label, "known": known}
            )
        chosen += found or [label]
    return {"filter_id": offer["filter_id"], "selected_values": chosen}


def _range(offer: Filter, lower: str, upper: str) -> Filter:
    """Prolific takes a bound that is left out as the furthest that it allows."""
    read: Any = {"integer": int, "float": float, "date": date.fromisoformat}[offer["data_type"]]
    try:
        bounds = {name: read(text) for name, text in (("lower", lower), ("upper", upper)) if text}
        least, most = ([read(offer[end])] if end in offer else [] for end in ("min", "max"))
        ordered = [*least, *bounds.values(), *most]
    except ValueError:
        bounds, ordered = {}, []
    if not bounds or ordered != sorted(ordered):
        raise InputError(
            _("The filter “%(name)s” takes a range within %(least)s..%(most)s.")
            % {"name": offer["filter_id"], "least": offer.get("min"), "most": offer.get("max")}
        )
    sent = {name: str(at) if isinstance(at, date) else at for name, at in bounds.items()}
    return {"filter_id": offer["filter_id"], "selected_range": sent}
