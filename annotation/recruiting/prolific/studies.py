"""The description of a study that Prolific's API takes."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from math import ceil, sqrt
from typing import Any

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from annotation.recruiting.models import Posting
from annotation.recruiting.prolific.settings import ProlificSettings
from metaphorum.errors import InputError

_COUNTRY_FILTER = "current-country-of-residence"
_QUERY = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
_SHORTEST_ALLOWANCE = 30


def completion_code(posting: Posting) -> str:
    """It cannot be worked out from the study's address. It can be shared, so it proves nothing."""
    return salted_hmac("recruiting.prolific", posting.token).hexdigest()[:8].upper()


def study_body(
    posting: Posting, settings: ProlificSettings, minutes: int, filters: list[dict[str, Any]]
) -> dict[str, Any]:
    code = {"code": completion_code(posting), "code_type": "COMPLETED"}
    least_allowed = ceil(2 + 2 * minutes + 2 * sqrt(minutes))
    return {
        "name": settings.title,
        "internal_name": f"{posting.campaign.round.name}/{posting.campaign.name}",
        "description": settings.description,
        "external_study_url": f"{posting.url}?{_QUERY}",
        "prolific_id_option": "url_parameters",
        "total_available_places": posting.places,
        "reward": posting.reward_cents,
        "estimated_completion_time": minutes,
        "maximum_allowed_time": max(least_allowed, _SHORTEST_ALLOWANCE),
        "completion_codes": [code | {"actions": [{"action": "MANUALLY_REVIEW"}]}],
        "submissions_config": {"max_submissions_per_participant": settings.submissions_per_person},
        "filters": filters,
    }


def person_filters(
    settings: ProlificSettings, choices: Callable[[str], Mapping[str, str]]
) -> list[dict[str, Any]]:
    """`choices` gives a filter's choice IDs by label, which only Prolific knows."""
    filters: list[dict[str, Any]] = [
        {"filter_id": name, "selected_range": {"lower": least, "upper": most}}
        for name, least, most in (
            ("approval_rate", settings.min_approval_rate, 100),
            ("approval_numbers", settings.min_approved, 1_000_000),
        )
        if least
    ]
    if settings.countries:
        names, ids = _country_names(), choices(_COUNTRY_FILTER)
        if unknown := [code for code in settings.countries if names.get(code) not in ids]:
            raise InputError(
                _("Prolific's list of countries has none that we can match to %(code)s.")
                % {"code": unknown[0]}
            )
        chosen = [ids[names[code]] for code in settings.countries]
        filters.append({"filter_id": _COUNTRY_FILTER, "selected_values": chosen})
    return filters


def group_filters(inside: list[str], outside: list[str]) -> list[dict[str, Any]]:
    lists = {"participant_group_allowlist": inside, "participant_group_blocklist": outside}
    return [{"filter_id": name, "selected_values": ids} for name, ids in lists.items() if ids]


def _country_names() -> dict[str, str]:
    lines = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text("utf-8").splitlines()
    names = dict(line.split("\t") for line in lines if not line.startswith("#"))
    return names | {"GB": "United Kingdom", "KR": "Korea"}
